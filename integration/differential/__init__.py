"""The planner, checked against real Spark."""
