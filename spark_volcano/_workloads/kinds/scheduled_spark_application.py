"""ScheduledSparkApplication: spark-operator makes each run a SparkApplication of its template."""

from dataclasses import replace

from spark_volcano._workloads.fields import Document
from spark_volcano._workloads.kinds import spark_adoption, spark_application
from spark_volcano._workloads.model import Conversion, Gang, Kind


def convert(scheduled: Document, conversion: Conversion) -> Gang:
    template = scheduled["spec"].required()["template"].required()
    if (nested := template.entry("spec")).present:
        raise nested.error("the template is an application's spec itself. Move these up one level.")
    if spark_adoption.is_asked(template, conversion):
        return spark_adoption.of_kubeflow(scheduled, template, conversion)
    gang = spark_application.by_operator(scheduled, template, conversion)
    return replace(gang, naming="run")


KINDS = [Kind(spark_application.API_GROUP, ("v1beta2",), "ScheduledSparkApplication", convert)]
