from integration.real_spark import conftest as real_spark

admin, spark_conf, spark_env = real_spark.admin, real_spark.spark_conf, real_spark.spark_env
