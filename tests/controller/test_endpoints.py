import socket
import time

import pytest
import urllib3

from spark_volcano._controller.endpoints import listen, serving
from spark_volcano._controller.metrics import Metrics
from spark_volcano._errors import InputError


def test_it_serves_metrics_and_probes_and_holds_its_port(free_port):
    address, probes = f"127.0.0.1:{free_port}", {"/healthz": lambda: True, "/readyz": lambda: False}
    with serving(listen(address), Metrics(time.time).registry, probes):
        paths = "/metrics", "/healthz", "/readyz", "/"
        answers = [urllib3.request("GET", f"http://{address}{p}", retries=False) for p in paths]
        with pytest.raises(InputError, match="a free port"):
            listen(address)

    assert [each.status for each in answers] == [200, 200, 503, 404]
    samples = [line for line in answers[0].data.splitlines() if not line.startswith(b"#")]
    assert samples
    assert all(line.startswith(b"spark_volcano_") for line in samples)


@pytest.fixture
def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.mark.parametrize("address", ["8080", "127.0.0.1", "127.0.0.1:0", "127.0.0.1:99999", ""])
def test_what_is_no_address_is_refused(address):
    with pytest.raises(InputError, match="HOST:PORT"):
        listen(address)
