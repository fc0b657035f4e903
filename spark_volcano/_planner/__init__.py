"""The pure planner: a Spark job in, a plan out. It needs no cluster and no JVM."""
