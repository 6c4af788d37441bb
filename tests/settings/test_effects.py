"""Settings whose effect no recorded case can show."""

import os

import pytest

from firesteel import SparkContext
from firesteel.errors import AnalysisException
from firesteel.sql import SparkSession


def session(settings):
    return SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()


def test_the_java_options_give_the_time_zone_and_the_system_variables():
    flags = "-Xss4m -Duser.timezone=Asia/Seoul -Dlabel='two words' \"-Dregion=north\""
    query = "SELECT CAST(timestamp_seconds(0) AS STRING), '${system:label}', '${system:region}'"

    with session({"spark.driver.extraJavaOptions": flags}) as spark:
        assert spark.sql(query).first() == ("1970-01-01 09:00:00", "two words", "north")

        assert spark.sql("SELECT '${system:user.dir}'").first()[0] == os.getcwd()

        spark.conf.set("spark.sql.session.timeZone", "UTC")
        assert spark.sql(query).first()[0] == "1970-01-01 00:00:00"

        spark.sql("SET TIME ZONE LOCAL")
        assert spark.sql(query).first()[0] == "1970-01-01 09:00:00"


@pytest.mark.parametrize(
    "statement",
    [
        "INSERT OVERWRITE report SELECT * FROM report WHERE day = '${dya}'",
        "insert\noverwrite table report SELECT * FROM report WHERE day = '${env:NO_SUCH_DAY}'",
        "DROP TABLE report${suffix}",
        "TRUNCATE TABLE report${hivevar:suffix}",
    ],
)
def test_a_variable_that_is_not_set_removes_nothing(spark, statement):
    spark.sql("CREATE TABLE report USING parquet AS SELECT '2024-03-01' AS day")

    with pytest.raises(AnalysisException, match=r"variable \$\{.*\} is not set"):
        spark.sql(statement)

    assert spark.table("report").collect() == [("2024-03-01",)]


def test_reset_goes_back_to_the_builders_settings():
    with session({"day": "monday"}) as spark:
        spark.sql("SET day=friday")
        spark.sql("SET extra=1")
        spark.conf.unset("spark.app.name")

        spark.sql("RESET")

        assert (spark.conf.get("day"), spark.conf.get("extra", None)) == ("monday", None)
        assert ("spark.app.name", "pyspark-shell") in spark.sql("SET").collect()


def test_the_first_session_of_a_context_chooses_the_warehouse(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with SparkContext("local[1]"):
        session({"spark.sql.warehouse.dir": str(tmp_path / "first")})
        spark = session({"spark.sql.warehouse.dir": str(tmp_path / "second")})

        spark.range(1).write.saveAsTable("totals")

        assert [path.name for path in tmp_path.iterdir()] == ["first"]
        assert spark.conf.get("spark.sql.warehouse.dir") == str(tmp_path / "first")
        assert "keeps its own spark.sql.warehouse.dir" in capsys.readouterr().err


def test_a_checkpoint_folder_may_be_a_setting(tmp_path):
    with session({"spark.checkpoint.dir": str(tmp_path)}) as spark:
        assert spark.sparkContext.getCheckpointDir() == str(tmp_path)
