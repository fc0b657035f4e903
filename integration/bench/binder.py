"""`binder KUBECONFIG NAMESPACE NODE...` binds each executor, as it appears, to the next node."""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from integration.cluster.admin import Admin

_AT_ONCE = 8


def main(kubeconfig: str, namespace: str, *nodes: str) -> None:
    admin = Admin(Path(kubeconfig), namespace)
    _, changes = admin.follow("pods", "spark-role=executor")
    print("ready", flush=True)
    unbound = (pod for pod, _ in changes if not pod["spec"].get("nodeName"))
    with ThreadPoolExecutor(_AT_ONCE) as threads:
        list(threads.map(lambda node, pod: admin.bind(pod, node), nodes, unbound))


if __name__ == "__main__":
    main(*sys.argv[1:])
