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

CONTAINER_ANNOTATION = "spark-volcano/container"
"""On a driver or an executor: which of its containers is Spark's."""

RECORD_ANNOTATION = "spark-volcano/record"
STAGE_ANNOTATION = "spark-volcano/stage"
SINCE_ANNOTATION = "spark-volcano/since"
WAITED_ANNOTATION = "spark-volcano/waited"
HEARTBEAT_ANNOTATION = "spark-volcano/heartbeat"

VOLCANO_GROUP_ANNOTATION = "scheduling.k8s.io/group-name"
VOLCANO_TASK_ANNOTATION = "volcano.sh/task-spec"
VOLCANO_PREEMPTABLE_ANNOTATION = "volcano.sh/preemptable"
