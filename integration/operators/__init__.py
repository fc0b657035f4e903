"""The real controllers of the workloads that `spark-volcano gang` takes, as pinned Go modules."""
