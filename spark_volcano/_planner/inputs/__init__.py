"""Reads a job as spark-submit would: its arguments, keys, files and installation."""
