"""S3's settings, credentials and errors."""

import base64
import datetime
import hmac
import json
import secrets
import threading
import time
import urllib.parse

import pytest

from firesteel.errors import PySparkException
from firesteel.sql import functions as F
from tests.support import servers
from tests.support.processes import script, submit
from tests.support.proxy import Cut, proxy
from tests.support.stores import S3Store

KEYS = ("fs.s3a.access.key", "fs.s3a.secret.key", "fs.s3a.session.token")
PROVIDER = "fs.s3a.aws.credentials.provider"
WRITE = "spark.range(2).write.csv(sys.argv[1])"


def configure(spark, settings):
    hadoop = spark._jsc.hadoopConfiguration()
    for key, value in settings.items():
        hadoop.unset(key) if value is None else hadoop.set(key, value)


@pytest.mark.parametrize("scheme", ["s3a", "s3", "s3n"])
def test_each_scheme_writes(spark, s3, scheme):
    spark.range(2).write.csv(s3.path.replace("s3a", scheme, 1) + "/")

    assert s3.numbers() == [0, 1]


def test_a_large_file_is_uploaded_once_and_never_copied(spark, s3, minio):
    sent = bytearray()
    with proxy(minio.port, sent.extend) as port:
        configure(spark, {"fs.s3a.endpoint": f"http://127.0.0.1:{port}"})
        spark.range(0, 20_000, 1, 1).withColumn("text", F.lit("x" * 1000)).write.csv(s3.path)

    assert s3.rows() == [[str(n), "x" * 1000] for n in range(20_000)]
    assert b"partNumber=3" in sent
    assert b"x-amz-copy-source" not in sent.lower()
    assert len(sent) < 1.05 * len(s3.read(s3.data_files()[0]))


@pytest.mark.parametrize("kind", ["csv", "json", "parquet"])
def test_inference_opens_more_small_files_at_once_than_there_are_cores(spark, s3, minio, kind):
    spark.range(8, numPartitions=8).write.save(s3.path, kind)
    together, opened = threading.Barrier(4, timeout=30), []

    def hold_until_four_are_open(request):
        if request.startswith(b"GET") and b"/part-" in request:
            opened.append(request)
            # The first may be read alone, for a header.
            if 1 < len(opened) <= 5:
                together.wait()

    with proxy(minio.port, hold_until_four_are_open) as port:
        configure(spark, {"fs.s3a.endpoint": f"http://127.0.0.1:{port}"})
        rows = spark.read.load(s3.path, kind, inferSchema=True, mergeSchema=True)

        assert sorted(row[0] for row in rows.collect()) == list(range(8))
        assert len(opened) >= 16
        assert not together.broken


def test_a_bucket_that_has_answered_is_waited_for(spark, s3, minio):
    cuts = []

    def cut(_):
        if cuts and cuts.pop():
            raise Cut

    with proxy(minio.port, cut) as port:
        configure(spark, {"fs.s3a.endpoint": f"http://127.0.0.1:{port}"})
        spark.range(1).write.csv(s3.path)
        cuts += [True] * 4
        spark.range(2).write.csv(s3.path, mode="overwrite")

    assert (s3.numbers(), cuts) == ([0, 1], [])


def test_what_the_server_does_not_implement_is_not_asked_again(spark, s3, minio):
    sent = bytearray()
    with proxy(minio.port, sent.extend) as port:
        endpoint = f"http://127.0.0.1:{port}"
        configure(spark, {"fs.s3a.endpoint": endpoint, "fs.s3a.encryption.algorithm": "AES256"})
        with pytest.raises(PySparkException, match="NotImplemented"):
            spark.range(1).write.csv(s3.path)

    assert sent.count(b"PUT /") == 1


def test_an_endpoint_without_a_scheme_follows_the_ssl_setting(spark, s3, minio):
    configure(
        spark,
        {"fs.s3a.endpoint": f"127.0.0.1:{minio.port}", "fs.s3a.connection.ssl.enabled": False},
    )

    spark.range(2).write.csv(s3.path)

    assert s3.numbers() == [0, 1]


def test_a_buckets_own_keys_win(spark, s3):
    own = {key.replace("fs.s3a.", f"fs.s3a.bucket.{s3.bucket}."): s3.hadoop[key] for key in KEYS}
    configure(spark, own | dict.fromkeys(KEYS, "wrong"))

    spark.range(2).write.csv(s3.path)

    assert s3.numbers() == [0, 1]


