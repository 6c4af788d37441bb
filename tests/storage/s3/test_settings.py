"""S3A's and EMRFS's keys are honoured or refused."""

import base64
import hashlib
import json
import re
from dataclasses import replace

import pytest

from firesteel.errors import PySparkException
from tests.support.s3_proxy import Reply

ALGORITHM, KEY = "encryption.algorithm", "encryption.key"
OLD_ALGORITHM, OLD_KEY = "server-side-encryption-algorithm", "server-side-encryption.key"
EMRFS_ON, EMRFS_KEY = "enableServerSideEncryption", "serverSideEncryption.kms.keyId"
OWN = "fs.s3a.bucket.BUCKET."
ENCRYPTION = "x-amz-server-side-encryption"
PLAIN, S3, KMS = (None, None), ("AES256", None), ("aws:kms", "payroll")


def write(spark, s3, scheme="s3a", **options):
    spark.range(2, numPartitions=1).write.csv(s3.path.replace("s3a", scheme, 1), **options)


def head(s3, name, **options):
    return s3.client.head_object(Bucket=s3.bucket, Key=s3.prefix + name, **options)


ENCRYPTIONS = {
    "old names": (
        "s3a",
        {f"fs.s3a.{OLD_ALGORITHM}": "sse-kms", f"fs.s3a.{OLD_KEY}": "payroll"},
        KMS,
    ),
    "new name first": (
        "s3a",
        {f"fs.s3a.{OLD_ALGORITHM}": "SSE-KMS", f"fs.s3a.{ALGORITHM}": "AES256"},
        S3,
    ),
    "the bucket's old name first": (
        "s3a",
        {f"fs.s3a.{ALGORITHM}": "SSE-KMS", f"fs.s3a.{KEY}": "x", OWN + OLD_ALGORITHM: "AES256"},
        S3,
    ),
    "the long form first": (
        "s3a",
        {OWN + ALGORITHM: "SSE-KMS", OWN + KEY: "x", f"{OWN}fs.s3a.{KEY}": "payroll"},
        KMS,
    ),
    "off for the bucket": ("s3a", {f"fs.s3a.{ALGORITHM}": "AES256", OWN + ALGORITHM: ""}, PLAIN),
    "another bucket's": ("s3a", {f"fs.s3a.bucket.other.{ALGORITHM}": "CSE-KMS"}, PLAIN),
    "EMRFS": ("s3", {f"fs.s3.{EMRFS_ON}": "true"}, S3),
    "EMRFS under a blank": ("s3a", {f"fs.s3.{EMRFS_ON}": "true", f"fs.s3a.{ALGORITHM}": ""}, S3),
    "EMRFS's key alone": ("s3n", {f"fs.s3.{EMRFS_KEY}": "payroll"}, KMS),
    "EMRFS off": ("s3", {f"fs.s3.{EMRFS_ON}": "false", f"fs.s3.{EMRFS_KEY}": "payroll"}, PLAIN),
    "EMRFS for the bucket": (
        "s3a",
        {f"fs.s3a.{ALGORITHM}": "AES256", f"fs.s3.bucket.BUCKET.{EMRFS_KEY}": "payroll"},
        KMS,
    ),
    "EMRFS's key on its own path": (
        "s3",
        {f"fs.s3a.{ALGORITHM}": "AES256", f"fs.s3.{EMRFS_KEY}": "payroll"},
        KMS,
    ),
    "S3A on its own path": (
        "s3a",
        {f"fs.s3a.{ALGORITHM}": "AES256", f"fs.s3.{EMRFS_KEY}": "x"},
        S3,
    ),
    "s3n": ("s3n", {f"fs.s3n.{OLD_ALGORITHM}": "AES256"}, S3),
}


