"""RDDs: partitions, samples, sorts, files and the passage to and from DataFrames."""

import gzip
from collections import namedtuple
from datetime import date, datetime
from decimal import Decimal
from operator import add

from pyspark import AccumulatorParam, SQLContext, StorageLevel, TaskContext
from pyspark.sql import Row
from run import parts, put, raises, written

WORDS = "the quick brown fox jumps over the lazy dog and the cat".split()


def failure(action):
    """The nearest built-in class of what an action raises."""
    try:
        action()
    except Exception as error:
        return next(c.__name__ for c in type(error).__mro__ if c.__module__ == "builtins")
    return "nothing"


def case_where_lists_and_ranges_are_cut(spark):
    sc = spark.sparkContext
    inputs = [(list(range(10)), 3), (list(range(11)), 4), ([1], 3), (range(20, 0, -3), 4), ([], 2)]
    long = sc.parallelize(list(range(5000)), 3).glom().map(len)
    return [[sc.parallelize(*each).glom().collect() for each in inputs], long.collect()]


def case_keys_go_to_sparks_partitions(spark):
    keys = ["a", "한글", None, -7, 2.5, ("a", None, (1, 2)), True, b"x", date(2024, 1, 2)]
    pairs = spark.sparkContext.parallelize([(key, n) for n, key in enumerate(keys)], 2)
    return pairs.partitionBy(3).values().glom().collect()


def case_order_after_a_shuffle(spark):
    pairs = spark.sparkContext.parallelize(WORDS, 3).zipWithIndex()
    return [pairs.reduceByKey(add).collect(), pairs.groupByKey(2).mapValues(list).collect()]


def case_counts_of_partitions(spark):
    sc = spark.sparkContext
    a, b = sc.parallelize([(1, 1)], 2), sc.parallelize([(1, 2)], 3)
    placed = a.partitionBy(4)
    rdds = [a.union(b), a.join(b), a.join(b, 7), a.distinct(), a.cartesian(b), b.coalesce(9)]
    rdds += [placed.join(b.partitionBy(4)), placed.mapValues(str).groupByKey(), sc.emptyRDD()]
    return [rdd.getNumPartitions() for rdd in rdds]


def case_which_steps_keep_the_partitioner(spark):
    placed = spark.sparkContext.parallelize([(1, 1)], 2).partitionBy(2)
    rdds = [placed, placed.mapValues(str), placed.filter(bool), placed.map(str), placed.keys()]
    return [rdd.partitioner is not None for rdd in rdds]


def case_empty_rdds(spark):
    sc = spark.sparkContext
    return [
        [
            rdd.collect(),
            rdd.count(),
            rdd.sum(),
            rdd.take(1),
            rdd.takeOrdered(1),
            rdd.fold(0, add),
            rdd.zipWithIndex().collect(),
            list(rdd.toLocalIterator()),
            rdd.toDF("n int"),
            failure(rdd.first),
            failure(rdd.max),
            rdd.union(sc.range(2)).collect(),
        ]
        for rdd in (sc.emptyRDD(), sc.parallelize([], 2))
    ]


def case_seeded_samples(spark):
    rdd = spark.sparkContext.parallelize(range(30), 2)
    return [
        rdd.sample(False, 0.3, 7).collect(),
        rdd.sample(True, 0.8, 7).collect(),
        rdd.sample(True, 25.0, 7).count(),
        [part.collect() for part in rdd.randomSplit([1, 3], 5)],
        rdd.keyBy(lambda n: n % 2).sampleByKey(False, {0: 0.2, 1: 0.6}, 3).collect(),
    ]


def case_seeded_take_sample(spark):
    rdd = spark.sparkContext.parallelize(range(200), 2)
    return [rdd.takeSample(False, 5, 1), rdd.takeSample(True, 13, 2)]


