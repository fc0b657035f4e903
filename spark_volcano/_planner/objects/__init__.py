"""Sizes a job, and builds its pod templates and its PodGroup."""
