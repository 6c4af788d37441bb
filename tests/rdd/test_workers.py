"""The life of worker processes."""

import io
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from firesteel import TaskContext
from firesteel._worker.channel import DATA, Wire
from firesteel.errors import PythonException, SparkRuntimeException
from tests.support.lifetimes import is_running
from tests.support.processes import script, started, submit, wait_until


def test_workers_are_reused_and_end_with_their_context(spark):
    pids = spark.sparkContext.range(40, numSlices=40).map(lambda _: os.getpid())
    seen = set(pids.collect() + pids.collect())
    assert 1 <= len(seen) <= 2
    assert os.getpid() not in seen
    spark.stop()
    assert not any(map(is_running, seen))


def test_a_plain_job_loads_no_large_library(tmp_path):
    body = """
        pairs = spark.sparkContext.range(9).keyBy(lambda n: n % 2).groupByKey().sortByKey()
        large = {"pyarrow", "pandas", "numpy", "firesteel._native"}
        print(pairs.flatMap(lambda _: large & sys.modules.keys()).collect())
    """
    assert submit(script(tmp_path, body)).stdout == "[]\n"


def test_to_df_starts_a_session_in_a_script_that_imports_only_the_context(tmp_path):
    body = """
        import sys
        from pyspark.context import SparkContext
        rdd = SparkContext().parallelize([(1, "a")])
        print("firesteel.sql" in sys.modules, rdd.toDF(["n", "s"]).collect())
    """
    assert submit(script(tmp_path, body, prelude="")).stdout == "False [Row(n=1, s='a')]\n"


@pytest.mark.parametrize("at", [0, 30_000], ids=["before any result", "after some results"])
def test_a_killed_worker_is_replaced_and_accumulators_count_once(spark, at):
    count = spark.sparkContext.accumulator(0)

    def fragile(n):
        count.add(1)
        if n == at and TaskContext.get().attemptNumber() == 0:
            os.kill(os.getpid(), signal.SIGKILL)
        return n

    numbers = spark.sparkContext.range(80_000, numSlices=2).map(fragile)
    assert list(numbers.toLocalIterator()) == list(range(80_000))
    assert count.value == 80_000


def test_results_that_change_in_a_rerun_are_never_mixed(spark, tmp_path):
    count = spark.sparkContext.accumulator(0)

    def unsteady(index, part):
        for n in part:
            if index == 1 and n == 39_999 and not (tmp_path / "died").exists():
                (tmp_path / "died").touch()
                os._exit(3)
            count.add(1)
            yield index, os.getpid()

    rdd = spark.sparkContext.range(40_000, numSlices=2).mapPartitionsWithIndex(unsteady)
    found = rdd.collect()
    assert (len(found), len(set(found)), count.value) == (40_000, 2, 40_000)

    (tmp_path / "died").unlink()
    with pytest.raises(SparkRuntimeException, match="gave others when it ran again"):
        list(rdd.toLocalIterator())


def test_a_worker_that_always_dies_is_reported(spark):
    with pytest.raises(SparkRuntimeException, match=r"partition 0 died 4 times \(signal: 9"):
        spark.sparkContext.range(1, numSlices=1).foreach(lambda _: os.kill(os.getpid(), 9))


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_no_worker_outlives_its_driver(tmp_path, how):
    body = """
        import os, pathlib, subprocess
        def stall(_, pids=pathlib.Path(sys.argv[1])):
            pids.write_text(f"{os.getpid()} {subprocess.Popen(['sleep', '300']).pid} ")
            sum(range(10**14))  # It never lets another thread run.
        spark.sparkContext.range(1, numSlices=1).foreach(stall)
    """
    pids = tmp_path / "pids"
    with started(script(tmp_path, body), pids) as driver:
        wait_until(lambda: pids.exists() and pids.read_text().endswith(" "))
        driver.send_signal(how)
        driver.wait()
    wait_until(lambda: not any(map(is_running, pids.read_text().split())))