def case_sorts_are_stable_and_ranged(spark):
    pairs = spark.sparkContext.parallelize([(n * 7 % 5, n) for n in range(14)], 2)
    return [pairs.sortByKey(up, 3).glom().collect() for up in (True, False)]


def case_sort_within_partitions(spark):
    pairs = spark.sparkContext.parallelize([(w, len(w)) for w in WORDS], 2)
    return (
        pairs.repartitionAndSortWithinPartitions(2, len, False, lambda w: w[::-1]).glom().collect()
    )


def case_outer_joins_with_repeats_and_none(spark):
    sc = spark.sparkContext
    a = sc.parallelize([(1, "a"), (1, "b"), (None, "c"), (2, None)], 1)
    b = sc.parallelize([(1, "x"), (1.0, "y"), (None, None), (3, "z")], 1)
    return [join(b).collect() for join in (a.join, a.rightOuterJoin, a.fullOuterJoin)]


def case_zip_and_unique_ids(spark):
    rdd = spark.sparkContext.parallelize(WORDS[:7], 3)
    return [
        rdd.zip(rdd.map(len)).glom().collect(),
        rdd.zipWithUniqueId().collect(),
        failure(lambda: rdd.zip(rdd.coalesce(1))),
    ]


def case_filters_on_the_index(spark):
    numbered = spark.sparkContext.parallelize(WORDS, 3).zipWithIndex()
    tests = [
        lambda r: r[1] > 0,
        lambda r: r[-1] % 5 == 4,
        lambda r: r[1] == len(r[0]),
        lambda r: r[1] > 99,
    ]
    return [numbered.filter(test).collect() for test in tests]


def case_coalesce_keeps_the_order(spark):
    rdd = spark.sparkContext.parallelize(range(8), 4)
    return [rdd.coalesce(2).glom().collect(), sorted(rdd.repartition(3).collect())]


def case_the_zero_counts_once_per_partition_and_once_more(spark):
    rdd = spark.sparkContext.parallelize([1, 2, 3], 2)
    pairs = rdd.keyBy(lambda n: 0)
    return [
        rdd.fold(10, add),
        rdd.aggregate(10, add, add),
        rdd.treeAggregate(10, add, add),
        pairs.foldByKey(10, add).collect(),
    ]


def case_a_mutable_zero_is_not_shared(spark):
    def push(values, value):
        values.append(value)
        return values

    pairs = spark.sparkContext.parallelize([("a", 1), ("b", 2), ("a", 3)], 1)
    return pairs.aggregateByKey([], push, add).collect()


def case_statistics(spark):
    stats = spark.sparkContext.parallelize([4, 1, 9, 2.5], 3).stats()
    return [stats.asDict(), stats.asDict(True), str(spark.sparkContext.range(3).stats())]


def case_histograms(spark):
    rdd = spark.sparkContext.parallelize([0, 1.5, 2, None, float("nan"), 7, 10], 2)
    return [
        [rdd.histogram(buckets) for buckets in (1, 3, 5, [1, 2, 7], (0, 5, 10))],
        [failure(lambda b=b: rdd.histogram(b)) for b in (0, [1], [2, 1], [1, 1], 1.5)],
    ]


def case_variables_are_captured_at_a_shuffle_or_an_action(spark):
    early = late = spark.sparkContext.parallelize([(0, 0)], 1)
    for step in (1, 10):
        early = early.mapValues(lambda n: n + step).reduceByKey(add)  # noqa: B023
        late = late.mapValues(lambda n: n + step)  # noqa: B023
    return [early.collect(), late.collect()]


def case_a_shuffle_runs_once(spark):
    calls = spark.sparkContext.accumulator(0)
    totals = spark.sparkContext.range(4, numSlices=2).keyBy(lambda n: calls.add(1)).reduceByKey(add)
    return [totals.collect(), totals.count(), calls.value]


def case_a_union_with_itself_counts_twice(spark):
    calls = spark.sparkContext.accumulator(0)
    rdd = spark.sparkContext.range(3).map(calls.add)
    return [rdd.union(rdd).count(), calls.value]


