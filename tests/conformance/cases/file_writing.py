"""The bytes and names of written files."""

import gzip
import zlib
from datetime import date, datetime
from decimal import Decimal

from run import parts, settings, timezone

TEXTS = [
    "",
    None,
    'x"y',
    '"x',
    "p\\q",
    "p\\,q",
    'p\\"q',
    "a\rb",
    "#c",
    "a\tb",
    "NULL",
    "a||b",
    "'s'",
    "\\",
    "a;b",
    "한글",
]
DIALECTS = [
    {"header": True},
    {"quoteAll": True, "header": True},
    {"escape": '"'},
    {"escapeQuotes": False},
    {"quote": ""},
    {"quote": "'"},
    {"quote": "'", "quoteAll": True},
    {"escape": ""},
    {"sep": "||"},
    {"delimiter": "\\t"},
    {"nullValue": "a,b", "emptyValue": "E,F"},
    {"nullValue": "N", "emptyValue": "E", "quoteAll": True},
    {"emptyValue": ""},
    {"lineSep": "\r\n"},
    {"lineSep": ";"},
    {"comment": "p"},
    {"charToEscapeQuoteEscaping": "~"},
]


def write(df, tmp, **options):
    df.coalesce(1).write.options(**options).csv(str(tmp / "out"), mode="overwrite")
    [part] = parts(tmp / "out")
    return part


def values(spark):
    row = (
        1e7,
        1e-4,
        float("-inf"),
        Decimal(0),
        Decimal("1E-8"),
        b"AB\xff",
        True,
        date(1, 2, 3),
        datetime(2020, 1, 2, 15, 4, 5, 60_000),
        datetime(1880, 1, 1),
    )
    schema = "a double, b float, c double, d decimal(20,10), e decimal(20,10), f binary, g boolean, h date, i timestamp, j timestamp"
    return spark.createDataFrame([row], schema).selectExpr("*", "cast(i as timestamp_ntz) k")


def case_dialects(spark, tmp):
    df = spark.createDataFrame([(text, text) for text in TEXTS], "`a b` string, `#c,` string")
    return [write(df, tmp, **options).read_bytes().decode() for options in DIALECTS]


def case_trimming_when_asked(spark, tmp):
    df = spark.createDataFrame([(" a ", "\t", " b,c ")], "` h ` string, b string, c string")
    return write(
        df, tmp, header=True, ignoreLeadingWhiteSpace=True, ignoreTrailingWhiteSpace=True
    ).read_text()


@timezone("Asia/Seoul")
def case_value_formats(spark, tmp):
    patterns = {
        "timestampFormat": "yyyy/MM/dd hh:mm:ss.SS a EEE, MMMM Z XXX x O D Q G VV",
        "dateFormat": "d.M.yy",
        "timestampNTZFormat": "y-LLL-dd'T'kk KK[XXX]",
    }
    choices = [{}, {"sep": "."}, {"timeZone": "America/St_Johns"}, patterns]
    return [write(values(spark), tmp, **options).read_text() for options in choices]


@settings({"spark.sql.legacy.javaCharsets": "true"})
def case_charsets(spark, tmp):
    df = spark.createDataFrame([("가",)], "a string")
    return [
        write(df, tmp, encoding=name, header=True).read_bytes()
        for name in ("UTF-16", "utf-16le", "UTF-32", "EUC-KR")
    ]


def case_codecs(spark, tmp):
    readers = {"gzip": gzip.decompress, "deflate": zlib.decompress, "snappy": bytes, "lz4": bytes}
    results = []
    for codec, read in readers.items():
        part = write(spark.range(0, 2, 1, 1), tmp, compression=codec, extension="tsv")
        results.append([part.name[47:], read(part.read_bytes())])
    return results


def case_parquet_suffixes(spark, tmp):
    for codec in ("none", "snappy", "gzip", "zstd", "lz4", "lz4_raw"):
        spark.range(1).coalesce(1).write.parquet(str(tmp / codec), compression=codec)
    return [part.name[47:] for part in parts(tmp)]


def case_hash_partitions(spark, tmp):
    df = spark.range(20).selectExpr("id", "concat('k', id % 7) k", "cast(id as decimal(25,2)) d")
    df.repartition(4, "k", "d").write.csv(str(tmp / "out"))
    return [[part.name[:10], sorted(part.read_text().split())] for part in parts(tmp / "out")]
