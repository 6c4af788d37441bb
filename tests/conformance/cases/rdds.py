"""RDDs, broadcasts and accumulators."""

from operator import add

from pyspark.sql import Row
from run import put, written

PAIRS = [("a", 1), ("b", 2), ("a", 3), ("c", 4), ("b", 6)]


def case_map_filter_and_actions(spark):
    rdd = spark.sparkContext.parallelize(range(10), 3).map(lambda n: n * n).filter(lambda n: n % 2)
    return [
        rdd.collect(),
        rdd.count(),
        rdd.first(),
        rdd.take(2),
        rdd.top(2),
        rdd.takeOrdered(2, lambda n: -n),
        rdd.reduce(add),
        rdd.isEmpty(),
    ]


def case_numeric_summaries(spark):
    rdd = spark.sparkContext.parallelize([1, 2, 3, 10], 2)
    return [
        rdd.sum(),
        rdd.mean(),
        rdd.stdev(),
        rdd.max(),
        rdd.fold(0, add),
        rdd.aggregate(
            (0, 0), lambda a, n: (a[0] + n, a[1] + 1), lambda a, b: (a[0] + b[0], a[1] + b[1])
        ),
    ]


def case_word_count_from_text_file(spark, tmp):
    lines = spark.sparkContext.textFile(put(tmp / "a.txt", "to be or\r\nnot to be\n\n한글\n"))
    return [
        lines.collect(),
        lines.flatMap(str.split)
        .map(lambda w: (w, 1))
        .reduceByKey(add)
        .sortBy(lambda p: (-p[1], p[0]))
        .collect(),
    ]


def case_group_and_combine_by_key(spark):
    rdd = spark.sparkContext.parallelize(PAIRS, 2)
    combined = rdd.combineByKey(lambda v: [v], lambda acc, v: [*acc, v], add)
    return [
        r.collectAsMap()
        for r in (
            rdd.groupByKey().mapValues(sorted),
            rdd.aggregateByKey(0, max, max),
            combined.mapValues(sorted),
        )
    ]


def case_keys_values_and_counts(spark):
    rdd = spark.sparkContext.parallelize(PAIRS, 2)
    return [
        rdd.countByKey(),
        rdd.keys().countByValue(),
        rdd.values().collect(),
        sorted(rdd.lookup("a")),
        rdd.sortByKey(False).keys().collect(),
    ]


def case_pair_joins(spark):
    sc = spark.sparkContext
    a, b = sc.parallelize(PAIRS[:3]), sc.parallelize([("a", "x"), ("z", "y")])
    return [
        sorted(r.collect(), key=str)
        for r in (
            a.join(b),
            a.leftOuterJoin(b),
            a.fullOuterJoin(b),
            a.subtractByKey(b),
            a.cogroup(b).mapValues(lambda g: [sorted(v) for v in g]),
        )
    ]


def case_set_operations(spark):
    sc = spark.sparkContext
    a, b = sc.parallelize([1, 2, 2, 3]), sc.parallelize([3, 4])
    return [
        a.union(b).collect(),
        *[
            sorted(r.collect())
            for r in (a.distinct(), a.subtract(b), a.intersection(b), b.cartesian(b))
        ],
    ]


def case_collect_in_chunks_with_zip_with_index(spark):
    indexed = spark.sparkContext.parallelize(list("abcdefg"), 3).zipWithIndex().cache()
    return [
        indexed.filter(lambda p, lo=lo: lo <= p[1] < lo + 3).keys().collect()
        for lo in range(0, indexed.count(), 3)
    ]


def case_explicit_slices(spark):
    rdd = spark.sparkContext.parallelize(range(7), 3)
    return [
        rdd.getNumPartitions(),
        rdd.glom().collect(),
        rdd.mapPartitionsWithIndex(lambda i, it: [(i, sum(it))]).collect(),
    ]


def case_broadcast(spark):
    from pyspark import SparkContext

    sc = SparkContext.getOrCreate()
    names = sc.broadcast({"a": "Ann"})
    return [sc.parallelize(PAIRS).map(lambda p: names.value.get(p[0])).collect(), names.value]


def case_accumulators(spark):
    sc = spark.sparkContext
    total, rows = sc.accumulator(0), sc.accumulator(0)
    sc.parallelize(range(5), 2).foreach(total.add)
    spark.range(7).foreachPartition(lambda part: rows.add(sum(1 for _ in part)))
    return [total.value, rows.value]


def case_cache_evaluates_once(spark):
    calls = spark.sparkContext.accumulator(0)
    rdd = spark.sparkContext.parallelize(range(4), 2).map(lambda n: calls.add(1))
    seen = [calls.value, rdd.count(), rdd.count(), calls.value]
    rdd = rdd.map(str).cache()
    return [*seen, rdd.count(), rdd.count(), calls.value]


def case_to_df(spark):
    rdd = spark.sparkContext.parallelize(PAIRS)
    return [
        rdd.toDF(),
        rdd.toDF(["k", "v"]),
        rdd.map(lambda p: Row(v=p[1], k=p[0])).toDF(),
        spark.createDataFrame(rdd, "k string, v int"),
    ]


def case_data_frame_to_rdd(spark):
    rdd = spark.createDataFrame(PAIRS, ["k", "v"]).orderBy("v").rdd
    return [
        rdd.take(1),
        rdd.map(lambda r: r.k * r["v"]).collect(),
        rdd.flatMap(lambda r: r).count(),
    ]


def case_json_from_and_to_rdd(spark):
    df = spark.read.json(spark.sparkContext.parallelize(['{"b":1,"a":[1.5]}', '{"b":2}']))
    return [df, sorted(df.toJSON().collect())]


def case_save_as_text_file(spark, tmp):
    spark.sparkContext.parallelize(PAIRS, 2).saveAsTextFile(str(tmp / "out"))
    return [written(tmp / "out"), spark.sparkContext.textFile(str(tmp / "out")).count()]
