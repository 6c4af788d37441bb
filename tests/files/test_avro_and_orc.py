"""Avro and ORC: splits, schemas that change, damage, and files of other libraries."""

import datetime as dt
import json
import random
from decimal import Decimal

import fastavro
import pyarrow as pa
import pytest
from pyarrow import orc
from pyspark.errors import PySparkException, PySparkNotImplementedError

from firesteel.errors import DataLossError

both = pytest.mark.parametrize("format", ["avro", "orc"])


def write_apart(path, format, rows=3000):
    """With another library, in many blocks or stripes."""
    values = [{"n": n, "s": f"row {n}" * 20} for n in range(rows)]
    if format == "orc":
        return orc.write_table(pa.Table.from_pylist(values), path, stripe_size=1, batch_size=100)
    fields = [{"name": "n", "type": "long"}, {"name": "s", "type": "string"}]
    with path.open("wb") as out:
        schema = {"type": "record", "name": "r", "fields": fields}
        return fastavro.writer(out, schema, values, codec="deflate", sync_interval=2000)


@both
@pytest.mark.parametrize("split_bytes", [7, 1000, 10**8])
def test_each_row_is_read_once_wherever_the_file_is_cut(spark, tmp_path, format, split_bytes):
    rows = 20 if split_bytes < 100 else 500
    write_apart(tmp_path / "f", format, rows)
    spark.conf.set("spark.sql.files.maxPartitionBytes", split_bytes)

    df = spark.read.load(str(tmp_path / "f"), format)

    assert [n for (n,) in df.select("n").collect()] == list(range(rows))
    assert df.count() == rows


@both
def test_partitions_filters_and_many_batches(spark, tmp_path, format):
    df = spark.range(50_000).selectExpr("id", "string(id) AS s", "int(id % 3) AS p")
    df.write.save(str(tmp_path / "out"), format, partitionBy="p")

    back = spark.read.load(str(tmp_path / "out"), format)

    assert back.exceptAll(df).count() == 0
    assert back.count() == 50_000
    assert back.where("p = 1 AND id < 5").orderBy("id").collect() == [(1, "1", 1), (4, "4", 1)]


@both
def test_a_folders_schema_holds_every_files_columns(spark, tmp_path, format):
    spark.sql("SELECT 1 AS n, 'a' AS old").write.save(str(tmp_path / "out"), format)
    spark.sql("SELECT 2L AS N, 'b' AS new").write.save(str(tmp_path / "out"), format, "append")

    rows = spark.read.load(str(tmp_path / "out"), format).select("n", "old", "new")

    assert sorted(rows.collect()) == [(1, "a", None), (2, None, "b")]


@both
def test_a_type_that_cannot_hold_the_values_is_an_error(spark, tmp_path, format):
    spark.sql("SELECT 3000000000 AS n").write.save(str(tmp_path / "out"), format)

    with pytest.raises(PySparkException, match=r"`n` of .*part-.* holds BIGINT"):
        spark.read.load(str(tmp_path / "out"), format, "n int").collect()


@both
def test_a_file_that_is_cut_short_is_named(spark, tmp_path, format):
    write_apart(tmp_path / "whole", format)
    (tmp_path / "short").write_bytes((tmp_path / "whole").read_bytes()[:-40])

    with pytest.raises(PySparkException, match=r"short: .*cut short"):
        spark.read.load(str(tmp_path / "short"), format).count()
    assert spark.read.load(str(tmp_path), format, ignoreCorruptFiles=True).count() >= 3000


@both
def test_damage_gives_an_error_or_rows_and_nothing_worse(spark, tmp_path, format):
    write_apart(tmp_path / "whole", format, 200)
    whole, draw, failures = (tmp_path / "whole").read_bytes(), random.Random(7), []
    for attempt in range(150):
        damaged = bytearray(whole)
        damaged[draw.choice([draw.randrange(len(whole)), -draw.randrange(1, 300)])] ^= (
            draw.randrange(1, 256)
        )
        (path := tmp_path / str(attempt)).write_bytes(damaged)
        try:
            spark.read.load(str(path), format).collect()
        except PySparkException as error:
            failures.append(str(error))
    assert failures
    assert not [failure for failure in failures if "Internal error" in failure]


