"""Prints the sum of the first hundred squares, computed by Python workers on the executors."""

from pyspark import SparkContext

with SparkContext() as context:
    print("sum of squares:", context.parallelize(range(1, 101), 4).map(lambda n: n * n).sum())
