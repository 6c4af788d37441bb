"""Short jobs that clean text and reshape it, as scripts do."""

from pyspark.sql import Window
from pyspark.sql import functions as F
from run import ordered

LOG = [
    '10.0.0.1 - ann [09/Mar/2024:10:00:01] "GET /shop?item=red+pen&n=2 HTTP/1.1" 200 5120',
    '10.0.0.1 - ann [09/Mar/2024:10:00:09] "GET /shop?item=%ED%8E%9C HTTP/1.1" 200 1048576',
    '10.0.0.2 - - [09/Mar/2024:10:01:00] "POST /login HTTP/1.1" 403 -',
    "garbage",
]


@ordered
def case_access_log(spark):
    pattern = r'^(\S+) \S+ (\S+) \[[^\]]+] "\w+ (\S+) [^"]*" (\d{3}) (\d+|-)$'
    names = ["ip", "user", "path", "status", "bytes"]
    lines = spark.createDataFrame([(line,) for line in LOG], "line string")
    parsed = lines.where(F.col("line").rlike(pattern)).select(
        *[F.regexp_extract("line", pattern, group).alias(n) for group, n in enumerate(names, 1)]
    )
    item = F.url_decode(F.parse_url("path", F.lit("QUERY"), F.lit("item")))
    size = F.zeroifnull(F.nullif("bytes", F.lit("-")).cast("long"))
    return (
        parsed.groupBy(F.concat(F.substring_index("ip", ".", 3), F.lit(".x")).alias("net"), "user")
        .agg(F.array_join(F.sort_array(F.collect_list(item)), "|"), F.format_number(F.sum(size), 0))
        .orderBy("user")
    )


def case_contacts_are_cleaned(spark):
    contacts = spark.createDataFrame(
        [
            ("  mcDONALD,  ronald ", "(555) 010-4477", "R.McD+shop@Example.COM", "$1,234.50"),
            ("o'neil,Zoë", "555.0199", "none", "$7.00"),
            (None, "", None, "n/a"),
        ],
        "name string, phone string, email string, spent string",
    )
    name = F.split(F.trim("name"), r"\s*,\s*")
    digits = F.regexp_replace("phone", r"\D+", "")
    return contacts.select(
        F.initcap(F.concat_ws(" ", F.reverse(name))),
        F.regexp_replace(F.lpad(digits, 10, "0"), r"(\d{3})(\d{3})(\d{4})", "$1-$2-$3"),
        F.sha2(F.regexp_replace(F.lower("email"), r"\+[^@]*(?=@)", ""), 256),
        F.try_to_number("spent", F.lit("$9,999.99")),
        F.mask(F.left("email", F.lit(4))),
    )


@ordered
def case_word_counts(spark):
    lines = spark.createDataFrame([("The cat, the hat.",), ("",), ("A cat's hat",)], "line string")
    words = F.array_remove(F.split(F.lower("line"), r"[^\p{L}']+"), "")
    counts = lines.select(F.explode(F.array_except(words, F.lit(["a"]))).alias("word"))
    return counts.groupBy("word").count().orderBy(F.desc("count"), "word")


def case_attributes_are_collected(spark):
    rows = [(1, "size=M;colour=red"), (2, "size=L")]
    items = spark.createDataFrame(rows, "id int, attributes string").alias("t")
    pairs = items.select("id", F.explode(F.str_to_map("attributes", F.lit(";"), F.lit("="))))
    keys, values = (F.sort_array(F.collect_list(name)) for name in ("key", "value"))
    entries = F.sort_array(F.collect_list(F.struct("key", "value")))
    listed = items.withColumn("parts", F.split("attributes", ";")).alias("u")
    return [
        pairs.groupBy("id").agg(F.map_from_entries(entries), F.arrays_zip(keys, values)),
        pairs.where("id = 2").groupBy("id").agg(F.arrays_zip(F.collect_list("key"))),
        items.select(F.arrays_zip(F.collect_list("id").over(Window.orderBy("id"))).alias("z")),
        listed.select(F.arrays_zip("u.parts", listed.parts.alias("again")).alias("z")),
    ]


def case_rows_after_an_offset(spark):
    frame = spark.range(0, 6, 1, 1).select(
        F.sequence(F.lit(0), "id").alias("a"), F.create_map("id", F.hex("id")).alias("m")
    )
    return frame.offset(3).select(
        F.array_union(F.slice("a", 2, 2), F.map_keys("m")),
        F.map_concat("m", F.create_map(F.lit(-1), F.concat_ws("", "a"))),
        F.map_entries("m"),
        F.array_max("a"),
    )
