"""Stands in for Spark on simulated nodes, where no JVM runs. The scheduler is the real one."""
