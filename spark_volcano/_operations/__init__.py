"""Jobs that are already in a cluster: find, list and collect them."""