def test_keys_in_the_url_work_and_stay_out_of_errors(spark, s3, minio):
    configure(spark, dict.fromkeys(KEYS))
    path = s3.path.replace("://", f"://{minio.access_key}:{urllib.parse.quote(minio.secret_key)}@")

    spark.range(2).write.csv(path)
    with pytest.raises(PySparkException, match="PATH_ALREADY_EXISTS") as raised:
        spark.range(2).write.csv(path)

    assert s3.numbers() == [0, 1]
    assert minio.secret_key not in str(raised.value)


def test_an_assumed_role_writes(spark, s3, minio):
    role = {
        PROVIDER: "org.apache.hadoop.fs.s3a.auth.AssumedRoleCredentialProvider",
        "fs.s3a.assumed.role.arn": "arn:minio:iam:::role/any",
        "fs.s3a.assumed.role.sts.endpoint": minio.endpoint,
    }
    configure(
        spark, role | dict(zip(KEYS, [minio.access_key, minio.secret_key, None], strict=True))
    )
    sent = bytearray()

    with proxy(minio.port, sent.extend) as port:
        configure(spark, {"fs.s3a.endpoint": f"http://127.0.0.1:{port}"})
        spark.range(2).write.csv(s3.path)

    assert s3.numbers() == [0, 1]
    assert b"x-amz-security-token" in sent
    assert minio.access_key.encode() not in sent


def test_keys_come_from_the_environment(s3, minio, tmp_path):
    names = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
    env = {name: s3.hadoop[key] for name, key in zip(names, KEYS, strict=True)}

    submit(script(tmp_path, WRITE), s3.path, env=env | {"AWS_ENDPOINT_URL": minio.endpoint})

    assert s3.numbers() == [0, 1]


def test_keys_come_from_a_profile(s3, minio, tmp_path):
    file = tmp_path / "credentials"
    file.write_text(
        f"[etl]\naws_access_key_id={minio.access_key}\naws_secret_access_key={minio.secret_key}\n"
    )
    env = {"AWS_SHARED_CREDENTIALS_FILE": str(file), "AWS_PROFILE": "etl"}

    submit(script(tmp_path, WRITE), s3.path, env=env | {"AWS_ENDPOINT_URL": minio.endpoint})

    assert s3.numbers() == [0, 1]


def test_settings_come_from_core_site_xml(s3, tmp_path):
    properties = (
        f"<property><name>{k}</name><value>{v}</value></property>" for k, v in s3.hadoop.items()
    )
    (tmp_path / "core-site.xml").write_text(f"<configuration>{''.join(properties)}</configuration>")

    submit(script(tmp_path, WRITE), s3.path, env={"HADOOP_CONF_DIR": str(tmp_path)})

    assert s3.numbers() == [0, 1]


def test_expiring_keys_are_renewed_during_a_write(spark, s3, minio, tmp_path, monkeypatch):
    first, second = minio.temporary_keys(), minio.temporary_keys()
    source = tmp_path / "keys.json"

    def offer(keys, seconds):
        expiry = datetime.datetime.now(datetime.timezone.utc) + datetime.timedelta(seconds=seconds)
        stamp = expiry.strftime("%Y-%m-%dT%H:%M:%SZ")
        (tmp_path / "next").write_text(json.dumps(keys | {"Version": 1, "Expiration": stamp}))
        (tmp_path / "next").replace(source)

    offer(first, 2)
    (tmp_path / "config").write_text(f"[default]\ncredential_process = cat {source}\n")
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    sent = bytearray()

    def outlast_the_first_keys(chunk):
        if not sent:
            offer(second, 3600)
            time.sleep(2)
        sent.extend(chunk)

    with proxy(minio.port, outlast_the_first_keys) as port:
        configure(spark, dict.fromkeys(KEYS) | {"fs.s3a.endpoint": f"http://127.0.0.1:{port}"})
        spark.range(2).write.csv(s3.path)

    assert s3.numbers() == [0, 1]
    assert sent.count(first["AccessKeyId"].encode() + b"/") == 1
    assert second["AccessKeyId"].encode() in sent


def test_requests_follow_the_bucket_to_its_region(spark):
    with servers.minio(region="eu-west-1") as server:
        store = S3Store(server, "regional")
        configure(spark, store.hadoop)

        spark.range(2).write.csv(store.path)

        assert store.numbers() == [0, 1]


