"""A real Kerberos KDC on loopback, with a keytab for Hadoop's daemons and a ticket for one user."""

import contextlib
import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from tests.support.servers import HOST, free_port, programs, running

REALM = "FIRESTEEL.TEST"
USER = "etl"
CONFIGURATION = """\
[libdefaults]
default_realm = {realm}
dns_lookup_kdc = false
dns_lookup_realm = false
dns_canonicalize_hostname = false
udp_preference_limit = 1
[realms]
{realm} = {{
  kdc = {address}
  kdc_listen = {address}
  kdc_tcp_listen = {address}
  database_name = {folder}/database
  key_stash_file = {folder}/stash
}}
"""


@dataclass
class Kdc:
    folder: Path

    @property
    def environment(self):
        """That of a process in which the user has run kinit."""
        return {"KRB5_CONFIG": f"{self.folder}/krb5.conf", "KRB5CCNAME": f"{self.folder}/tickets"}

    def hadoop_settings(self):
        """For a cluster that wants Kerberos, and encrypts both its RPC and its blocks."""
        settings = {
            "hadoop.security.authentication": "kerberos",
            "hadoop.rpc.protection": "privacy",
            "dfs.data.transfer.protection": "privacy",
            "dfs.encrypt.data.transfer.cipher.suites": "AES/CTR/NoPadding",
            "dfs.block.access.token.enable": "true",
            "ignore.secure.ports.for.testing": "true",
            "dfs.web.authentication.kerberos.principal": f"HTTP/localhost@{REALM}",
            "dfs.permissions.superusergroup": "etl",
            "hadoop.user.group.static.mapping.overrides": f"{USER}=etl",
        }
        for daemon in ("namenode", "datanode"):
            settings[f"dfs.{daemon}.kerberos.principal"] = f"hdfs/localhost@{REALM}"
            settings[f"dfs.{daemon}.keytab.file"] = f"{self.folder}/keytab"
        return settings


@contextlib.contextmanager
def kdc():
    prefix = programs("krb5").parent
    with tempfile.TemporaryDirectory(prefix="firesteel-kdc-") as folder:
        server, address = Kdc(Path(folder)), f"{HOST}:{free_port()}"
        conf = server.folder / "krb5.conf"
        conf.write_text(CONFIGURATION.format(realm=REALM, address=address, folder=folder))
        env = server.environment | {"KRB5_KDC_PROFILE": str(conf), "PATH": os.environ["PATH"]}

        def run(program, *arguments):
            subprocess.run([prefix / program, *arguments], env=env, check=True, capture_output=True)

        run("sbin/kdb5_util", "create", "-s", "-P", os.urandom(12).hex())
        for principal in ("hdfs/localhost", "HTTP/localhost", USER):
            run("sbin/kadmin.local", "addprinc", "-randkey", principal)
            run("sbin/kadmin.local", "ktadd", "-k", f"{folder}/keytab", principal)

        def log_in():
            run("bin/kinit", "-k", "-t", f"{folder}/keytab", USER)

        with running([prefix / "sbin/krb5kdc", "-n"], server.folder, log_in, env):
            yield server
