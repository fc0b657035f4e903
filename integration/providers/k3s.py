"""k3s in Docker, through testcontainers. Volcano runs beside it, as with the local cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from testcontainers.community.k3s import K3SContainer

from integration import install
from integration.cluster import image, node
from integration.cluster.admin import Admin
from integration.cluster.volcano import run_volcano
from integration.providers import Cluster

K3S_IMAGE = "rancher/k3s:v1.34.3-k3s1"


@contextmanager
def provide(directory: Path) -> Iterator[Cluster]:
    install.control_plane()
    install.debian({"busybox": install.NODE_PROGRAMS["busybox"]})
    archive = directory / "images.tar"
    with archive.open("wb") as file:
        image.write_images(file)

    install.say("Starting k3s")
    k3s = K3SContainer(K3S_IMAGE)
    # Docker takes an address beside the port; testcontainers passes it on, but has no type for it.
    k3s.ports = {str(k3s.KUBE_SECURE_PORT): ("127.0.0.1", None)}  # type: ignore[dict-item]
    k3s.with_volume_mapping(str(archive), "/images.tar")
    k3s.with_command(
        [
            "server",
            "--disable=traefik,metrics-server",
            f"--tls-san={k3s.get_container_host_ip()}",
            f"--kubelet-arg=system-reserved=cpu={node.reserved_cpus()}",
        ]
    )
    with k3s:
        loaded = k3s.exec(["ctr", "--namespace", "k8s.io", "images", "import", "/images.tar"])
        if loaded.exit_code:
            raise install.SetupError(f"k3s did not load the image: {loaded.output.decode()}")
        kubeconfig = directory / "kubeconfig"
        kubeconfig.write_text(k3s.config_yaml())
        admin = Admin(kubeconfig)
        with run_volcano(admin, directory) as programs:
            for program in programs:
                program.start()
            gateway = k3s.get_docker_client().gateway_ip(k3s.get_wrapped_container().id)
            yield Cluster(admin, image.IMAGE, "Never", gateway)
