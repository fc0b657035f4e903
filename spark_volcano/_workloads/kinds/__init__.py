"""One module per kind of workload, each with its `KINDS`, and what only those kinds need."""