@pytest.mark.parametrize(("scheme", "settings", "wanted"), ENCRYPTIONS.values(), ids=ENCRYPTIONS)
def test_the_encryption_that_wins_is_applied(spark, s3, relay, scheme, settings, wanted):
    relay.configure(settings)

    write(spark, s3, scheme)

    asked = {
        (each.headers[ENCRYPTION], each.headers[f"{ENCRYPTION}-aws-kms-key-id"])
        for each in relay.sent("PUT", "opening")
    }
    assert asked == {wanted}
    assert head(s3, s3.data_files()[0]).get("ServerSideEncryption") == wanted[0]


def test_every_new_object_is_protected_by_signed_headers(spark, s3, relay):
    relay.configure(
        {
            f"fs.s3a.{ALGORITHM}": "SSE-KMS",
            f"fs.s3a.{KEY}": "payroll",
            "fs.s3a.encryption.context": "team = data, year=2024",
            "fs.s3.canned.acl": "BucketOwnerFullControl",
            "fs.s3.useRequesterPaysHeader": "true",
        }
    )

    write(spark, s3)
    relay.files.mkdirs(f"{s3.path}/d")
    relay.files.write(f"{s3.path}/d/small", b"x", False)
    relay.files.write(f"{s3.path}/d/large", bytes(9 << 20), False)
    relay.files.rename(f"{s3.path}/d", f"{s3.path}/e")

    created = relay.sent("PUT", "opening", "copy")
    assert {"lease", "staged", "journal", "csv"} <= {each.key.split(".")[-1] for each in created}
    assert len(relay.sent("copy")) == 2
    for request in created:
        context = json.loads(base64.b64decode(request.headers[f"{ENCRYPTION}-context"]))
        assert context == {"team": "data", "year": "2024"}
        assert request.headers["x-amz-acl"] == "bucket-owner-full-control"
    for request in relay.requests:
        signed = re.search("SignedHeaders=([^,]*)", request.headers["Authorization"])[1]
        assert {name for name in request.headers if "x-amz-" in name} <= set(signed.split(";"))
        assert request.headers["x-amz-request-payer"] == "requester"
        assert ("x-amz-acl" in request.headers) == (request in created)


def test_a_customers_key_goes_with_each_request_for_content(s3, relay):
    """MinIO takes such a key only over TLS, so the proxy answers."""
    key = bytes(range(32))
    relay.configure(
        {f"fs.s3a.{ALGORITHM}": "SSE-C", f"fs.s3a.{KEY}": base64.b64encode(key).decode()}
    )
    stored = {f"{s3.prefix}a"}

    def answer(request):
        if request.kind == "copy":
            stored.add(request.key)
            return Reply.of(200, "<CopyObjectResult><ETag>1</ETag></CopyObjectResult>")
        if request.key:
            reply = Reply.of(200 if request.key in stored else 404, "secret")
            reply.headers.append(("Last-Modified", "Mon, 01 Jan 2024 00:00:00 GMT"))
            return reply

    relay.answer = answer

    assert relay.files.read(f"{s3.path}/a") == b"secret"
    assert relay.files.rename(f"{s3.path}/a", f"{s3.path}/b")

    digest, name = base64.b64encode(hashlib.md5(key).digest()).decode(), "-customer-key-md5"
    for request in relay.requests:
        assert request.headers[ENCRYPTION + name] == (digest if request.key else None)
    [copy] = relay.sent("copy")
    assert copy.headers[f"x-amz-copy-source-server-side-encryption{name}"] == digest


def test_a_store_that_passes_over_encryption_gets_no_rows(spark, s3, relay):
    def answer(request):
        reply = request.forward()
        return replace(reply, headers=[h for h in reply.headers if ENCRYPTION not in h[0].lower()])

    relay.configure({f"fs.s3a.{ALGORITHM}": "AES256"})
    relay.answer = answer

    with pytest.raises(PySparkException, match="does not confirm the encryption"):
        write(spark, s3)

    assert (relay.sent("opening"), s3.files()) == ([], [])


