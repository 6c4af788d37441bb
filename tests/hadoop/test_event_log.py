from tests.support.pages import flags, get, history, measures, record, runs
from tests.support.processes import script, submit


def test_the_history_reads_an_event_log_on_hdfs(store, tmp_path):
    settings = {f"spark.hadoop.{key}": value for key, value in store.hadoop.items()}
    settings |= {"spark.eventLog.enabled": "true", "spark.eventLog.dir": store.path}
    submit(*flags(settings), script(tmp_path, "spark.range(7).count()"))
    with history(store.path, *flags(settings)) as url:
        assert "finished" in get(url).text
        assert measures(record(f"{runs(url)[0]}/jobs/0"), "Scan")[0]["rows"] == 7
