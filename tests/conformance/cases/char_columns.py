"""CHAR(n) and VARCHAR(n)."""

import uuid

from pyspark.sql.types import ArrayType, CharType, StructField, StructType, VarcharType
from run import condition, layout, put, raises, settings

NESTED = "s STRUCT<x: CHAR(2), y: STRING>, a ARRAY<VARCHAR(2)>, m MAP<CHAR(2), ARRAY<CHAR(3)>>"


def table(spark, columns, rest=""):
    name = f"t_{uuid.uuid4().hex}"
    spark.sql(f"CREATE TABLE {name} ({columns}) USING json {rest}")
    return name


def case_lengths_count_characters(spark):
    t = table(spark, "c CHAR(3), v VARCHAR(3)")
    fitting = "('', ''), ('é', 'é '), ('한😀한', '한😀한  '), ('a     ', 'a     '), (NULL, NULL)"
    spark.sql(f"INSERT INTO {t} VALUES {fitting}")
    too_long = ["'abcd', ''", "'', ' abc'", "'', 'abc\\t'", "1234, ''"]
    refusals = [condition(spark.sql, f"INSERT INTO {t} SELECT {row}") for row in too_long]
    return [refusals, spark.table(t)]


def case_nested_lengths(spark):
    t = table(spark, NESTED)
    spark.sql(f"INSERT INTO {t} SELECT struct('x', 'y'), array('ab  ', NULL), map('k', array('v'))")
    spark.sql(f"INSERT INTO {t} SELECT NULL, NULL, NULL")
    too_long = [
        "(s) SELECT struct('xyz', 'y')",
        "(a) SELECT array('a', 'abc')",
        "(m) SELECT map('key', array('v'))",
        "(m) SELECT map('k', array('long'))",
        "(m) SELECT map('k', array('v'), 'k ', array('w'))",
    ]
    refusals = [condition(spark.sql, f"INSERT INTO {t} {rows}") for rows in too_long]
    return [refusals, spark.table(t), spark.sql(f"DESCRIBE {t}")]


def case_partition_columns(spark, tmp):
    t = table(spark, "n INT, p CHAR(3)", f"PARTITIONED BY (p) LOCATION '{tmp}/t'")
    spark.sql(f"INSERT INTO {t} VALUES (1, 'a'), (2, 'b')")
    spark.sql(f"INSERT OVERWRITE {t} PARTITION (p = 'a') SELECT 3")
    refusal = condition(spark.sql, f"INSERT INTO {t} PARTITION (p = 'long') SELECT 4")
    return [refusal, layout(tmp), spark.table(t), spark.table(t).where("p = 'a'")]


def case_every_way_into_a_table(spark):
    schema = StructType(
        [StructField("c", ArrayType(CharType(2))), StructField("v", VarcharType(2))]
    )
    name = f"t_{uuid.uuid4().hex}"
    spark.catalog.createTable(name, schema=schema)
    spark.table(name).write.saveAsTable(f"{name}_saved")
    spark.sql(f"CREATE TABLE {name}_selected USING parquet AS SELECT * FROM {name}")
    writer = spark.sql("SELECT array('a') AS c, 'long' AS v").write
    names = [name, f"{name}_saved", f"{name}_selected"]
    return [
        [condition(writer.insertInto, each), condition(writer.saveAsTable, each, mode="append")]
        for each in names
    ]


def case_other_programs_values_are_padded_and_never_cut(spark, tmp):
    put(tmp / "a.json", '{"c": "a", "v": "long", "s": {"x": "b"}}\n{"c": "long", "v": "a    "}')
    columns = "c CHAR(3), v VARCHAR(3), s STRUCT<x: CHAR(2)>"
    view = f"v_{uuid.uuid4().hex}"
    spark.sql(f"CREATE TEMP VIEW {view} ({columns}) USING json OPTIONS (path '{tmp}')")
    return [spark.table(table(spark, columns, f"LOCATION '{tmp}'")), spark.table(view)]


def case_comparisons(spark):
    t = table(spark, "c CHAR(3), wide CHAR(5), v VARCHAR(3)")
    spark.sql(f"INSERT INTO {t} VALUES ('a', 'a', 'a'), ('b', 'c', 'b  ')")
    tests = [
        "c = 'a'",
        "'a      ' = c",
        "c != 'a'",
        "c <= 'a'",
        "c <=> 'b'",
        "equal_null(c, 'b')",
        "c IN ('a', 'longer')",
        "c = wide",
        "c < wide",
        "c = v",
        "v = 'b'",
        "c LIKE 'a'",
        "CASE c WHEN 'a' THEN 1 END",
    ]
    queries = [
        f"SELECT c, {', '.join(f'{test} AS r{n}' for n, test in enumerate(tests))} FROM {t}",
        f"SELECT k FROM (SELECT c AS k FROM {t}) WHERE k = 'a'",
        f"SELECT count(*) FROM {t} GROUP BY c HAVING c = 'a'",
        f"SELECT c FROM {t} JOIN (SELECT wide AS c FROM {t}) USING (c)",
        f"SELECT c FROM {t} x WHERE EXISTS (SELECT 1 FROM {t} y WHERE y.wide = x.c)",
    ]
    return [spark.sql(query) for query in queries]


def case_casts_and_type_names(spark):
    casts = spark.sql("SELECT CAST('long' AS CHAR(2)) AS a, CAST('a' AS CHAR(3)) AS b")
    ddl = "c char(3), s string, m map<string, struct<v: varchar(2)>>"
    return [casts, StructType.fromDDL(ddl).simpleString()]


@raises
def case_a_reader_has_no_lengths(spark):
    spark.read.schema("a ARRAY<VARCHAR(3)>")


@settings({"spark.sql.legacy.charVarcharAsString": "true"})
def case_as_plain_strings(spark, tmp):
    t = table(spark, "c CHAR(3)", f"LOCATION '{tmp}/t'")
    spark.sql(f"INSERT INTO {t} VALUES ('a'), ('long')")
    return [
        spark.sql(f"SELECT c, c = 'a ' FROM {t}"),
        spark.read.schema("c CHAR(2)").json(f"{tmp}/t"),
    ]
