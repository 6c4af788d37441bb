"""In CSV and JSON, neither an inferred type nor a given one changes a value unasked."""

import random
import struct
from datetime import datetime
from decimal import Decimal

import pytest

from firesteel.errors import DataLossError
from tests.support.frames import cut_files_into, rows

READ_AS = {"double": float, "string": str, "int": int, "decimal": Decimal}


def inferred(spark, file, format, texts):
    """The type and the values of a column. In JSON it lies inside an array inside a struct."""
    cut_files_into(spark, 16 * len(texts))
    if format == "csv":
        df = spark.read.csv(file("\n".join(texts)), inferSchema=True)
    else:
        lines = (f'{{"a":{{"b":[{text}]}}}}' for text in texts)
        df = spark.read.json(file("\n".join(lines))).selectExpr("a.b[0]")
    return df.dtypes[0][1], [value for (value,) in rows(df)]


def check(spark, file, format, texts, kind):
    for order in (texts.split(), texts.split()[::-1]):
        values = [*map(READ_AS[kind.split("(")[0]], order)]
        assert inferred(spark, file, format, order) == (kind, values)


@pytest.mark.parametrize("format", ["csv", "json"])
@pytest.mark.parametrize(
    ("texts", "kind"),
    [
        ("19.99 5 1000000.10", "double"),
        ("9007199254740991 0.5", "double"),
        ("0.30000000000000004 0.10000000000000001 1.000000000000000056e-01", "double"),
        ("4.9E-324 1.7976931348623157E308 0.0 100000000000000000000", "double"),
        ("9007199254740993 0.5", "decimal(17,1)"),
        ("-1152921504606846976 2.5e-3", "decimal(23,4)"),
        ("123456789012345678901234567890 1.25", "decimal(32,2)"),
        ("99999999999999.99 1", "decimal(16,2)"),
        ("3.14159265358979323846", "decimal(21,20)"),
        ("9007199254740993 1.5e300", "string"),
        ("9007199254740993 NaN", "string"),
        ("1.5e400 1", "string"),
        ("1.5e-400 1", "string"),
        (f"0.{'123456789' * 5}", "string"),
    ],
)
def test_numbers(spark, file, format, texts, kind):
    check(spark, file, format, texts, kind)


@pytest.mark.parametrize("format", ["csv", "json"])
@pytest.mark.parametrize("spelling", ["{!r}", "{:.17g}", "{:.18e}"])
def test_printed_doubles_are_doubles(spark, file, format, spelling):
    draw = random.Random(1)
    doubles = [draw.uniform(-1e6, 1e6) for _ in range(1000)]
    doubles += [struct.unpack("d", struct.pack("Q", draw.getrandbits(62)))[0] for _ in range(1000)]

    assert inferred(spark, file, format, [*map(spelling.format, doubles)]) == ("double", doubles)


@pytest.mark.parametrize(
    ("texts", "kind"),
    [
        ("+4930123456 -1 0.5", "string"),
        ("+1 +44 7", "string"),
        ("+3 -2", "int"),
        ("+0.5 +2", "double"),
        ("12E3 1e5 4711", "string"),
        ("12E345 0.5", "string"),
        ("1e5 0.5", "double"),
        ("1e+16 1e-05", "double"),
        ("-0 1", "string"),
        ("4711-2", "string"),
        ("2024-03-09T10:00:00.123456789 2024-03-09", "string"),
    ],
)
def test_csv_text_that_may_be_a_code(spark, file, texts, kind):
    check(spark, file, "csv", texts, kind)


@pytest.mark.parametrize(
    ("time", "kind"),
    [("02:30:00", "string"), ("03:30:00", "timestamp"), ("02:30:00Z", "timestamp")],
)
def test_a_time_that_the_clocks_skip_is_not_moved(spark, file, time, kind):
    spark.conf.set("spark.sql.session.timeZone", "America/New_York")

    assert inferred(spark, file, "csv", [f"2024-03-10 {time}"])[0] == kind


def test_a_negative_zero_in_json_keeps_its_sign(spark, file):
    assert str(inferred(spark, file, "json", ["-0", "1"])) == "('double', [-0.0, 1.0])"


