"""The Helm chart on a cluster with a real kubelet."""
