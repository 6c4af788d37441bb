"""What other stores do and MinIO does not. The proxy gives their answers."""

import re
import threading
from dataclasses import replace

import pytest

from firesteel.errors import PySparkException
from firesteel.sql import functions as F
from tests.support.processes import wait_until
from tests.support.s3_proxy import Reply

DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>'


def error_in_200(code, before=""):
    return Reply.of(200, before + Reply.error(200, code).body.decode())


FALSE_SUCCESSES = {
    "error": error_in_200("ServiceUnavailable"),
    "space, then an error": error_in_200("InternalError", f" \n {DECLARATION}"),
    "space within": error_in_200("SlowDown", f"{DECLARATION}\n  \n"),
    "only space": Reply.of(200, "   "),
    "cut short": Reply.of(200, f"{DECLARATION}<CopyObjectResult><ETag>"),
}
TRANSIENT = {
    "idle upload": Reply.error(400, "RequestTimeout"),
    "conflict": Reply.error(409, "OperationAborted"),
    "busy KMS": Reply.error(400, "KMS.ThrottlingException"),
    "damage": Reply.error(400, "XAmzContentSHA256Mismatch"),
}
RIDDEN_OUT = [
    pytest.param(kind, reply, id=f"{kind}: {name}")
    for kinds, replies in [
        (["completion", "copy"], FALSE_SUCCESSES),
        (["opening", "bulk delete", "listing", "PUT", "part"], {"error": FALSE_SUCCESSES["error"]}),
        (["listing"], {"only space": FALSE_SUCCESSES["only space"]}),
        (["part"], TRANSIENT),
        (["HEAD"], {"no reason given": TRANSIENT["idle upload"]}),
    ]
    for kind in kinds
    for name, reply in replies.items()
]


@pytest.mark.parametrize(("kind", "reply"), RIDDEN_OUT)
def test_a_passing_failure_is_ridden_out(spark, s3, relay, kind, reply):
    s3.put("old.csv", b"7\n")
    pending = relay.answer_first(kind, reply)

    spark.range(2, numPartitions=1).write.csv(s3.path, mode="overwrite")
    relay.files.rename(f"{s3.path}/{s3.data_files()[0]}", f"{s3.path}/new.csv")

    assert not pending
    assert s3.snapshot() == {"_SUCCESS": b"", "new.csv": b"0\n1\n"}
    assert s3.leftovers() == []


def test_a_completion_that_fails_inside_a_200_keeps_the_old_output(spark, s3, relay):
    s3.put("old.csv", b"7\n")
    relay.answer = lambda request: request.kind == "completion" and error_in_200("InvalidPart", " ")

    with pytest.raises(PySparkException, match="InvalidPart"):
        spark.range(2).write.csv(s3.path, mode="overwrite")

    assert (s3.files(), s3.leftovers()) == (["old.csv"], [])


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (error_in_200("AccessDenied", "\n"), "AccessDenied"),
        (Reply.error(404, "NoSuchKey"), "NoSuchKey"),
        (Reply.of(200, "<CopyObjectResult><ETag>1</ETag></CopyObjectResult>"), "not there in full"),
    ],
)
@pytest.mark.parametrize("content", [b"", b"rows"])
def test_a_rename_deletes_nothing_unless_every_copy_is_there(s3, relay, reply, message, content):
    sources = {"d/a": content, "d/b": content}
    for name in sources:
        s3.put(name, content)
    relay.answer_first("copy", reply)

    with pytest.raises(PySparkException, match=message):
        relay.files.rename(f"{s3.path}/d", f"{s3.path}/e")

    assert sources.items() <= s3.snapshot().items()


