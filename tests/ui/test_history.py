"""The event log, and `firesteel history`."""

import json
import shutil
import subprocess
from pathlib import Path

from tests.support.cluster import FIRESTEEL
from tests.support.pages import cause, flags, get, history, measures, record, runs
from tests.support.processes import script, started, submit, wait_until
from tests.support.stores import S3Store

# Written by the first release. It is never edited or made again.
VERSION_1 = Path(__file__).with_name("version-1")


def logging_to(folder):
    return {"spark.eventLog.enabled": "true", "spark.eventLog.dir": str(folder)}


def test_a_script_that_never_stops_its_session_leaves_a_finished_run(tmp_path, master):
    job = script(tmp_path, "for _ in range(700): spark.range(5).count()")
    submit(*flags(master | logging_to(tmp_path / "new" / "logs")), "--name", "nightly", job)
    with history(tmp_path / "new" / "logs") as url:
        assert "nightly" in get(url).text
        assert "finished" in get(url).text
        [run] = runs(url)
        for number in (0, 350, 699):
            assert measures(record(f"{run}/jobs/{number}"), "Scan")[0]["rows"] == 5


def test_a_killed_run_shows_as_running_and_then_as_crashed(tmp_path, master):
    job = script(tmp_path, "spark.range(5).count()\nspark.range(1 << 60).where('id < 0').collect()")
    (logs := tmp_path / "logs").mkdir()
    with history(logs) as url, started(*flags(master | logging_to(logs)), job) as process:
        wait_until(lambda: runs(url) and "Scan" in get(f"{runs(url)[0]}/jobs/1").text)
        [run] = runs(url)
        assert record(f"{run}/jobs/1")["status"] == "running"
        process.kill()
        process.wait()
        assert "crashed" in get(url).text
        assert [record(f"{run}/jobs/{n}")["status"] for n in (0, 1)] == ["succeeded", "crashed"]
        assert "Scan" in get(f"{run}/jobs/1").text


def test_a_log_on_s3(start, minio):
    store = S3Store(minio, "event-logs")
    keys = {f"spark.hadoop.{key}": value for key, value in store.hadoop.items()}
    with start(logging_to(store.path) | keys) as spark:
        spark.range(7).count()
    assert not any(
        store.hadoop["fs.s3a.secret.key"].encode() in store.read(f) for f in store.files()
    )
    with history(store.path, *flags(keys)) as url:
        assert measures(record(f"{runs(url)[0]}/jobs/0"), "Scan")[0]["rows"] == 7


def test_a_folder_that_cannot_be_written_fails_no_job(start, tmp_path, capfd):
    (tmp_path / "file").touch()
    for folder in (tmp_path / "file" / "logs", "gs://bucket/spark-events"):
        with start(logging_to(folder)) as spark:
            assert spark.range(3).count() == 3
        assert capfd.readouterr().err.count("cannot write the event log") == 1


def test_version_1_still_opens():
    with history(VERSION_1) as url:
        [run] = runs(url)
        assert "damaged" not in get(run).text
        assert measures(record(f"{run}/jobs/0"), "Write")[0]["rows"] == 10
        assert cause(f"{run}/jobs/0") == "python"
        assert "DIVIDE_BY_ZERO" in get(f"{run}/jobs/1").text
        assert "spark.app.name sample" in get(f"{run}/settings").text
        assert "driver" in get(f"{run}/executors").text


def test_damaged_newer_and_foreign_files_leave_the_rest_readable(tmp_path):
    [sample] = VERSION_1.glob("*/*.jsonl")
    header, app, first, second = sample.read_bytes().splitlines(keepends=True)
    looped = json.loads(first)
    looped["ended"] = -1e300
    for operator in looped["profile"]["operators"]:
        operator["inputs"] = [operator["id"], 12345]
    logs = {
        "cut": header + app + first + second[:40],
        "newer": header.replace(b":1", b":2") + b"anything\n",
        "noise": bytes(range(256)),
        "empty": b"",
        "looped": header + app + json.dumps(looped).encode(),
    }
    for name, content in logs.items():
        (tmp_path / f"firesteel-{name}").mkdir()
        (tmp_path / f"firesteel-{name}" / sample.name).write_bytes(content)
    shutil.copytree(sample.parent, tmp_path / sample.parent.name)
    (tmp_path / "eventlog_v2_local-1").mkdir()
    (tmp_path / "local-2.inprogress").write_text('{"Event":"SparkListenerLogStart"}\n')
    with history(tmp_path) as url:
        index = get(url).text
        assert (len(runs(url)), index.count("unreadable")) == (3, 3)
        assert "version 2 of the event log" in index
        assert "left out: 2" in index
        assert "1 of its lines cannot be read" in get(f"{url}/runs/firesteel-cut/jobs/0").text
        assert get(f"{url}/runs/firesteel-looped/jobs/0").status == 200
        assert get(f"{url}/runs/firesteel-newer/").status == 422
        for name in ("firesteel-none", "..", "firesteel-cut%2F..", "eventlog_v2_local-1"):
            assert get(f"{url}/runs/{name}/").status == 404


def test_a_missing_folder_is_named(tmp_path):
    command = [*FIRESTEEL, "history", tmp_path / "none"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert result.returncode == 1
    assert str(tmp_path / "none") in result.stderr
