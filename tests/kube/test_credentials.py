"""A kubeconfig means what it means to kubectl, as a server on loopback sees the requests."""

import base64
import json
import os
import shutil
import ssl
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import urllib3
import yaml

from spark_volcano._errors import ClusterError, InputError
from spark_volcano._kube import client, credentials
from spark_volcano._kube.client import ApiError
from spark_volcano._kube.connection import connect, spark_access
from spark_volcano._kube.credentials import Access
from spark_volcano._kube.resources import PODS


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append((self.path, self.headers))
        status, body = self.server.answers.pop(0) if self.server.answers else (200, {})
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps({"message": body} if isinstance(body, str) else body).encode())

    do_POST = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setattr(client.time, "sleep", lambda _: None)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.seen, server.answers = f"http://127.0.0.1:{server.server_port}", [], []
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def kubeconfig(server, tmp_path):
    def write(name, user, cluster=None, current=True):
        config = {
            "current-context": name if current else "",
            "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
            "clusters": [{"name": name, "cluster": cluster or {"server": server.url}}],
            "users": [{"name": name, "user": user}],
        }
        (tmp_path / name).write_text(json.dumps(config))
        return str(tmp_path / name)

    return write


def plugin(token_file, **status):
    version = "client.authentication.k8s.io/v1"
    status = f"dict({status}, token=token)"
    answer = f"dict(apiVersion={version!r}, kind='ExecCredential', status={status})"
    script = f"import json; token = open({str(token_file)!r}).read(); print(json.dumps({answer}))"
    return {"exec": {"apiVersion": version, "command": sys.executable, "args": ["-Sc", script]}}


def request(server, /, **access):
    connect(Access(**access)).request("GET", "/version")
    return server.seen[-1]


def test_the_first_file_that_names_a_context_wins(server, kubeconfig, tmp_path):
    (tmp_path / "empty").touch()
    files = [kubeconfig(name, {"token": name}, current=name in "bc") for name in "abcd"]
    _, headers = request(server, kubeconfig=os.pathsep.join([str(tmp_path / "empty"), *files]))
    assert headers["Authorization"] == "Bearer b"


def test_sparks_keys_win_over_its_variables_and_those_over_the_kubeconfig(server, kubeconfig):
    env = {"KUBECONFIG": kubeconfig("a", {"token": "file"}), "KUBERNETES_AUTH_TOKEN": "variable"}
    for conf in ({}, {"spark.kubernetes.authenticate.submission.oauthToken": "key"}):
        connect(spark_access(f"k8s://{server.url}", conf, True, env)).request("GET", "/version")
    assert [each["Authorization"][7:] for _, each in server.seen] == ["variable", "key"]
    with pytest.raises(InputError, match="KUBERNETES_CERTS_CA_FILE=absent: there is no such"):
        spark_access(None, {}, True, {"KUBERNETES_CERTS_CA_FILE": "absent"})


def test_a_user_who_acts_as_another(server, kubeconfig):
    user = {"token": "t", "as": "ann", "as-groups": ["a", "b"], "as-user-extra": {"x/y": ["z"]}}
    _, headers = request(server, kubeconfig=kubeconfig("a", user))
    assert headers["Impersonate-User"] == "ann"
    assert headers.get_all("Impersonate-Group") == ["a", "b"]
    assert headers["Impersonate-Extra-x%2Fy"] == "z"


def test_a_plugin_that_fails_is_named_unless_a_token_is_given(server, kubeconfig, tmp_path):
    path = kubeconfig("a", plugin(tmp_path / "absent"))
    with pytest.raises(InputError, match="gave no credentials"):
        request(server, kubeconfig=path)
    assert not server.seen
    assert request(server, kubeconfig=path, token="t")[1]["Authorization"] == "Bearer t"


def test_a_plugin_that_fails_for_a_moment_does_not_make_us_anonymous(server, kubeconfig, tmp_path):
    (token := tmp_path / "token").write_text("old")
    connected = connect(Access(kubeconfig=kubeconfig("a", plugin(token))))
    for change in (token.unlink, lambda: token.write_text("new")):
        change()
        server.answers = [(401, "expired")]
        connected.request("GET", "/version")
    assert [each["Authorization"][7:] for _, each in server.seen] == ["old", "old", "old", "new"]


