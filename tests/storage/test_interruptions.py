"""Writers that are interrupted, killed, or in each other's way."""

import json
import re
import signal
import threading

import pytest

from firesteel.errors import SparkRuntimeException
from tests.support.processes import script, started, submit, wait_until
from tests.support.proxy import Cut, proxy
from tests.support.stores import LocalStore

# It would run for days. The filter keeps it from filling the disk meanwhile.
ENDLESS = (
    "spark.range(0, 10**14, 1, 2).where('id % 100000 = 0')"
    ".selectExpr('repeat(id, 500)').write.csv(sys.argv[1], mode='overwrite')"
)
SMALL = "spark.range(10, 14, 1, 4).write.csv(sys.argv[1], mode='overwrite')"


@pytest.fixture
def endless_writer(spark, store, tmp_path):
    spark.range(3).write.csv(store.path)
    with started(*store.flags(), script(tmp_path, ENDLESS), store.path) as process:
        wait_until(lambda: sum(name.endswith(".staged") for name in store.files()) == 2)
        yield process


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_lets_the_job_tidy_up_and_cannot_be_swallowed(spark, file_store, tmp_path, number):
    spark.range(3).write.csv(file_store.path)
    careless = script(tmp_path, f"try: {ENDLESS}\nexcept BaseException: pass")
    with started(*file_store.flags(), careless, file_store.path) as process:
        assert any("firesteel: r" in line for line in process.stderr)
        process.send_signal(number)

        assert process.wait() == -number
    assert file_store.numbers() == [0, 1, 2]
    assert file_store.leftovers() == []


def test_a_signal_lets_the_jobs_of_other_threads_tidy_up(spark, tmp_path):
    stores = [LocalStore(tmp_path / name) for name in "ab"]
    for store in stores:
        spark.range(3).write.csv(store.path)
    body = f"""
        from concurrent.futures import ThreadPoolExecutor

        def write(path):
            try: {ENDLESS.replace("sys.argv[1]", "path")}
            except BaseException: open(path + "/went-on", "w")

        list(ThreadPoolExecutor().map(write, sys.argv[1:]))
    """
    with started(script(tmp_path, body), *(store.path for store in stores)) as process:
        assert any("firesteel: r" in line for line in process.stderr)
        wait_until(lambda: all(store.leftovers() for store in stores))
        process.terminate()

        assert process.wait() == -signal.SIGTERM
    for store in stores:
        assert (store.numbers(), store.leftovers()) == ([0, 1, 2], [])
        assert "went-on" not in store.files()


def test_a_handler_from_c_stays_and_a_forked_child_can_be_ended(tmp_path):
    body = """
        import faulthandler, os, signal, threading, time

        faulthandler.register(signal.SIGHUP)
        slowly = F.udf(lambda n: time.sleep(2) or n, "long")
        job = threading.Thread(target=spark.range(1).select(slowly("id")).collect)
        job.start()
        time.sleep(1)
        if not (child := os.fork()):
            time.sleep(60)
            os._exit(0)
        os.kill(child, signal.SIGTERM)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
        job.join()
        signal.raise_signal(signal.SIGHUP)
    """

    result = submit(script(tmp_path, body))

    assert int(result.stdout) == -signal.SIGTERM
    assert "most recent call first" in result.stderr


def test_a_handler_that_raises_while_progress_is_shown_stops_the_job(file_store, tmp_path):
    body = f"""
        import signal

        def give_up(*_):
            raise TimeoutError

        class Console:
            def write(self, text):
                sys.stderr = sys.__stderr__
                signal.raise_signal(signal.SIGALRM)

        signal.signal(signal.SIGALRM, give_up)
        sys.stderr = Console()
        {ENDLESS}
    """

    result = submit(*file_store.flags(), script(tmp_path, body), file_store.path, check=False)

    assert result.stderr.endswith("TimeoutError\n")
    assert file_store.files() == []


def test_a_broken_console_does_not_stop_the_job(file_store, tmp_path):
    body = """
        import time

        class Console:
            def write(self, text):
                print("broken")
                raise OSError

        sys.stderr = Console()
        slowly = F.udf(lambda n: time.sleep(1.5) or n, "long")
        spark.range(1).select(slowly("id")).write.csv(sys.argv[1])
        sys.stderr = sys.__stderr__
    """

    assert "broken" in submit(*file_store.flags(), script(tmp_path, body), file_store.path).stdout
    assert file_store.numbers() == [0]


def test_ctrl_c_leaves_the_old_output_whole(store, endless_writer):
    endless_writer.send_signal(signal.SIGINT)

    assert "KeyboardInterrupt" in endless_writer.communicate()[1]
    assert endless_writer.returncode == -signal.SIGINT
    assert store.numbers() == [0, 1, 2]
    assert "_SUCCESS" in store.files()


@pytest.mark.parametrize("mode", ["overwrite", "append"])
def test_a_second_writer_fails_on_the_lock(spark, store, endless_writer, mode):
    with pytest.raises(SparkRuntimeException, match="Another job is writing"):
        spark.range(1).write.csv(store.path, mode=mode)

    assert endless_writer.poll() is None
    assert store.numbers() == [0, 1, 2]


def test_the_next_writer_clears_up_after_a_killed_one(spark, store, endless_writer):
    endless_writer.kill()
    endless_writer.wait()
    assert store.numbers() == [0, 1, 2]
    assert store.leftovers() != []

    spark.range(5).write.csv(store.path, mode="overwrite")

    assert store.numbers() == [0, 1, 2, 3, 4]
    assert store.leftovers() == []


