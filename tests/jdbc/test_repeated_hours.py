"""MySQL's TIMESTAMP in the hour that the clocks of the server's zone show twice."""

import pytest

from firesteel.errors import DataLossError
from tests.jdbc.helpers import column
from tests.support.zones import load_zone

# In each zone, a second at which the clocks went back. Two have since given up summer time.
SETBACKS = {
    "Europe/Berlin": 1698541200,
    "Australia/Lord_Howe": 1712415600,
    "America/Sao_Paulo": 1550368800,
    "Asia/Seoul": 592333200,
}
BERLIN = SETBACKS["Europe/Berlin"]


def around(setback):
    """Seconds before, in and after both passes of the hour."""
    return [setback + distance for distance in (-3601, -3600, -900, -1, 0, 900, 2700, 3599, 3600)]


def in_zone(server, zone):
    return {"sessionVariables": f"time_zone='{load_zone(server, zone)}'"}


@pytest.fixture(autouse=True)
def tables(family, drop_afterwards):
    drop_afterwards(family, "VIEW shown", "TABLE h")


def fill(server, seconds):
    rows = [f"{second}, FROM_UNIXTIME({second})" for second in seconds]
    server.create("h", "id BIGINT PRIMARY KEY, at TIMESTAMP NULL, KEY (at)", "0, NULL", *rows)


def instants(frame):
    return sorted(row[0] or 0 for row in frame.selectExpr("unix_seconds(at)").collect())


@pytest.mark.parametrize("mode", ["append", "overwrite"])
@pytest.mark.parametrize("zone", SETBACKS)
def test_a_write_keeps_the_instants_and_the_zone_of_defaults(spark, family, zone, mode):
    columns = "id BIGINT PRIMARY KEY, at TIMESTAMP NULL, made DATETIME DEFAULT CURRENT_TIMESTAMP"
    family.create("h", columns)
    seconds = [0, *around(SETBACKS[zone])]
    frame = spark.createDataFrame([(second,) for second in seconds], "id long")
    frame = frame.selectExpr("id", "timestamp_seconds(nullif(id, 0)) at")
    family.write(frame, "h", mode, truncate=True, **in_zone(family, zone))
    assert column(family, "h", "COALESCE(UNIX_TIMESTAMP(at), 0)") == seconds
    age = f"ABS(TIMESTAMPDIFF(MINUTE, made, CONVERT_TZ(UTC_TIMESTAMP(), '+00:00', '{zone}')))"
    assert max(column(family, "h", age)) < 20


@pytest.mark.parametrize("mode", ["append", "overwrite"])
@pytest.mark.parametrize("change", [BERLIN, 1711846800])
def test_a_time_that_is_rounded_up_to_a_change(spark, mysql, family, change, mode):
    family.create("h", "at TIMESTAMP NULL")
    frame = spark.sql(f"select timestamp_millis({change}000L - 100) at")
    family.write(frame, "h", mode, truncate=True, **in_zone(family, "Europe/Berlin"))
    # MariaDB cuts a fraction off.
    assert column(family, "h", "UNIX_TIMESTAMP(at)") == [change - (family is not mysql)]


@pytest.mark.parametrize("zone", SETBACKS)
def test_a_view_gives_the_instants(spark, family, zone):
    seconds = around(SETBACKS[zone])
    fill(family, seconds)
    family.run("CREATE VIEW shown AS SELECT * FROM h")
    for table in ("h", "shown"):
        assert instants(family.read(spark, table, **in_zone(family, zone))) == [0, *seconds]


@pytest.mark.parametrize(
    "query",
    [
        "SELECT at FROM h",
        "SELECT DISTINCT at FROM h",
        "SELECT at FROM h UNION SELECT at FROM h",
        "SELECT id, IF(id > 0, at, NULL) at, at again FROM h ORDER BY id LIMIT 99",
        "SELECT id, MAX(at) at FROM h GROUP BY id",
        "SELECT id, at FROM h WHERE id % 2 = 0 UNION ALL SELECT id, at FROM h WHERE id % 2 = 1",
    ],
)
def test_a_query_gives_the_instants(spark, family, query):
    fill(family, around(BERLIN))
    frame = family.read(spark, f"({query}) q", **in_zone(family, "Europe/Berlin"))
    assert instants(frame) == [0, *around(BERLIN)]
    assert all(row.at == row.asDict().get("again", row.at) for row in frame.collect())


def test_a_limit_cuts_between_two_instants_of_one_time(spark, family):
    fill(family, [BERLIN - 900, BERLIN + 2700])
    frame = family.read(
        spark, "(SELECT at FROM h WHERE id > 0) q", **in_zone(family, "Europe/Berlin")
    )
    assert len(frame.limit(1).collect()) == 1


def test_a_query_still_means_what_it_does_in_the_zone(spark, family):
    fill(family, around(BERLIN))
    query = "(SELECT id, at, HOUR(at) h FROM h WHERE CAST(at AS DATETIME) >= '2023-10-29 02:30') q"
    frame = family.read(spark, query, **in_zone(family, "Europe/Berlin"))
    rows = frame.selectExpr(f"unix_seconds(at) - {BERLIN}", "h").collect()
    assert sorted(rows) == [(-900, 2), (-1, 2), (2700, 2), (3599, 2), (3600, 3)]


def test_an_instant_that_cannot_be_told_is_an_error(spark, family):
    fill(family, [BERLIN])
    query = "(SELECT at, UUID() u FROM h) q"
    with pytest.raises(DataLossError, match=r"`at`.*twice.*time_zone"):
        family.read(spark, query, **in_zone(family, "Europe/Berlin")).collect()
    assert len(family.read(spark, query, sessionVariables="time_zone='+00:00'").collect()) == 2


def test_a_partition_bound_in_the_hour_loses_no_row(spark, family):
    far = [BERLIN + day * 86_400 for day in range(-200, 200) if day]
    fill(family, [*around(BERLIN), *far])
    bounds = {"lowerBound": "2023-10-29 01:30:00", "upperBound": "2023-10-29 03:30:00"}
    options = {"partitionColumn": "at", "numPartitions": 12, **in_zone(family, "Europe/Berlin")}
    assert instants(family.read(spark, "h", **bounds, **options)) == sorted(
        [0, *around(BERLIN), *far]
    )
