"""MySQL, MariaDB, PostgreSQL and PgBouncer, each with a password and a certificate."""

import contextlib
import dataclasses
import json
import os
import pwd
import secrets
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path
from unittest import mock
from urllib.parse import urlencode

import psycopg
import pymysql
import trustme

from tests.support.processes import wait_until
from tests.support.servers import HOST, START_SECONDS, free_port, programs, running

DATABASE = "shop"
VARIABLE = "JDBC_SERVERS"


@dataclasses.dataclass(frozen=True)
class Database:
    """`scheme` is that of the JDBC URL. The certificate names `HOST` alone."""

    scheme: str
    port: int
    password: str
    authority: str
    user: str = "firesteel"

    @property
    def is_postgres(self):
        return self.scheme == "postgresql"

    def url(self, host=HOST, port=None, **parameters):
        query = f"?{urlencode(parameters)}" if parameters else ""
        return f"jdbc:{self.scheme}://{host}:{port or self.port}/{DATABASE}{query}"

    def options(self):
        # Spark finds a driver from `--packages` only by its name.
        driver = "org.postgresql.Driver" if self.is_postgres else "com.mysql.cj.jdbc.Driver"
        return {"url": self.url(), "user": self.user, "password": self.password, "driver": driver}

    def read(self, spark, table, **options):
        return spark.read.format("jdbc").options(**self.options() | options, dbtable=table).load()

    def write(self, frame, table, mode=None, **options):
        writer = frame.write.format("jdbc").mode(mode)
        writer.options(**self.options() | options, dbtable=table).save()

    def connect(self):
        login = {"host": HOST, "port": self.port, "user": self.user, "password": self.password}
        if self.is_postgres:
            return psycopg.connect(**login, dbname=DATABASE, autocommit=True)
        return pymysql.connect(**login, database=DATABASE, autocommit=True)

    def run(self, *statements):
        """The rows of the last statement."""
        with self.connect() as connection, connection.cursor() as cursor:
            for statement in statements:
                cursor.execute(statement)
            return list(cursor.fetchall()) if cursor.description else None

    def create(self, table, columns, *rows):
        """Replace a table. Each row is the SQL between the brackets of `VALUES (...)`."""
        inserts = [f"INSERT INTO {table} VALUES ({row})" for row in rows]
        lenient = [] if self.is_postgres else ["SET sql_mode = '', time_zone = '+00:00'"]
        drop, create = f"DROP TABLE IF EXISTS {table}", f"CREATE TABLE {table} ({columns})"
        self.run(*lenient, drop, create, *inserts)
        return table


def describe(**servers):
    """The environment in which `described` finds these servers."""
    return {VARIABLE: json.dumps({name: vars(server) for name, server in servers.items()})}


def described(name):
    return Database(**json.loads(os.environ[VARIABLE])[name])


@contextlib.contextmanager
def _home(scheme):
    """A server's description, and its folder, which holds its key and certificate."""
    with tempfile.TemporaryDirectory(prefix=f"firesteel-{scheme}-") as name:
        folder, authority = Path(name), trustme.CA()
        issued = authority.issue_cert(HOST)
        authority.cert_pem.write_to_path(folder / "ca.pem")
        issued.cert_chain_pems[0].write_to_path(folder / "cert.pem")
        issued.private_key_pem.write_to_path(folder / "key.pem")
        (folder / "key.pem").chmod(0o600)
        yield Database(scheme, free_port(), secrets.token_hex(12), str(folder / "ca.pem")), folder


@contextlib.contextmanager
def _mysql_family(scheme, program, install, arguments):
    """A server, and a function that kills it and starts it again."""
    with _home(scheme) as (server, folder):
        account = f"{server.user}@'%'"
        (folder / "init.sql").write_text(
            f"CREATE DATABASE IF NOT EXISTS {DATABASE} CHARACTER SET utf8mb4;\n"
            f"CREATE USER IF NOT EXISTS {account} IDENTIFIED BY '{server.password}';\n"
            f"GRANT ALL ON *.* TO {account} WITH GRANT OPTION;\n"
        )
        common = ["--no-defaults", f"--datadir={folder}/data"]
        common += ["--user=root"] if os.geteuid() == 0 else []
        subprocess.run([install[0], *common, *install[1:]], check=True, capture_output=True)
        command = [program, *common, f"--bind-address={HOST}", f"--port={server.port}"]
        command += [f"--socket={folder}/socket", f"--init-file={folder}/init.sql"]
        command += [f"--ssl-cert={folder}/cert.pem", f"--ssl-key={folder}/key.pem"]
        command += ["--skip-name-resolve", "--innodb-flush-log-at-trx-commit=0", *arguments]
        with contextlib.ExitStack() as process:

            def restart():
                process.close()
                process.enter_context(running(command, folder, lambda: server.run("SELECT 1")))

            restart()
            yield server, restart


@contextlib.contextmanager
def mysql(*arguments):
    """MySQL with its default password plugin. The arguments go to mysqld."""
    with crashing_mysql(*arguments) as (server, _):
        yield server


def crashing_mysql(*arguments):
    """The same, with a function that kills it and starts it again."""
    program = programs("mysql-server >=8") / "mysqld"
    quick = ["--mysqlx=OFF", "--skip-log-bin", *arguments]
    return _mysql_family("mysql", program, [program, "--initialize-insecure"], quick)


def _system_program(name):
    """A server that conda-forge does not have, if the system has it."""
    return shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")


def mariadb_program():
    return _system_program("mariadbd")


@contextlib.contextmanager
def mariadb(*arguments):
    install = ["mariadb-install-db", "--skip-test-db"]
    with _mysql_family("mariadb", mariadb_program(), install, arguments) as (server, _):
        yield server


