"""Finds the most frequent word of a few lines."""

from operator import add

from pyspark.sql import SparkSession

LINES = ["a gang starts whole", "or the gang waits", "and a waiting gang holds nothing"]

with SparkSession.builder.getOrCreate() as spark:
    words = spark.sparkContext.parallelize(LINES, 2).flatMap(str.split)
    word, count = words.map(lambda word: (word, 1)).reduceByKey(add).max(key=lambda pair: pair[1])
    print(f"Result: the most frequent word is {word!r}, {count} times")
