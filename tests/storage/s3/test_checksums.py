"""A CRC guards a large upload where the store confirms it, and a SHA-256 everywhere else."""

import hashlib
from dataclasses import replace

import pytest

from firesteel.errors import PySparkException
from firesteel.sql import functions as F
from tests.support.s3_proxy import Reply

ALGORITHM, CRC = "x-amz-checksum-algorithm", "x-amz-checksum-crc32"
TEXT = "x" * 100_000


def write(spark, s3, megabytes=2, **options):
    """One file, whose parts hold 8 MiB."""
    spark.range(0, 10 * megabytes, 1, 1).withColumn("text", F.lit(TEXT)).write.csv(
        s3.path, **options
    )

    assert s3.rows() == [[str(n), TEXT] for n in range(10 * megabytes)]
    assert s3.leftovers() == []


def is_signed(request):
    return request.headers["x-amz-content-sha256"] == hashlib.sha256(request.body).hexdigest()


def last_tries(relay):
    """Of each part, since those are the bytes that the store keeps."""
    return {part.query["partNumber"]: part for part in relay.sent("part")}.values()


def without(header, reply):
    return replace(reply, headers=[pair for pair in reply.headers if pair[0].lower() != header])


def damage(request):
    request.body = request.body[:-2] + b"!\n"
    return request.forward()


def test_the_signature_covers_a_crc_in_place_of_a_large_files_bytes(spark, s3, relay):
    write(spark, s3, megabytes=9)

    parts = relay.sent("part")
    assert [part.headers["x-amz-content-sha256"] for part in parts] == ["UNSIGNED-PAYLOAD"] * 2
    assert all(CRC in part.headers["Authorization"] for part in parts)
    assert all(is_signed(each) for each in relay.requests if each not in parts)


def test_a_small_file_is_signed(spark, s3, relay):
    spark.range(2, numPartitions=1).write.csv(s3.path)

    assert all(map(is_signed, relay.requests))
    assert not any("x-amz-checksum" in str(each.headers) for each in relay.requests)


def test_the_store_refuses_a_damaged_part_by_its_crc(spark, s3, relay):
    replies = []

    def answer(request):
        if request.kind == "part" and not replies:
            replies.append(damage(request))
            return replies[0]

    relay.answer = answer

    write(spark, s3)

    assert not is_signed(relay.sent("part")[0])
    assert b"ChecksumMismatch" in replies[0].body


def test_a_part_that_is_always_damaged_keeps_the_old_output(spark, s3, relay):
    s3.put("old.csv", b"7\n")
    relay.answer = lambda request: request.kind == "part" and damage(request)

    with pytest.raises(PySparkException, match="Mismatch"):
        write(spark, s3, mode="overwrite")

    assert (s3.files(), s3.leftovers()) == (["old.csv"], [])


STORES = {
    "rejects the headers": lambda request: (
        "x-amz-checksum" in str(request.headers) and Reply.error(400, "InvalidArgument")
    ),
    "lacks checksums": lambda request: (
        ALGORITHM in request.headers and Reply.error(501, "NotImplemented")
    ),
    "does not confirm the algorithm": lambda request: without(ALGORITHM, request.forward()),
    "does not confirm a part": lambda request: without(CRC, request.forward()),
    "forbids unsigned bodies": lambda request: (
        not is_signed(request) and Reply.error(403, "AccessDenied")
    ),
}


@pytest.mark.parametrize("answer", STORES.values(), ids=STORES)
def test_other_stores_get_signed_parts(spark, s3, relay, answer):
    relay.answer = answer

    write(spark, s3, megabytes=18)

    assert [is_signed(part) for part in last_tries(relay)] == [True] * 3
    # Only the two parts that were under way at first can have gone twice.
    assert len(relay.sent("part")) <= 5


def test_a_store_is_asked_for_a_crc_once(spark, s3, relay):
    relay.answer = STORES["lacks checksums"]
    spark.conf.set("spark.sql.files.maxRecordsPerFile", 20)

    write(spark, s3, megabytes=6)

    assert [ALGORITHM in each.headers for each in relay.sent("opening")] == [True] + [False] * 3


def test_no_checksum_is_sent_if_the_settings_say_none(spark, s3, relay):
    relay.configure({"fs.s3a.create.checksum.algorithm": "NONE"})

    write(spark, s3)

    assert all(map(is_signed, relay.requests))
    assert not any("x-amz-checksum" in str(each.headers) for each in relay.requests)


@pytest.mark.parametrize("algorithm", [None, "CRC32"])
def test_parts_that_cross_a_network_without_tls_are_signed(spark, s3, relay, algorithm):
    proxy = relay.endpoint.removeprefix("http://")
    relay.configure({"fs.s3a.endpoint": "http://s3.localhost", "fs.s3a.proxy.host": proxy})
    relay.configure({"fs.s3a.create.checksum.algorithm": algorithm})

    write(spark, s3)

    assert [is_signed(part) for part in relay.sent("part")] == [True]
