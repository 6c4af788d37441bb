"""Shuffles give what plain Python gives, also when their workers spill."""

import random
from collections import Counter, defaultdict
from operator import add

import pytest

from firesteel.errors import PythonException
from tests.support.processes import script, submit


@pytest.fixture(params=["128m", "20k"], ids=["in memory", "spilling"])
def sc(spark, request):
    spark.conf.set("spark.python.worker.memory", request.param)
    return spark.sparkContext


def pairs(seed, count=6000):
    """A few keys are very common."""
    draw = random.Random(seed)
    keys = [None, "hot", (1, None), *range(1500)]
    return [(draw.choice(keys[: draw.choice([3, None])]), n) for n in range(count)]


def grouped(data):
    groups = defaultdict(list)
    for key, value in data:
        groups[key].append(value)
    return groups


def test_groups_and_reductions(sc):
    rdd, expected = sc.parallelize(pairs(1), 3), grouped(pairs(1))
    lists = rdd.groupByKey(2).mapValues(list).collect()
    assert (len(lists), dict(lists)) == (len(expected), expected)
    sums = rdd.reduceByKey(add, 2).collect()
    assert Counter(sums) == Counter((key, sum(values)) for key, values in expected.items())


def test_a_join(sc):
    left, right = pairs(2), list(dict(pairs(3, 2000)).items())
    joined = sc.parallelize(left, 2).leftOuterJoin(sc.parallelize(right, 2), 2)
    partners = dict(right)
    assert Counter(joined.collect()) == Counter((k, (v, partners.get(k))) for k, v in left)


@pytest.mark.parametrize("ascending", [True, False])
def test_a_sort_is_stable(sc, ascending):
    data = pairs(4, 12_000)
    result = sc.parallelize(data, 3).sortByKey(ascending, 2, keyfunc=str).collect()
    assert result == sorted(data, key=lambda pair: str(pair[0]), reverse=not ascending)


def test_a_worker_holds_far_less_than_its_partition(tmp_path):
    body = """
        import pathlib, re
        def peak(part):
            count, status = sum(1 for _ in part), pathlib.Path("/proc/self/status").read_text()
            return [(count, int(re.search(r"VmHWM:\\s*(\\d+)", status)[1]) < 65_000)]
        pairs = spark.sparkContext.range(8000, numSlices=1).map(lambda n: (n * 7 % 5000, b"%10000d" % n))
        print([rdd.mapPartitions(peak).first() for rdd in (pairs.groupByKey(), pairs.sortByKey())])
    """
    result = submit("--conf", "spark.python.worker.memory=16m", script(tmp_path, body))
    assert result.stdout == "[(5000, True), (8000, True)]\n"


def test_a_loop_that_doubles_its_plan_each_round(spark):
    rdd = spark.sparkContext.parallelize([(0, 1)], 1)
    for _ in range(30):
        rdd = rdd.join(rdd, 1).mapValues(sum)
    assert rdd.collect() == [(0, 2**30)]


def test_zip_refuses_partitions_of_other_sizes(spark):
    numbers = spark.sparkContext.range(4, numSlices=2)
    with pytest.raises(PythonException, match="same number of elements"):
        numbers.zip(numbers.filter(bool)).collect()


def test_repartition_spreads_small_partitions(spark):
    sizes = spark.sparkContext.range(400, numSlices=4).repartition(8).glom().map(len).collect()
    assert max(sizes) - min(sizes) <= 4


def test_a_key_that_the_inferred_schema_lacks_is_not_dropped(spark):
    rows = spark.sparkContext.parallelize([{"a": 1}, {"a": 2, "b": 3}])
    with pytest.raises(PythonException, match=r"key 'b'.*samplingRatio"):
        rows.toDF().collect()


def test_partitions_do_not_double_without_end(spark):
    rdd = spark.sparkContext.parallelize([(0, 1)], 2)
    for _ in range(10):
        rdd = rdd.union(rdd.join(rdd).mapValues(max)).distinct()
    assert rdd.getNumPartitions() == 64
    assert spark.sparkContext.range(1, numSlices=500).distinct().getNumPartitions() == 500


def test_a_long_chain_of_unions(spark):
    rdd = one = spark.sparkContext.parallelize([1], 1)
    for _ in range(600):
        rdd = rdd.union(one)
    assert (rdd.getNumPartitions(), rdd.count()) == (601, 601)
