"""`make test-production`: the chart, Prometheus and Karpenter, each the real program."""
