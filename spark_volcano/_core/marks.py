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
FENCE = "fence"

BACKEND_LABEL = "spark-volcano/backend"
"""On a job's group and on each of its pods, unless its back end is Volcano."""
VOLCANO = "volcano"
YUNIKORN = "yunikorn"
STANDS_FOR_LABEL = "spark-volcano/stands-for"
"""On a placeholder that the scheduler makes: the role whose room it holds."""

ADOPT_LABEL = "spark-volcano/adopt"
"""`true` on the pods of a job that another launcher starts, and that asks for a gang."""
ADOPTED_ANNOTATION = "spark-volcano/adopted"
"""On an adopted job's group: what each role's pods get in place of a template, as JSON."""

# On a namespace, by its administrator.
QUEUES_ANNOTATION = "spark-volcano/queues"
DEFAULT_QUEUE_ANNOTATION = "spark-volcano/default-queue"
PRIORITY_CLASSES_ANNOTATION = "spark-volcano/priority-classes"

HELD_BACK_LABEL = "spark-volcano/claim"
"""On a group that only its queue's share holds back: when it said so, in seconds since 1970."""
BARE_LABEL = "spark-volcano/bare"
"""On a group that waits with no placeholders: since when, in seconds since 1970."""
EXPIRES_LABEL = "spark-volcano/expires"
"""On the ConfigMap with an ended job's outcome: when it may go, in seconds since 1970."""

CONTAINER_ANNOTATION = "spark-volcano/container"
"""On a driver or an executor: which of its containers is Spark's."""
SWAPS_ANNOTATION = "spark-volcano/swaps"
"""On a fence: which executor takes which placeholder's room, as a JSON object of their UIDs."""
ROOM_ANNOTATION = "spark-volcano/room"
"""On a fence that keeps room for executors yet to come: how many of the job's fit on its node."""

RECORD_ANNOTATION = "spark-volcano/record"
STAGE_ANNOTATION = "spark-volcano/stage"
SINCE_ANNOTATION = "spark-volcano/since"
WAITED_ANNOTATION = "spark-volcano/waited"
OWNER_ANNOTATION = "spark-volcano/owner"
OUTCOME_ANNOTATION = "spark-volcano/outcome"
HEARTBEAT_ANNOTATION = "spark-volcano/heartbeat"
TROUBLE_ANNOTATION = "spark-volcano/failing-since"
QUOTA_RETRY_ANNOTATION = "spark-volcano/quota-retry"
SHARE_RETRY_ANNOTATION = "spark-volcano/share-retry"
QUEUE_ANNOTATION = "spark-volcano/queue"
"""On a hidden group: its real queue."""
HIDDEN_UNTIL_ANNOTATION = "spark-volcano/hidden-until"
ADVERT_ANNOTATION = "spark-volcano/advert"
"""On a group that is advertised to autoscalers: when that ends, and the pause after it, as JSON."""
ABSENT_TASK = "spark-volcano-advert"
"""In a group's `minTaskMember` for that time. No pod has this task."""
PLACE_ANNOTATION = "spark-volcano/place"
"""On a waiting group: what the controller's line has for it, as JSON. It is only for telling."""
NOMINATED_ANNOTATION = "spark-volcano/nominated"
"""On a pod: the node that we nominated it to. Any other nomination is Volcano's."""

VOLCANO_GROUP_ANNOTATION = "scheduling.k8s.io/group-name"
VOLCANO_QUEUE_ANNOTATION = "scheduling.volcano.sh/queue-name"
VOLCANO_TASK_ANNOTATION = "volcano.sh/task-spec"
VOLCANO_PREEMPTABLE_ANNOTATION = "volcano.sh/preemptable"
VOLCANO_NUMA_ANNOTATION = "volcano.sh/numa-topology-policy"
