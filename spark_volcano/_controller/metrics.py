"""What one replica counts. No label names a job, and none has values without bound."""

from prometheus_client import CollectorRegistry, Gauge


class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        self.leads = Gauge(
            "spark_volcano_leader", "1 on the replica that leads.", registry=self.registry
        )
