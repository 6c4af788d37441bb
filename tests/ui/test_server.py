"""Where the UI listens, whom it answers, and what it hides."""

import socket

import pytest

from firesteel.errors import IllegalArgumentException, PySparkException
from firesteel.sql import functions as F
from tests.support.pages import get, last_job_url
from tests.support.servers import HOST


def test_it_takes_the_next_free_port_and_frees_it(start):
    with socket.create_server((HOST, 0)) as taken:
        first = taken.getsockname()[1]
        spark = start({"spark.ui.port": str(first)})
        host, _, port = spark.sparkContext.uiWebUrl.removeprefix("http://").partition(":")
    assert host == HOST
    assert first < int(port) <= first + 16
    spark.stop()
    socket.create_server((HOST, int(port))).close()


def test_a_job_runs_without_it_if_no_port_is_free(start, capfd):
    with socket.create_server((HOST, 0)) as taken:
        spark = start({"spark.ui.port": str(taken.getsockname()[1]), "spark.port.maxRetries": "0"})
    assert (spark.sparkContext.uiWebUrl, spark.range(2).count()) == (None, 2)
    assert "running without the web UI" in capfd.readouterr().err


def test_it_can_be_turned_off(start):
    assert start({"spark.ui.enabled": "false"}).sparkContext.uiWebUrl is None


def test_a_bad_port_is_named(start):
    with pytest.raises(IllegalArgumentException, match=r"spark\.ui\.port"):
        start({"spark.ui.port": "70000"})


def test_it_answers_only_its_own_names_and_only_reads(start):
    url = start({"spark.firesteel.ui.allowedHosts": "ui.test"}).sparkContext.uiWebUrl
    for host in ("localhost:9999", "[::1]:4040", "UI.test"):
        assert get(url, Host=host).status == 200
    for host in ("other.test", "localhost.other.test", "127.0.0.1.other.test", "192.0.2.1", ""):
        assert get(url, Host=host).status == 403
    assert get(url, "POST").status == 405
    for path in ("/jobs/x", "/jobs/7", "/runs/x", "/../style.css"):
        assert get(url + path).status == 404
    assert get(f"{url}/?page=99999999999999999999").status == 200
    assert "default-src 'none'" in get(url).headers["Content-Security-Policy"]


def test_secrets_reach_neither_a_page_nor_the_log(start, tmp_path):
    spark = start(
        {
            "spark.eventLog.enabled": "true",
            "spark.eventLog.dir": str(tmp_path),
            "spark.redaction.regex": "(?i)private",
            "spark.hadoop.fs.s3a.secret.key": "hush-1",
            "spark.mongodb.read.connection.uri": "mongodb://ann:hush%2D2@db.test/shop",
            "spark.my.privateNote": "hush-3",
            "spark.executor.extraJavaOptions": "-Dpassword=hush-4",
        }
    )
    spark.conf.set("spark.my.token", "hush-5")
    spark.conf.unset("spark.my.token")
    spark.sparkContext.setJobDescription("from jdbc:mysql://db.test/x?user=ann&password=hush-6")
    message = "hush-1 hush-2 hush-3 hush-5 redis://:hush-7@db.test {'password': 'hush-8'} in sight"
    message += ' .option("password", "hush-9")'
    with pytest.raises(PySparkException):
        spark.range(1).select(F.raise_error(message)).collect()
    url, job = spark.sparkContext.uiWebUrl, last_job_url(spark)
    pages = "".join(get(each).source for each in (url, f"{url}/settings", job, f"{job}/json"))
    spark.stop()
    for text in (pages, "".join(file.read_text() for file in tmp_path.glob("*/*"))):
        assert "hush" not in text
        assert "in sight" in text
        assert "ann:*********(redacted)@db.test" in text
