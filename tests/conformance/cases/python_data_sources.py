"""Data sources written in Python."""

import json
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import Row
from pyspark.sql import functions as F
from pyspark.sql import types as T
from pyspark.sql.datasource import (
    DataSource,
    DataSourceArrowWriter,
    DataSourceReader,
    DataSourceWriter,
    GreaterThan,
    InputPartition,
    WriterCommitMessage,
)
from run import condition, settings


def source(spark, read, columns="n int", **methods):
    """A DataFrameReader for a source whose reader has these methods."""
    reader = type("Reader", (DataSourceReader,), {"read": lambda _, part: read(part), **methods})

    class Given(DataSource):
        def schema(self):
            return columns

        def reader(self, schema):
            return reader()

    spark.dataSource.register(Given)
    return spark.read.format("given")


def fails(action):
    try:
        action()
    except Exception:
        return True
    return False


class Options(DataSource):
    @classmethod
    def name(cls):
        return "my_options"

    def schema(self):
        return T.StructType().add("key", "string").add("value", "string")

    def reader(self, schema):
        rows = [*self.options.items(), ("names", ",".join(schema.names))]
        rows.append(("any case", self.options.get("SIZE")))
        return type("Reader", (DataSourceReader,), {"read": lambda *_: iter(rows)})()


class Written(WriterCommitMessage):
    def __init__(self, partition, rows):
        self.partition, self.rows = partition, rows


class Log(DataSourceWriter):
    def __init__(self, path, facts):
        self.path, self.facts = Path(path), facts

    def write(self, iterator):
        rows = [repr(row) for row in iterator]
        if any("fail" in row for row in rows):
            raise ValueError("a bad row")
        return Written(TaskContext.get().partitionId(), rows)

    def commit(self, messages):
        self.path.write_text(json.dumps([self.facts, [[m.partition, m.rows] for m in messages]]))

    def abort(self, messages):
        self.path.write_text(json.dumps(["aborted", len(messages)]))


class ArrowLog(Log, DataSourceArrowWriter):
    def write(self, iterator):
        return Written(0, [row for batch in iterator for row in batch.to_pylist()])


class Logged(DataSource):
    def writer(self, schema, overwrite):
        kind = ArrowLog if self.options.get("arrow") == "true" else Log
        return kind(self.options["path"], [schema.simpleString(), overwrite])


def logged(spark, df):
    spark.dataSource.register(Logged)
    return df.write.format("logged")


def case_options_and_paths(spark):
    spark.dataSource.register(Options)

    def reader():
        return spark.read.format("MY_options")

    return [
        reader().option("Size", 3).option("flag", True).load(),
        reader().load("one"),
        reader().load(["one", "two"]),
        reader().schema("a string, b string").load(),
    ]


def case_partitions(spark):
    def read(part):
        return ((n,) for n in range(part.value))

    df = source(spark, read, partitions=lambda _: [InputPartition(n) for n in (1, 0, 3)]).load()
    return [df.select("n", F.spark_partition_id()), df.rdd.getNumPartitions(), df.count()]


def case_without_partitions(spark):
    def read(part):
        yield (repr(part),)

    default = source(spark, read, "part string").load().collect()
    return [default, source(spark, read, "part string", partitions=lambda _: []).load()]


def case_types_and_shapes_of_rows(spark):
    columns = "d date, t timestamp, m decimal(5,2), s struct<x:int>, a array<int>"
    row = (date(2024, 3, 9), datetime(2024, 3, 9, 1), Decimal("1.5"), (1,), [1, None])
    rows = [row, list(row), Row(a=[], s=None, m=None, t=None, d=None)]
    df = source(spark, lambda _: iter(rows), columns).load()
    return [df, df.select("a", "d").where("d IS NULL")]


def case_arrow_batches(spark):
    batch = pa.record_batch({"n": pa.array([1, 2], pa.int32()), "s": ["a", None]})
    return source(spark, lambda _: iter([batch, batch]), "n int, s string").load()


def case_bad_rows(spark):
    rows = [(1, 2), 1, ("x",), Row(other=1), pa.record_batch({"other": [1]}), (2**40,)]
    return [fails(source(spark, lambda _, r=row: iter([r])).load().collect) for row in rows]


@settings({"spark.sql.python.filterPushdown.enabled": "true"})
def case_filters(spark):
    class Reader(DataSourceReader):
        low = -1

        def pushFilters(self, filters):
            for one in filters:
                if isinstance(one, GreaterThan) and one.attribute == ("n",):
                    self.low = one.value
                else:
                    yield one

        def read(self, _):
            return ((n, self.low) for n in range(self.low + 1, 6))

    class Pushed(DataSource):
        def schema(self):
            return "n int, low int"

        def reader(self, schema):
            return Reader()

    spark.dataSource.register(Pushed)
    return spark.read.format("pushed").load().where("n > 2 AND n != 4")


def case_filters_need_their_setting(spark):
    reader = source(spark, lambda _: iter([(1,)]), pushFilters=lambda _, filters: filters)
    return fails(lambda: reader.load().collect())


def case_write(spark, tmp):
    results = []
    for mode, arrow in [("append", False), ("overwrite", False), ("append", True)]:
        df = spark.range(3, numPartitions=1 if arrow else 2).withColumn("s", F.lit("x"))
        logged(spark, df).mode(mode).option("arrow", arrow).save(str(tmp / "log"))
        results.append(json.loads((tmp / "log").read_text()))
    return results


def case_a_failed_write_is_aborted(spark, tmp):
    writer = logged(spark, spark.range(2, numPartitions=2).select(F.lit("fail"))).mode("append")
    return [fails(lambda: writer.save(str(tmp / "log"))), json.loads((tmp / "log").read_text())]


def case_what_a_source_cannot_do(spark, tmp):
    spark.dataSource.register(Options)
    df, path = spark.range(1), str(tmp / "log")
    named_csv = type("csv", (DataSource,), {})
    return [
        condition(logged(spark, df).save, path),
        condition(logged(spark, df).mode("ignore").save, path),
        fails(lambda: logged(spark, df).mode("append").partitionBy("id").save(path)),
        fails(spark.read.format("logged").load),
        fails(df.write.format("my_options").mode("append").save),
        condition(spark.dataSource.register, named_csv),
    ]
