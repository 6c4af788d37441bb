"""The options and the edge cases of JSON files and functions."""

from datetime import date, datetime
from decimal import Decimal

from pyspark.sql import functions as F
from run import probe, put, raises, timezone, written

DOC = '{"a":[{"b":[1,2],"c":"x"},{"b":[3]},{"b":null}],"s":["x"],"n":[[1,2],[3]],"f":1.50e2,"z":[null],"a b":1,"o":{"x":1.10}}'


def read(spark, tmp, content, schema=None, **options):
    name = f"{len(list(tmp.iterdir()))}.json"
    return spark.read.options(**options).json(put(tmp / name, content), schema)


def case_infer_numbers(spark, tmp):
    text = '{"a":12345678901234567890,"b":1.50,"c":NaN,"d":"NaN","e":1e300,"f":1234567890123,"g":1,"h":""}\n'
    return read(spark, tmp, text + '{"a":1,"b":"x","c":-Infinity,"d":1.5,"f":1.5,"g":true,"h":1}\n')


def case_infer_empty_containers(spark, tmp):
    text = '{"a":{},"b":[{}],"c":[[]],"d":null,"e":[1,"x",[2]],"f":{"g":null,"h":1}}\n{}\n'
    return [
        read(spark, tmp, text),
        read(spark, tmp, text, dropFieldIfAllNull=True),
        read(spark, tmp, "{}\n"),
    ]


def case_infer_decimals_and_timestamps(spark, tmp):
    text = '{"a":1.50,"c":0.001,"d":1.5,"t":"2024-03-09T10:00:00Z","u":"2024-03-09"}\n{"d":1}'
    return read(spark, tmp, text, prefersDecimal=True, inferTimestamp=True)


def case_strings_keep_their_spelling(spark, tmp):
    text = '{"a":{"x": 1.50, "y" : "\\u00e9"},"b":1.50,"c":[1, 2],"d":"\\ud83d\\ude00\\n\\/"}\n'
    schema = "a string, b string, c string, d string"
    return [
        read(spark, tmp, text, schema),
        probe(spark, "j string", [text], F.from_json("j", schema)),
    ]


def case_mismatches_keep_the_rest(spark, tmp):
    text = '{"a":"1","b":1.5,"c":"1.5","d":"1,000.5","e":"true","g":"aGk=","h":19000,"i":"","j":[1,"x"],"k":{"x":"a","y":1},"l":{"a":1,"b":"x"},"n":3000000000,"o":[{"x":"a"},{"x":1}],"p":"-Infinity"}\n'
    schema = "a int, b int, c double, d decimal(9,2), e boolean, g binary, h date, i int, j array<int>, k struct<x:int,y:int>, l map<string,int>, n int, o array<struct<x:int>>, p float, _corrupt_record string"
    return read(spark, tmp, text, schema)


def case_records_that_are_not_objects(spark, tmp):
    text = '1\n"x"\nnull\n[1]\n[]\n[{"a":1},{"a":2}]\n[{"a":1},null]\n{"a":4} x\n  \n{"a":1,}\n'
    return [read(spark, tmp, text, mode=mode) for mode in ("PERMISSIVE", "DROPMALFORMED")]


def case_one_bad_item_marks_its_record(spark, tmp):
    text = '{"a":1,"b":\n[{"a":1},{"a":"x"}]\n{"a":1,"a":2}\n'
    return [
        read(spark, tmp, text, "a int, bad string", columnNameOfCorruptRecord="bad"),
        read(spark, tmp, text, "a int", mode="DROPMALFORMED"),
        read(spark, tmp, '[{"a":1},\n{"a":', "a int, _corrupt_record string", multiLine=True),
    ]


def case_syntax_options(spark, tmp):
    text = '{"a":007}\n{"s":"\\q"}\n{"s":"a\tb"}\n{\'a\':1}\n{"d":NaN}\n'
    schema = "a long, s string, d double, _corrupt_record string"
    flipped = {
        "allowNumericLeadingZeros": True,
        "allowBackslashEscapingAnyCharacter": True,
        "allowUnquotedControlChars": True,
        "allowSingleQuotes": False,
        "allowNonNumericNumbers": False,
    }
    return [read(spark, tmp, text, schema), read(spark, tmp, text, schema, **flipped)]


def case_line_separator_and_charset(spark, tmp):
    return [
        read(spark, tmp, '{"a":\n1}|{"a":2}', lineSep="|"),
        read(spark, tmp, '{"a":"é"}\n'.encode("latin-1"), encoding="ISO-8859-1", lineSep="\n"),
        read(spark, tmp, '[{"a":"é"}]'.encode("utf-16"), multiLine=True),
    ]


@timezone("America/Los_Angeles")
def case_write_options(spark, tmp):
    row = (None, date(2024, 3, 9), datetime(2024, 3, 9, 1), '\x1f\t"', {1: None}, Decimal("1E-8"))
    schema = "z int, d date, t timestamp, s string, m map<int,int>, e decimal(9,8)"
    df = spark.createDataFrame([row], schema)
    df.write.json(str(tmp / "a"), ignoreNullFields=False, dateFormat="d MMM yy")
    df.write.option("pretty", True).option("timeZone", "UTC").json(str(tmp / "b"))
    return [written(tmp / "a"), written(tmp / "b")]