def test_encryption_and_acl_settings_reach_the_server(spark):
    key = "only:" + base64.b64encode(secrets.token_bytes(32)).decode()
    with servers.minio(MINIO_KMS_SECRET_KEY=key) as server:
        store, sent = S3Store(server, "encrypted"), bytearray()
        with proxy(server.port, sent.extend) as port:
            settings = {
                "fs.s3a.encryption.algorithm": "AES256",
                "fs.s3a.acl.default": "BucketOwnerFullControl",
            }
            configure(
                spark, store.hadoop | settings | {"fs.s3a.endpoint": f"http://127.0.0.1:{port}"}
            )
            spark.range(2).write.csv(store.path)

        stored = store.client.head_object(
            Bucket=store.bucket, Key=store.prefix + store.data_files()[0]
        )
        assert stored["ServerSideEncryption"] == "AES256"
        assert store.numbers() == [0, 1]
        assert b"x-amz-acl: bucket-owner-full-control" in sent


def read_only_keys(minio):
    statement = {
        "Effect": "Allow",
        "Action": ["s3:ListBucket", "s3:GetObject"],
        "Resource": ["arn:aws:s3:::*"],
    }
    keys = minio.temporary_keys(
        Policy=json.dumps({"Version": "2012-10-17", "Statement": [statement]})
    )
    return dict(
        zip(
            KEYS,
            (keys[name] for name in ("AccessKeyId", "SecretAccessKey", "SessionToken")),
            strict=True,
        )
    )


def expired_token(minio, token):
    """MinIO's shortest session is 15 minutes, so this signs one of its tokens with an old date."""

    def encode(content):
        return base64.urlsafe_b64encode(content).rstrip(b"=").decode()

    header, claims, _ = token.split(".")
    claims = json.loads(base64.urlsafe_b64decode(claims + "==")) | {"exp": int(time.time()) - 60}
    signed = f"{header}.{encode(json.dumps(claims).encode())}"
    return f"{signed}.{encode(hmac.digest(minio.secret_key.encode(), signed.encode(), 'sha512'))}"


FAULTS = {
    "no token": (lambda *_: {KEYS[2]: None}, r"session token.*fs\.s3a\.session\.token"),
    "no token for the temporary provider": (
        lambda *_: {
            KEYS[2]: "",
            PROVIDER: "org.apache.hadoop.fs.s3a.TemporaryAWSCredentialsProvider",
        },
        r"fs\.s3a\.session\.token is not set",
    ),
    "expired token": (
        lambda minio, s3: {KEYS[2]: expired_token(minio, s3.hadoop[KEYS[2]])},
        r"session token has expired.*fs\.s3a\.session\.token",
    ),
    "wrong secret": (
        lambda *_: {KEYS[1]: "not-the-secret"},
        r"secret key does not match.*fs\.s3a\.secret\.key",
    ),
    "half a pair": (lambda *_: {KEYS[1]: None}, "must be set together"),
    "no keys": (lambda *_: dict.fromkeys(KEYS), r"No AWS credentials.*fs\.s3a\.access\.key"),
    "read-only keys": (
        lambda minio, _: read_only_keys(minio),
        r"Cannot write to .*access is denied",
    ),
    "closed port": (
        lambda *_: {"fs.s3a.endpoint": f"http://127.0.0.1:{servers.free_port()}"},
        r"Cannot reach S3.*refused.*fs\.s3a\.endpoint",
    ),
    "https to a plain port": (
        lambda minio, _: {"fs.s3a.endpoint": f"127.0.0.1:{minio.port}"},
        r"Cannot reach S3.*fs\.s3a\.connection\.ssl\.enabled",
    ),
    "unknown provider": (
        lambda *_: {PROVIDER: "com.example.Vault"},
        "does not support.*com.example.Vault",
    ),
    "client-side encryption": (
        lambda *_: {"fs.s3a.encryption.algorithm": "CSE-KMS"},
        "does not support.*CSE-KMS",
    ),
}


@pytest.mark.parametrize(("fault", "message"), FAULTS.values(), ids=FAULTS)
def test_a_fault_is_named_before_any_row_is_read(spark, s3, minio, fault, message):
    changes = fault(minio, s3)
    configure(spark, changes)
    would_fail = spark.range(1).select(F.lit(1) / F.col("id"))

    with pytest.raises(PySparkException, match=message) as raised:
        would_fail.write.csv(s3.path)

    used = [value for key, value in (s3.hadoop | changes).items() if key in KEYS and value]
    assert not any(secret in repr(raised.value) for secret in used)


def test_a_missing_bucket_is_named(spark, s3):
    with pytest.raises(PySparkException, match="the bucket no-such-bucket does not exist"):
        spark.range(1).write.csv("s3a://no-such-bucket/out")
