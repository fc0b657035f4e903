"""Volcano's CronJob: its controller makes each run a Job of `jobTemplate`."""

from dataclasses import replace

from spark_volcano._workloads.fields import Document
from spark_volcano._workloads.kinds import volcano_job
from spark_volcano._workloads.model import Conversion, Gang, Kind


def convert(cron: Document, conversion: Conversion) -> Gang:
    template = cron["spec"].required()["jobTemplate"].required()
    return replace(volcano_job.convert(template, conversion), naming="run")


KINDS = [Kind(volcano_job.API_GROUP, ("v1alpha1",), "CronJob", convert)]
