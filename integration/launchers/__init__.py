"""Real launchers under adoption, on the full tier. `make test-spark-operator` runs them."""
