# A PySpark driver and two executors, every night. See docs/workloads/sparkapplication.md.
apiVersion: sparkoperator.k8s.io/v1beta2
kind: ScheduledSparkApplication
metadata:
  name: nightly-pi
spec:
  schedule: "0 3 * * *"
  template:
    type: Python
    mode: cluster
    sparkVersion: "4.0.0"
    image: spark:4.0.0
    mainApplicationFile: local:///opt/spark/examples/src/main/python/pi.py
    driver:
      serviceAccount: spark
    executor:
      instances: 2
