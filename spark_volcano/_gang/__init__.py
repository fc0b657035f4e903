"""What every workload shares: quantities, pod arithmetic, names and the PodGroup."""
