"""One Spark job as a gang, three ways.

The connection `spark_default` has the master, `k8s://https://HOST:PORT`, as its host. The image and
the service account come from spark-defaults.conf on the workers, or could go in `conf`.
"""

from datetime import timedelta

from airflow import DAG
from airflow.providers.apache.spark.operators.spark_submit import SparkSubmitOperator

from spark_volcano.airflow import VolcanoSparkSubmitOperator

with DAG(
    "spark_gangs",
    schedule=None,
    params={"application": "local:///opt/spark/examples/spark-volcano/pi.py", "queue": "default"},
    default_args={"deploy_mode": "cluster", "retries": 1, "retry_delay": timedelta(seconds=5)},
):
    plain = VolcanoSparkSubmitOperator(
        task_id="plain",
        application="{{ params.application }}",
        num_executors=2,
        volcano_queue="{{ params.queue }}",
        queue_timeout="30m",
    )

    # It holds no worker slot and no JVM while the job waits and runs.
    deferred = VolcanoSparkSubmitOperator(
        task_id="deferred",
        application="{{ params.application }}",
        num_executors=2,
        volcano_queue="{{ params.queue }}",
        execution_timeout=timedelta(hours=1),
        deferrable=True,
    )

    # Airflow's own operator gets a gang too, but no deferral and no reattaching.
    stock = SparkSubmitOperator(
        task_id="stock",
        application="{{ params.application }}",
        num_executors=2,
        conf={"spark.volcano.queue": "{{ params.queue }}"},
        spark_binary="spark-volcano-submit",
    )
