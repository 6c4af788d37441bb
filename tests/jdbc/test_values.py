"""Values that Spark changes in silence are kept, or stop the read."""

import os
import subprocess
import sys
from datetime import date, datetime
from decimal import Decimal

import pytest
from pyspark.sql import functions as F

from firesteel.errors import DataLossError


def values(frame):
    return [row[-1] for row in frame.collect()]


def texts(frame):
    return values(frame.select(F.col(frame.columns[-1]).cast("string")))


@pytest.mark.parametrize(
    ("column", "value", "message", "options", "kept"),
    [
        ("TINYINT(1)", "2", "tinyInt1isBit=false", {"tinyInt1isBit": False}, 2),
        ("TINYINT(1)", "-5", "tinyInt1isBit=false", {"customSchema": "v INT"}, -5),
        ("DECIMAL(65,30)", "0.0005", "customSchema", {"customSchema": "v DOUBLE"}, 0.0005),
        (
            "DECIMAL(65,30)",
            "-0.0005",
            r"decimal\(38,3\)",
            {"customSchema": "v DECIMAL(38,3)"},
            Decimal("-0.001"),
        ),
        ("DECIMAL(65,0)", "9" * 65, "customSchema", {"customSchema": "v STRING"}, "9" * 65),
        ("DATE", "0", "zeroDateTimeBehavior", {"zeroDateTimeBehavior": "CONVERT_TO_NULL"}, None),
        (
            "DATETIME",
            "0",
            "zero date",
            {"zeroDateTimeBehavior": "ROUND", "customSchema": "v DATE"},
            date.min,
        ),
        ("TIMESTAMP NULL", "0", "zero date", {"zeroDateTimeBehavior": "convertToNull"}, None),
        ("YEAR", "0", "zero date", {"yearIsDateType": False}, 0),
        ("DATE", "'2020-00-00'", "not a date", {"customSchema": "v STRING"}, "2020-00-00"),
    ],
)
def test_mysql_names_the_row_the_column_and_the_option(
    spark, family, column, value, message, options, kept
):
    family.create("t", f"id INT, v {column}", "6, NULL", f"7, {value}")
    with pytest.raises(DataLossError, match=f"row 2 .*`id` is 7.*`v`.*{message}"):
        family.read(spark, "t").collect()
    assert values(family.read(spark, "t", **options)) == [None, kept]


@pytest.mark.parametrize(
    ("column", "value", "declared", "kept"),
    [
        ("numeric", "1e-19", "STRING", "0.0000000000000000001"),
        ("numeric", "1e20", "DECIMAL(38,0)", Decimal(10**20)),
        ("numeric", "0.5e-18", "DECIMAL(38,18)", Decimal("1e-18")),
        ("numeric", "0.4e-40", "DECIMAL(38,18)", 0),
        ("numeric", "'-Infinity'", "DOUBLE", float("-inf")),
        ("date", "'infinity'", "STRING", "infinity"),
        ("timestamp", "'-infinity'", "STRING", "-infinity"),
        ("timestamptz", "'infinity'", "STRING", "infinity"),
        ("int[]", "'{{1},{2}}'", "STRING", "{{1},{2}}"),
        ("date[]", "'{2020-01-01,infinity}'", "STRING", "{2020-01-01,infinity}"),
    ],
)
def test_postgres_names_the_row_the_column_and_the_option(
    spark, postgres, column, value, declared, kept
):
    postgres.create("t", f"id int, v {column}", "6, NULL", f"7, {value}")
    with pytest.raises(DataLossError, match=r"row 2 .*`id` is 7.*`v`.*customSchema"):
        postgres.read(spark, "t").collect()
    assert values(postgres.read(spark, "t", customSchema=f"v {declared}")) == [None, kept]


@pytest.mark.parametrize(
    ("column", "value", "kept"),
    [
        ("FLOAT", "1234567", 1234567.0),
        ("FLOAT UNSIGNED", "0.1", 0.1),
        ("BIT(10)", "b'1000000101'", b"\x02\x05"),
        ("TIME(6)", "'01:02:03.000004'", datetime(1970, 1, 1, 1, 2, 3, 4)),
        ("TIME", "'838:59:59'", datetime(1970, 2, 4, 22, 59, 59)),
        ("TIME", "'-01:00:00'", datetime(1969, 12, 31, 23)),
        ("ENUM('a', 'longer')", "'a'", "a"),
        ("DECIMAL(6,2) ZEROFILL", "1.5", Decimal("1.5")),
    ],
)
def test_mysql_keeps_the_value(spark, family, column, value, kept):
    assert values(family.read(spark, family.create("t", f"v {column}", value))) == [kept]


