"""The manual's Python samples run, each page's in order and in one namespace.

A page's set-up makes what its text takes for granted, and swaps addresses for the test servers'.
"""

import gzip
import operator
import re
from pathlib import Path

import pytest
import redis

from firesteel.sql import functions
from tests.support import databases
from tests.support.redis_server import redis_server
from tests.support.servers import HOST

ROOT = Path(__file__).parents[2]
SAMPLE = re.compile(r"^```python\n(.*?)^```$", re.MULTILINE | re.DOTALL)
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
ORDERS = [(1, "tea", 3, 150.0, 0.1, "2024-03-01"), (2, "rice", 5, 20.0, 0.0, "2024-02-01")]


class Page:
    def __init__(self, request, spark):
        self.fixture, self.spark, self.addresses = request.getfixturevalue, spark, {}
        orders = spark.createDataFrame(ORDERS, ["id", "item", "amount", "price", "rate", "day"])
        self.names = {"__name__": "__main__", "spark": spark, "sc": spark.sparkContext}
        self.names |= {"df": orders, "orders": orders}

    def run(self, text):
        """Run the samples, and then the tests that they define."""
        for sample in SAMPLE.finditer(text):
            code = sample[1]
            for shown, real in self.addresses.items():
                code = code.replace(shown, real)
            for host in re.findall(r"\w://(?:[^/\"']*@)?([\w.-]+)", code):
                assert host == HOST or host.startswith("bucket-"), f"{host} needs a set-up"
            exec("\n" * text.count("\n", 0, sample.start(1)) + code, self.names)
        for name, test in self.names.items():
            if name.startswith("test_"):
                test(self.spark)


@pytest.fixture
def redis_store():
    with redis_server() as server:
        yield server


@pytest.fixture
def sql_servers():
    with databases.mysql() as mysql, databases.postgres() as postgres:
        yield mysql, postgres


# Each set-up yields to the samples, and then checks what they did.


def files(page):
    s3 = page.fixture("s3")
    s3.put("sales/1.csv.gz", gzip.compress(b"item,day\ntea,2024-03-01\n"))
    page.addresses = {"s3a://exports": s3.path}
    yield
    assert list(Path("sales/day=2024-03-01").iterdir())


def jdbc(page):
    mysql, postgres = page.fixture("sql_servers")
    mysql.create("orders", "id int", "1", "2")
    mysql.run("CREATE USER app IDENTIFIED BY 'shared'", "GRANT ALL ON *.* TO app")
    postgres.run("CREATE USER app SUPERUSER PASSWORD 'shared'")
    page.names["password"] = "shared"
    page.addresses = {
        "//db/": f"//{HOST}:{mysql.port}/",
        "//warehouse/": f"//{HOST}:{postgres.port}/",
    }
    yield
    assert postgres.run("SELECT id FROM orders ORDER BY id") == [(1,), (2,)]


def jdbc_connections(page):
    with databases.postgres() as postgres:
        postgres.create("orders", "id int", "1")
        postgres.run("CREATE USER app SUPERUSER PASSWORD 'shared'")
        page.names["password"] = "shared"
        page.addresses = {
            "//db/": f"//{HOST}:{postgres.port}/",
            "/etc/ssl/db-ca.pem": postgres.authority,
        }
        yield
        assert page.names["orders"].collect() == [(1,)]


def jdbc_statements(page):
    with databases.postgres() as postgres:
        postgres.create("orders", "id bigint PRIMARY KEY, item text", "1, 'old'", "3, 'kept'")
        postgres.run("CREATE USER app SUPERUSER PASSWORD 'shared'")
        page.names["password"] = "shared"
        page.addresses = {"//warehouse/": f"//{HOST}:{postgres.port}/"}
        yield
        assert postgres.run("SELECT item FROM orders ORDER BY id") == [
            ("tea",),
            ("rice",),
            ("kept",),
        ]


def migrating(page):
    s3 = page.fixture("s3")
    page.addresses = {"s3a://exports": s3.path}
    yield
    assert s3.files() == ["orders.csv"]


def mongodb(page):
    mongo = page.fixture("mongo")
    mongo.client.manual.items.insert_many([{"day": "20200919"}, {"day": "20200920"}])
    page.names["archive_uri"] = mongo.uri("manual.archive")
    shown = "mongodb://user:password@host/shop.items?authSource=admin"
    page.addresses = {shown: mongo.uri("manual.items")}
    yield
    assert mongo.client.manual.archive.distinct("day") == ["20200919"]


def rdds(page):
    s3, server = page.fixture("s3"), page.fixture("redis_store")
    server.client.config_set("requirepass", "")
    Path("logs").mkdir()
    Path("logs/1.gz").write_bytes(gzip.compress(b"a b a"))
    page.addresses = {"s3a://bucket": s3.path}
    page.names |= {"add": operator.add, "redis": redis, "host": HOST, "port": server.port}
    page.names["client"] = server.client
    page.names["pairs"] = page.spark.sparkContext.parallelize([("first", "1")])
    page.names["df"] = page.spark.createDataFrame([("second", "2")], ["key", "value"])
    yield
    assert "counts/_SUCCESS" in s3.files()
    assert server.client.mget("first", "second") == ["1", "2"]


def redis_page(page):
    server = page.fixture("redis_store")
    page.spark.conf.set("spark.redis.port", server.port)
    page.spark.conf.set("spark.redis.auth", server.password)
    page.addresses = {"cache.example.com": HOST}
    yield
    assert server.client.hget("item:1", "item") == "tea"


def plain(page):
    page.names["orders"].createOrReplaceTempView("orders")
    page.names |= {"since": "2024-03-01", "path": "out", "udf": functions.udf}
    yield


SET_UPS = {each.__name__: each for each in (files, jdbc, migrating, mongodb, rdds)}
SET_UPS["redis"] = redis_page
SET_UPS["jdbc-connections"] = jdbc_connections
SET_UPS["jdbc-statements"] = jdbc_statements


@pytest.mark.parametrize(
    "path",
    [path for path in PAGES if SAMPLE.search(path.read_text("utf-8"))],
    ids=lambda path: path.name,
)
def test_samples(request, spark, tmp_path, monkeypatch, path):
    monkeypatch.chdir(tmp_path)
    page = Page(request, spark)

    for _ in SET_UPS.get(path.stem, plain)(page):
        page.run(path.read_text("utf-8"))
