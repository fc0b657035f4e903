"""Templates that Spark would download. They are fetched here, so that the planner stays pure."""

from spark_volcano._remote.fetch import with_remote_templates

__all__ = ["with_remote_templates"]
