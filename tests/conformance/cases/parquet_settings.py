"""The settings for Parquet's calendars, timestamps, layouts and field ids."""

import json
from datetime import datetime

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import types as T
from run import ordered, parts, put, raises, settings, timezone

PARQUET = "spark.sql.parquet."
VERSION = "org.apache.spark.version"
# Around the leap days that only the Julian calendar has, the reform of 1582, and 1900.
OLD_DAYS = [-719_164, -682_945, -682_944, -354_222, -354_221, -171_596, -141_428, -141_427, -25_568]
OLD_TEXTS = [
    "0001-01-01 00:00:00",
    "0300-02-28 23:59:59.999999",
    "1000-03-01 01:02:03.456789",
    "1582-10-04 23:30:00",
    "1582-10-10 12:00:00",
    "1582-10-15 00:30:00",
    "1850-06-01 12:00:00",
    "1899-12-30 12:00:00",
    "1969-12-31 23:59:59.999999",
]


def store(path, columns, notes=None, **options):
    table = pa.table(columns)
    with pq.ParquetWriter(path, table.schema, store_schema=False, **options) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata(notes or {})
    return str(path)


def as_text(df):
    return df.selectExpr(*[f"string({name}) {name}" for name in df.columns])


def old_columns(unit="us"):
    noons = [(day * 86_400 + 43_200) * {"ms": 10**3, "us": 10**6}[unit] for day in OLD_DAYS]
    days, times = pa.array(OLD_DAYS, pa.date32()), pa.array(noons, pa.timestamp(unit, "UTC"))
    offsets = list(range(len(days) + 1))
    return {
        "d": days,
        "t": times,
        "l": pa.ListArray.from_arrays(offsets, pa.StructArray.from_arrays([days, times], "dt")),
        "m": pa.MapArray.from_arrays(offsets, days, times),
    }


def old_rows(spark):
    df = spark.createDataFrame([(text,) for text in OLD_TEXTS], "s string").coalesce(1)
    return df.selectExpr("date(s) d", "timestamp(s) t", "array(timestamp(s)) l")


def stored_numbers(folder):
    """The numbers in a file of `old_rows`, and what its footer says about them."""
    [part] = parts(folder)
    table = pq.read_table(part, coerce_int96_timestamp_unit="us")
    numbers = [
        table["d"].cast(pa.int32()).to_pylist(),
        table["t"].cast(pa.int64()).to_pylist(),
        table["l"].combine_chunks().values.cast(pa.int64()).to_pylist(),
    ]
    footer = pq.read_metadata(part)
    notes = {key.decode(): value.decode() for key, value in footer.metadata.items()}
    about = sorted([key, value] for key, value in notes.items() if "legacy" in key or "Zone" in key)
    return [numbers, about, footer.schema.column(1).physical_type]


@ordered
@timezone("America/Los_Angeles")
def case_the_footer_names_the_calendar_and_its_zone(spark, tmp):
    def read(name, zone, unit):
        notes = {
            VERSION: "3.5.0",
            "org.apache.spark.legacyDateTime": "",
            "org.apache.spark.timeZone": zone,
        }
        return as_text(spark.read.parquet(store(tmp / name, old_columns(unit), notes)))

    return [
        read("a", "America/Los_Angeles", "us"),
        read("b", "Asia/Seoul", "ms"),
        read("c", "Europe/Paris", "us"),
        read("d", "+05:30", "us"),
    ]


@ordered
def case_int96_changed_calendar_a_version_later(spark, tmp):
    def read(version):
        notes = {VERSION: version, "org.apache.spark.timeZone": "UTC"}
        path = store(tmp / version, old_columns(), notes, use_deprecated_int96_timestamps=True)
        return as_text(spark.read.parquet(path))

    return [read("2.4.8"), read("3.0.3"), read("3.1.1")]


def case_filters_see_rebased_dates(spark, tmp):
    days = {"d": pa.array(OLD_DAYS, pa.date32())}
    df = spark.read.parquet(store(tmp / "a", days, {VERSION: "2.4.8"}))
    tests = ["d = date'0001-01-01'", "d <= date'1582-10-04'", "d > date'1582-10-04'"]
    return [df.where(test).count() for test in tests]


def case_the_option_beats_the_setting(spark, tmp):
    path = store(tmp / "a", {"d": pa.array(OLD_DAYS[:1], pa.date32())})
    read = [spark.read.parquet(path, datetimeRebaseMode=mode) for mode in ("LEGACY", "CORRECTED")]
    return [as_text(df) for df in read]


@raises
@settings({PARQUET + "int96RebaseModeInRead": "EXCEPTION"})
def case_an_old_int96_of_an_unknown_writer(spark, tmp):
    path = store(tmp / "a", {"l": [[datetime(1899, 1, 1)]]}, use_deprecated_int96_timestamps=True)
    return as_text(spark.read.parquet(path))