def test_a_point_is_not_guessed_at_where_it_groups_thousands(spark, file):
    assert rows(spark.read.csv(file("1.500,2\n"), inferSchema=True, locale="de")) == [("1.500", 2)]


def test_inference_options_of_json_keep_values_too(spark, file):
    path = file('{"d":"1.5","p":"+4930123","t":"2024-03-09T10:00:00.0000001","z":"02134"}')
    df = spark.read.options(prefersDecimal=True, inferTimestamp=True).json(path)

    assert rows(df) == [(Decimal("1.5"), "+4930123", "2024-03-09T10:00:00.0000001", "02134")]


@pytest.mark.parametrize(
    ("format", "text", "kind"),
    [
        ("csv", "1e400", "double"),
        ("csv", "1e-400", "double"),
        ("csv", "30d", "double"),
        ("csv", "45123", "date"),
        ("csv", "2024-03-09 10:00:00.1234567", "timestamp_ntz"),
        ("json", "1e39", "float"),
        ("json", '"2024-03-09T10:00:00.123456789Z"', "timestamp"),
    ],
)
def test_a_given_type_changes_a_value_only_under_a_mode(spark, file, format, text, kind):
    path = file(text if format == "csv" else f'{{"v":{text}}}')

    with pytest.raises(DataLossError, match=r"line 1: .* in the column `v` .*option mode"):
        spark.read.load(path, format, f"v {kind}").collect()
    assert spark.read.load(path, format, f"v {kind}", mode="PERMISSIVE").dropna().count() == 1


def test_zeros_past_the_microsecond_lose_nothing(spark, file):
    df = spark.read.csv(
        file("2024-03-09T10:00:00.123456000,0e5,-Inf\n"), "t timestamp, z float, i float"
    )

    assert rows(df) == [(datetime(2024, 3, 9, 10, 0, 0, 123456), 0, float("-inf"))]


@pytest.mark.parametrize(
    ("record", "problem", "as_spark"),
    [
        ('{"u":{"name":"a","name":"b"}}', "two values for the column `u.name`", "b"),
        ('{"u":{"Name":"a"}}', "`Name` differs in case from the column `u.name`", None),
        (r'{"u":{"name":"a\ud83d"}}', "half a surrogate pair", "a?"),
    ],
)
def test_json_that_spark_reads_with_a_loss(spark, file, record, problem, as_spark):
    path, schema = file(f"{{}}\n{record}"), "u struct<name:string>"

    with pytest.raises(DataLossError, match=f"line 2: .*{problem}.*option mode"):
        spark.read.json(path, schema).collect()
    assert spark.read.json(path, schema, mode="PERMISSIVE").collect()[1].u.name == as_spark


def test_a_key_in_another_case_is_another_field_beside_the_right_one(spark, file):
    assert rows(spark.read.json(file('{"e":1,"E":2}'), "e int, f int")) == [(1, None)]


def test_csv_files_with_other_columns_are_not_mixed_up(spark, file, tmp_path):
    file("id,price\n1,2\n3,4\n", "first.csv")
    file("ID, Price\n5,6\n", "second.csv")
    assert spark.read.csv(tmp_path, header=True).count() == 3

    file("id,count\n7,8\n", "third.csv")
    with pytest.raises(DataLossError, match=r"third\.csv, line 1: .*enforceSchema"):
        spark.read.csv(tmp_path, header=True).count()


@pytest.mark.parametrize("format", ["csv", "json"])
def test_rare_values_read_back(spark, tmp_path, format):
    spark.conf.set("spark.sql.session.timeZone", "Europe/Amsterdam")
    df = spark.range(1).selectExpr(
        "x'00FF41' bytes",
        "x'' no_bytes",
        "'a\\u0000b' nul",
        "date'+12345-01-02' late",
        "date'-0044-03-15' early",
        "timestamp'1900-01-01 00:00:00.000001' odd_offset",
        "cast('-Infinity' AS float) infinite",
        "cast('1E-30' AS decimal(38,30)) tiny",
        "interval '-1 2:3:4.000005' day to second span",
    )
    df.write.save(tmp_path, format, "overwrite")

    assert spark.read.load(tmp_path, format, df.schema).exceptAll(df).count() == 0