@pytest.mark.parametrize(
    "refusal", [None, Reply.error(501, "NotImplemented"), Reply.error(400, "EntityTooLarge")]
)
def test_a_renamed_file_keeps_its_key_its_class_and_its_metadata(s3, relay, refusal):
    kept = {"ServerSideEncryption": "aws:kms", "StorageClass": "REDUCED_REDUNDANCY"}
    kept |= {"ContentType": "text/csv", "CacheControl": "no-store"}
    content = bytes(range(256)) * (9 << 12)
    s3.client.put_object(
        Bucket=s3.bucket, Key=f"{s3.prefix}a", Body=content, Metadata={"team": "data"}, **kept
    )
    relay.answer = lambda request: request.kind == "copy" and refusal

    assert relay.files.rename(f"{s3.path}/a", f"{s3.path}/b")

    moved = s3.client.head_object(Bucket=s3.bucket, Key=f"{s3.prefix}b")
    assert kept.items() <= moved.items()
    assert list(moved["Metadata"].values()) == ["data"]
    assert s3.snapshot() == {"b": content}


def test_object_lock_gets_a_checksum_on_every_object_and_part(spark, s3, relay):
    def lacks_md5(request):
        return request.command == "PUT" and "Content-MD5" not in request.headers

    relay.configure({"fs.s3a.create.checksum.algorithm": "NONE"})
    relay.answer = lambda request: lacks_md5(request) and Reply.error(400, "InvalidRequest")

    spark.range(0, 3400, 1, 1).withColumn("text", F.lit("x" * 10_000)).write.csv(s3.path)

    assert s3.numbers() == list(range(3400))
    # Only the parts that were under way before the first refusal are sent twice.
    assert 1 <= sum(map(lacks_md5, relay.requests)) <= 2
    assert not any("x-amz-checksum" in str(each.headers) for each in relay.requests)


def test_a_versioned_bucket_with_a_retention_period_can_be_overwritten(spark, s3):
    s3.bucket, s3.path = f"{s3.bucket}-lock", s3.path.replace(s3.bucket, f"{s3.bucket}-lock", 1)
    s3.client.create_bucket(Bucket=s3.bucket, ObjectLockEnabledForBucket=True)
    rule = {"DefaultRetention": {"Mode": "COMPLIANCE", "Days": 1}}
    s3.client.put_object_lock_configuration(
        Bucket=s3.bucket, ObjectLockConfiguration={"ObjectLockEnabled": "Enabled", "Rule": rule}
    )

    spark.range(5).write.csv(s3.path)
    spark.range(2).write.csv(s3.path, mode="overwrite")

    assert (s3.numbers(), s3.leftovers()) == ([0, 1], [])


@pytest.mark.parametrize(
    "reply",
    [
        Reply.error(501, "NotImplemented"),
        Reply.error(400, "InvalidArgument"),
        Reply.of(405, ""),
        Reply.of(200, "<DeleteResult/>"),
    ],
)
def test_keys_go_one_by_one_where_a_bulk_delete_does_not_take_them(spark, s3, relay, reply):
    s3.put("old.csv", b"7\n")
    relay.answer = lambda request: request.kind == "bulk delete" and reply

    spark.range(2).write.csv(s3.path, mode="overwrite")

    assert (s3.numbers(), s3.leftovers()) == ([0, 1], [])


def test_bulk_deletes_can_be_turned_off(spark, s3, relay):
    relay.configure({"fs.s3a.multiobjectdelete.enable": "false"})

    spark.range(2).write.csv(s3.path)

    assert (relay.sent("bulk delete"), s3.leftovers()) == ([], [])


def test_a_keys_own_error_in_a_bulk_delete_counts(s3, relay):
    def fail_with(code):
        error = f"<Error><Key>{s3.prefix}a</Key><Code>{code}</Code></Error>"
        relay.answer_first("bulk delete", Reply.of(200, f" <DeleteResult>{error}</DeleteResult>"))

    s3.put("a", b"x")

    fail_with("AccessDenied")
    with pytest.raises(PySparkException, match="AccessDenied"):
        relay.files.delete(f"{s3.path}/a", False)
    fail_with("InternalError")
    assert relay.files.delete(f"{s3.path}/a", False)

    assert s3.files() == []


