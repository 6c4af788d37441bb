"""Each side of each limit in docs/limits.md."""

import functools
import gzip
import json

import pytest

from firesteel.errors import (
    AnalysisException,
    DataLossError,
    IllegalArgumentException,
    ParseException,
    SparkRuntimeException,
)
from firesteel.sql import functions as F
from firesteel.sql.types import ArrayType, DataType, IntegerType, StructField, StructType
from tests.support.processes import script, submit


def nest(wrap, depth, value=1):
    return functools.reduce(lambda inner, _: wrap(inner), range(depth), value)


def one(spark, query):
    return spark.sql(query).first()[0]


NESTED_SQL = {
    "brackets": lambda depth: f"{'(' * depth}1{')' * depth}",
    "calls": lambda depth: f"{'abs(' * depth}1{')' * depth}",
    "cases": lambda depth: f"{'CASE WHEN a THEN ' * depth}1{' END' * depth}",
    "subscripts": lambda depth: "a" + "[0]" * depth,
}


@pytest.mark.parametrize("text", NESTED_SQL.values(), ids=NESTED_SQL)
def test_the_depth_of_sql(text):
    assert len(str(F.expr(text(1000)))) > len("Column<''>")
    with pytest.raises(ParseException, match="nest 1000 deep at most"):
        F.expr(text(1001))


@pytest.mark.parametrize("text", ["- " * 100_000, "a::" + "array<" * 100_000, "x -> " * 100_000])
def test_sql_that_nests_without_brackets(text):
    with pytest.raises(ParseException, match="nest 1000 deep at most"):
        F.expr(text + "a")


def test_the_length_of_sql(spark):
    query = "SELECT 1 --".ljust(16 << 20)

    assert one(spark, query) == 1
    with pytest.raises(ParseException, match="16 MB long at most"):
        spark.sql(query + " ")


def test_the_words_of_sql(spark):
    query = "SELECT 1".ljust(1_000_007, ";")

    assert one(spark, query) == 1
    with pytest.raises(ParseException, match="1000000 names, keywords and operators"):
        spark.sql(query + ";")


GENERATED_SQL = {
    "in": f"SELECT count(*) FROM range(9) WHERE id IN ({', '.join(map(str, range(6, 100_006)))})",
    "or": f"SELECT count(*) FROM range(9) WHERE {' OR '.join(f'id = {n}' for n in range(6, 3000))}",
    "union": f"SELECT max(n % 4) FROM ({' UNION ALL '.join(f'SELECT {n} n' for n in range(500))})",
    "case": f"SELECT CASE id {' '.join(f'WHEN {n} THEN {n % 4}' for n in range(900))} END FROM range(899, 900)",
    "joins": f"SELECT count(*) FROM {'(' * 30}range(3){' JOIN range(3) USING (id))' * 30}",
}


@pytest.mark.parametrize("query", GENERATED_SQL.values(), ids=GENERATED_SQL)
def test_generated_sql(spark, query):
    assert one(spark, query) == 3


@pytest.mark.parametrize("opening", ["substring(", "position(", "not(", "a IN ((SELECT "])
def test_a_mistake_in_nested_calls_takes_no_exponential_time(opening):
    with pytest.raises(ParseException, match="too many readings"):
        F.expr(opening * 100 + "1 +")


@pytest.mark.parametrize("operator", ["OR", "DIV", ">>>"])
def test_a_mistake_after_a_long_chain(operator):
    with pytest.raises(ParseException, match="Expected: an expression") as caught:
        F.expr(f"a {operator} " * 30_000)

    assert len(str(caught.value)) < 5000


def test_a_window_that_is_defined_by_itself(spark):
    for window in ["w AS (PARTITION BY sum(id) OVER w)", "w AS v, v AS (w)"]:
        with pytest.raises(AnalysisException, match="MISSING_WINDOW_SPECIFICATION"):
            spark.sql(f"SELECT sum(id) OVER w FROM range(3) WINDOW {window}")
    assert one(spark, "SELECT sum(id) OVER w FROM range(3) WINDOW w AS V, v AS ()") == 3


def test_the_number_of_grouping_sets(spark):
    query = f"SELECT count(*) FROM range(1) GROUP BY CUBE ({', '.join(['id'] * 12)})"

    assert spark.sql(query).columns == ["count(1)"]
    with pytest.raises(IllegalArgumentException, match="4096 grouping sets at most"):
        spark.sql(query + ", ROLLUP (id)")


