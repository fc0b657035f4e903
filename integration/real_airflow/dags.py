"""DAGs whose job each test describes in its run's configuration."""

from contextlib import suppress
from datetime import timedelta

from airflow import DAG

from spark_volcano.airflow import VolcanoJobTrigger, VolcanoSparkSubmitOperator
from spark_volcano.airflow._compat import TaskDeferred

TIMEOUT = timedelta(seconds=20)
RETRY = {"retries": 2, "retry_delay": timedelta(0)}
VARIANTS = {
    "plain": {},
    "plain_retry": RETRY,
    "one_retry": RETRY | {"retries": 1},
    "not_durable": RETRY | {"durable": False},
    "plain_timeout": {"execution_timeout": TIMEOUT},
    "deferred": {"deferrable": True},
    "deferred_retry": RETRY | {"deferrable": True, "retries": 1},
    "deferred_timeout": {"deferrable": True, "execution_timeout": TIMEOUT},
    "client": {"deploy_mode": "client"},
}
with suppress(ImportError):  # Retry policies arrive in 3.3.
    from airflow.sdk import ExceptionRetryPolicy, RetryAction

    NEVER_RETRY = ExceptionRetryPolicy([], default=RetryAction.FAIL)
    VARIANTS["deferred_policy"] = RETRY | {"deferrable": True, "retry_policy": NEVER_RETRY}
FROM_THE_RUN = {
    "task_id": "job",
    "application": "{{ dag_run.conf.get('application', 'local:///opt/job.jar') }}",
    "conf": "{{ dag_run.conf['conf'] }}",
    "volcano_queue": "{{ dag_run.conf.get('queue') }}",
    "priority_class_name": "{{ dag_run.conf.get('priority') }}",
    "min_executors": "{{ dag_run.conf.get('min_executors') }}",
    "queue_timeout": "{{ dag_run.conf.get('queue_timeout') }}",
    "deploy_mode": "cluster",
}

for dag_id, variant in VARIANTS.items():
    with DAG(dag_id, schedule=None, render_template_as_native_obj=True):
        VolcanoSparkSubmitOperator(
            **FROM_THE_RUN | variant, application_args="{{ dag_run.conf.get('arguments', []) }}"
        )

with DAG("mapped", schedule=None, render_template_as_native_obj=True):
    VolcanoSparkSubmitOperator.partial(**FROM_THE_RUN).expand(application_args=[["a"], [2]])


class Misdelivered(VolcanoSparkSubmitOperator):
    """Its first event is about a job that is gone, as that of a cleared try's trigger is."""

    def execute(self, context):
        try:
            super().execute(context)
        except TaskDeferred as deferral:
            state = deferral.trigger.state
            deferral.trigger = VolcanoJobTrigger(state | {"job": state["job"] | {"name": "gone"}})
            raise


with DAG("misdelivered", schedule=None, render_template_as_native_obj=True):
    Misdelivered(**FROM_THE_RUN, deferrable=True)
