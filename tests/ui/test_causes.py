"""The answer to "why is this slow?", for jobs that are slow for a known reason."""

import time

import pytest

from firesteel.sql import functions as F
from tests.support.pages import cause, last_job_url
from tests.support.proxy import proxy

ROWS = 20_000
# The delays are far longer than the rest of each job, even on a busy machine.
BYTES_PER_SECOND = 200_000


def throttle(chunk):
    time.sleep(len(chunk) / BYTES_PER_SECOND)


def rows(spark):
    return spark.range(ROWS, numPartitions=1).select("id", F.lit("x" * 24).alias("text"))


def reach_s3_through(spark, port):
    spark._jsc.hadoopConfiguration().set("fs.s3a.endpoint", f"http://127.0.0.1:{port}")


def test_a_slow_file_source(spark, s3, minio, tmp_path):
    rows(spark).write.csv(s3.path)
    with proxy(minio.port, on_reply=throttle) as port:
        reach_s3_through(spark, port)
        spark.read.csv(s3.path, "id long, text string").write.json(str(tmp_path / "out"))
    assert cause(last_job_url(spark)) == "source"


def test_a_slow_file_sink(spark, s3, minio):
    with proxy(minio.port, on_request=throttle) as port:
        reach_s3_through(spark, port)
        rows(spark).write.csv(s3.path)
    assert cause(last_job_url(spark)) == "sink"


@pytest.mark.parametrize(("slow", "expected"), [("on_reply", "source"), ("on_request", "sink")])
def test_a_copy_between_databases_blames_the_slow_side(spark, mongo, slow, expected):
    def at(port, collection):
        uri = mongo.uri(port=port) + "&directConnection=true"
        return {"connection.uri": uri, "database": f"ui_{slow}", "collection": collection}

    rows(spark).write.format("mongodb").options(**at(mongo.port, "a")).mode("append").save()
    with proxy(mongo.port, **{slow: throttle}) as port:
        reader = spark.read.format("mongodb").schema("id long, text string")
        frame = reader.options(**at(port, "a")).load().withColumn("next", F.col("id") + 1)
        frame.write.format("mongodb").options(**at(port, "b")).mode("append").save()
    assert cause(last_job_url(spark)) == expected


def test_a_slow_python_function_between_a_source_and_a_sink(spark, tmp_path):
    slow = F.udf(lambda value: time.sleep(0.5) or value, "long")
    spark.range(4, numPartitions=1).select(slow("id")).write.csv(str(tmp_path / "out"))
    assert cause(last_job_url(spark)) == "python"


def test_decoding_a_local_file_is_computing(spark, tmp_path):
    (tmp_path / "in.json").write_text('{"a": 1.5, "b": "some text"}\n' * 300_000)
    spark.read.json(str(tmp_path / "in.json"), "a double, b string").agg(F.max("b")).collect()
    assert cause(last_job_url(spark)) == "cpu"
