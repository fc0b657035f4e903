"""One process of the controller: it leads whenever it holds the lease."""

import contextlib
import logging
import secrets
import socket
import threading
import time

from spark_volcano._controller.leader import Leader
from spark_volcano._controller.metrics import Metrics
from spark_volcano._diagnosis.findings import enforce, run_checks
from spark_volcano._diagnosis.permissions import check_rights
from spark_volcano._diagnosis.preflight import check_nominations, check_volcano
from spark_volcano._errors import ClusterError, PreflightError
from spark_volcano._kube import lease
from spark_volcano._kube.client import ApiError, Client
from spark_volcano._protocol import ownership
from spark_volcano._protocol.census import Terms

_LOG = logging.getLogger("spark_volcano.controller")
_PATIENCE = 2.0
"""Seconds of retries for one request. After that its job goes back to the work queue."""
_TO_WATCH = dict.fromkeys(("podgroups.scheduling.volcano.sh", "pods"), ("list", "watch"))


class Replica:
    def __init__(
        self,
        client: Client,
        namespace: str | None,
        lease_namespace: str,
        terms: Terms,
    ) -> None:
        """Without a `namespace` it is for the whole cluster."""
        self._client, self._namespace, self._terms = client, namespace, terms
        self._owner = ownership.controller(lease_namespace, namespace)
        identity = f"{socket.gethostname()}_{secrets.token_hex(4)}"
        self._lease = lease.Lease(client, *ownership.lease_of(self._owner), identity)
        self._renewed = 0.0
        self._renewer: threading.Thread | None = None
        self.leader: Leader | None = None
        self.metrics = Metrics(client.now)
        client.on_fault = self.metrics.fault
        self.metrics.leads.set_function(lambda: self.leader is not None)

    def is_ready(self) -> bool:
        """It has passed its checks, and leads or could. A rolling upgrade waits for that."""
        return self._renewer is not None and self._renewer.is_alive()

    def is_healthy(self) -> bool:
        """Also while the API server is away, since a restart would not bring that back."""
        return self._renewer is None or self._renewer.is_alive()

    def run(self) -> None:
        """Until an exception, such as that of a signal."""
        self._check()
        self._client.patience = _PATIENCE
        _LOG.info("Waiting for the lease %s/%s.", self._lease.namespace, self._lease.name)
        stopped = threading.Event()
        renewer = threading.Thread(target=self._renew, args=(stopped,), daemon=True)
        renewer.start()
        self._renewer = renewer
        try:
            while True:
                self._lead_or_follow()
                time.sleep(0.1)
        finally:
            self._step_down()
            stopped.set()
            renewer.join(_PATIENCE)
            with contextlib.suppress(ClusterError):
                self._lease.release()

    def _check(self) -> None:
        client, scope = self._client, self._namespace or ""
        enforce(check_volcano(client), _LOG.warning)
        enforce(
            run_checks({"rights": lambda: check_rights(client, scope, _TO_WATCH)}), _LOG.warning
        )
        if self._terms.packs:
            home = scope or self._lease.namespace
            enforce(run_checks({"--pack": lambda: check_nominations(client, home)}), _LOG.warning)
        try:
            self._hold()
        except ApiError as error:
            raise PreflightError(
                f"The controller cannot keep its lease in namespace {self._lease.namespace}: "
                f"{error}. Apply `spark-volcano files controller.yaml`, or set --lease-namespace."
            ) from None

    def _hold(self) -> None:
        began = time.monotonic()
        if self._lease.try_to_hold():
            self._renewed = began

    def _renew(self, stopped: threading.Event) -> None:
        while not stopped.wait(lease.RETRY_PERIOD):
            try:
                self._hold()
            except ClusterError as error:
                _LOG.warning("The lease cannot be reached: %s", error)

    def _lead_or_follow(self) -> None:
        leads = self._renewed and time.monotonic() < self._renewed + lease.RENEW_DEADLINE
        if self.leader and (not leads or self.leader.cache.failed):
            _LOG.warning(
                "No longer leading: %s.", "a watch failed" if leads else "the lease lapsed"
            )
            self._step_down()
        try:
            if self.leader:
                self.leader.reconciler.actions.history.prune_everywhere()
            elif leads:
                self.leader = Leader(
                    self._client, self._namespace, self._owner, self._terms, self.metrics
                )
                self.leader.start()
                where = f"namespace {self._namespace}" if self._namespace else "all namespaces"
                _LOG.info("Leading, for %s.", where)
        except ClusterError as error:
            _LOG.warning("%s", error)
            self._step_down()
            time.sleep(lease.RETRY_PERIOD)

    def _step_down(self) -> None:
        leader, self.leader = self.leader, None
        if leader:
            leader.stop()
