"""Computes a sum, keeps its executors for some seconds, and exits with a code: SECONDS CODE."""

import sys
import time

from pyspark import SparkContext

with SparkContext() as context:
    print("sum:", context.parallelize(range(101), 2).sum(), flush=True)
    time.sleep(float(sys.argv[1]))
sys.exit(int(sys.argv[2]))
