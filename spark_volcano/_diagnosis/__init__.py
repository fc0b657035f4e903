"""Questions to a cluster: can this gang run, and why does it wait?"""
