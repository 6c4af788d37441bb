"""examples/kubernetes on a real API server, and its command lines as local processes."""

import base64
import contextlib
import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.cluster import make_certificates
from tests.support.kubernetes import Refused, api_server
from tests.support.servers import HOST, free_port, running

EXAMPLES = Path(__file__).parents[2] / "examples/kubernetes"
NAMESPACE = "etl"
WORKLOADS = ["Deployment/firesteel-scheduler", "Deployment/firesteel-executor", "Job/firesteel-job"]


def collection(version, kind):
    group = "/apis" if "/" in version else "/api"
    plural = re.sub("y$", "ie", kind.lower()) + "s"
    return f"{group}/{version}/namespaces/{NAMESPACE}/{plural}"


def apply(server, document):
    version, kind = re.search(r"^apiVersion: (.+)\nkind: (.+)", document, re.MULTILINE).groups()
    return server.create(collection(version, kind), document)


@pytest.fixture(scope="module")
def server():
    with api_server() as server:
        labels = {
            f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")
        }
        server.create("/api/v1/namespaces", {"metadata": {"name": NAMESPACE, "labels": labels}})
        server.create(collection("v1", "ServiceAccount"), {"metadata": {"name": "default"}})
        yield server


@pytest.fixture(scope="module")
def stored(server, tmp_path_factory):
    """Every object, as the server keeps it, by kind and name."""
    certificates = Path(make_certificates(tmp_path_factory.mktemp("certificates")))
    data = {
        path.name: base64.b64encode(path.read_bytes()).decode() for path in certificates.iterdir()
    }
    secret = {"metadata": {"name": "firesteel-certificates"}, "data": data}
    objects = [server.create(collection("v1", "Secret"), secret)]
    for path in EXAMPLES.glob("*.yaml"):
        objects += [apply(server, document) for document in path.read_text().split("\n---\n")]
    return {f"{each['kind']}/{each['metadata']['name']}": each for each in objects}


def test_a_misspelt_field_is_refused(server):
    misspelt = (EXAMPLES / "executors.yaml").read_text().replace("readinessProbe", "readynessProbe")

    with pytest.raises(Refused, match=r"unknown field .*readynessProbe"):
        apply(server, misspelt)


@pytest.mark.parametrize("workload", WORKLOADS)
def test_pods_meet_the_restricted_standard(server, stored, workload):
    spec = stored[workload]["spec"]["template"]["spec"]
    pods, metadata = collection("v1", "Pod"), {"generateName": "pod-"}

    server.create(pods, {"metadata": metadata, "spec": spec})

    with pytest.raises(Refused, match="violates PodSecurity"):
        server.create(pods, {"metadata": metadata, "spec": spec | {"securityContext": {}}})


def test_the_service_and_the_policy_fit_the_pods(stored):
    service = stored["Service/firesteel-scheduler"]["spec"]
    policy = stored["NetworkPolicy/firesteel"]["spec"]
    [rule] = policy["ingress"]
    for workload in WORKLOADS:
        pod = stored[workload]["spec"]["template"]
        labels, [container] = pod["metadata"]["labels"].items(), pod["spec"]["containers"]
        [port] = container["ports"]

        assert labels >= policy["podSelector"]["matchLabels"].items()
        assert labels >= rule["from"][0]["podSelector"]["matchLabels"].items()
        assert port["containerPort"] in [allowed["port"] for allowed in rule["ports"]]
        assert any(word.endswith(f"port={port['containerPort']}") for word in container["command"])
        assert (labels >= service["selector"].items()) == ("scheduler" in workload)
        assert port["name"] == service["ports"][0]["targetPort"]


def localised(stored, workload, folder, ports):
    """A pod's command, variables and port, with loopback for its network and folders for volumes."""
    pod = stored[workload]["spec"]["template"]["spec"]
    [container] = pod["containers"]
    volumes = {volume["name"]: volume for volume in pod["volumes"]}
    service = stored["Service/firesteel-scheduler"]
    address = f"{service['metadata']['name']}:{service['spec']['ports'][0]['port']}"
    swaps = {address: f"{HOST}:{ports[7077]}", "$(POD_IP)": HOST}
    swaps |= {f"port={fixed}": f"port={free}" for fixed, free in ports.items()}
    for mount in container["volumeMounts"]:
        (local := folder / mount["name"]).mkdir(parents=True)
        swaps[mount["mountPath"]] = str(local)
        volume = volumes[mount["name"]]
        if "secret" in volume:
            for name, text in stored[f"Secret/{volume['secret']['secretName']}"]["data"].items():
                (local / name).write_bytes(base64.b64decode(text))
        if "configMap" in volume:
            for name, text in stored[f"ConfigMap/{volume['configMap']['name']}"]["data"].items():
                (local / name).write_text(text)

    def swapped(text):
        return re.sub("|".join(map(re.escape, swaps)), lambda match: swaps[match[0]], text, count=1)

    program, *arguments = map(swapped, container["command"])
    variables = {each["name"]: swapped(each.get("value", HOST)) for each in container["env"]}
    assert "POD_IP" in variables
    variables["TMPDIR"] = swaps["/tmp"]
    port = ports[container["ports"][0]["containerPort"]]
    return [Path(sys.executable).with_name(program), *arguments], os.environ | variables, port


def test_the_command_lines_make_a_cluster_and_run_the_job(stored, tmp_path):
    ports = {fixed: free_port() for fixed in (7077, 7078, 7079)}
    *members, job = WORKLOADS

    with contextlib.ExitStack() as stack:
        for member in members:
            command, variables, port = localised(stored, member, tmp_path / member, ports)

            def probe(port=port):
                socket.create_connection((HOST, port)).close()

            stack.enter_context(running(command, tmp_path / member, probe, variables))
        command, variables, _ = localised(stored, job, tmp_path / job, ports)
        result = subprocess.run(command, env=variables, capture_output=True, text=True)

    assert result.returncode == 0, result.stderr
    assert "|   0|333334|" in result.stdout
    assert "squares: 328350" in result.stdout
    assert "runs in this process" not in result.stderr