@both
def test_on_s3(spark, s3, format):
    spark.range(100_000).selectExpr("id", "md5(string(id)) AS s").write.save(
        f"{s3.path}/out", format
    )
    spark.conf.set("spark.sql.files.maxPartitionBytes", 300_000)

    back = spark.read.load(f"{s3.path}/out", format).where("s = md5(string(id))")

    assert back.selectExpr("count(DISTINCT id)", "count(*)").first() == (100_000, 100_000)


def test_another_library_reads_our_avro(spark, tmp_path):
    query = "SELECT 1.50 AS m, DATE'2024-02-29' AS day, array(named_struct('a', 'é')) AS l, int(NULL) AS n"
    spark.sql(query).write.save(
        str(tmp_path / "out"), "avro", compression="deflate", recordName="sale"
    )

    with next(tmp_path.glob("out/*.avro")).open("rb") as file:
        reader = fastavro.reader(file)
        assert reader.writer_schema["name"] == "sale"
        assert list(reader) == [
            {"m": Decimal("1.50"), "day": dt.date(2024, 2, 29), "l": [{"a": "é"}], "n": None}
        ]


def test_a_named_type_serves_a_column_that_is_read_without_its_definition(spark, tmp_path):
    place = {"type": "record", "name": "place", "fields": [{"name": "town", "type": "string"}]}
    fields = [{"name": "start", "type": place}, {"name": "end", "type": ["null", "shop.place"]}]
    schema = {"type": "record", "name": "trip", "namespace": "shop", "fields": fields}
    with (tmp_path / "f").open("wb") as out:
        fastavro.writer(out, schema, [{"start": {"town": "Oslo"}, "end": {"town": "Riga"}}])

    rows = spark.read.load(str(tmp_path / "f"), "avro")

    assert rows.select("end.town").collect() == [("Riga",)]
    assert rows.collect() == [(("Oslo",), ("Riga",))]


def test_a_recursive_avro_schema_is_refused(spark):
    schema = {
        "type": "record",
        "name": "node",
        "fields": [{"name": "next", "type": ["null", "node"]}],
    }

    with pytest.raises(PySparkNotImplementedError, match="recursive Avro record node"):
        spark.sql("SELECT from_avro(X'00', :schema)", {"schema": json.dumps(schema)})


@pytest.mark.parametrize(
    ("column", "cause"),
    [
        ("int(NULL) AS n", "has a null"),
        ("'1' AS n", "it is STRING"),
        ("1 AS n, 2 AS m", "`m`.*no such field"),
    ],
)
def test_rows_that_do_not_fit_a_given_avro_schema_are_not_written(spark, tmp_path, column, cause):
    schema = json.dumps({"type": "record", "name": "r", "fields": [{"name": "n", "type": "int"}]})

    with pytest.raises(PySparkException, match=cause):
        spark.sql(f"SELECT {column}").write.save(str(tmp_path / "out"), "avro", avroSchema=schema)

    assert not list(tmp_path.glob("out/*"))


def test_columns_that_are_only_null_are_written(spark, tmp_path):
    rows = spark.sql("SELECT 1 n, NULL v, struct(NULL v) s, array(NULL) a, map('k', NULL) m")
    rows.write.save(str(tmp_path / "out"), "avro", compression="deflate")

    with next(tmp_path.glob("out/part-*")).open("rb") as file:
        assert list(fastavro.reader(file)) == [rows.first().asDict(recursive=True)]
    back = spark.read.load(str(tmp_path / "out"), "avro")
    assert back.select("n", "v").collect() == [(1, None)]
    with pytest.raises(PySparkException, match="null inside the column `s`"):
        back.collect()


def test_a_value_that_is_no_avro_is_an_error_by_default(spark):
    with pytest.raises(PySparkException, match="MALFORMED_AVRO_MESSAGE"):
        spark.sql("""SELECT from_avro(X'0861', '"string"')""").collect()


def test_a_negative_fraction_of_a_second_is_refused_and_not_skipped(spark, tmp_path):
    at = dt.datetime(1969, 12, 31, 23, 59, 58, 500_000)
    orc.write_table(pa.table({"at": [at]}), tmp_path / "f")

    with pytest.raises(PySparkException, match="timestamps before 1970"):
        spark.read.option("ignoreCorruptFiles", True).orc(str(tmp_path / "f")).collect()