@timezone("America/Los_Angeles")
def case_writing_on_each_calendar(spark, tmp):
    results = []
    keys = ["outputTimestampType", "datetimeRebaseModeInWrite", "int96RebaseModeInWrite"]
    for values in [
        ("TIMESTAMP_MICROS", "LEGACY", "CORRECTED"),
        ("TIMESTAMP_MILLIS", "LEGACY", "CORRECTED"),
        ("TIMESTAMP_MILLIS", "CORRECTED", "CORRECTED"),
        ("INT96", "CORRECTED", "LEGACY"),
        ("INT96", "CORRECTED", "CORRECTED"),
    ]:
        for key, value in zip(keys, values, strict=True):
            spark.conf.set(PARQUET + key, value)
        folder = tmp / "-".join(values)
        old_rows(spark).write.parquet(str(folder))
        results += [stored_numbers(folder), as_text(spark.read.parquet(str(folder)))]
    for key in keys:
        spark.conf.unset(PARQUET + key)
    return results


@timezone("Asia/Seoul")
@settings({PARQUET + "int96TimestampConversion": "true", PARQUET + "outputTimestampType": "INT96"})
def case_only_int96_of_other_writers_is_local_time(spark, tmp):
    noon = datetime(2024, 1, 15, 12)
    theirs = store(tmp / "a", {"t": [noon], "l": [[noon]]}, use_deprecated_int96_timestamps=True)
    spark.sql("SELECT timestamp'2024-01-15 12:00:00' t").write.parquet(str(tmp / "ours"))
    return [as_text(spark.read.parquet(path)) for path in (theirs, str(tmp / "ours"))]


@settings(
    {
        "spark.sql.legacy.parquet.nanosAsLong": "true",
        PARQUET + "binaryAsString": "true",
        PARQUET + "inferTimestampNTZ.enabled": "false",
        PARQUET + "reader.respectUnknownTypeAnnotation.enabled": "true",
    }
)
def case_settings_choose_types_at_any_depth(spark, tmp):
    columns = {
        "nanos": pa.array([[1001]], pa.list_(pa.timestamp("ns"))),
        "local": [{"t": datetime(2024, 1, 15)}],
        "text": [[b"a"]],
        "fixed": pa.array([b"a"], pa.binary(1)),
        "untyped": [None],
    }
    return spark.read.parquet(store(tmp / "a", columns))


@settings({PARQUET + "writeLegacyFormat": "true"})
def case_the_layout_of_hive(spark, tmp):
    decimals = [f"-{'9' * digits}bd d{digits}" for digits in range(1, 39)]
    nested = ["array(array(1, NULL), NULL) l", "map(1, named_struct('d', 1.5), 2, NULL) m"]
    df = spark.range(0, 1, 1, 1).selectExpr(*decimals, *nested)
    df.write.parquet(str(tmp / "out"))
    [part] = parts(tmp / "out")
    leaves = [
        [leaf.path, leaf.physical_type, leaf.length] for leaf in pq.read_metadata(part).schema
    ]
    return [leaves, spark.read.parquet(str(tmp / "out"))]


def case_year_month_intervals(spark, tmp):
    query = "SELECT interval '1-2' year to month i, array(interval -3 month) l"
    spark.sql(query).write.parquet(str(tmp / "out"))
    df = spark.read.parquet(str(tmp / "out"))
    return [df.schema.simpleString(), as_text(df)]


def with_id(name, data_type, number):
    return T.StructField(name, data_type, metadata={"parquet.field.id": number})


@settings({PARQUET + "fieldId.read.enabled": "true"})
def case_field_ids_outlive_names(spark, tmp):
    def schema(a, b, s, x):
        inner = T.StructType([with_id(x, T.LongType(), 4)])
        longs = [with_id(a, T.LongType(), 1), with_id(b, T.LongType(), 2)]
        return T.StructType([*longs, with_id(s, inner, 3), T.StructField("plain", T.LongType())])

    df = spark.createDataFrame([(1, 2, (3,), 4)], schema("a", "b", "s", "x"))
    df.write.parquet(str(tmp / "out"))
    return spark.read.schema(schema("b", "a", "t", "y")).parquet(str(tmp / "out"))


def stream_output(folder, batches):
    """Files that hold their names, and a log of which were committed."""
    for batch, names in batches.items():
        paths = [folder / name for name in names]
        for path, name in zip(paths, names, strict=True):
            put(path, name)
        facts = {"isDir": False, "modificationTime": 0, "blockReplication": 1, "blockSize": 1 << 25}
        entries = [
            {"path": path.as_uri().replace("%3D", "="), "size": len(name), "action": "add", **facts}
            for path, name in zip(paths, names, strict=True)
        ]
        put(folder / "_spark_metadata" / batch, "\n".join(["v1", *map(json.dumps, entries)]))


def case_a_streams_log_names_the_files(spark, tmp):
    batches = {"8": ["k=1/expired"], "9.compact": ["k=1/a", "k=a b/b"], "10": [], "11": ["k=2/c"]}
    stream_output(tmp / "out", batches)
    put(tmp / "out/k=1/failed", "failed")
    path = str(tmp / "out")
    return [spark.read.text(path), spark.read.text(f"{path}/k=1"), spark.read.text(f"{path}/k=*")]
