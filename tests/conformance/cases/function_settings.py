"""Functions whose results depend on the session."""

from pyspark.sql import functions as F
from run import probe, settings


@settings({"spark.sql.mapKeyDedupPolicy": "LAST_WIN"})
def case_last_key_wins(spark):
    return probe(
        spark,
        "k int",
        [1, 2, 3],
        "map_entries(map(1, 'a', 2, 'b', k, null))",
        "map_entries(map_concat(map(k, 0), map(2, 5, 1, 6)))",
        "map_entries(str_to_map(if(k = 2, null, 'a:1,b:2,a:3')))",
        "map_entries(transform_keys(map(1, 'a', 2, 'b'), (x, y) -> k))",
    )


@settings({"spark.sql.jsonGenerator.ignoreNullFields": "false"})
def case_null_fields(spark):
    omitting = F.to_json(F.struct("a"), {"ignoreNullFields": "true"})
    return probe(spark, "a int", [1, None], "to_json(struct(a))", omitting)


@settings({"spark.sql.columnNameOfCorruptRecord": "bad"})
def case_corrupt_column(spark):
    calls = [f"from_{kind}(s, 'a int, bad string')" for kind in ("json", "csv")]
    return probe(spark, "s string", ["{", "1"], *calls)


@settings({"spark.sql.legacy.timeParserPolicy": "LEGACY"})
def case_legacy_dates(spark):
    call = "from_csv(s, 'd date', map('dateFormat', 'dd/MM/yyyy'))"
    return probe(spark, "s string", ["1/2/2020", "01/02/2020 x"], call)


def case_current_names(spark):
    names = [F.current_catalog(), F.current_database(), F.current_schema()]
    spark.sql("create database elsewhere")
    try:
        spark.sql("use elsewhere")
        frame = spark.range(1).select(*names)
        return frame.columns, list(frame.first())
    finally:
        spark.sql("use default")
        spark.sql("drop database elsewhere")
