"""CSV, JSON and text, in files and in columns."""

import bz2
import csv
import gzip
import io
import json

from firesteel.sql import functions as F
from tests.fuzz.mutate import ODD, Grammar, mutate_bytes, some_options
from tests.fuzz.target import Target, outcome, printed, valid

SWITCH = ["true", "false"]
MARKS = ["", *"\"'\\,;#\n\r\t aé😀"]
TYPES = [
    *"string byte int long float double decimal(38,18) decimal(3,0) boolean binary".split(),
    *("date", "timestamp", "timestamp_ntz", "interval day to second", "interval year"),
]
NESTED = ["array<int>", "map<string,double>", "struct<a:date,b:array<struct<c:string>>>"]
SHARED_OPTIONS = {
    "mode": ["PERMISSIVE", "DROPMALFORMED", "FAILFAST"],
    "multiLine": SWITCH,
    "lineSep": ["\n", "\r\n", "\r", ";", "é", "||"],
    "encoding": ["UTF-8", "UTF-16", "UTF-32LE", "latin1", "CP949", "Shift_JIS"],
    "locale": ["de", "ko"],
    "dateFormat": ["dd/MM/yyyy", "yyyyMMdd"],
    "timestampFormat": ["yyyy-MM-dd HH:mm[:ss]"],
    "columnNameOfCorruptRecord": ["a", "bad"],
}
CSV_OPTIONS = SHARED_OPTIONS | {
    **dict.fromkeys(["quote", "escape", "comment", "charToEscapeQuoteEscaping"], MARKS),
    **dict.fromkeys(["header", "ignoreLeadingWhiteSpace", "ignoreTrailingWhiteSpace"], SWITCH),
    **dict.fromkeys(["skipRows", "maxColumns", "maxCharsPerColumn"], ("0", "1", "3", "-1")),
    **dict.fromkeys(["nullValue", "emptyValue", "nanValue"], ("", "a", "1")),
    "sep": [*MARKS, ",,", "\\t", '","'],
    "enforceSchema": SWITCH,
    "unescapedQuoteHandling": ["STOP_AT_DELIMITER", "STOP_AT_CLOSING_QUOTE", "SKIP_VALUE"],
}
JSON_OPTIONS = SHARED_OPTIONS | dict.fromkeys(
    "allowComments allowUnquotedFieldNames allowSingleQuotes allowNumericLeadingZeros"
    " allowBackslashEscapingAnyCharacter allowUnquotedControlChars primitivesAsString"
    " prefersDecimal inferTimestamp dropFieldIfAllNull".split(),
    SWITCH,
)
TEXTS = (
    "a|«edge»|é😀|true|NaN|-Inf|1,234.5|2020-02-29|31/12/9999|«edge»-01-01|2020-09-19 01:02:03.«edge»"
    "|2020-09-19T01:02+«edge»|INTERVAL '«edge» 01:02:03' DAY TO SECOND|AQI="
)
CSV = Grammar(
    file="«line»|«line»«line»«file»|a,b,c\n«line»«file»",
    line="«record»\n|«record»\n|«record»\r\n|«record»\r|\n|# note\n",
    record="«field»,«field»,«field»",
    field='«text»||«text»|"«text»"| «text» |"«text»«inside»«text»"',
    inside=',|""|\\"|\\\\|\n|\r\n',
    text=TEXTS,
)
JSON = Grammar(
    file="«line»|«line»«line»«file»|[«object»,\n«object»]",
    line="«object»\n|«object»\n|«object»\r\n|[«object», «object»]\n|«object» «object»\n|\n",
    object='{}|{"a": «value»}|{"a": «value», "b": «value»}|{"b":«value»,"c":«value»}|«loose»',
    loose='{\'a\': «value»}|{a: «value»}|{/* note */ "b": NaN}|{"": -INF} // note',
    value='1|«edge»|"«text»"|"«text»"|null|false|"«escape»"|«object»|[]|[«value», «value»]',
    escape=r"\n|\u00e9|\ud83d\ude00|\ud83d|\\\"|\/|\q",
    text=TEXTS,
    path="$|«path».a|«path».b|«path»['c']|«path»[*]|«path»[0]|«path»[«edge»]",
)
CODECS = {".gz": lambda data: gzip.compress(data, mtime=0), ".bz2": bz2.compress, ".lz4": bytes}


def schema(random, types):
    return ", ".join(f"{name} {random.choice(types)}" for name in "abc")


