"""A filter gives the same rows with and without pushdown."""

import random
import re
from functools import reduce

import pytest
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from tests.support.proxy import proxy

WORDS = ["e", "E", "é", "e ", "", "f", "%", "e_", "1", "한", "😀", "o'\\", "?"]
TIMES = ["2024-11-03 00:30:00", "2024-11-03 01:30:00.000001", "2024-11-03 02:00:00"]
UUID = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"

MYSQL = {
    "VARCHAR(9)": WORDS,
    "VARCHAR(9) CHARACTER SET latin1": ["e", "É", "?"],
    "VARCHAR(9) CHARACTER SET utf16": ["e", "한"],
    "CHAR(3)": ["e", "E"],
    "ENUM('f', 'e', '1')": ["e", "f", "1"],
    "JSON": ["1", '"e"'],
    "BIGINT UNSIGNED": [0, 1, 2**64 - 1],
    "INT": [-1, 0, 1],
    "FLOAT": [0.1, 1],
    "DOUBLE": [0.1, -0.0, 1],
    "DECIMAL(30,20)": ["0.1", "0.10000000000000000001"],
    "BOOLEAN": [0, 1],
    "BIT(1)": [0, 1],
    "DATE": ["2024-11-03", "0000-00-00"],
    "DATETIME(6)": [*TIMES, "0000-00-00"],
    "TIMESTAMP(6) NULL": [*TIMES, "0000-00-00"],
}
POSTGRES = {
    'text COLLATE "und-x-icu"': WORDS,
    "text COLLATE folded": WORDS,
    "char(3)": ["e", "E"],
    "uuid": [UUID],
    "inet": ["10.0.0.1"],
    "jsonb": ["1", '"e"'],
    "int": [-1, 0, 1],
    "float4": [0.1, 1, "NaN"],
    "float8": [0.1, -0.0, "NaN", "Infinity"],
    "numeric(30,20)": ["0.1", "0.10000000000000000001"],
    "bool": [False, True],
    "date": ["2024-11-03"],
    "timestamp": TIMES,
    "timestamptz": TIMES,
}
CONSTANTS = {
    "string": [
        "'e'",
        "'e '",
        "'한'",
        "'1'",
        "'o\\'\\\\'",
        "'e\\0'",
        f"'{UUID}'",
        f"'{UUID.upper()}'",
    ],
    "int": ["0", "0.5D", "3000000000"],
    "float": ["0.1F", "0.1D", "float('nan')"],
    "double": ["0.1D", "0D", "double('nan')", "double('inf')"],
    "decimal(20,0)": ["1", "18446744073709551615"],
    "decimal(30,20)": ["0.1", "0.10000000000000000001"],
    "boolean": ["true", "false"],
    "date": ["date'2024-11-03'", "date'0001-01-01'"],
    "timestamp": [
        f"timestamp'2024-11-03 {time}'"
        for time in ("01:30:00.000001", "05:30:00.000001", "06:10:00")
    ],
}


def fill(server, column_type, values):
    if server.is_postgres:
        server.run(
            "CREATE COLLATION IF NOT EXISTS folded"
            " (provider = icu, locale = 'und-u-ks-level1', deterministic = false)"
        )
    server.create("t", f"id INT, v {column_type}")
    with server.connect() as connection, connection.cursor() as cursor:
        if not server.is_postgres:
            cursor.execute("SET sql_mode = ''")
        for row in enumerate([*values, None]):
            cursor.execute("INSERT INTO t VALUES (%s, %s)", row)


def check(spark, server, column_type, values, **options):
    fill(server, column_type, values)
    pushed = server.read(spark, "t", **options)
    local = spark.createDataFrame(pushed.toArrow(), pushed.schema)
    constants = CONSTANTS[pushed.dtypes[1][1]]
    filters = ["v is null", "v is not null", f"v in ({', '.join(constants[:2])})"]
    filters += [f"v = {constant}" for constant in constants]
    filters += [f"v {operator} {each}" for each in constants[:3] for operator in ("<", "!=", ">=")]
    if pushed.dtypes[1][1] == "string":
        filters += ["startswith(v, 'e_')", "v = 'e' or length(v) = 0", "v = 'f' or id = 0"]

    def matches(frame):
        parts = [frame.filter(each).select(F.lit(each), "id") for each in filters]
        return reduce(DataFrame.union, parts).collect()

    assert matches(pushed) == matches(local)


@pytest.mark.parametrize("column_type", MYSQL)
def test_mysql(spark, family, column_type):
    options = {"useSSL": False, "connectionTimeZone": "America/New_York"}
    options["sessionVariables"] = "time_zone='+09:00'"
    options["zeroDateTimeBehavior"] = "ROUND" if column_type == "DATE" else "CONVERT_TO_NULL"
    check(spark, family, column_type, MYSQL[column_type], **options)


