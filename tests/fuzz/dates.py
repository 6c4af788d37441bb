"""Date patterns, and the text that they read."""

from random import Random

from firesteel.sql import functions as F
from tests.fuzz.mutate import Grammar, mutate
from tests.fuzz.target import Target, outcome

PATTERN = Grammar(
    pattern="«part»|«part»«pattern»|«part»«mark»«pattern»|«part»«mark»«pattern»|yyyy-MM-dd «pattern»",
    part="«field»|«field»|«field»|«field»|«field»«field»|«rare»|[«pattern»]|'T'|'o''clock'",
    field="yyyy|y|yy|MM|M|MMM|MMMM|LLL|dd|d|DDD|HH|H|hh|k|K|mm|ss|S|SSS|SSSSSSSSS|a|XXX|x|Z|VV|z",
    rare="G|E|EEEE|Q|QQQQ|F|w|W|u|Y|O|OOOO|zzzz|ZZZZZ|XXXXX|yyyyyy|n|A|B|e|c|p",
    mark="-|/| |:|.|년",
)
ZONES = ["UTC", "America/New_York", "Asia/Kathmandu", "Pacific/Apia", "-18:00"]
EXTREMES = [-(2**63), 2**63 - 1, 0, -1, -62135596800 * 10**6, 253402300800 * 10**6]


def make(random):
    moments = [*EXTREMES, *(random.randint(-(10**16), 10**16) for _ in range(6))]
    policy = random.choice(["CORRECTED", "CORRECTED", "LEGACY", "EXCEPTION"])
    return PATTERN.fuzz(random, "pattern"), random.choice(ZONES), policy, moments


def check(bench, case):
    (pattern, zone, policy, moments), spark = case, bench.spark
    spark.conf.set("spark.sql.session.timeZone", zone)
    spark.conf.set("spark.sql.legacy.timeParserPolicy", policy)
    df = spark.createDataFrame([(moment,) for moment in moments], "x long")
    texts = [row[0] for row in df.select(F.date_format(F.timestamp_micros("x"), pattern)).collect()]
    damage = Random(pattern)
    texts += [mutate(damage, text) for text in texts * 4]
    df = spark.createDataFrame([(text,) for text in texts], "x string")
    for read in (F.try_to_timestamp("x", F.lit(pattern)), F.try_to_date("x", pattern)):
        outcome(lambda read=read: df.select(read.cast("string")).collect())
    types = ["date", "timestamp", "timestamp_ntz"]
    df.select([F.col("x").try_cast(to).cast("string") for to in types]).collect()


TARGETS = {"dates": Target(make, check)}
