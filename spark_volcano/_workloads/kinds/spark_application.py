"""SparkApplication, of spark-operator, which writes the group from `batchSchedulerOptions`."""

from spark_volcano._core.marks import (
    DRIVER,
    EXECUTOR,
    VOLCANO_GROUP_ANNOTATION,
    VOLCANO_QUEUE_ANNOTATION,
)
from spark_volcano._core.quantity import describe, format_resources
from spark_volcano._errors import PreflightError
from spark_volcano._planner.inputs import keys
from spark_volcano._workloads import settings
from spark_volcano._workloads.amounts import read_amounts
from spark_volcano._workloads.fields import Document
from spark_volcano._workloads.groups import Group, Placement, operators_group
from spark_volcano._workloads.kinds.spark_pods import spark_roles
from spark_volcano._workloads.model import Conversion, Gang, Kind, resources_of
from spark_volcano._workloads.templates import use_volcano

_WHOLE_GANG = "For a gang that holds room on nodes, use spark-volcano submit."


def convert(app: Document, conversion: Conversion) -> Gang:
    options, spec, name = conversion.options, app["spec"].required(), f"spark-{app.name}-pg"
    if options.writer == "spark-volcano" or options.min_member not in (None, 1):
        raise app.error(
            "spark-operator writes this group, always with minMember 1. Leave out --writer and "
            f"--min-member. {_WHOLE_GANG}"
        )
    settings.refuse_topology(app, conversion, {}, _WHOLE_GANG)
    pods = [spec[DRIVER], spec[EXECUTOR]]
    for mark in (pod["annotations"].entry(VOLCANO_GROUP_ANNOTATION) for pod in pods):
        if mark.present:
            raise mark.error("with this, spark-operator writes no group. Remove it.")
    operator = conversion.cluster.operator(app, name) if conversion.cluster else None
    if operator and not operator.writes_groups:
        raise PreflightError(
            app.says(f"{operator.evidence}. Start it with --enable-batch-scheduler.")
        )
    Group(app, [], name, conversion).leave_to("spark-operator", name, [])

    roles = spark_roles(app, conversion)
    use_volcano(spec["batchScheduler"], conversion)
    chosen, conf = spec["batchSchedulerOptions"], spec["sparkConf"]
    had, needs = read_amounts(chosen["resources"]), resources_of(roles)
    if had != needs:
        if had:
            conversion.warn(
                chosen["resources"], f"{describe(had)} is not the gang's size: {describe(needs)}."
            )
        else:
            conversion.mended(
                chosen["resources"],
                f"spark-operator's own sum misreads Spark's memory. Write {describe(needs)}.",
            )
        chosen["resources"].set(format_resources(needs))

    strays = [
        *settings.stray_queues(app),
        *(p["annotations"].entry(VOLCANO_QUEUE_ANNOTATION) for p in pods),
    ]
    placement = Placement(
        settings.settle_name(options.queue, chosen["queue"], conf.entry(keys.QUEUE.name), *strays),
        settings.settle_name(
            options.priority_class,
            chosen["priorityClassName"],
            conf.entry(keys.PRIORITY_CLASS.name),
        ),
    )
    settings.keep(chosen["queue"], placement.queue, conversion, "spark-operator")
    settings.keep(
        chosen["priorityClassName"], placement.priority_class, conversion, "spark-operator"
    )
    group = operators_group(app, name, roles, placement)
    group["spec"]["minMember"] = 1  # Executors exist only once the driver runs.
    return Gang(app, roles, group, "operator")


KINDS = [Kind("sparkoperator.k8s.io", ("v1beta2",), "SparkApplication", convert)]
