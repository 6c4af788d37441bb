"""Real Hadoop daemons on loopback: two NameNodes as `mycluster`, DataNodes, and on request YARN.

They need a JDK of version 17 or later, and Maven, which fetches the jars on first use.
"""

import contextlib
import fcntl
import functools
import getpass
import hashlib
import json
import os
import shutil
import string
import subprocess
import sys
import tempfile
import urllib.parse
import urllib.request
from dataclasses import dataclass
from pathlib import Path
from xml.sax.saxutils import escape

from tests.support.servers import HOST, free_port, running

SOURCES = Path(__file__).with_name("minicluster")
NAME_SERVICE = "mycluster"
NAME_NODES = ("nn1", "nn2")
RESOURCE_MANAGERS = ("rm1", "rm2")
SUPERUSER = getpass.getuser()
BLOCK_BYTES = 4 << 20
# These JVMs live too briefly for the optimising compiler or a parallel collector to pay.
JVM_FLAGS = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData"]
JVM_FLAGS += ["-Djava.net.preferIPv4Stack=true", "--add-opens=java.base/java.lang=ALL-UNNAMED"]
LOGGING = """\
log4j.rootLogger=WARN,console
log4j.logger.org.apache.hadoop.security.authentication=ERROR
log4j.logger.org.apache.hadoop.yarn.applications=INFO
log4j.appender.console=org.apache.log4j.ConsoleAppender
log4j.appender.console.target=System.err
log4j.appender.console.layout=org.apache.log4j.PatternLayout
log4j.appender.console.layout.ConversionPattern=%d %p %c{1}: %m%n
"""


@functools.cache
def class_path():
    """The launcher and the jars, built in the user's cache once for each version of the sources."""
    sources = b"".join(path.read_bytes() for path in sorted(SOURCES.iterdir()))
    cache = os.environ.get("FIRESTEEL_SERVERS", Path.home() / ".cache/firesteel/servers")
    folder = Path(cache, f"hadoop-{hashlib.sha256(sources).hexdigest()[:12]}")
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "installed").exists():
            print("Installing Hadoop with Maven", file=sys.stderr)
            maven = [
                "mvn",
                "--batch-mode",
                "--quiet",
                "--file",
                shutil.copy(SOURCES / "pom.xml", folder),
            ]
            fetch = ["dependency:copy-dependencies", f"-DoutputDirectory={folder}"]
            subprocess.run(maven + fetch, check=True)
            javac = ["javac", "-proc:none", "-cp", f"{folder}/*", "-d", folder]
            subprocess.run([*javac, SOURCES / "Launcher.java"], check=True)
            (folder / "installed").touch()
    return [str(folder), f"{folder}/*"]


def request(url, method="GET", body=None, content_type="application/octet-stream"):
    call = urllib.request.Request(url, body, {"Content-Type": content_type}, method=method)
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(call) as reply:
        return reply.read()


def write_site(path, properties):
    lines = (
        f"<property><name>{name}</name><value>{escape(str(value))}</value></property>\n"
        for name, value in properties.items()
    )
    path.write_text(f"<configuration>\n{''.join(lines)}</configuration>\n")


@dataclass
class Hadoop:
    folder: Path
    rpc_ports: list[int]
    http_ports: list[int]
    order_port: int
    # Of the ResourceManagers' REST API.
    yarn_ports: list[int]
    active: int = 0
    active_manager: int = 0

    @property
    def conf_dir(self):
        """What HADOOP_CONF_DIR should be."""
        return self.folder / "conf"

    def yarn(self, path):
        """Asks the active ResourceManager."""
        server = f"http://{HOST}:{self.yarn_ports[self.active_manager]}"
        return json.loads(request(f"{server}/ws/v1/cluster/{path}"))

    def switch_resource_managers(self):
        self.active_manager = 1 - self.active_manager
        self._order("manage", self.active_manager)

    def name_service(self, ports=None):
        """The settings by which a client finds the NameNodes, or proxies at `ports`."""
        addresses = zip(NAME_NODES, ports or self.rpc_ports, strict=True)
        return {
            "dfs.nameservices": NAME_SERVICE,
            f"dfs.ha.namenodes.{NAME_SERVICE}": ",".join(NAME_NODES),
            f"dfs.client.failover.proxy.provider.{NAME_SERVICE}": (
                "org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider"
            ),
        } | {
            f"dfs.namenode.rpc-address.{NAME_SERVICE}.{node}": f"{HOST}:{port}"
            for node, port in addresses
        }

    def web(self, operation, path, method="GET", **parameters):
        """Calls WebHDFS on the active NameNode, as the superuser."""
        query = urllib.parse.urlencode({"op": operation, "user.name": SUPERUSER} | parameters)
        server = f"http://{HOST}:{self.http_ports[self.active]}"
        return request(f"{server}/webhdfs/v1{urllib.parse.quote(path)}?{query}", method)

    def status(self, path):
        return json.loads(self.web("GETFILESTATUS", path))["FileStatus"]

    def put(self, path, content):
        reply = self.web("CREATE", path, "PUT", overwrite="true", noredirect="true")
        location = urllib.parse.quote(json.loads(reply)["Location"], safe=string.punctuation)
        request(location, "PUT", content)

    @contextlib.contextmanager
    def failover(self, stop=False):
        """No NameNode is active during the block, and the other one is after it.

        The old one becomes a standby, or with `stop` is shut down, and started again afterwards.
        """
        old = self.active
        self._order("stop" if stop else "demote", old)
        try:
            yield
        finally:
            self.active = 1 - old
            self._order("activate", self.active)
            if stop:
                self._order("start", old)

    def _order(self, verb, index):
        request(f"http://{HOST}:{self.order_port}/{verb}/{index}")


