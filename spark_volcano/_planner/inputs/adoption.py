"""The keys by which a job in cluster mode asks to be adopted. conf/adopt.conf holds them."""

from spark_volcano._core import marks
from spark_volcano._planner.inputs.keys import ROLES

SCHEDULER_KEY = "spark.kubernetes.scheduler.name"

# Spark 3.5 fills in {{APP_ID}} in annotations, but not in labels.
ADOPTION_KEYS = {SCHEDULER_KEY: "volcano"} | {
    f"spark.kubernetes.{role}.{key}": value
    for key, value in (
        (f"annotation.{marks.VOLCANO_GROUP_ANNOTATION}", "{{APP_ID}}"),
        (f"label.{marks.ADOPT_LABEL}", "true"),
    )
    for role in ROLES
}
