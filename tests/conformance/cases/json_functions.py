"""JSON in string columns."""

from datetime import date, datetime
from decimal import Decimal

from pyspark.sql import functions as F
from pyspark.sql import types as T
from run import probe

DOC = '{"id": 7, "price": 1.50, "ok": true, "none": null, "user": {"name": "A\\u00f1a", "tags": ["x", "y"]}, "items": [{"n": 1}, {"n": 2}]}'


def case_get_json_object_scalars(spark):
    return probe(
        spark,
        "j string",
        [DOC, None],
        *[
            F.get_json_object("j", p)
            for p in ("$.id", "$.price", "$.ok", "$.none", "$.ID", "$.user.name")
        ],
    )


def case_get_json_object_containers(spark):
    return probe(
        spark,
        "j string",
        [DOC, "{oops"],
        *[
            F.get_json_object("j", p)
            for p in ("$.user", "$.user.tags[1]", "$.items[*].n", "$['user']['tags']")
        ],
    )


def case_json_tuple(spark):
    return probe(spark, "j string", [DOC, "{}"]).select(F.json_tuple("j", "id", "items", "missing"))


def case_from_json_ddl_is_case_sensitive(spark):
    return probe(
        spark,
        "j string",
        [DOC, "{}", None],
        F.from_json(
            "j", "ID int, price decimal(5,2), user struct<tags:array<string>>, extra string"
        ),
    )


def case_from_json_keeps_anything_as_string(spark):
    return probe(
        spark,
        "j string",
        ['{"a":1,"b":{"c":[1,2]},"d":null,"e":false}'],
        F.from_json("j", T.MapType(T.StringType(), T.StringType())),
    )


def case_from_json_array_accepts_one_object(spark):
    return probe(
        spark,
        "j string",
        ['[{"n":1},{"n":2}]', '{"n":3}', "[]"],
        F.from_json("j", "array<struct<n:long>>"),
    )


def case_from_json_permissive(spark):
    return probe(
        spark,
        "j string",
        ['{"a":1,"b":"x"}', '{"a":"one","b":"y"}', "not json"],
        F.from_json("j", "a int, b string", {"mode": "PERMISSIVE"}),
    )


def case_from_json_with_date_formats(spark):
    options = {"dateFormat": "dd/MM/yyyy", "timestampFormat": "yyyyMMdd HHmm"}
    return probe(
        spark,
        "j string",
        ['{"d":"09/03/2024","t":"20240309 1015"}'],
        F.from_json("j", "d date, t timestamp", options),
    )


def case_to_json_omits_nulls(spark):
    return probe(
        spark,
        "a int, s string, m map<string,int>",
        [(None, 'say "한"\n', {"k": None})],
        F.to_json(F.struct("a", "s", "m")),
        F.to_json(F.struct("a"), {"ignoreNullFields": "false"}),
        F.to_json(F.array("a")),
    )


def case_to_json_value_formats(spark):
    row = (
        1e7,
        float("nan"),
        Decimal("1.50"),
        date(2024, 3, 9),
        datetime(2024, 3, 9, 1, 2, 3),
        b"hi",
    )
    return probe(
        spark, "a double, b double, m decimal(5,2), d date, t timestamp, x binary", [row]
    ).select(F.to_json(F.struct("*")).alias("j"))


def case_schema_of_json(spark):
    schema = F.schema_of_json(F.lit(DOC))
    return probe(spark, "j string", [DOC], schema, F.from_json("j", schema))


def case_keys_and_length(spark):
    return probe(
        spark, "j string", [DOC, "[1, [2, 3]]"], F.json_object_keys("j"), F.json_array_length("j")
    )