@pytest.mark.parametrize("column_type", POSTGRES)
def test_postgres(spark, postgres, column_type):
    check(spark, postgres, column_type, POSTGRES[column_type], sslmode="disable")


def test_the_server_sends_only_what_is_asked_for(spark, server):
    quote = '"' if server.is_postgres else "`"
    name = f"a'{quote} b"
    column = quote + name.replace(quote, quote * 2) + quote
    rows = [f"{n}, 'key {n}', 'payload {n}'" for n in range(3)]
    server.create("t", f"id INT PRIMARY KEY, {column} VARCHAR(9), p VARCHAR(20)", *rows)
    requests, replies = [], []
    with proxy(server.port, requests.append, replies.append) as port:
        frame = server.read(spark, "t", url=server.url(port=port, sslmode="disable"))
        key = F.col("`" + name.replace("`", "``") + "`")

        def payloads(narrowed):
            replies.clear()
            narrowed.collect()
            return b"".join(replies).count(b"payload")

        assert payloads(frame) == 3
        assert payloads(frame.drop("p")) == 0
        assert payloads(frame.limit(2)) == 2
        assert payloads(frame.filter("id > 1")) == 1
        assert payloads(frame.filter(key == "key 1")) == 1
        assert payloads(frame.filter(key.startswith("key 2") | (key < "key 1"))) == 2
        assert payloads(frame.filter(key == "x' OR '1' = '1")) == 0
    statements = re.findall(rb"SELECT[^\0]*", b"\0".join(requests))
    assert statements
    assert not any(b"x' OR" in statement for statement in statements)


ALPHABET = ["a", "b", "B", " ", "\t", "!", "é", "\uffff", "😀", "\U0010ffff", "%"]
BINARY_COLUMNS = {
    "mysql": ["VARCHAR(4) COLLATE utf8mb4_0900_bin", "CHAR(4) COLLATE utf8mb4_0900_bin"],
    "mariadb": ["VARCHAR(4) COLLATE utf8mb4_nopad_bin", "CHAR(4) COLLATE utf8mb4_nopad_bin"],
    "postgresql": ["text", 'varchar(4) COLLATE "C"', "text COLLATE pg_c_utf8"],
}


def binary_columns(server):
    padded = [] if server.is_postgres else ["VARCHAR(4) COLLATE utf8mb4_bin"]
    return BINARY_COLUMNS[server.scheme] + padded


def test_a_range_of_indexed_text_keeps_its_rows(spark, server):
    generator = random.Random(7)
    words = ["".join(generator.choices(ALPHABET, k=generator.randint(0, 4))) for _ in range(400)]
    tests = [F.col("v").startswith(word[:2]) for word in words[:12]]
    for low, high in zip(words[12:24], words[24:36], strict=True):
        tests += [(F.col("v") >= low) & (F.col("v") < high), F.col("v") <= low, F.col("v") > high]

    def matches(frame):
        parts = [frame.filter(test).select(F.lit(n), "v") for n, test in enumerate(tests)]
        return sorted(row for part in parts for row in part.collect())

    for column_type in binary_columns(server):
        server.create("t", f"v {column_type}")
        with server.connect() as connection, connection.cursor() as cursor:
            cursor.executemany("INSERT INTO t VALUES (%s)", [(word,) for word in words])
        server.run("CREATE INDEX by_v ON t (v)")
        pushed = server.read(spark, "t", sslmode="disable")
        assert matches(pushed) == matches(spark.createDataFrame(pushed.toArrow())), column_type


@pytest.mark.parametrize(
    "condition", ["v >= 'k10' and v < 'k12'", "v like 'k11%'", "v in ('k110')"]
)
def test_an_index_serves_a_range_of_text(spark, server, condition):
    for column_type in binary_columns(server):
        server.create("t", f"v {column_type}, n INT")
        values = ", ".join(f"('k{n:03}', {n})" for n in range(1000))
        analyze = "ANALYZE t" if server.is_postgres else "ANALYZE TABLE t"
        server.run(f"INSERT INTO t VALUES {values}", "CREATE INDEX by_v ON t (v)", analyze)
        replies = []
        with proxy(server.port, on_reply=replies.append) as port:
            frame = server.read(spark, "t", url=server.url(port=port, sslmode="disable"))
            assert frame.where(condition).collect()
        # The read asks for the query's plan, to see how many rows it will give.
        plan = b"Index" if server.is_postgres else b"by_v"
        assert plan in b"".join(replies), column_type