def test_a_kubeconfig_that_is_being_rewritten_does_not_make_us_anonymous(server, kubeconfig):
    path = kubeconfig("a", {"token": "t"})
    connected = connect(Access(server=server.url, kubeconfig=path))
    os.truncate(path, 0)
    server.answers = [(401, "expired")]
    connected.request("GET", "/version")
    assert [each["Authorization"] for _, each in server.seen] == ["Bearer t"] * 2


def test_a_token_near_its_end_does_not_cost_a_plugin_run_per_request(
    server, kubeconfig, tmp_path, monkeypatch
):
    (token := tmp_path / "token").write_text("old")
    soon = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + 200))
    connected = connect(Access(kubeconfig=kubeconfig("a", plugin(token, expirationTimestamp=soon))))
    token.write_text("new")
    connected.request("GET", "/version")
    later = time.monotonic() + 61
    monkeypatch.setattr(credentials.time, "monotonic", lambda: later)
    connected.request("GET", "/version")
    assert [each["Authorization"][7:] for _, each in server.seen] == ["old", "new"]


def test_a_token_file_is_needed_at_the_start_and_may_then_be_replaced(server, kubeconfig, tmp_path):
    (token := tmp_path / "token").touch()
    connected = connect(Access(kubeconfig=kubeconfig("a", {"token": "t"}), token_file=str(token)))
    with pytest.raises(InputError, match="it is empty"):
        connected.request("GET", "/version")
    for text in ("old\n", None, "", "new"):
        token.unlink() if text is None else token.write_text(text)
        connected.request("GET", "/version")
    assert [each["Authorization"][7:] for _, each in server.seen] == ["old", "old", "old", "new"]


def test_refreshed_oidc_tokens_are_saved_for_the_next_login(server, kubeconfig, monkeypatch):
    monkeypatch.setenv("OAUTHLIB_INSECURE_TRANSPORT", "1")
    claims = base64.urlsafe_b64encode(b'{"exp": 1000}').decode().rstrip("=")
    login = {"idp-issuer-url": server.url, "client-id": "id", "client-secret": "secret"}
    login |= {"id-token": f"a.{claims}.c", "refresh-token": "spent"}
    path = kubeconfig("a", {"auth-provider": {"name": "oidc", "config": login}})
    tokens = {"access_token": "unused", "id_token": "new", "refresh_token": "fresh"}
    server.answers = [(200, {"token_endpoint": server.url}), (200, tokens)]

    assert request(server, kubeconfig=path)[1]["Authorization"] == "Bearer new"
    with open(path) as file:
        saved = yaml.safe_load(file)["users"][0]["user"]["auth-provider"]["config"]
    assert saved == login | {"id-token": "new", "refresh-token": "fresh"}


@pytest.mark.parametrize("scheme", ["http://", ""])
def test_a_proxy_gets_the_password_in_its_address(server, kubeconfig, monkeypatch, scheme):
    monkeypatch.setenv("HTTP_PROXY", f"{scheme}ann:p%40ss@127.0.0.1:{server.server_port}")
    path, headers = request(server, kubeconfig=kubeconfig("a", {"token": "t"}))
    assert path == f"{server.url}/version"
    assert headers["Proxy-Authorization"] == f"Basic {base64.b64encode(b'ann:p@ss').decode()}"


@pytest.mark.parametrize("proxy", ["ftp://ann:hunter22@127.0.0.1", "http://ann:hunter22@[::1"])
def test_a_bad_proxy_is_refused_without_its_password(server, kubeconfig, proxy):
    path = kubeconfig("a", {"token": "t"}, {"server": server.url, "proxy-url": proxy})
    with pytest.raises(InputError, match=r"The proxy for .* cannot be used") as refusal:
        connect(Access(kubeconfig=path))
    assert "hunter22" not in str(refusal.value)


def test_the_proxy_is_the_kubeconfigs_or_else_that_of_the_masters_scheme(
    server, kubeconfig, monkeypatch
):
    # A proxy is sent the whole URL. This one is the same server.
    whole, master = f"{server.url}/version", server.url
    path = kubeconfig("a", {"token": "t"}, {"server": master, "proxy-url": server.url})
    assert request(server, kubeconfig=path)[0] == whole
    path = kubeconfig("b", {"token": "t"}, {"server": master.replace("http", "https")})
    monkeypatch.setenv("HTTPS_PROXY", server.url)
    assert request(server, kubeconfig=path, server=master)[0] == "/version"
    monkeypatch.setenv("HTTP_PROXY", server.url)
    assert request(server, kubeconfig=path, server=master)[0] == whole
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    assert request(server, kubeconfig=path, server=master)[0] == "/version"


