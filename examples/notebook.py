"""A notebook, as a script: each `# %%` begins a cell.

The master, the image and the namespace come from spark-defaults.conf.
"""

# %% Start. This waits until both executors have room, and says why while it does.
from pyspark.sql import SparkSession

import spark_volcano

builder = (
    SparkSession.builder.appName("notebook")
    .config("spark.executor.instances", 2)
    .config("spark.volcano.queueTimeout", "10m")
)
spark = spark_volcano.session(builder)

# %% Work. It is an ordinary SparkSession.
total = spark.range(1, 101, numPartitions=4).selectExpr("sum(id * id)").first()[0]
print(f"Result: the first hundred squares sum to {total}")

# %% Stop. The executors and their group go.
spark.stop()
