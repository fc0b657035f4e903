"""The labels and annotations that tie pods to a gang. They live on in clusters: never rename."""

from typing import Any

Object = dict[str, Any]
"""A Kubernetes object, or a part of one, as plain JSON."""

GROUP_LABEL = "spark-volcano/group"
"""On a Spark job's group and on each of its pods: the group's name."""

ROLE_LABEL = "spark-volcano/role"
DRIVER = "driver"
EXECUTOR = "executor"
PLACEHOLDER = "placeholder"

CLAIM_LABEL = "spark-volcano/claim"
"""On a group that asks waiting jobs to stand aside: when it asked, in seconds since 1970."""
WAITING_LABEL = "spark-volcano/waiting"
"""On a queued group, so that a job which hands over can watch for those that wait."""

CONTAINER_ANNOTATION = "spark-volcano/container"
"""On a driver or an executor: which of its containers is Spark's."""

RECORD_ANNOTATION = "spark-volcano/record"
STAGE_ANNOTATION = "spark-volcano/stage"
SINCE_ANNOTATION = "spark-volcano/since"
WAITED_ANNOTATION = "spark-volcano/waited"
HEARTBEAT_ANNOTATION = "spark-volcano/heartbeat"
TROUBLE_ANNOTATION = "spark-volcano/failing-since"
QUEUE_ANNOTATION = "spark-volcano/queue"
"""On a group that stands aside: its real queue."""

VOLCANO_GROUP_ANNOTATION = "scheduling.k8s.io/group-name"
VOLCANO_QUEUE_ANNOTATION = "scheduling.volcano.sh/queue-name"
VOLCANO_TASK_ANNOTATION = "volcano.sh/task-spec"
VOLCANO_PREEMPTABLE_ANNOTATION = "volcano.sh/preemptable"
