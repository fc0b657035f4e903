"""Carries a gang through the protocol, deciding each step from what the cluster shows."""