def test_only_the_users_files_get_a_class_and_metadata(spark, s3, relay):
    relay.configure(
        {
            "fs.s3a.create.storage.class": "reduced_redundancy",
            "fs.s3a.create.header.team": "data",
            "fs.s3a.object.content.encoding": "identity",
        }
    )

    write(spark, s3)

    part = head(s3, s3.data_files()[0])
    assert (part["StorageClass"], part["ContentEncoding"]) == ("REDUCED_REDUNDANCY", "identity")
    assert list(part["Metadata"].values()) == ["data"]
    assert not any("x-amz-storage-class" in each.headers for each in relay.sent("PUT"))


@pytest.mark.parametrize("algorithm", ["CRC32", "CRC32_C", "crc64nvme", "SHA1", "SHA256"])
def test_the_store_keeps_the_checksum_that_was_chosen(spark, s3, relay, algorithm):
    relay.configure({"fs.s3a.create.checksum.algorithm": algorithm})

    write(spark, s3)

    field = "Checksum" + algorithm.upper().replace("_", "")
    assert field in head(s3, s3.data_files()[0], ChecksumMode="ENABLED")
    assert s3.numbers() == [0, 1]


def test_the_endpoint_of_emrfs_holds_for_its_own_schemes(spark, s3, relay):
    host = relay.endpoint.removeprefix("http://")
    relay.configure(
        {"fs.s3a.endpoint": None, "fs.s3n.endpoint": host, "fs.s3n.ssl.enabled": "false"}
    )

    write(spark, s3, "s3")

    assert s3.numbers() == [0, 1]
    # The tests' AWS_ENDPOINT_URL.
    with pytest.raises(PySparkException, match=r"Cannot reach S3 at http://127\.0\.0\.1:1/"):
        spark.read.csv(s3.path)


def test_a_bucket_is_reached_as_a_host_through_a_proxy(spark, s3, relay):
    proxy = relay.endpoint.removeprefix("http://")
    relay.configure({"fs.s3a.endpoint": "http://s3.localhost", "fs.s3a.proxy.host": proxy})

    write(spark, s3)
    assert relay.files.rename(f"{s3.path}/{s3.data_files()[0]}", f"{s3.path}/a b.csv")

    assert spark.read.csv(s3.path).count() == 2
    assert {each.headers["Host"] for each in relay.requests} == {f"{s3.bucket}.s3.localhost"}


def test_a_policy_may_confine_a_writer_to_its_folder(spark, s3, relay, minio):
    bucket = f"arn:aws:s3:::{s3.bucket}"
    inside = {"StringLike": {"s3:prefix": f"{s3.prefix}*"}}
    statements = [
        {"Effect": "Allow", "Action": "s3:*", "Resource": f"{bucket}/{s3.prefix}*"},
        {"Effect": "Allow", "Action": "s3:ListBucket", "Resource": bucket, "Condition": inside},
    ]
    policy = json.dumps({"Version": "2012-10-17", "Statement": statements})
    keys = minio.temporary_keys(Policy=policy)
    names = {"access.key": "AccessKeyId", "secret.key": "SecretAccessKey"}
    names["session.token"] = "SessionToken"
    relay.configure({f"fs.s3a.{ours}": keys[theirs] for ours, theirs in names.items()})

    write(spark, s3)
    write(spark, s3, mode="overwrite")

    assert (s3.numbers(), s3.leftovers()) == ([0, 1], [])
    assert spark.read.csv(s3.path).count() == 2


def test_a_named_profile_in_a_named_file_gives_the_keys(spark, s3, relay, minio, tmp_path):
    keys = f"aws_access_key_id={minio.access_key}\naws_secret_access_key={minio.secret_key}\n"
    (tmp_path / "keys").write_text(f"[etl]\n{keys}")
    relay.configure(
        {
            "fs.s3a.aws.credentials.provider": "auth.ProfileAWSCredentialsProvider",
            "fs.s3a.auth.profile.file": str(tmp_path / "keys"),
            "fs.s3a.auth.profile.name": "etl",
        }
    )

    write(spark, s3)

    assert all(minio.access_key in each.headers["Authorization"] for each in relay.requests)


