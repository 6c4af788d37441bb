"""Small files share the record from which their uploads can be aborted."""

import json
import threading

import pytest

from firesteel.errors import PySparkException
from tests.support.processes import script, started, wait_until
from tests.support.s3_proxy import Reply

DENIED = Reply.error(403, "AccessDenied")


def is_record(request):
    return request.kind == "PUT" and request.key.endswith(".staged")


def lists_uploads(request):
    return request.command == "GET" and "uploads" in request.query


def test_a_small_file_takes_three_requests_and_its_share_of_a_record(spark, s3, relay):
    days = spark.range(40, numPartitions=1).selectExpr("id", "id AS day")

    days.write.partitionBy("day").csv(s3.path)

    assert (s3.numbers(), s3.leftovers()) == (list(range(40)), [])
    assert sum("/part-" in request.key for request in relay.requests) == 3 * 40
    assert sum(map(is_record, relay.requests)) == 2


def test_a_group_holds_few_megabytes(spark, s3, relay):
    spark.range(10, numPartitions=10).selectExpr("repeat('x', 900000)").write.text(s3.path)

    records = [json.loads(each.body) for each in relay.requests if is_record(each)]
    assert [1 + len(record["more"]) for record in records] == [5, 5]


@pytest.mark.parametrize("kind", ["opening", "part", "completion"])
def test_one_refusal_leaves_nothing_of_its_group(spark, s3, relay, kind):
    s3.put("old.csv", b"7\n")

    def answer(request):
        is_struck = request.kind == kind and "part-00003" in request.key
        return (is_struck or lists_uploads(request)) and DENIED

    relay.answer = answer

    with pytest.raises(PySparkException, match="AccessDenied"):
        spark.range(6, numPartitions=6).write.csv(s3.path, mode="overwrite")

    assert (s3.files(), s3.leftovers()) == (["old.csv"], [])


def test_no_byte_is_sent_without_a_record(spark, s3, relay):
    relay.answer = lambda request: (is_record(request) or lists_uploads(request)) and DENIED

    with pytest.raises(PySparkException, match="AccessDenied"):
        spark.range(6, numPartitions=6).write.csv(s3.path)

    assert (relay.sent("part"), s3.leftovers()) == ([], [])


def test_a_killed_writers_group_is_aborted_from_its_record(spark, s3, relay, tmp_path):
    killed = threading.Event()
    relay.answer = lambda request: request.kind == "part" and killed.wait() and DENIED
    job = script(tmp_path, "spark.range(6, numPartitions=6).write.csv(sys.argv[1])")
    with started(*s3.flags(), job, s3.path) as process:
        wait_until(lambda: relay.sent("part"))
        process.kill()
        process.wait()
    killed.set()
    assert len(s3.open_uploads()) == 6
    relay.answer = lambda request: lists_uploads(request) and DENIED

    spark.range(1).write.csv(s3.path)

    assert (s3.numbers(), s3.leftovers()) == ([0], [])


def test_a_record_of_one_upload_in_version_1_is_aborted(spark, s3, relay):
    upload = s3.client.create_multipart_upload(Bucket=s3.bucket, Key=f"{s3.prefix}a.csv")
    record = {"version": 1, "name": "a.csv", "id": upload["UploadId"]}
    s3.put("_firesteel/dead.a.staged", json.dumps(record).encode())

    spark.range(1).write.csv(s3.path)

    assert (s3.numbers(), s3.leftovers()) == ([0], [])


def test_a_journal_that_outlives_its_record_is_finished(spark, s3, relay):
    def keep_the_journal(request):
        if request.kind == "bulk delete" and b".journal" in request.body:
            return Reply.of(200, "<DeleteResult/>")
        return request.kind == "DELETE" and request.key.endswith(".journal") and DENIED

    s3.put("old.csv", b"7\n")
    relay.answer = keep_the_journal
    with pytest.raises(PySparkException, match="the next write there will finish it"):
        spark.range(3, numPartitions=3).write.csv(s3.path, mode="overwrite")
    for name in s3.leftovers():
        if name.endswith(".staged"):
            s3.client.delete_object(Bucket=s3.bucket, Key=s3.prefix + name)
    relay.answer = lambda request: None

    spark.range(3, 4).write.csv(s3.path, mode="append")

    assert (s3.numbers(), s3.leftovers()) == ([0, 1, 2, 3], [])
