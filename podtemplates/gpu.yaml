# Executors with a GPU each:
#   --conf spark.kubernetes.executor.podTemplateFile=podtemplates/gpu.yaml
#
# That gives each pod its device. For Spark to hand devices to tasks, add these keys. Their amount
# then replaces the limit below, and the script must be in the image.
#   --conf spark.executor.resource.gpu.amount=1
#   --conf spark.executor.resource.gpu.vendor=nvidia.com
#   --conf spark.executor.resource.gpu.discoveryScript=/opt/find-gpus.sh
#   --conf spark.task.resource.gpu.amount=1
apiVersion: v1
kind: Pod
spec:
  tolerations:
    - key: nvidia.com/gpu
      operator: Exists
      effect: NoSchedule
  containers:
    - name: spark
      resources:
        limits:
          nvidia.com/gpu: 1
