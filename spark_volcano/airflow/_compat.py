"""All that differs between the releases of Airflow, and of its Spark provider."""

import contextlib
import copy
import importlib
import logging
from typing import TYPE_CHECKING, Any

import airflow
from airflow.providers.apache.spark.hooks.spark_submit import SparkSubmitHook
from asgiref.sync import sync_to_async

from spark_volcano.airflow._memory import LabelMemory, Memory, StoreMemory

__all__ = [
    "AirflowException",
    "AirflowTaskTimeout",
    "TaskDeferralError",
    "TaskDeferralTimeout",
    "TaskDeferred",
    "conf",
    "redact",
]

_RELEASE = tuple(int(part) for part in airflow.__version__.split(".")[:2])

TRIGGERS_HEAR_OF_KILLS = _RELEASE >= (3, 3)
"""By `on_kill`. Before, a trigger gets only `cleanup`, whatever has ended it."""

if TYPE_CHECKING or _RELEASE >= (3, 2):
    from airflow.sdk import conf
    from airflow.sdk.exceptions import (
        AirflowException,
        AirflowTaskTimeout,
        TaskDeferralError,
        TaskDeferralTimeout,
        TaskDeferred,
    )
else:
    from airflow import exceptions
    from airflow.configuration import conf
    from airflow.exceptions import (
        AirflowException,
        AirflowTaskTimeout,
        TaskDeferralError,
        TaskDeferred,
    )

    TaskDeferralTimeout = getattr(exceptions, "TaskDeferralTimeout", AirflowTaskTimeout)

if TYPE_CHECKING or _RELEASE >= (3, 1):
    from airflow.sdk._shared.secrets_masker import redact
elif _RELEASE >= (3, 0):
    from airflow.sdk.execution_time.secrets_masker import redact
else:
    from airflow.utils.log.secrets_masker import redact

# After any other error Airflow 2 overwrites the state that a user has set. After this one
# Airflow 3 makes no retry.
if TYPE_CHECKING or _RELEASE >= (3, 0):
    _Killed = BaseException
else:
    from airflow.exceptions import AirflowTaskTerminated as _Killed


class TaskKilled(_Killed):
    """Airflow 3 only tells an operator of a kill. Unless it raises, the task can still succeed."""


def memory_of(context: Any) -> Memory:
    """The task state store arrives in 3.3."""
    task = context["ti"]
    if _RELEASE >= (3, 3):
        from airflow.sdk.execution_time.context import NEVER_EXPIRE

        return StoreMemory(context["task_state_store"], NEVER_EXPIRE, task.max_tries)
    site = conf.get("api" if _RELEASE >= (3, 0) else "webserver", "base_url", fallback="")
    index = -1 if task.map_index is None else task.map_index
    instance = (site, task.dag_id, task.task_id, task.run_id, index)
    return LabelMemory(instance, task.max_tries, context["dag_run"].start_date)


def is_durable(operator: Any, arguments: dict[str, Any]) -> bool:
    """When `durable` is not given. Before 3.3 the provider has no such notion, or turns it off."""
    if _RELEASE >= (3, 3):
        return bool(getattr(operator, "durable", True))
    return arguments.get("reconnect_on_retry") is not False


def policy_forbids_retry(operator: Any, error: BaseException, context: Any) -> bool:
    """Retry policies arrive in 3.3."""
    if policy := getattr(operator, "retry_policy", None):
        from airflow.sdk import RetryAction

        tries, max_tries = context["ti"].try_number, context["ti"].max_tries
        with contextlib.suppress(Exception):  # Airflow retries when a policy fails.
            decision = policy.evaluate(
                exception=error, try_number=tries, max_tries=max_tries, context=context
            )
            return decision.action is RetryAction.FAIL
    return False


def note_retry(context: Any) -> bool:
    """Whether this is the first call in a retry, where Airflow cannot be trusted to tell.

    Until some release of 3.1, the retry of a deferred task is resumed with the last try's event.
    """
    task, key = context["ti"], "spark_volcano_try"
    if not (3, 0) <= _RELEASE < (3, 2) or task.try_number == 1:
        return False
    if task.xcom_pull(task.task_id, key=key, map_indexes=task.map_index) == task.try_number:
        return False
    task.xcom_push(key, task.try_number)
    return True


def unresumed_context() -> Any:
    """Of a task that Airflow 2 kills in place of resuming it, as after `execution_timeout`."""
    if _RELEASE < (3, 0):
        with contextlib.suppress(AirflowException):
            context = importlib.import_module("airflow.operators.python").get_current_context()
            return context if context["ti"].next_method else None
    return None


@sync_to_async  # From any other thread, Airflow 3.0 would use its channel on the wrong event loop.
def is_deferred(task: Any) -> bool:
    """As Airflow's database has it now."""
    if _RELEASE < (3, 0):
        return bool(task.current_state() == "deferred")
    from airflow.sdk.execution_time.task_runner import RuntimeTaskInstance

    runs = RuntimeTaskInstance.get_task_states(
        task.dag_id, task.map_index, [task.task_id], run_ids=[task.run_id]
    )
    return "deferred" in runs.get(task.run_id, {}).values()


def conf_with_lineage(operator: Any, context: Any) -> dict[str, Any]:
    """The provider has these arguments from 5.1 on."""
    properties: dict[str, Any] = operator.conf or {}
    for part in ("parent_job", "transport"):
        if getattr(operator, f"_openlineage_inject_{part}_info", False):
            from airflow.providers.common.compat.openlineage.utils import spark

            inject = getattr(spark, f"inject_{part}_information_into_spark_properties")
            properties = inject(properties, context)
    return properties


def tracks_by_yarn(operator: Any) -> bool:
    return bool(getattr(operator, "_yarn_track_via_rm_api", False))


def arguments_of(hook: SparkSubmitHook, application: str) -> list[str]:
    """The one builder that every release has also logs the command, with tokens unmasked."""
    quiet: Any = copy.copy(hook)
    quiet._mask_cmd = lambda _: ""  # It fails on an argument that is a number.
    quiet._log = logging.Logger("quiet", logging.CRITICAL)
    return list(quiet._build_spark_submit_command(application)[1:])


def run_post_submit_commands(hook: SparkSubmitHook) -> None:
    if hasattr(hook, "_run_post_submit_commands"):
        hook._run_post_submit_commands()
