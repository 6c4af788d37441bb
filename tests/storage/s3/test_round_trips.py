"""Each request takes a round trip, so a read or a write makes few, and many at a time."""

import contextlib
import io
import json
import random
import threading
import time

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from firesteel.errors import SparkRuntimeException
from tests.storage.test_interruptions import JOURNAL_VERSION_1
from tests.support.frames import rows
from tests.support.s3_proxy import Reply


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


def lists_all(request, prefix):
    return request.query.get("prefix") == prefix and not {"delimiter", "max-keys"} & {
        *request.query
    }


def parquet(columns, **options):
    content = io.BytesIO()
    pq.write_table(pa.table(columns), content, **options)
    return content.getvalue()


def test_a_glob_lists_its_folders_together(spark, s3, relay):
    for day in range(10):
        s3.put(f"day{day}/a.txt", b"line\n")

    with overlapping(relay, 10, lambda request: "/day" in request.query.get("prefix", "")):
        assert len(spark.read.text(f"{s3.path}/*/*.txt").inputFiles()) == 10


@pytest.mark.parametrize("glob", ["*/*.txt", "day*", "*/a.txt"])
def test_a_glob_of_many_small_folders_takes_no_request_for_each(spark, s3, relay, glob):
    for day in range(40):
        s3.put(f"day{day}/a.txt", b"line\n")

    assert len(spark.read.text(f"{s3.path}/{glob}").inputFiles()) == 40

    assert len(relay.requests) <= 12


@pytest.mark.parametrize("glob", ["*/*", "*/a", "*/inner", "*/*/*", "d*", "{d1*,d*}/a*"])
def test_one_listing_shows_what_one_for_each_folder_does(spark, s3, relay, glob):
    for number in range(20):
        s3.put(f"d{number}/a", b"line\n")
    for name in ["d1/inner/b", "d1/inner-c", "d1/ab", "d2/_hidden", "d3/.hidden/a", "d1-x/a", "e"]:
        s3.put(name, b"line\n")
    for marker in ["d4/inner/", "d5/inner_$folder$", "d6/inner/_firesteel_folder", "d7/"]:
        s3.put(marker, b"")
    s3.put("d8/a-new", b"line\n")
    add = [{"name": name, "work": "_firesteel/dead.a.staged"} for name in ("a-new", "a-missing")]
    journal = JOURNAL_VERSION_1 | {"add": add, "delete": ["a"]}
    s3.put("d8/_firesteel/dead.journal", json.dumps(journal).encode())

    def look():
        path = spark._jvm.org.apache.hadoop.fs.Path(f"{s3.path}/{glob}")
        found = path.getFileSystem(spark._jsc.hadoopConfiguration()).globStatus(path)
        statuses = [(str(each.getPath()), each.isDirectory(), each.getLen()) for each in found]
        relay.requests.clear()
        return statuses, spark.read.text(str(path)).inputFiles(), len(relay.requests)

    *together, few = look()
    relay.answer = lambda each: lists_all(each, s3.prefix) and Reply.error(403, "AccessDenied")
    *apart, many = look()

    assert together == apart
    assert few + 20 < many
    assert not any(name.endswith("a-new") for name in together[1])


@pytest.mark.parametrize(("keys_per_page", "pages"), [(35, 2), (5, 1)])
def test_one_listing_goes_on_only_while_its_pages_cover_many_folders(
    spark, s3, relay, keys_per_page, pages
):
    for day in range(40):
        s3.put(f"day{day:02}/a.txt", b"line\n")

    def shorten(request):
        if lists_all(request, s3.prefix):
            asked = {"Prefix": s3.prefix, "MaxKeys": keys_per_page}
            if token := request.query.get("continuation-token"):
                asked["ContinuationToken"] = token
            page = s3.client.list_objects_v2(Bucket=s3.bucket, **asked)
            keys = (
                f"<Contents><Key>{it['Key']}</Key><Size>5</Size></Contents>"
                for it in page["Contents"]
            )
            token = f"<NextContinuationToken>{page.get('NextContinuationToken', '')}</NextContinuationToken>"
            return Reply.of(200, f"<ListBucketResult>{''.join(keys)}{token}</ListBucketResult>")

    relay.answer = shorten

    assert len(spark.read.text(f"{s3.path}/*/*.txt").inputFiles()) == 40

    # A path is listed until two listings agree.
    assert sum(lists_all(each, s3.prefix) for each in relay.requests) == 2 * pages


def test_a_folder_is_found_once_and_listed_twice(spark, s3, relay):
    s3.put("a.txt", b"line\n")

    spark.read.text(s3.path)

    assert [each.kind for each in relay.requests] == ["listing", "HEAD"] + ["listing"] * 3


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


@pytest.mark.parametrize(("mode", "rounds"), [("error", 17), ("append", 17), ("overwrite", 18)])
def test_a_tiny_write_waits_for_few_replies_in_a_row(spark, s3, relay, mode, rounds):
    # So that requests which are sent together arrive before any is answered.
    relay.answer = lambda _: time.sleep(0.05)

    def write(folder):
        if mode != "error":
            s3.put(f"{folder}/old.csv", b"7\n")
        relay.requests.clear()
        spark.range(1, numPartitions=1).write.csv(f"{s3.path}/{folder}", mode=mode)
        return relay.rounds()

    # A busy machine can only add rounds, so the best write counts.
    assert any(write(folder) <= rounds for folder in range(5))


def test_the_small_files_of_all_tasks_are_opened_together(spark, s3, relay):
    with overlapping(relay, 20, lambda request: request.kind == "opening"):
        spark.range(20, numPartitions=20).write.csv(s3.path)

    assert (s3.numbers(), s3.leftovers()) == (list(range(20)), [])
