"""The type VARIANT. Results are compared as JSON, since equal variants may differ in their bytes."""

import json

from pyspark.sql import functions as F
from pyspark.sql.types import VariantVal
from run import condition, printed, probe

DOCUMENTS = [
    '{"b": [1, 2.50, null, {"c": "é\\n"}], "a": 1e2, "": true}',
    '{"a": 7, "b": {"c": null}}',
    '[1, "2", 3.5, [4]]',
    '"2024-03-01"',
    "12345678901234567890",
    "-0.0010",
    "300",
    "true",
    "null",
    None,
]


def of_documents(spark, *exprs):
    exprs = [expr.replace("@", "parse_json(j)") for expr in exprs]
    return probe(spark, "j string", DOCUMENTS, *exprs)


def failures(spark, *exprs):
    return [condition(lambda it=it: spark.sql(f"SELECT {it}").collect()) for it in exprs]


def case_text_and_types(spark):
    return of_documents(
        spark,
        "to_json(@)",
        "CAST(@ AS STRING)",
        "schema_of_variant(@)",
        "is_variant_null(@)",
        "is_valid_variant(@)",
        "to_json(from_json(j, 'variant'))",
        "to_json(from_json(j, 'a variant, b variant'))",
    )


def case_text_that_is_no_json(spark):
    texts = ["", "{a: 1}", "'a'", '{"a": 1, "a": 2}', "NaN", "01", "[1,", " 1 "]
    return probe(spark, "j string", texts, "to_json(try_parse_json(j))")


def case_casts_from_variants(spark):
    plain = [
        "boolean",
        "tinyint",
        "bigint",
        "double",
        "decimal(5,1)",
        "date",
        "timestamp",
        "binary",
    ]
    nested = ["array<int>", "array<string>", "map<string,string>", "struct<a:int,b:array<double>>"]
    return of_documents(spark, *(f"try_cast(@ AS {name})" for name in plain + nested))


def case_casts_to_variants(spark):
    values = [
        *("1Y", "1.5F", "double('NaN')", "100.10BD", "'a\"b'", "X'01FF'", "array(1, NULL)"),
        *("DATE'2024-03-01'", "TIMESTAMP'2024-03-01 10:00:00.25'", "TIMESTAMP_NTZ'2024-03-01'"),
    ]
    variants = [f"CAST({value} AS VARIANT)" for value in values]
    variants.append("to_variant_object(named_struct('z', map('k', 1), 'a', array(struct(1 x))))")
    exprs = [f"{show}({it})" for it in variants for show in ("to_json", "schema_of_variant")]
    return probe(spark, "n int", [1], *exprs)


def case_paths(spark):
    return of_documents(
        spark,
        "variant_get(@, '$.a', 'int')",
        "variant_get(@, '$.b[3].c', 'string')",
        "to_json(variant_get(@, '$[\"b\"]'))",
        "try_variant_get(@, '$[1]', 'double')",
        "try_variant_get(@, '$.b', 'int')",
        "variant_get(@, \"$['']\", 'boolean')",
        "@:b[1]::double",
        "to_json(@:['b'].c)",
    )


def case_changes(spark):
    changes = [
        "try_variant_set(@, '$.b.d[2]', 'x')",
        "try_variant_set(@, '$.a', 0, false)",
        "try_variant_set(@, '$.n.m', 0, false)",
        "try_variant_set(@, '$[5]', array(1))",
        "try_variant_insert(@, '$.a', 0)",
        "try_variant_insert(@, '$.b[1]', 0)",
        "try_variant_insert(@, '$[6].k', 0)",
        "try_variant_array_append(@, '$.b', 9)",
        "try_variant_array_append(@, '$', 9)",
        "variant_delete(@, '$.b[0]', NULL, '$[3][0]', '$.a')",
        "variant_strip_nulls(@)",
        "variant_strip_nulls(@, false)",
    ]
    return of_documents(spark, *(f"to_json({change})" for change in changes))


def case_merged_schemas(spark):
    rows = [(1, '{"a": 1, "b": [1]}'), (1, '{"a": 1.5, "c d": null}'), (1, '{"b": ["x"]}')]
    rows += [(2, "1"), (2, "1e1"), (3, None), (4, "[]"), (4, "{}")]
    df = spark.createDataFrame(rows, "k int, j string")
    return df.groupBy("k").agg(F.schema_of_variant_agg(F.parse_json("j")))


def case_explode(spark):
    of_documents(spark).createOrReplaceTempView("documents")
    return [
        spark.sql(
            f"SELECT j, pos, key, to_json(value) FROM documents, LATERAL {name}(parse_json(j))"
        )
        for name in ("variant_explode", "variant_explode_outer")
    ]


def case_names_and_printing(spark):
    df = spark.sql('SELECT parse_json(\'{"a": {"b": [1]}}\') v')
    exprs = [
        "v",
        "v:a.b",
        "v:a.b[0]",
        "variant_get(v, '$.a', 'string')",
        "array(v)",
        "CAST(1 AS VARIANT)",
    ]
    named = df.selectExpr(*exprs, "variant_set(v, '$.c', 1)", "variant_strip_nulls(v)")
    return [named.dtypes, printed(named.show, truncate=False)]


def case_python_values(spark):
    values = [VariantVal.parseJson(text) for text in DOCUMENTS[:3]]
    df = spark.createDataFrame([(value,) for value in [*values, None]], "v variant")
    length = F.udf(lambda value: value and len(value.toPython()), "int")
    wrapped = F.udf(lambda value: value and VariantVal.parseJson(f"[{value}]"), "variant")
    return [
        [row.v and json.loads(row.v.toJson()) for row in df.collect()],
        [value and json.loads(str(value)) for value in df.toPandas().v],
        df.select(length("v").alias("n"), F.to_json(wrapped("v")).alias("j")),
    ]


def case_mistakes(spark):
    v = "parse_json('{\"a\": 1}')"
    return failures(
        spark,
        f"CAST({v} AS INT)",
        f"variant_get({v}, 'a', 'int')",
        f"variant_get({v}, '$', 'map<int,int>')",
        f"variant_insert({v}, '$.a', 1)",
        f"variant_set({v}, '$.a.b', 1)",
        f"try_variant_set({v}, '$', 1)",
        "CAST(map('a', 1) AS VARIANT)",
        "to_variant_object(1)",
        "n:a FROM (SELECT 1 n)",
        f"{v} = {v}",
        f"hash({v})",
        f"map({v}, 1)",
        f"DISTINCT {v}",
        f"count(*) FROM (SELECT {v} v) GROUP BY v",
        f"v FROM (SELECT {v} v) ORDER BY v",
    )