def make_file(random, grammar, choices, types):
    options, suffix = some_options(random, choices), ""
    if random.random() < 0.5:
        options["mode"] = "PERMISSIVE"
    data = grammar.fuzz(random, "file", 8).encode(options.get("encoding", "UTF-8"), "replace")
    if random.random() < 0.1:
        suffix = random.choice(sorted(CODECS))
        data = CODECS[suffix](data)
    if random.random() < 0.1:
        data = mutate_bytes(random, data)
    return (
        data,
        suffix,
        options,
        random.choice([None, schema(random, types)]),
        random.randint(5, 90),
    )


def check_file(bench, source, data, suffix, options, schema, piece_bytes):
    """However a file is cut into pieces and chunks, it has the same rows."""
    path = bench.folder / f"input{suffix}"
    path.write_bytes(data)

    def read(piece_bytes, **more):
        bench.spark.conf.set("spark.sql.files.maxPartitionBytes", piece_bytes)
        reader = bench.spark.read.options(inferSchema=True, **options, **more)
        return printed(reader.load(str(path), source, schema))

    whole = read(1 << 20)
    with valid():
        assert read(max(piece_bytes, len(data) // 20)) == whole
    assert outcome(lambda: read(1 << 20, maxRecordSize=4 * piece_bytes)) in (whole, None)


def make_csv(random):
    if random.random() < 0.9:
        return make_file(random, CSV, CSV_OPTIONS, TYPES)
    letters = [letter for letter in ODD if letter not in "\0\ufeff"]
    return [["".join(random.choices(letters, k=4)) for _ in "abc"] for _ in range(20)]


def check_csv(bench, case):
    if isinstance(case, tuple):
        return check_file(bench, "csv", *case)
    path, text = bench.folder / "input", io.StringIO()
    csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_ALL).writerows(case)
    path.write_bytes(text.getvalue().encode())
    with valid():
        df = bench.spark.read.csv(str(path), "a string, b string, c string", sep=",", escape='"')
        assert [list(row) for row in df.collect()] == case


def make_json(random):
    return make_file(random, JSON, JSON_OPTIONS, TYPES + NESTED * 3)


def check_json(bench, case):
    check_file(bench, "json", *case)


def make_text(random):
    choices = {name: SHARED_OPTIONS[name] for name in ("lineSep", "encoding")}
    choices |= {"wholetext": SWITCH, "ignored": SWITCH}
    data, suffix, options, _, piece_bytes = make_file(random, CSV, choices, TYPES)
    return data, suffix, options, None, piece_bytes


def check_text(bench, case):
    check_file(bench, "text", *case)


def make_csv_column(random):
    texts = [CSV.fuzz(random, "record") for _ in range(50)]
    return texts, schema(random, TYPES), some_options(random, CSV_OPTIONS)


def check_csv_column(bench, case):
    texts, schema, options = case
    df = bench.spark.createDataFrame([(text,) for text in texts], "x string")
    outcome(lambda: printed(df.limit(1).select(F.schema_of_csv(F.lit(texts[0]), options))))
    assert len(printed(df.select(F.from_csv("x", schema, options)))) == len(texts)


def make_json_column(random):
    rows = [(JSON.fuzz(random, "object"), JSON.fuzz(random, "path")) for _ in range(50)]
    return rows, schema(random, TYPES + NESTED * 3), some_options(random, JSON_OPTIONS)


def strictly(text):
    """What Python reads, unless that is nothing or has no exact counterpart."""
    try:
        value = json.loads(text)
        json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def check_json_column(bench, case):
    rows, schema, options = case
    df = bench.spark.createDataFrame(rows, "x string, path string")
    found = df.selectExpr("x", "get_json_object(x, '$')", "get_json_object(x, path)").collect()
    for text, compact, _ in found:
        if (expected := strictly(text)) is not None:
            assert json.loads(compact) == expected, text
    outcome(lambda: printed(df.limit(1).select(F.schema_of_json(F.lit(rows[0][0]), options))))
    assert len(printed(df.select(F.from_json("x", schema, options)))) == len(rows)


TARGETS = {
    "csv": Target(make_csv, check_csv),
    "json": Target(make_json, check_json),
    "text": Target(make_text, check_text),
    "from_csv": Target(make_csv_column, check_csv_column),
    "from_json": Target(make_json_column, check_json_column),
}
