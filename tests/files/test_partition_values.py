"""The values in the names of partition folders, and those that files store beside them."""

from datetime import date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from firesteel.errors import AnalysisException, DataLossError, SparkRuntimeException
from tests.support.frames import rows


@pytest.fixture
def folders(tmp_path, file):
    """Makes a folder `k=` for each value, and returns their parent."""

    def make(*values):
        for value in values:
            file("x", f"k={value.replace(':', '%3A')}/a")
        return tmp_path

    return make


@pytest.mark.parametrize(
    ("texts", "inferred", "values"),
    [
        (["00", "09", "10", "-3"], "int", [-3, 0, 9, 10]),
        (["01", "3000000000"], "bigint", [1, 3_000_000_000]),
        (["1.50", "2", "1e-05"], "double", [1e-05, 1.5, 2.0]),
        (["1.0E7"], "decimal(8,0)", [10**7]),
        (["2024-02-29"], "date", [date(2024, 2, 29)]),
    ],
)
def test_a_type_that_keeps_every_value(spark, folders, texts, inferred, values):
    df = spark.read.text(folders(*texts))

    assert (dict(df.dtypes)["k"], sorted(row.k for row in df.collect())) == (inferred, values)


@pytest.mark.parametrize(
    "texts",
    [
        ["007"],
        ["-05"],
        ["-0"],
        ["+5"],
        ["01.5"],
        ["5."],
        [" 5"],
        ["1d"],
        ["12e3"],
        ["1.0e400"],
        ["1.0e-400"],
        ["0.1234567890123456789"],
        ["9" * 39],
        ["00", "0"],
        ["1", "1.0"],
        ["0.001", "1e-3"],
        ["0.5", "9007199254740993"],
        ["2023-02-29"],
        ["2024-03-09", "2024-03-09 00:00:00"],
        ["2024-03-09 01:00:00", "2024-03-09 01:00:00.0"],
        ["2024-03-10 02:30:00"],
    ],
    ids=",".join,
)
def test_text_that_a_type_would_change_or_merge_stays(spark, folders, texts):
    spark.conf.set("spark.sql.session.timeZone", "America/New_York")

    assert sorted(row.k for row in spark.read.text(folders(*texts)).collect()) == sorted(texts)


@pytest.mark.parametrize(
    ("text", "given"),
    [
        ("1.55", "decimal(3,1)"),
        ("300", "tinyint"),
        ("16777217", "float"),
        ("2024-03-09 10:00:00", "date"),
        ("2024-03-09 10:00:00.0000001", "timestamp"),
        ("1", "void"),
    ],
)
def test_a_given_type_must_hold_the_value(spark, folders, text, given):
    with pytest.raises(SparkRuntimeException, match="partition column `k`"):
        spark.read.schema(f"value string, k {given}").text(folders(text))


def test_without_validation_a_value_is_cast(spark, folders):
    spark.conf.set("spark.sql.sources.validatePartitionColumns", "false")

    df = spark.read.schema("value string, k decimal(3,1)").text(folders("1.55", "none"))

    assert {row.k for row in df.collect()} == {Decimal("1.6"), None}


def test_a_column_cannot_stand_twice_in_a_path(spark, tmp_path, file):
    file("x", "k=1/K=2/a")

    with pytest.raises(AnalysisException, match="`K` appears twice"):
        spark.read.text(tmp_path)


def store(folder, values):
    folder.mkdir()
    pq.write_table(pa.table({"k": values, "n": range(len(values))}), folder / "a")


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("2024-03-09", [datetime(2024, 3, 9, 8, 30)]),
        ("2024-03-09", [datetime(2024, 3, 9), datetime(2024, 3, 9, 8, 30)]),
        ("2024-03", [date(2024, 3, 9)]),
        ("2024-03-01", [date(2024, 3, 9)]),
        ("2024-03-09 08%3A00%3A00", [datetime(2024, 3, 9, 8, 30)]),
        ("100", [123]),
        ("7", [7, 8]),
        ("us", ["US"]),
        ("2134", ["02134"]),
        ("1", [1.5]),
        ("1", [[1]]),
        ("__HIVE_DEFAULT_PARTITION__", ["a"]),
    ],
)
def test_a_folder_does_not_replace_more_than_it_holds(spark, tmp_path, name, values):
    store(tmp_path / f"k={name}", values)

    for reader in spark.read, spark.read.schema("n long, k string"):
        assert reader.parquet(tmp_path).select("n").count() == len(values)
        with pytest.raises(DataLossError, match=r"in the column `k`.* recursiveFileLookup"):
            reader.parquet(tmp_path).collect()
    stored = spark.read.parquet(tmp_path, recursiveFileLookup=True)
    assert [row.k for row in stored.collect()] == values
    named = spark.read.option("ignoreStoredPartitionColumns", True).parquet(tmp_path)
    assert named.select("k").distinct().count() == 1


@pytest.mark.parametrize(
    ("name", "values", "read"),
    [
        ("2024-03-09", [datetime(2024, 3, 9), None], date(2024, 3, 9)),
        ("2024-03-09", ["2024-03-09T00:00:00"], date(2024, 3, 9)),
        ("3", ["03"], 3),
        ("03", [3], 3),
        ("1", [Decimal("1.00")], 1),
        ("2", [1, 1], 2),
        ("2024-03-10", [date(2024, 3, 11)], date(2024, 3, 10)),
        ("True", [True], "True"),
    ],
)
def test_a_folder_replaces_what_it_could_hold(spark, tmp_path, name, values, read):
    store(tmp_path / f"k={name}", values)

    df = spark.read.parquet(tmp_path)

    assert rows(df.where(df.k == read).select("k")) == [(read,)] * len(values)


@pytest.mark.parametrize(
    ("kind", "content", "schema"),
    [
        ("csv", "day,n\n2024-03-09 08:30:00,1\n", None),
        ("json", '{"day": "2024-03-09T08:30:00", "n": 1}', None),
        ("json", '{"day": "2024-03-09T08:30:00", "n": 1}', "day timestamp, n int"),
    ],
)
def test_text_formats_keep_their_times_of_day_too(spark, tmp_path, file, kind, content, schema):
    file(content, "day=2024-03-09/a")

    with pytest.raises(DataLossError, match=r"08:30:00' in the column `day`"):
        spark.read.load(tmp_path, kind, schema, header=True).collect()


def test_a_columns_name_does_not_hide_its_folders(spark, tmp_path):
    spark.sql("SELECT 1 n, 2 `.k`, 3 _j").write.partitionBy(".k", "_j").parquet(tmp_path / "out")

    assert [row.asDict() for row in spark.read.parquet(tmp_path / "out").collect()] == [
        {"n": 1, ".k": 2, "_j": 3}
    ]


def test_a_value_that_no_folder_can_name_is_not_written(spark, tmp_path):
    spark.conf.set("spark.sql.session.timeZone", "America/New_York")
    # Clocks there showed 01:00 at both.
    df = spark.range(2).selectExpr("id", "timestamp_seconds(1730610000 + 3600 * id) t", "X'ff' b")

    with pytest.raises(DataLossError, match=r"`b` .* not UTF-8"):
        df.write.partitionBy("b").parquet(tmp_path / "out")
    with pytest.raises(DataLossError, match=r"`t` .* twice"):
        df.write.partitionBy("t").parquet(tmp_path / "out")
    df.write.option("timeZone", "UTC").partitionBy("t").parquet(tmp_path / "out")
    back = spark.read.option("timeZone", "UTC").parquet(tmp_path / "out")
    assert sorted(rows(back.selectExpr("long(t)"))) == [(1730610000,), (1730613600,)]
