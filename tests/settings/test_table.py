"""The table of known keys is whole, and says what the code does."""

import fnmatch
import json
import re
from pathlib import Path

import pytest

from firesteel.sql import SparkSession
from tests.settings import page, table

SPARKS_DEFAULTS = json.loads(Path(__file__).with_name("spark_settings.json").read_text())


def test_the_page_is_up_to_date():
    assert page.PAGE.read_text() == page.render(), "Run `make docs`."
    assert {path.stem for path in table.FOLDER.iterdir()} == set(page.SCOPES)


@pytest.mark.parametrize("scope", page.SCOPES)
def test_each_key_has_one_row(scope):
    keys = [key.lower() for group in table.groups(scope) for key in group.rows]

    assert keys
    assert sorted(keys) == sorted(set(keys))


def test_every_setting_of_sparks_has_a_row():
    keys = [key for group in table.groups("spark") for key in group.rows if key[0] != "*"]
    listed = re.compile("|".join(map(fnmatch.translate, keys)), re.IGNORECASE)

    assert len(SPARKS_DEFAULTS) > 1000
    assert [key for key in SPARKS_DEFAULTS if not listed.match(key)] == []


def test_the_code_names_every_sql_setting_that_is_listed_as_honoured():
    files = [*table.ROOT.glob("src/**/*.rs"), *table.ROOT.glob("python/**/*.py")]
    code = "".join(file.read_text() for file in files)
    keys = [key for key in table.rows("spark", "honoured") if key.startswith("spark.sql.")]

    assert [key for key in keys if key.removeprefix("spark.sql.").rstrip("*") not in code] == []


def test_sparks_own_defaults_are_all_accepted(spark):
    defaults = {key: value for key, value in SPARKS_DEFAULTS.items() if value is not None}
    spark.stop()

    with SparkSession.builder.master("local[1]").config(map=defaults).getOrCreate() as session:
        assert session.range(3).count() == 3


@pytest.mark.parametrize(("scope", "prefix"), [("spark", ""), ("hadoop", "spark.hadoop.")])
def test_a_refused_setting_is_named_and_changes_nothing(spark, scope, prefix):
    for key, accepted in table.rows(scope, "refused").items():
        with pytest.raises(NotImplementedError, match=re.escape(key)):
            spark.conf.set(prefix + key, "other")
        assert prefix + key not in spark.conf.getAll

        for value in accepted:
            spark.conf.set(prefix + key, value.upper())


def test_a_session_does_not_start_with_a_refused_setting():
    builder = SparkSession.builder.config("spark.io.encryption.enabled", True)

    with pytest.raises(NotImplementedError, match=r"spark\.io\.encryption\.enabled=true"):
        builder.getOrCreate()


def test_each_item_of_a_list_must_be_accepted(spark):
    delta = "io.delta.sql.DeltaSparkSessionExtension"
    spark.conf.set("spark.sql.extensions", f"{delta}, org.apache.iceberg.spark.Extensions")

    with pytest.raises(NotImplementedError, match=r"spark\.sql\.extensions"):
        spark.conf.set("spark.sql.extensions", f"{delta},com.example.MaskColumns")


def test_a_key_that_spark_does_not_know_is_accepted(spark):
    for key in ("spark.sql.made.up", "spark.databricks.delta.optimizeWrite.enabled", "day"):
        spark.conf.set(key, "any")
        assert spark.conf.get(key) == "any"
