"""A scan is asked only for the fields of structs that the plan uses."""

import random
import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from firesteel.errors import SparkRuntimeException
from tests.support.frames import rows
from tests.support.parquet_files import spoil

_PLACE = pa.struct({"lat": pa.float64(), "lon": pa.float64()})
_ITEM = pa.struct({"sku": pa.string(), "count": pa.int32(), "place": _PLACE})
_SCHEMA = pa.schema(
    {
        "id": pa.int32(),
        "home": pa.struct(
            {"tags": pa.map_(pa.string(), _PLACE), "zip": pa.int32(), "place": _PLACE}
        ),
        "items": pa.list_(_ITEM),
        "stock": pa.map_(pa.string(), _ITEM),
    }
)


def _value(rng, kind):
    if rng.random() < 0.2:
        return None
    if pa.types.is_struct(kind):
        return {field.name: _value(rng, field.type) for field in kind}
    if pa.types.is_map(kind):
        return [(key, _value(rng, kind.item_type)) for key in "ab"[: rng.randrange(3)]]
    if pa.types.is_list(kind):
        return [_value(rng, kind.value_type) for _ in range(rng.randrange(3))]
    return str(rng.randrange(4)) if kind == pa.string() else rng.randrange(4)


@pytest.fixture
def path(spark, tmp_path):
    """The file behind the view `t`."""
    rng, path = random.Random(0), str(tmp_path / "t.parquet")
    records = [{it.name: _value(rng, it.type) for it in _SCHEMA} | {"id": n} for n in range(60)]
    pq.write_table(pa.Table.from_pylist(records, _SCHEMA), path, row_group_size=40)
    spark.read.parquet(path).createOrReplaceTempView("t")
    return path


@pytest.mark.parametrize(
    ("query", "scans"),
    [
        ("SELECT home.zip FROM t", ["home{zip}"]),
        ("SELECT home.place.lat FROM t WHERE home.zip > 1", ["home{zip, place{lat}}"]),
        ("SELECT p.lon FROM (SELECT home.place p FROM t LIMIT 5)", ["home{place{lon}}"]),
        ("SELECT id FROM t WHERE home IS NULL AND size(items) > 1", ["id, home{}, items{}"]),
        ("SELECT items.sku, get(items, 0).count FROM t", ["items{sku, count}"]),
        ("SELECT i.place FROM t LATERAL VIEW explode(items) AS i", ["items{place}"]),
        ("SELECT stock['a'].sku, home.tags['b'].lat FROM t", ["home{tags{lat}}, stock{sku}"]),
        ("SELECT k, v.count FROM t LATERAL VIEW explode(stock) AS k, v", ["stock{count}"]),
        (
            "SELECT a.home.place.lat FROM t a LEFT JOIN t b ON a.id = b.home.zip",
            ["id, home{place{lat}}", "home{zip}"],
        ),
        (
            "SELECT home.zip FROM (SELECT home FROM t UNION ALL SELECT home FROM t WHERE id = 1)",
            ["home{zip}", "id, home{zip}"],
        ),
        ("SELECT home.zip, to_json(home) FROM t", ["home"]),
        ("SELECT p.lat FROM (SELECT DISTINCT home.place p FROM t)", ["home{place}"]),
        ("SELECT home.place.lat FROM t ORDER BY home.place", ["home{place}"]),
    ],
)
def test_the_fields_that_are_read(spark, path, plan_of, without, query, scans):
    found = re.findall(r"Scan Parquet \S+ \[(.*?)\]", plan_of(query))
    with without("StructFields"):
        expected = rows(spark.sql(query))

    assert sorted(re.sub(r"#\d+", "", scan) for scan in found) == sorted(scans)
    assert sorted(rows(spark.sql(query)), key=repr) == sorted(expected, key=repr)


def test_other_fields_are_not_decoded(spark, path):
    expected = rows(spark.sql("SELECT home.zip, items.place.lon FROM t"))
    for leaf in ["home.place.lat", "items.list.element.sku", "items.list.element.place.lat"]:
        spoil(path, 0, leaf)
    frame = spark.read.parquet(path)

    assert rows(frame.select("home.zip", "items.place.lon")) == expected
    with pytest.raises(SparkRuntimeException, match="Cannot read"):
        frame.select("home").collect()


def test_files_with_other_fields_in_another_order_and_case(spark, tmp_path):
    old = [{"city": "Oslo", "ZIP": 1}, None]
    new = [{"floor": 3, "zip": 2, "city": "Bern"}, {"floor": None, "zip": None, "city": None}]
    pq.write_table(pa.table({"id": [1, 2], "home": old}), tmp_path / "old.parquet")
    pq.write_table(pa.table({"id": [3, 4], "home": new}), tmp_path / "new.parquet")
    frame = spark.read.parquet(str(tmp_path)).orderBy("id")

    assert rows(frame.select("home.zip")) == [(1,), (None,), (2,), (None,)]
    assert rows(frame.selectExpr("home.floor", "home IS NULL")) == [
        (None, False),
        (None, True),
        (3, False),
        (None, False),
    ]


def test_a_cache_holds_every_field(spark, path):
    cached = spark.read.parquet(path).cache()
    cached.select("home.zip").collect()

    assert rows(cached.select("home.place")) == rows(spark.sql("SELECT home.place FROM t"))


_PARTS = [
    *("home.zip", "home.place", "home.place.lat", "home.tags['a'].lon", "size(home.tags)"),
    *("home IS NULL", "home.place IS NULL", "hash(home.place)", "map_keys(home.tags)"),
    *("items.sku", "items.place.lat", "get(items, 1).place", "try_element_at(items, -1).count"),
    *("size(items)", "transform(items, i -> i.count)", "get(items, 0) IS NULL"),
    *("stock['b'].place.lon", "map_values(stock).sku", "map_contains_key(stock, 'b')"),
    *("coalesce(home.place, get(items, 0).place).lon", "if(id > 9, home, NULL).zip"),
]
_SOURCES = [
    "t",
    "(SELECT * FROM t ORDER BY home.place, id LIMIT 20)",
    "(SELECT * FROM t UNION ALL SELECT * FROM t WHERE home.place.lon > 1)",
    "(SELECT a.id, b.home, a.items, b.stock FROM t a LEFT JOIN t b ON a.id = b.home.zip)",
    "(SELECT id, home, array(i) items, stock FROM t LATERAL VIEW OUTER explode(items) AS i)",
    "(SELECT id, lag(home) OVER (ORDER BY id) home, items, stock FROM t)",
    "(SELECT * FROM t QUALIFY row_number() OVER (PARTITION BY home.place ORDER BY id) = 1)",
]


@pytest.mark.parametrize("seed", range(3))
def test_seeded_queries_give_the_same_rows_without_the_rule(spark, path, without, seed):
    rng = random.Random(seed)
    for _ in range(25):
        parts = ", ".join(rng.sample(_PARTS, rng.randint(1, 3)))
        test = rng.choice(["true", f"({rng.choice(_PARTS)}) IS NOT NULL"])
        query = f"SELECT {parts} FROM {rng.choice(_SOURCES)} WHERE {test}"
        with without("StructFields"):
            expected = sorted(rows(spark.sql(query)), key=repr)

        assert sorted(rows(spark.sql(query)), key=repr) == expected, query
