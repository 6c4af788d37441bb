"""Bringing any amount of data to the driver."""

import itertools
import os

import pytest

from firesteel import rdd_iterate
from firesteel.errors import PythonException, SparkRuntimeException
from tests.rdd import index_filters
from tests.support.lifetimes import is_running
from tests.support.processes import script, submit, wait_until


@pytest.mark.parametrize("chunk_size", [7, 1_000_000])
def test_every_element_comes_once_in_order_from_one_pass(spark, chunk_size):
    calls = spark.sparkContext.accumulator(0)
    numbers = spark.sparkContext.range(3000, numSlices=7).map(lambda n: calls.add(1) or n)
    assert list(rdd_iterate(numbers, chunk_size)) == list(range(3000))
    assert calls.value == 3000


def test_it_takes_a_data_frame(spark):
    assert [row.id for row in rdd_iterate(spark.range(0, 5, 1, 3))] == [0, 1, 2, 3, 4]


def test_bad_arguments_are_named(spark):
    with pytest.raises(ValueError, match="chunk_size"):
        rdd_iterate(spark.range(1), 0)
    with pytest.raises(TypeError, match="not list"):
        rdd_iterate([1])


def test_leaving_the_loop_stops_the_work(spark):
    endless = spark.sparkContext.range(2, numSlices=2).flatMap(
        lambda _: itertools.repeat(os.getpid())
    )
    for pid in rdd_iterate(endless):
        assert is_running(pid)
        break
    wait_until(lambda: not is_running(pid))


def test_a_failure_comes_after_the_elements_before_it(spark):
    elements = rdd_iterate(spark.sparkContext.parallelize([1, 2, 0], 3).map(lambda n: 2 // n))
    assert [next(elements), next(elements)] == [2, 1]
    with pytest.raises(PythonException, match="ZeroDivisionError"):
        next(elements)


def test_memory_does_not_grow_with_the_data_or_a_slow_consumer(tmp_path):
    body = """
        import resource, time, firesteel
        def peak(count):
            blocks = spark.sparkContext.range(count, numSlices=3).map(lambda n: bytes(100_000))
            for index, _ in enumerate(firesteel.rdd_iterate(blocks)):
                time.sleep(index == 0)
            assert index == count - 1
            return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
        print(-peak(100) + peak(1500))
    """
    assert int(submit("--master", "local[2]", script(tmp_path, body)).stdout) < 50


def test_paging_by_index_as_existing_scripts_do(spark):
    def pages(rdd, size):
        numbered = rdd.zipWithIndex().cache()
        start, end, count = 0, size, numbered.count()
        while start < count:
            yield from numbered.filter(lambda r: r[1] >= start and r[1] < end).collect()  # noqa: B023
            start, end = end, end + size

    texts = spark.sparkContext.range(30_000, numSlices=3).map(str)
    assert list(pages(texts, 7001)) == [(str(n), n) for n in range(30_000)]


def test_only_a_filter_that_cannot_see_the_element_is_given_none():
    index_filters.check()


def test_a_result_that_will_not_fit_stops_early(spark):
    spark.conf.set("spark.firesteel.resultMemory", "20m")
    endless = spark.range(10**15)
    blocks = spark.sparkContext.range(10**15).map(lambda n: bytes(1000))
    # These are small until they are unpickled.
    sets = spark.sparkContext.range(1_000_000).map(lambda n: set())
    for action in (endless.collect, endless.toArrow, blocks.collect, sets.collect):
        with pytest.raises(SparkRuntimeException, match=r"RESULT_TOO_LARGE.*rdd_iterate"):
            action()
    assert len(endless.take(10_000)) == 10_000