def case_unpersist_computes_again(spark):
    calls = spark.sparkContext.accumulator(0)
    rdd = spark.sparkContext.range(3).map(lambda n: calls.add(1)).persist(StorageLevel.DISK_ONLY)
    before = [rdd.count(), rdd.count(), calls.value, str(rdd.getStorageLevel())]
    return [*before, rdd.unpersist().count(), calls.value, rdd.is_cached]


def case_accumulators_of_other_types(spark):
    class Sets(AccumulatorParam):
        def zero(self, value):
            return set()

        def addInPlace(self, a, b):
            return a | b

    sc = spark.sparkContext
    seen, total = sc.accumulator({"x"}, Sets()), sc.accumulator(0.5)
    sc.parallelize("abca", 2).foreach(lambda c: (seen.add({c}), total.add(1)))
    return [sorted(seen.value), total.value, failure(lambda: sc.accumulator([]))]


def case_task_context(spark):
    def describe(_):
        task = TaskContext.get()
        return [(task.partitionId(), task.attemptNumber(), task.getLocalProperty("team"))]

    sc = spark.sparkContext
    sc.setLocalProperty("team", "etl")
    try:
        return [sc.range(2, numSlices=2).mapPartitions(describe).collect(), TaskContext.get()]
    finally:
        sc.setLocalProperty("team", None)


def case_run_job_on_some_partitions(spark):
    sc = spark.sparkContext
    return sc.runJob(sc.parallelize(range(9), 3), lambda part: [sum(part)], [2, 0])


