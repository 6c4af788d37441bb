"""Each request takes a round trip, so a read makes few, and many at a time."""

import contextlib
import io
import random
import threading

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from firesteel.errors import SparkRuntimeException
from tests.support.frames import rows


@contextlib.contextmanager
def overlapping(relay, count, is_counted):
    """Holds the requests that count until so many are under way, which must happen."""
    held, enough = [], threading.Event()

    def hold(request):
        if is_counted(request) and not enough.is_set():
            held.append(request)
            if len(held) >= count:
                enough.set()
            elif not enough.wait(timeout=20):
                held.clear()
                enough.set()

    relay.answer = hold
    yield
    assert len(held) >= count


def is_download(request):
    return request.kind == "GET"


def parquet(columns, **options):
    content = io.BytesIO()
    pq.write_table(pa.table(columns), content, **options)
    return content.getvalue()


def test_a_glob_lists_its_folders_together(spark, s3, relay):
    for day in range(10):
        s3.put(f"day{day}/a.txt", b"line\n")

    with overlapping(relay, 10, lambda request: "/day" in request.query.get("prefix", "")):
        assert len(spark.read.text(f"{s3.path}/*/*.txt").inputFiles()) == 10


def test_text_file_fetches_the_files_of_later_partitions(spark, s3, relay):
    for number in range(30):
        s3.put(f"{number:02}.txt", f"{number:02}\n".encode())
    lines = spark.sparkContext.textFile(s3.path)

    with overlapping(relay, 12, is_download):
        assert lines.glom().collect() == [[f"{number:02}"] for number in range(30)]


def test_row_groups_are_fetched_ahead(spark, s3, relay):
    s3.put("a.parquet", parquet({"n": range(2000)}, row_group_size=100))
    frame = spark.read.parquet(s3.path)

    with overlapping(relay, 6, is_download):
        assert rows(frame) == [(n,) for n in range(2000)]


def test_the_columns_of_a_large_row_group_are_fetched_together(spark, s3, relay):
    noise = random.Random(0)
    columns = {name: [noise.randbytes(5 << 20)] for name in "abc"}
    s3.put("a.parquet", parquet(columns, compression="none"))
    frame = spark.read.parquet(s3.path)

    with overlapping(relay, 3, is_download):
        assert frame.toArrow().to_pydict() == columns


def test_a_footer_is_fetched_once_for_each_version(spark, s3, relay):
    s3.put("a.parquet", parquet({"a": [1, 2]}))
    frame = spark.read.parquet(s3.path)
    relay.requests.clear()

    assert rows(frame) == [(1,), (2,)]
    assert len(relay.sent("GET")) == 1

    s3.put("a.parquet", parquet({"b": [8, 9]}))
    assert spark.read.parquet(s3.path).columns == ["b"]
    with pytest.raises(SparkRuntimeException, match="FILE_NOT_EXIST"):
        frame.count()