def test_the_depth_of_ddl():
    def ddl(depth):
        return f"{'array<' * depth}int{'>' * depth}"

    assert DataType.fromDDL(ddl(200)).simpleString() == ddl(200)
    for text in (ddl(201), f"a {ddl(200)}", ddl(50_000)):
        with pytest.raises(IllegalArgumentException, match="nest 200 deep at most"):
            DataType.fromDDL(text)


@pytest.mark.parametrize("wrap", [ArrayType, lambda inner: StructType([StructField("a", inner)])])
def test_the_depth_of_a_schema(spark, wrap):
    def schema(depth):
        return StructType([StructField("a", nest(wrap, depth - 1, IntegerType()))])

    assert spark.createDataFrame([(None,)], schema(200)).schema.json() == schema(200).json()
    with pytest.raises(IllegalArgumentException, match="nest 200 deep at most"):
        spark.createDataFrame([(None,)], schema(201))


@pytest.mark.parametrize("wrap", [lambda x: [x], lambda x: (x,), lambda x: {"k": x}])
def test_the_depth_of_python_values(spark, wrap):
    value = nest(wrap, 199)

    assert spark.createDataFrame([(value,)]).first()[0] == value
    with pytest.raises(IllegalArgumentException, match="nest 200 deep at most"):
        spark.createDataFrame([(wrap(value),)])


def test_a_list_that_holds_itself(spark):
    endless = []
    endless += [endless, endless]

    with pytest.raises(IllegalArgumentException, match="nest 200 deep at most"):
        spark.createDataFrame([(endless,)])


def test_the_depth_of_json(spark, tmp_path):
    def read(depth):
        text = '{"a":' * depth + "1" + "}" * depth
        (tmp_path / "input").write_text(text)
        return text, spark.read.json(str(tmp_path / "input")).first()

    text, row = read(64)
    assert row.asDict(recursive=True) == json.loads(text)
    text, row = read(1000)
    assert nest(lambda inner: inner.a, 64, row) == text[5 * 64 : -64]
    with pytest.raises(DataLossError, match="nested more than 1,000 deep"):
        read(1001)


def test_the_number_of_inferred_json_fields(spark, tmp_path):
    def schema(count):
        (tmp_path / "input").write_text(json.dumps({"ids": dict.fromkeys(range(count))}))
        return spark.read.json(str(tmp_path / "input"), dropFieldIfAllNull=True).schema

    assert schema(100_000) == StructType()
    with pytest.raises(IllegalArgumentException, match="100000 different fields at most"):
        schema(100_001)


@pytest.mark.parametrize("source", ["csv", "json", "text"])
def test_the_size_of_a_record(spark, tmp_path, source):
    def count(length):
        (tmp_path / "input").write_text("{}\n" + "{}".ljust(length) + "\r\n{}\n")
        return spark.read.load(str(tmp_path / "input"), source, maxRecordSize="1k").count()

    assert count(1024) == 3
    with pytest.raises(IllegalArgumentException, match=r"line 2: .* maxRecordSize allows, 1024"):
        count(1030)


def test_an_endless_line_stops_at_the_default_size(spark, tmp_path):
    (tmp_path / "input.gz").write_bytes(gzip.compress(b"x" * (1 << 20)) * 8000)

    with pytest.raises(IllegalArgumentException, match=f"maxRecordSize allows, {256 << 20}"):
        spark.read.text(str(tmp_path / "input.gz"), wholetext=True).count()
    with pytest.raises(IllegalArgumentException, match="1g at most"):
        spark.read.option("maxRecordSize", "2g").text(str(tmp_path / "input.gz"))


def test_the_size_of_a_quoted_value(spark, tmp_path):
    def length(size, **options):
        (tmp_path / "input").write_text(f'"{"x" * (size - 1)}"\n' + "y\n" * 10)
        df = spark.read.csv(str(tmp_path / "input"), "a string", **options)
        return df.select(F.octet_length("a")).first()[0]

    assert length(64 << 20) == (64 << 20) - 1
    with pytest.raises(DataLossError, match="not closed within 64 MB"):
        length((64 << 20) + 1)