def test_a_lease_from_another_machine_expires(spark, s3):
    s3.put("_firesteel/gone.replace.lease", b'{"version": 1, "pid": 1, "pid_space": "elsewhere"}')

    spark.range(2).write.csv(s3.path)

    assert s3.numbers() == [0, 1]
    assert s3.leftovers() == []


def test_the_unrecorded_upload_of_a_dead_rdd_is_aborted(spark, s3):
    s3.put("_firesteel/gone.0.staged", b"")
    others = [f"{s3.prefix}inner/part-00001", f"{s3.prefix}part-of-something.csv"]
    for key in [f"{s3.prefix}part-00007.gz", *others]:
        s3.client.create_multipart_upload(Bucket=s3.bucket, Key=key)

    spark.sparkContext.parallelize([1, 2], 2).saveAsTextFile(s3.path)

    assert s3.numbers() == [1, 2]
    assert sorted(s3.leftovers()) == others


def test_a_folder_that_was_about_to_replace_a_file_takes_its_place(spark, tmp_path):
    LocalStore(tmp_path / ".out_firesteel").put("part-0.csv", b"1\n")

    spark.range(2, 3).write.csv(str(tmp_path / "out"), mode="append")

    assert LocalStore(tmp_path / "out").numbers() == [1, 2]
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def is_completion(chunk):
    return re.match(rb"POST \S+uploadId=", chunk)


@pytest.fixture
def mid_commit(spark, s3, minio, tmp_path):
    """A writer that has published one of its four files, and the event that lets it go on."""
    spark.range(3).coalesce(1).write.csv(s3.path)
    only_one, proceed = threading.Lock(), threading.Event()

    def hold_later_completions(chunk):
        if is_completion(chunk) and not only_one.acquire(blocking=False):
            proceed.wait()

    with proxy(minio.port, hold_later_completions) as port:
        endpoint = f"--conf=spark.hadoop.fs.s3a.endpoint=http://127.0.0.1:{port}"
        with started(*s3.flags(), endpoint, script(tmp_path, SMALL), s3.path) as process:
            wait_until(lambda: len(s3.data_files()) == 2)
            yield process, proceed


def test_the_next_writer_finishes_an_interrupted_commit(spark, s3, mid_commit):
    process, _ = mid_commit
    process.kill()
    process.wait()
    assert "_SUCCESS" not in s3.files()

    spark.range(20, 21).write.csv(s3.path, mode="append")

    assert s3.numbers() == [10, 11, 12, 13, 20]
    assert "_SUCCESS" in s3.files()
    assert s3.leftovers() == []


def test_ctrl_c_while_files_are_published_undoes_the_commit(s3, mid_commit):
    process, proceed = mid_commit
    assert any("committing: 1 of 4 files" in line for line in process.stderr)
    process.send_signal(signal.SIGINT)
    assert any("stopping" in line for line in process.stderr)
    proceed.set()
    process.communicate()

    assert s3.numbers() == [0, 1, 2]
    assert "_SUCCESS" in s3.files()


@pytest.mark.parametrize("reply", [b"InitiateMultipartUpload", b"CompleteMultipartUpload"])
@pytest.mark.parametrize("is_rdd", [False, True])
def test_a_lost_reply_is_ridden_out(spark, s3, minio, reply, is_rdd):
    first = threading.Lock()

    def drop_one_reply(chunk):
        if reply in chunk and first.acquire(blocking=False):
            raise Cut

    write = spark.sparkContext.range(4).saveAsTextFile if is_rdd else spark.range(4).write.csv
    with proxy(minio.port, on_reply=drop_one_reply) as port:
        spark._jsc.hadoopConfiguration().set("fs.s3a.endpoint", f"http://127.0.0.1:{port}")
        write(s3.path)

    assert first.locked()
    assert s3.numbers() == [0, 1, 2, 3]
    assert s3.leftovers() == []


# Later releases must go on reading this.
JOURNAL_VERSION_1 = {
    "version": 1,
    "add": [
        {"name": "new-0.csv", "work": "_firesteel/dead.a.staged"},
        {"name": "new-1.csv", "work": "_firesteel/dead.b.staged"},
    ],
    "delete": ["old.csv"],
    "had_success": True,
    "mark_success": True,
}


def half_committed(store, **changes):
    store.put("old.csv", b"1\n")
    store.put("new-0.csv", b"10\n")
    store.put("_firesteel/dead.journal", json.dumps(JOURNAL_VERSION_1 | changes).encode())
    return store


def test_a_journal_of_version_1_is_finished(spark, file_store):
    store = half_committed(file_store)
    store.put("_firesteel/dead.b.staged", b"11\n")

    spark.range(5).write.csv(store.path, mode="ignore")

    assert store.files() == ["_SUCCESS", "new-0.csv", "new-1.csv"]
    assert store.numbers() == [10, 11]


def test_a_commit_that_lost_a_staged_file_is_undone(spark, file_store):
    store = half_committed(file_store)

    spark.range(5).write.csv(store.path, mode="ignore")

    assert store.files() == ["_SUCCESS", "old.csv"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"version": 2}, "needs a newer firesteel"), ({"delete": ["../other"]}, "outside the folder")],
)
def test_a_journal_that_cannot_be_trusted_is_left_alone(spark, file_store, changes, message):
    store = half_committed(file_store, **changes)
    before = store.snapshot()

    with pytest.raises(SparkRuntimeException, match=message):
        spark.range(5).write.csv(store.path, mode="overwrite")
    assert store.snapshot() == before
