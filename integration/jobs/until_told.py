"""Computes once before the file /tmp/go exists in the driver's pod, and once after."""

import time
from pathlib import Path

from pyspark.sql import SparkSession

numbers = SparkSession.builder.getOrCreate().sparkContext.parallelize(range(101))
print("before:", numbers.sum(), flush=True)
while not Path("/tmp/go").exists():
    time.sleep(0.2)
print("after:", numbers.sum())
