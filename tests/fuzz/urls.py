"""URLs, paths, globs and masters.

Only a login's characters and what follows the host and its slash are varied. The host is always a
port of our own on loopback, so nothing else is ever contacted and no name is looked up.
"""

import contextlib
import re
import socket
import threading
from urllib.parse import quote

from firesteel.errors import PySparkException
from tests.fuzz import mongo
from tests.fuzz.mutate import ODD, Grammar, mutate
from tests.fuzz.target import Target, valid
from tests.support import servers
from tests.support.servers import HOST

SECRET = "hunter2secret"
MONGO = Grammar(
    rest="fuzz.one?«options»|fuzz.one?«options»|fuzz.one?«option»|«name».«name»?«options»|«name»|?«options»",
    name="fuzz|a%20b|%ff|é|a.b.c|$cmd|",
    options="«option»|«option»&«options»|«option»;«options»",
    option="appName=«name»|maxPoolSize=«edge»|retryReads=TRUE|w=«edge»|wtimeoutMS=«edge»|unknown"
    "|readPreference=nearest|readPreferenceTags=a:b,c|maxStalenessSeconds=«edge»|compressors=zlib,x"
    "|localThresholdMS=«edge»|maxIdleTimeMS=«edge»|heartbeatFrequencyMS=«edge»|readConcernLevel=«name»",
)
JDBC = Grammar(
    rest="«name»?«options»|«name»|?«options»",
    name="shop|a%20b|%ff|é|a+b|",
    options="«option»|«option»&«options»",
    option="user=«name»|connectTimeout=«edge»|socketTimeout=«edge»|serverTimezone=+09:«edge»|ssl"
    "|sslMode=«name»|useSSL=false|tinyInt1isBit=«name»|currentSchema=«name»|characterEncoding=«name»"
    "|zeroDateTimeBehavior=«name»|sessionVariables=a=«edge»|options=-c%20a=b|connectionTimeZone=«name»",
)
PATH = Grammar(
    path="«name»|«name»/«path»|«name»/«path»|«name»//",
    name="a|b|k=1|k=«edge»|*|*.txt|?|[a-c]|[^a]|[c-a]|{«path»,«path»}|{,«name»}|«name»«name»|\\*|%2F|é|a:b",
)
MASTER = Grammar(inside="«count»|«count»,«count»| «count» ", count="1|*|3|«edge»")
FILES = ["a/a.txt", "a/k=1/b.txt", "b/k=1/a.txt", "b/k=x/a.txt", "é/*"]


@contextlib.contextmanager
def closing_port():
    """A port that hangs up on every caller."""

    def hang_up(listener):
        with contextlib.suppress(OSError):
            while True:
                listener.accept()[0].close()

    with socket.create_server((HOST, 0)) as listener:
        threading.Thread(target=hang_up, args=(listener,), daemon=True).start()
        yield listener.getsockname()[1]
        with contextlib.suppress(OSError):
            listener.shutdown(socket.SHUT_RDWR)


@contextlib.contextmanager
def bucket():
    with servers.minio() as minio:
        client = minio.client()
        client.create_bucket(Bucket="fuzz")
        for name in FILES:
            client.put_object(Bucket="fuzz", Key=name, Body=b"line\n")
        yield minio


@contextlib.contextmanager
def keeping_secret(secret=SECRET):
    try:
        yield
    except PySparkException as error:
        if secret in str(error):
            raise AssertionError("The error shows the password") from error
        raise


def after_host(text):
    """An @ could make what precedes it a login, and what follows it the host."""
    return text.replace("@", "%40")


def inside_folder(text):
    """Each dot starts a suffix, so no two can meet and lead out of the folder."""
    return re.sub(r"\.(?!txt)", "", after_host(text))


def make_mongo(random):
    return after_host(MONGO.fuzz(random, "rest"))


def check_mongo(bench, rest):
    start, login = re.fullmatch(r"(.*/)\?(.*)", bench.address).groups()
    uri = f"{start}{rest}{'&' if '?' in rest else '?'}{login}&serverSelectionTimeoutMS=2000"
    with keeping_secret(re.search(r":(\w+)@", start)[1]):
        bench.spark.read.format("mongodb").option("connection.uri", uri).load().collect()


def make_jdbc(random):
    user = quote("".join(random.choices(ODD, k=2)), safe="")
    login = random.choice(["", f"{user}:{SECRET}@"])
    scheme = random.choice(["mysql", "mariadb", "postgresql"])
    return f"jdbc:{scheme}://{login}", after_host(JDBC.fuzz(random, "rest"))


def check_jdbc(bench, case):
    url = f"{case[0]}{HOST}:{bench.address}/{case[1]}"
    with keeping_secret():
        bench.spark.read.jdbc(url, "items", properties={"password": SECRET})


def make_path(random):
    return inside_folder(PATH.fuzz(random, "path"))


def check_s3(bench, path):
    minio = bench.address
    options = {"fs.s3a.endpoint": minio.endpoint, "fs.s3a.path.style.access": "true"}
    url = f"s3a://{minio.access_key}:{minio.secret_key}@fuzz/{path}"
    with keeping_secret(minio.secret_key):
        bench.spark.read.options(**options).text(url).collect()


def check_hdfs(bench, path):
    options = {"dfs.client.failover.max.attempts": "0", "dfs.client.retry.max.attempts": "0"}
    bench.spark.read.options(**options).text(f"hdfs://{HOST}:{bench.address}/{path}")


def make_local(random):
    pattern = random.choice([None, None, mutate(random, PATH.make(random, "name"))])
    return random.choice(["", "file:", "file://", "file://localhost"]), make_path(random), pattern


def check_local(bench, case):
    (scheme, path, pattern), top = case, bench.folder / "files"
    if not top.exists():
        for name in FILES:
            (top / name).parent.mkdir(parents=True, exist_ok=True)
            (top / name).write_text("line\n")
    df = bench.spark.read.text(f"{scheme}{top}/{path}", pathGlobFilter=pattern)
    with valid():
        assert {row.value for row in df.collect()} <= {"line"}


def make_master(random):
    return f"local[{MASTER.fuzz(random, 'inside')}{random.choice([']'] * 9 + [''])}"


def check_master(bench, master):
    with bench.builder.master(master).getOrCreate() as spark, valid():
        assert spark.range(3, numPartitions=1).count() == 3


TARGETS = {
    "mongodb-url": Target(make_mongo, check_mongo, mongo.server),
    "jdbc-url": Target(make_jdbc, check_jdbc, closing_port),
    "s3-url": Target(make_path, check_s3, bucket),
    "hdfs-url": Target(make_path, check_hdfs, closing_port),
    "path": Target(make_local, check_local),
    "master": Target(make_master, check_master),
}