def test_an_exception_shows_the_users_traceback(spark):
    def parse(text):
        return int(text)

    with pytest.raises(PythonException) as raised:
        spark.sparkContext.parallelize(["1", "x"], 2).map(parse).keyBy(str).groupByKey().count()
    message = str(raised.value)
    assert "partition 1" in message
    assert "in parse\n    return int(text)" in message
    assert message.endswith("ValueError: invalid literal for int() with base 10: 'x'")
    assert "firesteel/_worker" not in message


def test_a_closure_that_cannot_be_pickled_names_its_variable(spark):
    class Store:
        def __init__(self):
            self.locks = [threading.Lock()]

    store, harmless = Store(), 1

    def push(n):
        return harmless, store

    with pytest.raises(pickle.PicklingError) as raised:
        spark.sparkContext.range(1).map(lambda n: push(n)).collect()
    message = str(raised.value)
    assert "`push`" in message
    assert "the variable `store`" in message
    assert "`store.locks[0]` is a _thread.lock" in message
    assert "store = ..." in message
    assert "foreachPartition(handle)" in message


def test_a_function_cannot_use_what_only_the_driver_has(spark):
    numbers = spark.sparkContext.range(2)
    for other in (numbers, spark, spark.sparkContext, spark.range(1)):
        with pytest.raises(pickle.PicklingError, match=r"`used`.*exists only on the driver"):
            numbers.map(lambda n, used=other: used).collect()


def test_modules_files_and_prints_in_a_script_without_a_guard(tmp_path):
    (tmp_path / "sibling.py").write_text(
        "import pyspark.sql\ndef row(n): return pyspark.sql.Row(n=n)"
    )
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere/late.py").write_text("def twice(n): return 2 * n")
    (tmp_path / "elsewhere/offset.txt").write_text("100")
    body = """
        from pyspark import SparkFiles
        import sibling
        sc = spark.sparkContext
        sc.range(1).foreach(lambda n: print("from a worker"))
        sc.addPyFile(sys.argv[1] + "/late.py")
        sc.addFile(sys.argv[1] + "/offset.txt")
        def convert(n):
            import late
            return sibling.row(late.twice(n) + int(open(SparkFiles.get("offset.txt")).read()))
        print(sc.range(2).map(convert).collect())
    """
    result = submit(script(tmp_path, body), tmp_path / "elsewhere")
    assert result.stdout == "[Row(n=100), Row(n=102)]\n"
    assert "from a worker" in result.stderr


def test_code_typed_at_a_prompt_works(tmp_path):
    typed = """from firesteel import SparkContext
class Box:
    def __init__(self, n): self.n = n
boxes = SparkContext().parallelize([Box(1), Box(2)]).map(lambda box: Box(box.n + 1)).collect()
print([box.n for box in boxes if type(box) is Box])
"""
    result = subprocess.run([sys.executable], input=typed, capture_output=True, text=True)
    assert result.stdout == "[2, 3]\n", result.stderr


def test_a_broadcast_is_loaded_once_by_each_worker(spark):
    shared = spark.sparkContext.broadcast([])

    def visit(_):
        shared.value.append(None)
        return len(shared.value)

    assert spark.sparkContext.range(20, numSlices=20).map(visit).max() >= 10
    shared.destroy()
    with pytest.raises(pickle.PicklingError, match="destroyed"):
        spark.sparkContext.range(1).map(visit).collect()


def test_messages_from_two_threads_do_not_mix():
    """`pipe` sends its results from one, and its input's progress and spills from another."""

    class Yielding(io.BytesIO):
        def write(self, data):
            time.sleep(0.001)
            return super().write(data)

    wire = Wire(io.BytesIO(), sent := Yielding())
    payloads = [b"message %d" % number for number in range(20)]

    with ThreadPoolExecutor(2) as threads:
        list(threads.map(lambda payload: wire.send(DATA, payload), payloads))

    for payload in payloads:
        Wire(io.BytesIO(), alone := io.BytesIO()).send(DATA, payload)
        assert alone.getvalue() in sent.getvalue()