@pytest.mark.parametrize(
    ("column", "value", "kept"),
    [
        ("numeric(3,-2)", "99900", "99900"),
        ("time", "'01:02:03.000004'", "1970-01-01 01:02:03.000004"),
        ("date", "'0044-03-15 BC'", "-0043-03-15"),
        ("money[]", "'{1.5}'", "[$1.50]"),
        ("box[]", "ARRAY['((0,0),(1,1))'::box, NULL]", "[(1,1),(0,0), null]"),
    ],
)
def test_postgres_keeps_the_value(spark, postgres, column, value, kept):
    assert texts(postgres.read(spark, postgres.create("t", f"v {column}", value))) == [kept]


def test_a_domain_with_a_check(spark, postgres):
    postgres.run("CREATE DOMAIN share AS numeric CHECK (VALUE < 100)")
    assert values(postgres.read(spark, postgres.create("t", "v share", "1.5"))) == [1.5]


@pytest.mark.parametrize("zone", ["UTC", "KST", "SERVER", "+09:00"])
def test_a_timestamp_is_its_instant_in_any_zone(spark, family, zone):
    family.create("t", "ts TIMESTAMP, dt DATETIME", "'2020-01-01 00:00:00', '2020-01-01 09:00:00'")
    url = f"{family.url()}?serverTimezone={zone}&sessionVariables=time_zone='%2B09:00'"
    local = datetime(2020, 1, 1, 9 if zone == "UTC" else 0)
    assert family.read(spark, "t", url=url).collect() == [(datetime(2020, 1, 1), local)]


def test_the_sessions_zone_changes_only_on_request(spark, family):
    query, zone = "(select cast(@@time_zone as char) z) t", {"connectionTimeZone": "-03:30"}
    assert values(family.read(spark, query, **zone)) == ["SYSTEM"]
    forced = family.read(spark, query, forceConnectionTimeZoneToSession=True, **zone)
    assert values(forced) == ["-03:30"]


def test_a_time_that_the_clocks_skipped(spark, family):
    family.create("t", "v DATETIME", "'2024-03-10 02:30:00'")
    zone = {"connectionTimeZone": "America/New_York"}
    with pytest.raises(DataLossError, match=r"2024-03-10 02:30:00.*preferTimestampNTZ"):
        family.read(spark, "t", **zone).collect()
    assert texts(family.read(spark, "t", preferTimestampNTZ=True, **zone)) == [
        "2024-03-10 02:30:00"
    ]


def test_local_times_are_in_the_zone_of_the_process(server, tmp_path):
    server.create(
        "t", f"v {'timestamp' if server.is_postgres else 'DATETIME'}", "'2020-01-01 09:00'"
    )
    script = f"""
from firesteel.sql import SparkSession
spark = SparkSession.builder.getOrCreate()
frame = spark.read.format("jdbc").options(**{server.options()}, dbtable="t").load()
frame.write.format("jdbc").options(**{server.options()}, dbtable="t").save(mode="append")
print(frame.selectExpr("unix_seconds(v)").distinct().collect()[0][0], frame.count())
"""
    environment = os.environ | {"TZ": "Asia/Seoul"}
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert printed.split() == ["1577836800", "2"]
    assert server.run("SELECT DISTINCT v FROM t") == [(datetime(2020, 1, 1, 9),)]


def test_a_value_larger_than_a_packet(spark, mysql):
    mysql.create("t", "v LONGTEXT", "REPEAT('ab', 9000000)", "'c'")
    assert values(mysql.read(spark, "t").select(F.length("v"))) == [18_000_000, 1]


def test_a_column_that_was_altered_after_load(spark, server):
    frame = server.read(spark, server.create("t", "a INT, b INT", "1, 2"))
    server.create("t", "b VARCHAR(4), a INT", "'four', 3")
    assert values(frame.select("a")) == [3]
    with pytest.raises(Exception, match=r"`b`.*altered"):
        frame.collect()