def case_take_leaves_the_rest_alone(spark):
    return spark.sparkContext.parallelize([1, 2, 0, 0], 2).map(lambda n: 4 // n).take(2)


def case_stop_iteration_is_a_failure(spark):
    rdd = spark.sparkContext.parallelize([[1], [], [2]], 1)
    return failure(rdd.map(lambda items: next(iter(items))).collect)


def case_instances_of_the_scripts_classes(spark):
    Point = namedtuple("Point", "x y")

    class Key(str):
        def shout(self):
            return f"{self}!"

    points = spark.sparkContext.parallelize([Point(1, 2), Point(1, 3)], 2)
    found = points.map(lambda p: (Key(str(p.x)), p)).reduceByKey(max).collect()
    return [[(key.shout(), type(key) is Key, point.y) for key, point in found], points.toDF()]


def case_text_files_by_glob_and_list(spark, tmp):
    put(tmp / "in/a.txt", "1\n2\r3")
    put(tmp / "in/b.txt.gz", gzip.compress(b"4\n"))
    put(tmp / "in/_hidden", "5\n")
    sc = spark.sparkContext
    paths = [
        f"{tmp}/in",
        f"{tmp}/in/*.txt",
        f"{tmp}/in/a.txt,{tmp}/in/b.txt.gz",
        f"{tmp}/in/{{a,c}}.txt",
    ]
    as_bytes = sc.textFile(f"{tmp}/in/a.txt", use_unicode=False).collect()
    return [[sorted(sc.textFile(path).collect()) for path in paths], as_bytes]


def case_least_partitions_of_a_text_file(spark, tmp):
    lines = spark.sparkContext.textFile(put(tmp / "a.txt", "abc\n" * 100), 4)
    return [lines.getNumPartitions(), lines.count()]


def case_whole_and_binary_files(spark, tmp):
    put(tmp / "a b.txt", "é\nz\n")
    put(tmp / "c.txt", "")
    sc = spark.sparkContext

    def relative(files):
        return sorted((path.replace(str(tmp), ""), content) for path, content in files.collect())

    return [
        relative(sc.wholeTextFiles(f"{tmp}/a*")),
        relative(sc.binaryFiles(f"{tmp}/a*")),
        sc.binaryRecords(put(tmp / "fixed", b"aabbcc"), 2).collect(),
    ]


def case_names_of_saved_files(spark, tmp):
    rdd = spark.sparkContext.parallelize([b"raw", None], 3)
    rdd.saveAsTextFile(str(tmp / "plain"))
    rdd.saveAsTextFile(str(tmp / "packed"), "org.apache.hadoop.io.compress.GzipCodec")
    names = [part.name for folder in ("plain", "packed") for part in parts(tmp / folder)]
    again = failure(lambda: rdd.saveAsTextFile(str(tmp / "plain")))
    return [names, written(tmp / "plain"), (tmp / "plain/_SUCCESS").exists(), again]


def case_sequence_and_pickle_files(spark, tmp):
    sc = spark.sparkContext
    sc.parallelize([("é" * 100, 1.5), ("b", -2.0)], 2).saveAsSequenceFile(str(tmp / "pairs"))
    sc.parallelize([{"a": date(2024, 1, 1)}, (1, 2)], 2).saveAsPickleFile(str(tmp / "pickles"))
    return [
        sorted(sc.sequenceFile(str(tmp / "pairs")).collect()),
        sorted(sc.pickleFile(str(tmp / "pickles")).collect(), key=str),
    ]


def case_pipe(spark):
    rdd = spark.sparkContext.parallelize(["b", 1, "é"], 1)
    return [
        rdd.pipe("sort -r").collect(),
        rdd.pipe("false").collect(),
        failure(rdd.pipe("false", checkCode=True).collect),
    ]


def case_rows_keep_their_types_both_ways(spark):
    schema = (
        "d date, t timestamp, m decimal(5,2), b binary, s struct<a:array<int>>, kv map<string,int>"
    )
    row = (
        date(2024, 3, 9),
        datetime(2024, 3, 9, 1, 2, 3, 4),
        Decimal("1.50"),
        b"x",
        ([1, None],),
        {"k": 1},
    )
    df = spark.createDataFrame([row, (None,) * 6], schema)
    return [df.rdd.collect(), df.rdd.toDF(df.schema), df.toJSON().collect()]


def case_schema_from_later_rows(spark):
    sc = spark.sparkContext
    sparse = sc.parallelize([Row(a=1, b=None), Row(a=None, b=[1.5])], 1)
    dicts = sc.parallelize([{"b": 1}, {"b": 2, "a": "x"}], 2)
    return [
        sparse.toDF(),
        dicts.toDF(sampleRatio=1.0),
        sparse.toDF(["x"]),
        sc.range(2).toDF("long"),
    ]


@raises
def case_a_type_that_no_row_shows(spark):
    return spark.sparkContext.parallelize([(1, None)]).toDF()


@raises
def case_a_row_that_does_not_fit_its_schema(spark):
    return spark.sparkContext.parallelize([("one",)]).toDF("n int")


def case_partitions_of_a_data_frame(spark):
    df = spark.range(0, 6, 1, 3)
    return [
        df.rdd.map(lambda row: row.id).glom().collect(),
        df.repartition(2).rdd.getNumPartitions(),
        df.select("id", "id").rdd.first(),
        df.select().rdd.count(),
        df.where("id < 0").rdd.isEmpty(),
    ]


def case_csv_from_an_rdd(spark):
    lines = spark.sparkContext.parallelize(["n,s", '1,"a,b"', "2,"], 1)
    return spark.read.csv(lines, header=True, inferSchema=True)


def case_sql_context(spark):
    context = SQLContext(spark.sparkContext)
    context.registerDataFrameAsTable(context.createDataFrame([(1,)], ["n"]), "ones")
    context.registerFunction("negated", lambda n: -n, "long")
    rows = context.sql("SELECT negated(n) FROM ones").collect()
    listed = "ones" in context.tableNames()
    context.dropTempTable("ones")
    return [rows, listed, "ones" in context.tableNames(), context.getConf("no.such.key", "none")]