def _unprivileged(folder):
    """The start of a command that runs in `folder`. PostgreSQL and PgBouncer refuse to be root."""
    if os.geteuid() != 0:
        return []
    nobody = pwd.getpwnam("nobody")
    for path in [folder, *folder.iterdir()]:
        os.chown(path, nobody.pw_uid, nobody.pw_gid)
    return ["setpriv", f"--reuid={nobody.pw_uid}", f"--regid={nobody.pw_gid}", "--clear-groups"]


def _postgres_command(program, folder):
    # `nobody` cannot enter root's home.
    elsewhere = {"FIRESTEEL_SERVERS": "/var/cache/firesteel"} if os.geteuid() == 0 else {}
    with mock.patch.dict(os.environ, elsewhere):
        tools = programs("postgresql >=16")
    return [*_unprivileged(folder), tools / program, "-D", folder / "data"]


@contextlib.contextmanager
def _running_postgres(server, folder, arguments, is_ready):
    command = [*_postgres_command("postgres", folder), "-h", HOST, "-k", "", "-F"]
    command += ["-p", str(server.port), "--ssl=on", f"--ssl_cert_file={folder}/cert.pem"]
    command += [f"--ssl_key_file={folder}/key.pem", "--wal_level=logical"]
    # A checkpoint would otherwise remove what a slow standby has yet to fetch.
    command += ["--wal_keep_size=512MB", *arguments]
    with running(command, folder, is_ready) as process:
        try:
            yield
        finally:
            # Unlike a kill, this ends the server's children and frees its shared memory.
            process.send_signal(signal.SIGQUIT)
            process.wait()


@contextlib.contextmanager
def postgres(*arguments):
    """The arguments go to postgres, such as `--max_connections=5`."""
    with _home("postgresql") as (server, folder):
        (folder / "password").write_text(server.password)
        install = [*_postgres_command("initdb", folder), "-U", server.user, "--no-sync"]
        install += [f"--pwfile={folder}/password", "-A", "scram-sha-256", "-E", "UTF8"]
        # An unoptimised build is slow to hash a password.
        install += ["--locale=C", "-c", "scram_iterations=1"]
        subprocess.run(install, check=True, capture_output=True, cwd=folder)

        def create_database():
            login = {"user": server.user, "password": server.password, "dbname": "postgres"}
            with psycopg.connect(host=HOST, port=server.port, autocommit=True, **login) as first:
                first.execute(f"CREATE DATABASE {DATABASE}")

        with _running_postgres(server, folder, arguments, create_database):
            yield server


@contextlib.contextmanager
def standby(primary, *arguments):
    """A hot standby that streams from `primary`. The arguments go to postgres."""
    with _home("postgresql") as (server, folder):
        server = dataclasses.replace(server, user=primary.user, password=primary.password)
        copy = [*_postgres_command("pg_basebackup", folder), "-h", HOST, "-p", str(primary.port)]
        copy += ["-U", primary.user, "--write-recovery-conf", "--checkpoint=fast", "--no-sync"]
        environment = os.environ | {"PGPASSWORD": primary.password}
        subprocess.run(copy, check=True, capture_output=True, cwd=folder, env=environment)
        with _running_postgres(server, folder, arguments, lambda: server.run("SELECT 1")):
            yield server


def catch_up(replica, primary):
    """Wait until a standby has replayed all that its primary has committed."""
    [(position,)] = primary.run("SELECT pg_current_wal_flush_lsn()::text")
    has_replayed = f"SELECT pg_last_wal_replay_lsn() >= '{position}'"
    wait_until(lambda: replica.run(has_replayed) == [(True,)], START_SECONDS)


def crash_postgres(server):
    """Kill one of the server's processes, at which it ends the others and recovers from its log."""
    with server.connect() as victim, server.connect() as witness:
        os.kill(victim.info.backend_pid, signal.SIGKILL)
        with contextlib.suppress(psycopg.OperationalError):
            witness.execute(f"SELECT pg_sleep({START_SECONDS})")

    def answers():
        with contextlib.suppress(psycopg.OperationalError):
            return server.run("SELECT 1")

    wait_until(answers, START_SECONDS)


def pgbouncer_program():
    return _system_program("pgbouncer")


@contextlib.contextmanager
def pgbouncer(behind, **settings):
    """PgBouncer in transaction mode. Each account of the server `behind` it can log in.

    The settings are those of pgbouncer.ini, such as `default_pool_size=2`.
    """
    with _home("postgresql") as (server, folder):
        server = dataclasses.replace(server, user=behind.user, password=behind.password)
        defaults = {
            "listen_addr": HOST,
            "listen_port": server.port,
            "unix_socket_dir": "",
            "pool_mode": "transaction",
            "auth_file": folder / "users.txt",
            "auth_user": server.user,
            "admin_users": server.user,
            "client_tls_sslmode": "allow",
            "client_tls_cert_file": folder / "cert.pem",
            "client_tls_key_file": folder / "key.pem",
            # pgJDBC sends it, so every PgBouncer that serves Spark has this line.
            "ignore_startup_parameters": "extra_float_digits",
        }
        lines = ["[databases]", f"{DATABASE} = host={HOST} port={behind.port}", "[pgbouncer]"]
        lines += [f"{name} = {value}" for name, value in (defaults | settings).items()]
        (folder / "pgbouncer.ini").write_text("\n".join(lines) + "\n")
        (folder / "users.txt").write_text(f'"{server.user}" "{server.password}"\n')
        command = [*_unprivileged(folder), pgbouncer_program(), folder / "pgbouncer.ini"]
        with running(command, folder, lambda: server.run("SELECT 1")):
            yield server