def _hdfs_site(cluster):
    web = zip(NAME_NODES, cluster.http_ports, strict=True)
    return (
        cluster.name_service()
        | {f"dfs.namenode.http-address.{NAME_SERVICE}.{n}": f"{HOST}:{port}" for n, port in web}
        | {
            "dfs.blocksize": BLOCK_BYTES,
            "dfs.ls.limit": 20,
            "dfs.heartbeat.interval": 1,
            "dfs.ha.tail-edits.period": 1,
            "dfs.namenode.safemode.extension": 0,
        }
    )


def _yarn_site(cluster):
    services = ("", ".scheduler", ".resource-tracker", ".admin")
    return {
        **{
            f"yarn.resourcemanager{name}.address.{manager}": f"{HOST}:{free_port()}"
            for name in services
            for manager in RESOURCE_MANAGERS
        },
        **{
            f"yarn.resourcemanager.webapp.address.{manager}": (
                f"${{yarn.resourcemanager.hostname}}:{port}"
            )
            for manager, port in zip(RESOURCE_MANAGERS, cluster.yarn_ports, strict=True)
        },
        **{
            f"yarn.nodemanager{name}.address": f"{HOST}:0" for name in ("", ".localizer", ".webapp")
        },
        "yarn.resourcemanager.hostname": HOST,
        "yarn.resourcemanager.cluster-id": "test",
        "yarn.resourcemanager.ha.enabled": "true",
        "yarn.resourcemanager.ha.rm-ids": ",".join(RESOURCE_MANAGERS),
        "yarn.resourcemanager.ha.automatic-failover.enabled": "false",
        "yarn.resourcemanager.recovery.enabled": "true",
        "yarn.resourcemanager.fs.state-store.uri": f"file://{cluster.folder}/yarn/state",
        "yarn.resourcemanager.work-preserving-recovery.scheduling-wait-ms": 0,
        "yarn.resourcemanager.connect.retry-interval.ms": 200,
        "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms": 200,
        "yarn.nodemanager.hostname": HOST,
        "yarn.nodemanager.resource.memory-mb": 8192,
        "yarn.nodemanager.resource.cpu-vcores": 4,
        "yarn.nodemanager.vmem-check-enabled": "false",
        "yarn.nodemanager.disk-health-checker.max-disk-utilization-per-disk-percentage": 100,
        "yarn.scheduler.minimum-allocation-mb": 128,
        "yarn.application.classpath": ",".join([str(cluster.conf_dir), *class_path()]),
    }


QUEUES = {
    "yarn.scheduler.capacity.maximum-am-resource-percent": 1,
    "yarn.scheduler.capacity.root.queues": "default,etl",
    "yarn.scheduler.capacity.root.default.capacity": 50,
    "yarn.scheduler.capacity.root.default.user-limit-factor": 2,
    "yarn.scheduler.capacity.root.etl.capacity": 50,
    "yarn.scheduler.capacity.root.etl.user-limit-factor": 2,
}


@contextlib.contextmanager
def hadoop(yarn=False, data_nodes=1, settings=None, jvm_flags=()):
    """A cluster. With `yarn` it has two ResourceManagers and NodeManagers, and the queue `etl`."""
    node_managers = 2 if yarn else 0
    with tempfile.TemporaryDirectory(prefix="firesteel-hadoop-") as folder:
        ports = [free_port() for _ in range(7)]
        cluster = Hadoop(Path(folder), ports[:2], ports[2:4], ports[4], ports[5:])
        conf = cluster.conf_dir
        conf.mkdir()
        core = {"fs.defaultFS": f"hdfs://{NAME_SERVICE}", "hadoop.tmp.dir": f"{folder}/tmp"}
        write_site(conf / "core-site.xml", core | (settings or {}))
        write_site(conf / "hdfs-site.xml", _hdfs_site(cluster) | (settings or {}))
        if yarn:
            write_site(conf / "yarn-site.xml", _yarn_site(cluster))
            write_site(conf / "capacity-scheduler.xml", QUEUES)
        (conf / "log4j.properties").write_text(LOGGING)

        def is_ready():
            cluster._order("activate", 0)
            if yarn:
                assert len(cluster.yarn("nodes")["nodes"]["node"]) == node_managers

        java = Path(shutil.which("java") or "java").resolve()
        command = [java, *JVM_FLAGS, *jvm_flags, "-Xmx1g", f"-Djava.io.tmpdir={folder}"]
        command += ["-cp", os.pathsep.join([str(conf), *class_path()]), "Launcher", folder]
        command += map(str, [cluster.order_port, data_nodes, node_managers])
        # NodeManagers pass these on to their containers.
        environment = {"PATH": os.environ["PATH"], "JAVA_HOME": str(java.parents[1])}
        environment["HADOOP_CONF_DIR"] = str(conf)
        with running(command, cluster.folder, is_ready, environment):
            yield cluster
