# A starting point for either role:
#   --conf spark.kubernetes.driver.podTemplateFile=podtemplates/plain.yaml
#   --conf spark.kubernetes.executor.podTemplateFile=podtemplates/plain.yaml
#
# spark-volcano adds the scheduler and the group to a copy, so leave both out.
apiVersion: v1
kind: Pod
metadata:
  labels:
    team: data
spec:
  enableServiceLinks: false
  containers:
    # Spark takes the first container for its own. Its image, CPU request and memory come from
    # Spark's keys, whatever stands here.
    - name: spark
      resources:
        requests:
          # For shuffle files. It counts toward the gang, like any other resource.
          ephemeral-storage: 1Gi
