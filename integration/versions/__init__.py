"""Runs on other versions of Python, Spark and Volcano. docs/versions.md has the results."""
