"""Kubernetes' own notions, with no I/O: quantities, names, selectors, pods and groups."""
