# A PySpark driver and two executors, for Apache's operator. See docs/workloads/sparkapplication.md.
apiVersion: spark.apache.org/v1
kind: SparkApplication
metadata:
  name: apache-pi
spec:
  pyFiles: local:///opt/spark/examples/src/main/python/pi.py
  runtimeVersions:
    sparkVersion: "4.0.0"
  applicationTolerations:
    applicationTimeoutConfig:
      driverStartTimeoutMillis: 86400000  # The wait in the queue counts.
  sparkConf:
    spark.kubernetes.container.image: spark:4.0.0
    spark.kubernetes.authenticate.driver.serviceAccountName: spark
    spark.executor.memory: 2g
