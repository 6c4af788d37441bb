"""Filters whose column Spark converts, or that are spelt indirectly, still reach the server."""

import random
from functools import reduce
from operator import or_

import pytest
from pyspark.sql import functions as F

from tests.support import filters
from tests.support.proxy import proxy

COLUMNS = (
    "id INT, small SMALLINT, whole INT, large BIGINT, price DECIMAL(5, 2), fine DECIMAL(38, 20),"
    " ratio FLOAT4, day DATE, clock {}, instant {}, word VARCHAR(9)"
)


@pytest.mark.parametrize("ansi", [True, False])
def test_seeded_filters_give_the_same_rows_without_pushdown(spark, server, ansi):
    times = (
        ("timestamp", "timestamptz") if server.is_postgres else ("DATETIME(6)", "TIMESTAMP(6) NULL")
    )
    server.create("edges", COLUMNS.format(*times))
    server.write(spark.createDataFrame(filters.ROWS, filters.SCHEMA), "edges", "append")
    spark.conf.set("spark.sql.session.timeZone", filters.ZONE)
    spark.conf.set("spark.sql.ansi.enabled", ansi)
    pushed = server.read(spark, "edges", preferTimestampNTZ=True, sslmode="disable")
    unpushed = server.read(
        spark, "edges", preferTimestampNTZ=True, pushDownPredicate=False, pushDownLimit=False
    )
    rng = random.Random(f"{server.scheme} {ansi}")

    filters.assert_same_rows(pushed, unpushed, [filters.random_filter(rng) for _ in range(50)])


# Each with the number of the ten rows that pass it.
EXACT = {
    "small IN (1, 2, 70000)": 2,
    "small IN ('1', '2')": 2,
    "small IN (1, NULL)": 1,
    "small IN (1.0, 2.5)": 1,
    "small NOT IN (1, 2)": 8,
    "small NOT IN (1, NULL)": 0,
    "small BETWEEN 1.5 AND 4": 3,
    "NOT (small < 8L OR small > 5000000000)": 2,
    "small > 5000000000": 0,
    "small <=> 3": 1,
    "NOT (small <=> 3)": 9,
    "small <=> NULL": 0,
    "(small IN (1, 2)) = false": 8,
    "(small > 7) IS TRUE": 2,
    "small = NULL OR small = 4": 1,
    "1 = 0": 0,
    "price >= 0.695": 3,
    "price = 0.1D": 1,
    "price < 1000000 AND price > 0.85D": 1,
    "ratio < 0.25": 3,
    "ratio IN (0.5, 0.1)": 1,
    "day > timestamp'2024-03-08 00:00:01'": 2,
    "day IN (timestamp'2024-03-01', timestamp'2024-03-02 10:00:00')": 1,
    "day BETWEEN '2024-03-02' AND '2024-03-04'": 3,
    "year(day) = 2023": 0,
    "to_date(clock) = '2024-03-05'": 1,
    "clock < date'2024-03-03'": 2,
    "word LIKE 'k3%'": 1,
    "word LIKE 'k3'": 1,
}


def test_the_server_sends_only_the_rows_that_pass(spark, server):
    clock = "timestamp" if server.is_postgres else "DATETIME"
    columns = f"small SMALLINT, price DECIMAL(5, 2), ratio FLOAT4, day DATE, clock {clock}"
    days = [f"2024-03-{n + 1:02}" for n in range(10)]
    rows = [
        f"{n}, 0.{n}, 0.{n}, '{day}', '{day} 12:00', 'k{n}', 'payload'"
        for n, day in enumerate(days)
    ]
    server.create("ten", f"{columns}, word VARCHAR(9), p VARCHAR(9)", *rows)
    replies, small = [], F.col("small")
    with proxy(server.port, on_reply=replies.append) as port:
        table = server.read(spark, "ten", url=server.url(port=port, sslmode="disable"))

        def sent(frame):
            replies.clear()
            passed, payloads = len(frame.collect()), b"".join(replies).count(b"payload")
            return payloads if payloads == passed else f"{payloads} sent for {passed}"

        assert {each: sent(table.where(each)) for each in EXACT} == EXACT
        assert sent(table.where(small.isin([]))) == 0
        assert sent(table.where(small.isin(*range(7, 10_500)))) == 3
        assert sent(table.where(reduce(or_, (small == n for n in range(7, 200))))) == 3
        renamed = table.select(small.alias("n"), small.cast("long").alias("wide"), "p")
        assert sent(renamed.where(F.col("n").isin(*range(8, 300)))) == 2
        assert sent(renamed.where(F.col("wide").isin(*range(8, 300)))) == 2
        assert sent(table.withColumn("least", F.lit(7)).where("double(small) > least")) == 2
        spark.conf.set("spark.sql.ansi.enabled", False)
        assert sent(table.where("day IN ('2024-03-01', '2024-03-09') OR small IN ('3')")) == 3