def test_requests_can_be_kept_from_following_the_bucket(spark, s3, relay):
    relay.configure({"fs.s3a.cross.region.access.enabled": "false"})
    moved = Reply.error(301, "PermanentRedirect")
    moved.headers.append(("x-amz-bucket-region", "eu-west-1"))
    relay.answer = lambda _: moved

    with pytest.raises(PySparkException, match=r"is in eu-west-1, and fs\.s3a\.cross\.region"):
        write(spark, s3)

    assert len(relay.requests) == 1


def test_the_first_version_of_the_listing_can_be_chosen(spark, s3, relay):
    relay.configure({"fs.s3a.list.version": "1"})

    write(spark, s3)

    assert spark.read.csv(s3.path).count() == 2
    assert {each.query.get("list-type") for each in relay.sent("listing")} == {None}


STAGING = {"fs.s3a.committer.name": "partitioned"}
REFUSALS = [
    ({"fs.s3.cse.enabled": "true"}, "fs.s3.cse.enabled"),
    ({"fs.s3.bucket.BUCKET.cse.enabled": "true"}, "fs.s3.cse.enabled"),
    ({f"{OWN}fs.s3a.{OLD_ALGORITHM}": "CSE-CUSTOM"}, "CSE-CUSTOM"),
    ({f"{OWN}accesspoint.arn": "arn:aws:s3:x"}, "accesspoint.arn"),
    ({"fs.s3.authorization.roleMapping": "{}"}, "fs.s3.authorization.roleMapping"),
    ({"fs.s3.impl": "io.lakefs.LakeFSFileSystem"}, "fs.s3.impl"),
    ({"fs.s3.customAWSCredentialsProvider": "com.example.Vault"}, "com.example.Vault"),
    (
        {"hadoop.security.credential.provider.path": "jceks://file/k", "fs.s3a.access.key": None},
        "hadoop.security.credential.provider.path",
    ),
    ({"fs.s3a.checksum.validation": "true"}, "checksum.validation"),
    ({"fs.s3a.create.checksum.algorithm": "adler"}, "checksum.algorithm=adler"),
    ({"fs.s3a.acl.default": "Everyone"}, "not 'Everyone'"),
    ({f"fs.s3a.{KEY}": "s3cr3t"}, "nothing would be encrypted"),
    ({OWN + KEY: "s3cr3t", f"fs.s3a.{ALGORITHM}": "AES256"}, "or unset the key"),
    ({f"fs.s3a.{KEY}": "s3cr3t", f"fs.s3a.{ALGORITHM}": "SSE-C"}, "32 bytes"),
    ({"fs.s3a.session.token": "s3cr3t\ntoken"}, "line break"),
    ({"fs.s3a.endpoint.fips": "true"}, "endpoint.fips"),
    ({"fs.s3n.multipart.uploads.enabled": "false"}, "multipart.uploads.enabled"),
    (STAGING | {"fs.s3a.committer.staging.conflict-mode": "replace"}, "conflict-mode"),
]


@pytest.mark.parametrize(("settings", "message"), REFUSALS, ids=[each[1] for each in REFUSALS])
def test_what_cannot_be_honoured_stops_a_write_before_it_begins(
    spark, s3, relay, settings, message
):
    relay.configure(settings)

    with pytest.raises(PySparkException, match=re.escape(message)) as raised:
        write(spark, s3, "s3", mode="append")

    assert "s3cr3t" not in str(raised.value)
    assert relay.sent("PUT", "opening") == []


def test_tuning_and_unknown_keys_are_accepted(spark, s3, relay):
    relay.configure(
        STAGING
        | {
            "fs.s3a.committer.staging.conflict-mode": "replace",
            "fs.s3.impl": "org.apache.hadoop.fs.s3a.S3AFileSystem",
            "fs.s3n.impl": "com.example.UnusedFileSystem",
            "fs.s3.cse.enabled": "false",
            "fs.s3a.security.credential.provider.path": "",
            "fs.s3a.multipart.size": "512M",
            "fs.s3a.made.up": "1",
        }
    )

    write(spark, s3, "s3", mode="overwrite")

    assert s3.numbers() == [0, 1]
