"""Estimates pi from the share of a grid's points that lie in a circle."""

from pyspark.sql import SparkSession

SIDE = 2000

with SparkSession.builder.getOrCreate() as spark:
    points = spark.range(SIDE * SIDE, numPartitions=4).selectExpr(
        f"(id % {SIDE} + 0.5) / {SIDE} AS x", f"(id DIV {SIDE} + 0.5) / {SIDE} AS y"
    )
    inside = points.where("x * x + y * y <= 1").count()
    print(f"Result: pi is about {4 * inside / SIDE**2:.4f}")
