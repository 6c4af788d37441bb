"""Where the UI listens, whom it answers, and what it hides."""

import socket

import pytest

from firesteel.errors import IllegalArgumentException
from tests.support.pages import get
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


@pytest.mark.parametrize(
    ("key", "value"),
    [("spark.acls.enable", "true"), ("spark.ui.filters", "a.Login"), ("spark.ssl.enabled", "true")],
)
def test_pages_that_should_be_protected_are_not_served(start, capfd, key, value):
    spark = start({key: value})

    assert spark.sparkContext.uiWebUrl is None
    assert key in capfd.readouterr().err
