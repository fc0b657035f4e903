"""Gangs for other operators' workloads: what the modules of `kinds` share.

`convert` turns manifests into manifests. Only `cluster`, `apply` and `follow` reach a cluster.
"""
