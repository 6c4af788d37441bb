"""The ways in which scripts start Spark without spark-submit."""

import os
import subprocess
import sys
import textwrap

import pytest

from firesteel import SparkConf
from firesteel.errors import IllegalArgumentException
from tests.support.processes import script, submit

INSTALL = "import firesteel; firesteel.install()\n"


def python(*arguments, text=None, **variables):
    command, env = [sys.executable, *arguments], os.environ | variables
    return subprocess.run(command, input=text, capture_output=True, text=True, env=env)


def printed(code, *flags, **variables):
    result = python(*flags, "-c", textwrap.dedent(code), **variables)
    assert result.returncode == 0, result.stderr
    return result.stdout.split()


@pytest.mark.parametrize("home", ["", "'/no/such/spark'"])
def test_findspark_needs_no_spark(home):
    code = f"import findspark; findspark.init({home}); findspark.add_packages('a:b:1')\n"
    code += "from pyspark.shell import spark; print(spark.range(3).count())"

    assert printed(INSTALL + code) == ["3"]


def test_findspark_need_not_be_installed():
    hide = "import sys; sys.path[:] = [p for p in sys.path if 'site-packages' not in p]\n"

    assert printed(INSTALL + hide + "import findspark; print(findspark.init())") == ["None"]


def test_the_real_findspark_works_if_it_was_imported_first():
    code = "findspark.init(); findspark.add_jars('missing.jar'); print(findspark.__version__[0])\n"
    code += "from pyspark.shell import *; print(sc.getConf().get('spark.jars'))"

    assert printed("import findspark\n" + INSTALL + code) == ["2", "missing.jar"]


def test_flags_come_from_the_variable(monkeypatch):
    flags = "--master local[3] --packages a:b:1 --conf 'spark.note=two words' pyspark-shell"
    monkeypatch.setenv("PYSPARK_SUBMIT_ARGS", flags)

    assert [SparkConf().get(f"spark.{key}") for key in ("master", "note")] == [
        "local[3]",
        "two words",
    ]


@pytest.mark.parametrize("flags", ["--mastre local", "--name 'open", "job.py"])
def test_a_malformed_variable_is_named(monkeypatch, flags):
    monkeypatch.setenv("PYSPARK_SUBMIT_ARGS", flags)

    with pytest.raises(IllegalArgumentException, match="PYSPARK_SUBMIT_ARGS"):
        SparkConf()


def test_the_variable_stands_between_the_defaults_and_the_command_line(tmp_path):
    (tmp_path / "spark-defaults.conf").write_text("spark.a file\nspark.b file\nspark.c file")
    job = script(tmp_path, "print(*(spark.conf.get('spark.' + key) for key in 'abc'))")
    env = {
        "SPARK_CONF_DIR": str(tmp_path),
        "PYSPARK_SUBMIT_ARGS": "-c spark.b=variable -c spark.c=variable pyspark-shell",
    }

    assert submit("-c", "spark.c=flag", job, env=env).stdout == "file variable flag\n"


def test_the_shell_takes_flags_and_survives_errors():
    typed = (
        "spark.sql('nonsense')\nprint(sc.master, sc.parallelize([1, 2]).map(lambda n: -n).sum())"
    )

    result = python("-m", "firesteel", "shell", "--master", "local[3]", text=typed + "\n")

    assert (result.returncode, "ParseException" in result.stderr) == (0, True)
    assert "local[3] -3\n" in result.stdout


def test_the_shell_names_a_wrong_flag():
    result = python("-m", "firesteel", "shell", "--mastre", "local", text="")

    assert (result.returncode, "no option --mastre" in result.stderr) == (1, True)
