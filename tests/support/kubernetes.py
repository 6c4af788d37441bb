"""A real Kubernetes API server on etcd. It has no nodes, so it stores pods and runs none."""

import contextlib
import json
import secrets
import ssl
import tempfile
import urllib.error
import urllib.request
from dataclasses import dataclass
from pathlib import Path

import trustme

from tests.support.servers import HOST, free_port, programs, running


class Refused(Exception):
    pass


@dataclass
class ApiServer:
    port: int
    token: str
    tls: ssl.SSLContext

    def request(self, path, body=None):
        """Posts `body`, which is YAML or JSON, if there is one."""
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/yaml"}
        call = urllib.request.Request(f"https://{HOST}:{self.port}{path}", body, headers)
        handlers = urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=self.tls)
        try:
            with urllib.request.build_opener(*handlers).open(call) as reply:
                assert not reply.headers["Warning"], reply.headers["Warning"]
                return reply.read()
        except urllib.error.HTTPError as error:
            raise Refused(error.read().decode()) from None

    def create(self, collection, manifest):
        """The object as it was stored. A field that the server does not know is an error."""
        text = manifest if isinstance(manifest, str) else json.dumps(manifest)
        return json.loads(self.request(f"{collection}?fieldValidation=Strict", text.encode()))


@contextlib.contextmanager
def _etcd(folder):
    folder.mkdir()
    url, peer = (f"http://{HOST}:{free_port()}" for _ in range(2))
    command = [programs("etcd") / "etcd", f"--data-dir={folder}/data"]
    command += [f"--listen-client-urls={url}", f"--advertise-client-urls={url}"]
    command += [f"--listen-peer-urls={peer}", f"--initial-advertise-peer-urls={peer}"]
    command += [f"--initial-cluster=default={peer}"]
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with running(command, folder, lambda: opener.open(f"{url}/health").close(), {}):
        yield url


@contextlib.contextmanager
def api_server():
    authority = trustme.CA()
    identity = authority.issue_cert(HOST)
    tls = ssl.create_default_context(cadata=authority.cert_pem.bytes().decode())
    server = ApiServer(free_port(), secrets.token_hex(16), tls)
    with (
        tempfile.TemporaryDirectory(prefix="firesteel-kubernetes-") as folder,
        _etcd(Path(folder, "etcd")) as etcd,
    ):
        identity.private_key_and_cert_chain_pem.write_to_path(keys := f"{folder}/keys.pem")
        Path(folder, "tokens").write_text(f"{server.token},admin,admin,system:masters\n")
        flags = {
            "etcd-servers": etcd,
            "bind-address": HOST,
            "advertise-address": HOST,
            # Otherwise it insists on an address that pods could reach.
            "endpoint-reconciler-type": "none",
            "secure-port": server.port,
            "tls-cert-file": keys,
            "tls-private-key-file": keys,
            "token-auth-file": f"{folder}/tokens",
            "authorization-mode": "RBAC",
            "service-account-issuer": f"https://{HOST}",
            "service-account-key-file": keys,
            "service-account-signing-key-file": keys,
            "service-cluster-ip-range": "10.96.0.0/24",
        }
        command = [programs("kubernetes-server") / "kube-apiserver"]
        command += [f"--{name}={value}" for name, value in flags.items()]
        with running(command, Path(folder), lambda: server.request("/readyz"), {}):
            yield server