@pytest.mark.parametrize("claimed", [0, 1, 4])
def test_an_avro_block_that_miscounts_its_rows_is_an_error(spark, tmp_path, claimed):
    schema = {"type": "record", "name": "r", "fields": [{"name": "n", "type": "int"}]}
    with open(tmp_path / "f", "wb") as file:
        fastavro.writer(file, schema, [{"n": 1}] * 3)
    content = bytearray((tmp_path / "f").read_bytes())
    # Before the last marker stand the count, the length and three rows of a byte each.
    content[-16 - 5] = 2 * claimed
    (tmp_path / "f").write_bytes(content)

    with pytest.raises(PySparkException, match="miscounts its rows"):
        spark.read.load(str(tmp_path / "f"), "avro").collect()


def test_nested_orc_of_another_library(spark, tmp_path):
    at = dt.datetime(1969, 12, 31, 23, 59, 58)
    row = {"m": Decimal("1.50"), "l": [{"at": at}], "p": [("k", 1)]}
    types = {"m": pa.decimal128(5, 2), "l": pa.list_(pa.struct({"at": pa.timestamp("us")}))}
    schema = pa.schema(types | {"p": pa.map_(pa.string(), pa.int32())})
    orc.write_table(pa.Table.from_pylist([row, {}], schema), tmp_path / "f", compression="snappy")

    rows = spark.read.orc(str(tmp_path / "f")).collect()

    assert rows == [(Decimal("1.50"), [(at,)], {"k": 1}), (None, None, None)]


@pytest.mark.parametrize("codec", ["none", "snappy", "zlib", "zstd", "lz4"])
def test_another_library_reads_our_orc(spark, tmp_path, codec):
    draw = random.Random(3)
    numbers = [
        draw.choice([None, 0, n, -(2**63), 2**63 - 1, draw.getrandbits(draw.randrange(1, 63))])
        for n in range(20_000)
    ]
    df = spark.createDataFrame([(n, str(n)) for n in numbers], "n long, s string").coalesce(1)

    df.write.orc(str(tmp_path / "out"), compression=codec)

    assert orc.read_table(next(tmp_path.glob("out/*.orc"))).column("n").to_pylist() == numbers
    assert spark.read.orc(str(tmp_path / "out")).collect() == df.collect()


def test_times_around_1970_read_back_from_orc(spark, tmp_path):
    micros = [-(10**15), -1_500_000, -1_000_001, -1_000_000, -999_500, 0, 1, 10**15 + 1]
    df = spark.createDataFrame([(n,) for n in micros], "n long").coalesce(1)

    df.selectExpr("timestamp_micros(n) AS t").write.orc(str(tmp_path / "out"))

    assert (
        spark.read.orc(str(tmp_path / "out")).selectExpr("unix_micros(t)").collect() == df.collect()
    )


def test_nanoseconds_in_orc_are_not_dropped_unasked(spark, tmp_path):
    orc.write_table(pa.table({"t": pa.array([1001], pa.timestamp("ns"))}), tmp_path / "f")
    with pytest.raises(DataLossError, match="truncateNanoseconds"):
        spark.read.orc(str(tmp_path / "f")).collect()

    rows = spark.read.option("truncateNanoseconds", True).orc(str(tmp_path / "f"))

    assert rows.selectExpr("unix_micros(t)").collect() == [(1,)]


@pytest.mark.parametrize(
    ("condition", "count"),
    [
        ("n = 1234", 1),
        ("n < 0", 0),
        ("n >= 2900 OR n < 1", 101),
        ("s LIKE 'row 7r%'", 1),
        ("n IS NULL", 0),
    ],
)
def test_stripes_are_skipped_only_where_no_row_can_match(spark, tmp_path, condition, count):
    write_apart(tmp_path / "f", "orc")

    assert spark.read.orc(str(tmp_path / "f")).where(condition).count() == count


def test_nameless_orc_columns_go_by_position(spark, tmp_path):
    orc.write_table(pa.table({"_col0": [1], "_col1": ["a"]}), tmp_path / "f")

    assert spark.read.schema("n long, s string").orc(str(tmp_path / "f")).collect() == [(1, "a")]


@pytest.mark.parametrize("value", ["1.5", "array(1)", "TIMESTAMP_NTZ'2024-01-01'"])
def test_a_type_that_cannot_be_written_to_orc_is_refused_first(spark, tmp_path, value):
    with pytest.raises(PySparkNotImplementedError, match="to ORC, as in the column `c`"):
        spark.sql(f"SELECT {value} AS c").write.orc(str(tmp_path / "out"))

    assert not (tmp_path / "out").exists()