@raises
def case_names_that_differ_only_in_case(spark, tmp):
    return read(spark, tmp, '{"a":1,"A":2}\n')


@raises
def case_map_with_number_keys(spark, tmp):
    return read(spark, tmp, "{}\n", "a map<int,int>")


def case_records_from_a_data_frame(spark):
    documents = spark.createDataFrame([('{"a":\n1}',), ('[{"b":"x"}]',)], "value string")
    lines = spark.createDataFrame([("n,s",), ('1,"a\nb"',), ("2,",)], "value string")
    return [spark.read.json(documents), spark.read.csv(lines, header=True, inferSchema=True)]


def case_paths_with_wildcards(spark):
    paths = "$.a[*].b $.a[*].c $.s[*] $.n[*][*] $.n[*][0] $.a[*].b[*] $.a[0].b[*] $.a[*].q $.n[5]"
    return probe(spark, "j string", [DOC], *[F.get_json_object("j", p) for p in paths.split()])


def case_odd_paths(spark):
    paths = ["$", "$.f", "$.z[0]", "$.a b", "$['a b']", "$.o.*", "$.o", "$.a.b", "a", "", "$..x"]
    return probe(
        spark, "j string", [DOC, '"s"', "null", ""], *[F.get_json_object("j", p) for p in paths]
    )


def case_path_from_a_column(spark):
    rows = [(DOC, "$.f"), (None, "$.o"), (DOC, "$.s[0]"), (DOC, None)]
    return probe(spark, "j string, p string", rows, "get_json_object(j, p)").drop("j")


def case_from_json_of_odd_documents(spark):
    texts = ["", " ", "null", "1", '[{"a":1}]', '[1,"x"]', '{"a":"x"}', '{"a":1} x', '{"a":', None]
    schemas = [
        "a int, _corrupt_record string",
        "array<int>",
        "array<struct<a:int>>",
        "map<string,int>",
    ]
    return probe(spark, "j string", texts, *[F.from_json("j", schema) for schema in schemas])


def case_generated_names(spark):
    return probe(spark, "j string", ["{}"]).select(
        F.from_json("j", "a int", {"mode": "FAILFAST"}),
        F.from_json("j", "map<string,int>"),
        F.to_json(F.struct("j")),
        F.to_csv(F.struct("j")),
        F.from_csv("j", "a string"),
        F.get_json_object("j", "$.a"),
        F.schema_of_json("[]"),
    )


def case_to_json_forms(spark):
    return spark.range(1).selectExpr(
        "to_json(map(date'2020-01-01', 2)) a",
        "to_json(map(array(1), null)) b",
        "to_json(array(timestamp'2020-01-01 00:00:00.123456')) c",
        "to_json(named_struct('a', array(struct(id), null), 'e', array(), 'm', map()), map('pretty', 'true')) d",
        "to_json(array(cast('-inf' as double), 1e21, 0.1f)) e",
    )


def case_schemas_of_examples(spark):
    examples = ['{"b":1,"a b":[],"c":{},"d":null,"1":true}', "[1,2.5]", "1", "", "{}", "[{}]"]
    columns = [*map(F.schema_of_json, examples), F.schema_of_csv("1,a,,2.5,2024-01-01,true")]
    return probe(spark, "n int", [1], *columns, F.schema_of_csv("1|a", {"sep": "|"}))


def case_from_csv(spark):
    texts = ["1,a,2024-03-09", "x,b", "", None, '2,"a,b",,extra', '3,"a"b']
    return probe(
        spark,
        "c string",
        texts,
        F.from_csv("c", "n int, s string, d date"),
        F.from_csv("c", "n int, s string, _corrupt_record string"),
    )


def case_to_csv(spark):
    row = (" x ", None, "", 'a,"b', datetime(2020, 1, 1, 0, 0, 0, 123456))
    options = {"sep": ";", "nullValue": "NA", "timestampFormat": "yyyy"}
    return probe(spark, "a string, b int, c string, d string, t timestamp", [row]).select(
        F.to_csv(F.struct("*")).alias("plain"),
        F.to_csv(F.struct("*"), options).alias("custom"),
    )


def case_to_csv_of_nested_values(spark):
    return spark.range(1).selectExpr(
        "to_csv(struct(array(null, 1, null), map('a', cast(null as int)))) a",
        "to_csv(struct(array(null, 1, null), map('a', 1, 'b', 2)), map('nullValue', 'NA')) b",
        "to_csv(struct(struct('s', cast(null as int)), array(timestamp'2020-01-01'), 1)) c",
    )


@raises
def case_from_json_of_a_scalar_type(spark):
    return probe(spark, "j string", ["1"], F.from_json("j", "int"))


@raises
def case_from_json_cannot_drop(spark):
    return probe(spark, "j string", ["1"], F.from_json("j", "a int", {"mode": "DROPMALFORMED"}))


@raises
def case_schema_of_a_column(spark):
    return probe(spark, "j string", ["1"], F.schema_of_json(F.col("j")))


def case_json_tuple_takes_names_literally(spark):
    texts = ['{" a": 1, "*": [2], "": "e", "b\']": 3, "d": 4, "d": 5, "d": null}', "[1]", None]
    df = spark.createDataFrame([(text,) for text in texts], "j string")
    return df.select(F.json_tuple("j", " a", "a", "*", "", "b']", "d"))
