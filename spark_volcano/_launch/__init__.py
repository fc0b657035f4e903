"""Starts Spark for a plan, and hands the job to the supervisor."""
