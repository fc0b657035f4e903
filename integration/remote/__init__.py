"""Remote templates, from stores on loopback: `make test-remote`."""