def test_the_number_of_csv_columns(spark, tmp_path):
    def count(columns):
        (tmp_path / "input").write_text("a" + "," * (columns - 1))
        return spark.read.csv(str(tmp_path / "input"), "a string").count()

    assert count(20480) == 1
    with pytest.raises(SparkRuntimeException, match="maxColumns, which is 20480"):
        count(20481)


@pytest.mark.parametrize(("source", "record"), [("csv", "1\n"), ("json", '{"c0": 1}\n')])
def test_short_records_of_a_wide_schema_come_in_short_batches(spark, tmp_path, source, record):
    """One batch for the whole file would take gigabytes, and meet the last line."""
    (tmp_path / "input").write_text(record * 50_000 + "malformed")
    schema = ", ".join(f"c{n} byte" for n in range(5000))

    assert spark.read.load(str(tmp_path / "input"), source, schema).first()[:2] == (1, None)


def test_the_choices_of_a_glob(spark, tmp_path):
    (tmp_path / "input").write_text("line")
    glob = "{,1,2,3,4,5,6,7,8,9}" * 5 + "input"

    assert spark.read.text(str(tmp_path), pathGlobFilter=glob).count() == 1
    with pytest.raises(IllegalArgumentException, match="100000 choices at most"):
        spark.read.text(f"{tmp_path}/{{a,b}}{glob}")


def mongo_reader(spark, mongo, collection):
    return spark.read.format("mongodb").option("connection.uri", mongo.uri(f"limits.{collection}"))


def test_the_depth_of_a_pipeline(spark, mongo):
    def load(depth):
        mongo.client.limits.one.replace_one({}, {"a": 1}, upsert=True)
        # Wrappers nest in the text, but not in what the server gets.
        value = nest("NumberInt({})".format, depth - 3)
        return mongo_reader(spark, mongo, "one").load(pipeline=f"{{$match: {{a: {value}}}}}")

    assert load(200).count() == 1
    with pytest.raises(IllegalArgumentException, match="nest 200 deep at most"):
        load(201)


def test_maps_within_maps_take_no_exponential_time(spark, mongo):
    value = nest(lambda inner: {"k": inner}, 60)
    mongo.client.limits.maps.insert_many([{"v": value}, {"v": value}])
    reader = spark.read.format("mongo").option("uri", mongo.uri("limits.maps"))

    df = reader.option("sql.inferSchema.mapTypes.minimumKeys", 1).load()

    assert df.first().v == value


def test_a_filter_too_deep_or_large_for_the_server_is_applied_here(spark, mongo):
    mongo.client.limits.texts.insert_many([{"s": "a"}, {"s": "b"}])
    df = mongo_reader(spark, mongo, "texts").load()
    deep = nest(lambda inner: (inner | (df.s == "x")) & (df.s != "y"), 55, df.s == "a")
    large = df.s.isin("a", "x" * (16 << 20))

    assert df.where(deep).count() == df.where(large).count() == 1


def test_deep_input_in_a_thread_with_a_small_stack(mongo, tmp_path):
    mongo.client.limits.deep.insert_one({"_id": 1, "v": nest(lambda inner: {"a": [inner]}, 89)})
    job = """
        import functools, threading
        from concurrent.futures import ThreadPoolExecutor

        def work():
            uri, folder = sys.argv[1:]
            value = functools.reduce(lambda inner, _: ([inner],), range(99), 1)
            text = "[" * 999 + "]" * 999
            frames = {
                "document": spark.read.format("mongodb").option("connection.uri", uri).load(),
                "value": spark.createDataFrame([(value,)]),
                "json": spark.read.json(spark.createDataFrame([(f'{{"a": {text}}}',)])),
                "path": spark.range(1).select(F.get_json_object(F.lit(text), "$" + "[*]" * 900)),
                "sql": spark.sql(f"SELECT {'(' * 999}1{')' * 999} AS a"),
                "ddl": spark.createDataFrame([(None,)], f"a {'array<' * 199}int{'>' * 199}"),
            }
            for name, df in frames.items():
                print(name, len(df.collect()), file=sys.stderr, flush=True)
                df.show()
                for source in ("json", "csv", "parquet"):
                    df.write.save(f"{folder}/{name}.{source}", source)
                assert spark.read.schema(df.schema).json(f"{folder}/{name}.json").count() == 1

        threading.stack_size(256 << 10)
        ThreadPoolExecutor().submit(work).result()
    """

    submit(script(tmp_path, job), mongo.uri("limits.deep"), tmp_path)
