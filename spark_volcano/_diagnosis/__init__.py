"""Read-only questions to a cluster: can this gang run, and why does it wait?"""