def test_a_broken_webhook_ends_a_check_but_a_real_write_waits_for_it(server, kubeconfig):
    connected = connect(Access(kubeconfig=kubeconfig("a", {"token": "t"})))
    server.answers = [(500, 'Internal error occurred: failed calling webhook "a"')] * 20
    with pytest.raises(ApiError, match="failed calling webhook"):
        connected.create(PODS, "n", {}, dry_run=True)
    assert server.answers
    connected.create(PODS, "n", {})
    assert not server.answers


def test_a_list_is_read_page_by_page_and_whole_once_a_page_has_expired(server, kubeconfig):
    connected = connect(Access(kubeconfig=kubeconfig("a", {"token": "t"})))
    page = lambda item, more, version="2": {  # noqa: E731
        "items": [item],
        "metadata": {"continue": more, "resourceVersion": version},
    }
    server.answers = [(200, page("1", "next")), (200, page("2", ""))]
    assert connected.snapshot(PODS, "n") == (["1", "2"], "2")
    server.answers = [(200, page("1", "next")), (410, "too old"), (200, page("3", "", "3"))]
    assert connected.snapshot(PODS, "n") == (["3"], "3")
    paged = ["limit=500", "limit=500&continue=next"]
    assert [path.partition("?")[2] for path, _ in server.seen] == [*paged, *paged, ""]


def certificate(directory, name, extensions, issuer=None):
    """With those extensions and no others: old clusters' have no key identifiers or key usage."""
    path, settings = directory / f"{name}.pem", directory / f"{name}.cnf"
    unidentified = "subjectKeyIdentifier=none\nauthorityKeyIdentifier=none"
    settings.write_text(f"[req]\nx509_extensions=own\n[own]\n{unidentified}\n{extensions}\n")
    command = ["openssl", "req", "-x509", "-config", settings, "-subj", f"/CN={name}", "-nodes"]
    command += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-keyout", path]
    command += ["-CA", issuer, "-CAkey", issuer] if issuer else []
    signed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    path.write_text(path.read_text() + signed)
    return str(path)


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_an_old_clusters_ca_is_trusted_and_verification_stays_on(server, tmp_path, monkeypatch):
    def as_on_python_3_13(*args, create=urllib3.util.create_urllib3_context, **kwargs):
        tls = create(*args, **kwargs)
        tls.verify_flags |= ssl.VERIFY_X509_STRICT
        return tls

    for module in (urllib3.util, urllib3.connection):
        monkeypatch.setattr(module, "create_urllib3_context", as_on_python_3_13)
    root, stranger = (certificate(tmp_path, name, "basicConstraints=CA:true") for name in "ab")
    ca = certificate(tmp_path, "cluster", "basicConstraints=CA:true", root)
    user = certificate(tmp_path, "user", "extendedKeyUsage=clientAuth", root)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate(tmp_path, "server", "subjectAltName=IP:127.0.0.1", ca))
    tls.load_verify_locations(root)
    tls.verify_mode = ssl.CERT_REQUIRED
    accept = server.get_request
    server.get_request = lambda: (tls.wrap_socket(accept()[0], server_side=True), ("", 0))
    url = server.url.replace("http:", "https:")

    request(server, server=url, kubeconfig=os.devnull, ca_file=ca, cert_file=user)
    request(server, server=url, kubeconfig=os.devnull, skip_verification=True, cert_file=user)
    assert len(server.seen) == 2
    for address, trusted in ((url, stranger), (url.replace("127.0.0.1", "localhost"), ca)):
        with pytest.raises(ClusterError, match="is not trusted"):
            request(server, server=address, kubeconfig=os.devnull, ca_file=trusted, cert_file=user)
    (tmp_path / "cut.pem").write_text("-----BEGIN")
    with pytest.raises(InputError, match="Cannot use the client certificate"):
        request(server, server=url, kubeconfig=os.devnull, cert_file=str(tmp_path / "cut.pem"))
