"""Starts real clusters and acts on them as their administrator."""
