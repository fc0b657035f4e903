# The base of a job's group:
#   --conf spark.kubernetes.scheduler.volcano.podGroupTemplateFile=podtemplates/podgroup.yaml
#
# The name, the namespace, minMember and minResources are worked out for each job, so leave them
# out. spark.volcano.* keys win over what stands here.
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata:
  labels:
    team: data
spec:
  # From conf/queues.yaml.
  queue: etl
  # From conf/priority-classes.yaml. It orders the group within its queue.
  priorityClassName: spark-low
