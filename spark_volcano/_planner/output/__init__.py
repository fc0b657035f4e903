"""A plan as people, programs and plain spark-submit get it."""
