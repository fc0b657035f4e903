"""Puts a job's redactor between the lower layers and the user."""

from collections.abc import Iterator
from contextlib import contextmanager

from spark_volcano._core.report import Reporter
from spark_volcano._errors import SparkVolcanoError
from spark_volcano._planner.model import Job
from spark_volcano._protocol.record import Record
from spark_volcano._text.redact import Redactor


class Masked:
    """A `Reporter` that hides secrets from another."""

    def __init__(self, reporter: Reporter, redactor: Redactor) -> None:
        self._reporter = reporter
        self.text = redactor.text

    def progress(self, text: str) -> None:
        self._reporter.progress(self.text(text))

    def notice(self, text: str) -> None:
        self._reporter.notice(self.text(text))

    def output(self, line: str) -> None:
        self._reporter.output(self.text(line))

    @contextmanager
    def errors(self) -> Iterator[None]:
        try:
            yield
        except SparkVolcanoError as error:
            error.args = (self.text(str(error)),)
            raise


def redactor_of_job(job: Job) -> Redactor:
    return Redactor(job.conf, (*job.options, *job.application))


def redactor_of_record(record: Record | None) -> Redactor:
    """For a job that another process submitted: it knows the rule, but not the secrets."""
    rule = record and record.redaction
    return Redactor({"spark.redaction.regex": rule} if rule else {})
