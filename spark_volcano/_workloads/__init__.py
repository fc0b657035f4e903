"""Gangs for other operators' workloads: one module per kind, and what they share.

`convert` turns manifests into manifests. Only `cluster`, `apply` and `follow` reach a cluster.
"""
