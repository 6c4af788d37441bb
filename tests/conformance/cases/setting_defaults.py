"""What the default of each setting that cannot be changed does."""

from pyspark.sql import functions as F
from run import raises


def case_binary_and_array_functions(spark):
    raw = F.lit(b"ab")
    return spark.range(1).select(
        F.base64(F.lit("x" * 100)).alias("chunked"),
        F.concat(raw, raw).alias("joined"),
        F.elt(F.lit(1), raw, raw).alias("chosen"),
        F.array_insert(F.array(F.lit(1), F.lit(2)), -1, F.lit(3)).alias("inserted"),
    )


@raises
def case_unlisted_charset(spark):
    return spark.range(1).select(F.encode(F.lit("a"), "windows-1252"))


@raises
def case_unmappable_character(spark):
    return spark.range(1).select(F.encode(F.lit("é"), "US-ASCII"))


@raises
def case_malformed_bytes(spark):
    return spark.range(1).select(F.decode(F.lit(b"\xff"), "UTF-8"))
