"""Other projects' suites, run by pytest with the plugin's entry point in place."""

import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

PROJECT = Path(__file__).parents[2] / "pyproject.toml"


@pytest.fixture
def run(tmp_path):
    """Write files into a project, and run its tests."""
    [entry] = re.findall(r"\[project.entry-points.pytest11\]\n(.*)", PROJECT.read_text())
    # An installed firesteel has the same entry point, and pytest loads only one of the two.
    metadata = tmp_path / "plugin-0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: plugin\nVersion: 0\n")
    (metadata / "entry_points.txt").write_text("[pytest11]\n" + entry.replace('"', ""))

    def run(*flags, **modules):
        for name, text in modules.items():
            (tmp_path / f"{name}.py").write_text(textwrap.dedent(text))
        command = [sys.executable, "-m", "pytest", "-W", "error", *flags]
        env = {key: value for key, value in os.environ.items() if not key.startswith("PYTEST_")}
        result = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        return result.stdout + result.stderr

    return run


def test_a_pyspark_suite_runs_unchanged(run):
    conftest = """
        import pytest
        from pyspark.sql import SparkSession

        @pytest.fixture(scope="session")
        def spark():
            return SparkSession.builder.master("local[1]").appName("own").getOrCreate()
    """
    tests = """
        import chispa
        import pytest
        from pyspark.sql import functions as F
        from pyspark.testing import assertDataFrameEqual

        def test_own_fixture_and_a_udf(spark):
            assert spark.sparkContext.appName == "own"
            assertDataFrameEqual(spark.range(1).select(F.udf(str)("id")), [("0",)])

        def test_chispa(spark):
            df = spark.createDataFrame([(1.0, "a"), (2.0, None)], ["x", "s"])
            near = df.withColumn("x", F.col("x") + 0.01)
            chispa.assert_df_equality(
                df, df.select("s", "x").sort(-df.x), ignore_row_order=True, ignore_column_order=True
            )
            chispa.assert_approx_df_equality(df, near, 0.1)
            chispa.assert_column_equality(df.withColumn("t", F.trim("s")), "s", "t")
            with pytest.raises(chispa.DataFramesNotEqualError):
                chispa.assert_df_equality(df, near)
            with pytest.raises(chispa.schema_comparer.SchemasNotEqualError):
                chispa.assert_df_equality(df, df.select("x"))

        def test_a_failure_shows_the_rows(spark):
            assertDataFrameEqual(spark.range(2), spark.range(0, 3, 2))
    """

    output = run("--firesteel", conftest=conftest, test_job=tests, pyspark="raise ImportError")

    assert "1 failed, 2 passed" in output, output
    assert re.search(r"1 of 2 rows differ.*\n.*  Row\(id=0\)\n.*- Row\(id=1\)\n.*\+ Row", output)


def test_the_fixture_needs_no_flag_and_leaves_no_warehouse(run, tmp_path):
    tests = """
        def test_table(spark):
            spark.range(3).write.saveAsTable("t")
            assert spark.table("t").count() == 3
    """

    assert "1 passed" in run(test_job=tests)
    assert not (tmp_path / "spark-warehouse").exists()


def test_unasked_it_leaves_pyspark_and_another_plugin_s_fixture_alone(run):
    other = """
        import pytest

        @pytest.fixture
        def spark():
            return "theirs"
    """
    tests = """
        import sys
        import pyspark

        def test_nothing_changed(spark):
            assert (pyspark.REAL, spark) == (True, "theirs")
            assert "firesteel._pytest_plugin" in sys.modules
            assert not {"firesteel._native", "firesteel.sql", "pyarrow"} & set(sys.modules)
    """

    assert "1 passed" in run("-p", "other", other=other, test_job=tests, pyspark="REAL = True")


def test_a_plugin_that_imported_pyspark_first_is_a_clear_error(run):
    output = run("--firesteel", "-p", "early", early="import pyspark", pyspark="")

    assert "a plugin has imported PySpark already" in output
