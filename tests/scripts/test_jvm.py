"""`_jvm`, beyond what the recorded cases show on local disk."""

import logging

import pytest
from py4j.protocol import Py4JJavaError

from firesteel.errors import IllegalArgumentException, PySparkNotImplementedError
from tests.support.processes import script, submit


def file_system(spark, url):
    path = spark._jvm.org.apache.hadoop.fs.Path
    return path(url).getFileSystem(spark._jsc.hadoopConfiguration()), path


def test_a_part_on_s3_gets_a_fixed_name(spark, s3):
    spark.range(3).coalesce(1).write.csv(f"{s3.path}/parts")
    fs, path = file_system(spark, s3.path)

    [part] = fs.globStatus(path(f"{s3.path}/parts/part-*"))
    assert fs.rename(part.getPath(), path(s3.path, "all 100%.csv"))
    assert fs.delete(path(f"{s3.path}/parts"), True)

    assert s3.snapshot() == {"all 100%.csv": b"0\n1\n2\n"}
    assert [each.getLen() for each in fs.listStatus(path(f"/{s3.prefix}"))] == [6]
    assert fs.getFileStatus(path(s3.path).getParent().getParent()).isDirectory()


def test_a_configuration_of_its_own_gives_the_keys(spark, s3):
    s3.put("there", b"")
    jvm = spark._jvm
    conf = jvm.org.apache.hadoop.conf.Configuration(spark._jsc.hadoopConfiguration())
    conf.set("fs.s3a.secret.key", "wrong-secret")
    fs = jvm.org.apache.hadoop.fs.FileSystem.get(jvm.java.net.URI(s3.path), conf)

    with pytest.raises(Py4JJavaError) as raised:
        fs.exists(jvm.org.apache.hadoop.fs.Path(f"{s3.path}/there"))

    assert "wrong-secret" not in str(raised.value)
    assert spark._jsc.hadoopConfiguration().get("fs.s3a.secret.key") != "wrong-secret"


def test_a_file_system_keeps_to_its_own_store(spark, s3, tmp_path, monkeypatch):
    s3.put("kept", b"")
    monkeypatch.chdir(tmp_path)
    local, path = file_system(spark, "file:///")
    spark._jsc.hadoopConfiguration().set("fs.defaultFS", f"s3a://{s3.bucket}")

    with pytest.raises(IllegalArgumentException, match="Wrong FS"):
        local.delete(path(s3.path), True)
    assert not local.delete(path(f"/{s3.prefix}"), True)
    assert local.mkdirs(path("relative"))
    assert (s3.files(), (tmp_path / "relative").is_dir()) == (["kept"], True)


def test_a_stream_that_is_never_closed_is_written_at_exit(tmp_path):
    body = """
        path = spark._jvm.org.apache.hadoop.fs.Path(sys.argv[1])
        path.getFileSystem(spark._jsc.hadoopConfiguration()).create(path).write(b"kept")
    """

    submit(script(tmp_path, body), tmp_path / "note")

    assert (tmp_path / "note").read_bytes() == b"kept"


@pytest.mark.parametrize(
    ("call", "name"),
    [
        ("spark._jvm.java.sql.DriverManager.getDrivers()", "java.sql.DriverManager.getDrivers"),
        ("spark._jvm.org.apache.hadoop.fs.FileSystem.closeAll()", "fs.FileSystem.closeAll"),
        ("spark._jvm.org.apache.hadoop.fs.Path('a').compareTo(1)", "fs.Path.compareTo"),
        ("spark._jsc.sc()", "_jsc.sc"),
        ("spark._jsc.hadoopConfiguration().addResource('a')", "Configuration.addResource"),
        ("spark.sparkContext._gateway.shutdown()", "_gateway.shutdown"),
        ("spark.range(1)._jdf.queryExecution()", "_jdf.queryExecution"),
    ],
)
def test_any_other_call_is_refused_by_name(spark, call, name):
    with pytest.raises(PySparkNotImplementedError, match=name):
        eval(call)


def test_a_failed_job_is_caught_as_py4j_s_error(spark):
    with pytest.raises(Py4JJavaError) as raised:
        spark.sparkContext.parallelize([0]).map(lambda n: 1 / n).collect()

    assert "ZeroDivisionError" in raised.value.java_exception.getMessage()


def test_log4j_goes_to_logging_and_leaves_its_root_alone(spark, caplog):
    log4j, before = spark._jvm.org.apache.log4j, logging.root.level
    log4j.LogManager.getRootLogger().setLevel(log4j.Level.WARN)
    logger = spark._jvm.org.slf4j.LoggerFactory.getLogger("job")

    logger.info("hidden")
    logger.warn("{} of 100%s {}", 5)

    assert caplog.record_tuples == [("log4j.job", logging.WARNING, "5 of 100%s {}")]
    assert logging.root.level == before


def test_log4j_prints_with_no_set_up(tmp_path):
    body = """
        logger = spark._jvm.org.apache.log4j.LogManager.getLogger("job")
        logger.info("first")
        spark.sparkContext.setLogLevel("error")
        logger.warn("second")
    """

    assert submit(script(tmp_path, body)).stderr.endswith(" INFO log4j.job: first\n")
