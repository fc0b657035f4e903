"""YuniKorn, in place of Volcano. It listens on every interface, so only in a private network."""

from pathlib import Path

import urllib3
import yaml

from integration import install
from integration.bench.programs import build_yunikorn
from integration.cluster import network
from integration.cluster.admin import Admin, Object, read_objects
from integration.cluster.program import Program
from integration.cluster.volcano import CONF, PERIOD

NAMESPACE = "yunikorn"
QUEUES = (
    {"name": "default"},
    {"name": "team", "queues": [{"name": "batch_jobs"}]},
    {"name": "small", "resources": {"max": {"vcore": "3"}}},
    {"name": "fair", "properties": {"application.sort.policy": "fair"}},
)


def install_yunikorn() -> None:
    """Nothing can be installed from the private network."""
    build_yunikorn()
    install.debian({"ip": install.NODE_PROGRAMS["ip"]})


class YuniKorn(Program):
    def __init__(self, admin: Admin, directory: Path) -> None:
        if not network.is_private():
            raise install.SetupError("YuniKorn needs a private network.")
        env = {"KUBECONFIG": str(admin.admin_kubeconfig), "NAMESPACE": NAMESPACE}
        super().__init__(directory / "yunikorn.log", [build_yunikorn()], self._has_queues, env)
        self._admin, self._queues = admin, ()
        admin.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE}})
        for name in ("priority-classes", "rbac-cluster"):
            admin.apply_file(CONF / f"{name}.yaml")
        self.grant()
        self._set(QUEUES)

    def grant(self) -> None:
        """Lets submitters read the queues."""
        self._admin.apply_file(CONF / "yunikorn-rbac.yaml", NAMESPACE)

    def revoke(self) -> None:
        for each in read_objects(CONF / "yunikorn-rbac.yaml"):
            self._admin.delete(f"{each['kind'].lower()}s", each["metadata"]["name"], NAMESPACE)

    def configure(self, queues: tuple[Object, ...] = QUEUES) -> None:
        """Runs with these queues under root, restarting if they differ."""
        self.grant()
        if queues != self._queues:
            self.stop()
            self._set(queues)
        self.start()

    def _set(self, queues: tuple[Object, ...]) -> None:
        self._queues = queues
        root = {"name": "root", "submitacl": "*", "queues": list(queues)}
        partition = {"name": "default", "placementrules": [{"name": "provided"}], "queues": [root]}
        settings = {
            "service.schedulingInterval": f"{PERIOD}s",
            "service.placeholderImage": install.SANDBOX_IMAGE,
            "service.placeholderRunAsUser": "1000",
            "queues.yaml": yaml.safe_dump({"partitions": [partition]}),
        }
        metadata = {"name": "yunikorn-configs", "namespace": NAMESPACE}
        self._admin.apply(
            {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": settings}
        )

    def _has_queues(self) -> bool:
        try:
            return self.ask("queues") is not None
        except urllib3.exceptions.HTTPError:
            return False

    def ask(self, path: str) -> Object | None:
        """From its REST API, which the product never uses."""
        url = f"http://127.0.0.1:9080/ws/v1/partition/default/{path}"
        answer = urllib3.request("GET", url, retries=False, timeout=10)
        return answer.json() if answer.status == 200 else None