def hold_parts_for_a_renewal(relay, answer_renewal):
    """Returns the requests that wrote the write's lease again, and were not refused."""
    taken, renewed, heads = threading.Event(), [], []

    def answer(request):
        if request.kind == "part":
            # A lease is looked at before each try, and these are two at most for one renewal.
            wait_until(lambda: renewed or len(heads) > 2)
        elif not request.key.endswith(".replace.lease"):
            return None
        elif request.kind == "HEAD":
            heads.append(request.key)
        elif request.kind == "PUT" and not taken.is_set():
            taken.set()
        elif request.kind == "PUT":
            return answer_renewal(request) or renewed.append(request.headers)

    relay.answer = answer
    return renewed


@pytest.mark.parametrize(
    "refusal", [Reply.error(412, "PreconditionFailed"), Reply.error(501, "NotImplemented")]
)
def test_a_lease_is_renewed_without_conditional_writes(spark, s3, relay, refusal):
    renewed = hold_parts_for_a_renewal(relay, lambda each: "If-Match" in each.headers and refusal)

    spark.range(2).write.csv(s3.path)

    assert renewed
    assert (s3.numbers(), s3.leftovers()) == ([0, 1], [])


def test_conditional_writes_can_be_turned_off(spark, s3, relay):
    relay.configure({"fs.s3a.create.conditional.enabled": "false"})
    renewed = hold_parts_for_a_renewal(relay, lambda _: None)

    spark.range(2).write.csv(s3.path)

    assert "If-Match" not in renewed[0]


def test_a_lease_that_cannot_be_renewed_stops_the_write(spark, s3, relay):
    s3.put("old.csv", b"7\n")
    hold_parts_for_a_renewal(relay, lambda _: Reply.error(403, "AccessDenied"))

    with pytest.raises(PySparkException, match="Cannot renew the lease"):
        spark.range(2).write.csv(s3.path, mode="overwrite")

    assert (s3.files(), s3.leftovers()) == (["old.csv"], [])


def test_a_store_whose_listings_lag_gets_no_rows(spark, s3, relay):
    def answer(request):
        if request.kind == "listing":
            return Reply.of(
                200, re.sub("<Contents>.*</Contents>", "", request.forward().body.decode())
            )

    relay.answer = answer

    with pytest.raises(PySparkException, match="does not list an object as soon as"):
        spark.range(2).write.csv(s3.path)

    assert (relay.sent("opening"), s3.files()) == ([], [])


def test_a_store_that_deletes_nothing_gets_no_rows(spark, s3, relay):
    denial = Reply.error(403, "AccessDenied")
    relay.answer = lambda request: request.kind in ("bulk delete", "DELETE") and denial

    with pytest.raises(PySparkException, match="Cannot delete from"):
        spark.range(2).write.csv(s3.path)

    assert relay.sent("opening") == []


def test_a_store_without_multipart_uploads_is_named(spark, s3, relay):
    relay.answer = lambda each: "uploads" in each.query and Reply.error(501, "NotImplemented")

    with pytest.raises(PySparkException, match="Cannot open a multipart upload"):
        spark.range(2).write.csv(s3.path)

    assert s3.files() == []


def test_a_changed_file_is_noticed_where_the_store_passes_over_the_condition(spark, s3, relay):
    def answer(request):
        if request.kind == "GET":
            reply = request.forward()
            headers = [(k, '"new"' if k.lower() == "etag" else v) for k, v in reply.headers]
            return replace(reply, headers=headers)

    s3.put("a", b"row\n")
    relay.answer = answer

    with pytest.raises(PySparkException, match="removed or changed"):
        spark.read.text(s3.path).collect()
    relay.configure({"fs.s3a.change.detection.mode": "none"})
    assert spark.read.text(s3.path).first()[0] == "row"


def test_a_reply_with_the_whole_object_counts_only_at_its_listed_size(spark, s3, relay):
    s3.put("a", b"row\n")

    relay.answer = lambda request: request.kind == "GET" and Reply.of(200, "row\n")
    assert spark.read.text(s3.path).first()[0] == "row"

    relay.answer = lambda request: request.kind == "GET" and Reply.of(200, "unpacked\nrows\n")
    with pytest.raises(PySparkException, match="no valid range"):
        spark.read.text(s3.path).collect()
