"""Real clusters, and the tests that run on them."""
