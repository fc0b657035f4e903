# Executors on spot nodes:
#   --conf spark.kubernetes.executor.podTemplateFile=podtemplates/spot-executors.yaml
#
# The driver does not tolerate the taint, so losing a spot node costs tasks and not the job.
# Replace example.com/capacity with the label and the taint of your own spot pool.
apiVersion: v1
kind: Pod
spec:
  # Placeholders follow the same rules, so the room is held on these nodes.
  nodeSelector:
    example.com/capacity: spot
  tolerations:
    - key: example.com/capacity
      operator: Equal
      value: spot
      effect: NoSchedule
  containers:
    - name: spark
