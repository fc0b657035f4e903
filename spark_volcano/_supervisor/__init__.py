"""Carries the protocol out against a cluster."""
