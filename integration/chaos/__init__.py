"""`make chaos`: many simulated jobs under random faults."""
