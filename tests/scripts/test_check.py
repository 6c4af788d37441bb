"""`firesteel check`. In a sample, `#:` marks a line with a finding, and gives part of its text."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SAMPLES = {
    "names": """
import pyspark.sql.functions as F
from pyspark.ml.feature import Tokenizer, Unused
from pyspark.sql import DataFrame, SparkSession, Window
from pyspark.sql import Nothing  #: has no pyspark.sql.Nothing
import pyspark.nothing  #: no module pyspark.nothing
session = SparkSession.builder.appName("a").getOrCreate()
session.readStream  #: Run a batch job with read
df = session.range(1).select(F.col("id"))
(
    df.where("id > 0")
    .sameSemantics(df)  #: DataFrame.sameSemantics
)
df.write.mode("append").clusterBy("a")  #: DataFrameWriter.clusterBy
df.rdd.zip(df.rdd).sortBy(len)
F.uper("a")  #: nearest names are upper
Tokenizer()  #: pyspark.ml.feature.Tokenizer
def save(frame, typed: DataFrame, path, other):
    frame.writeStream  #: DataFrame.writeStream
    typed.plot  #: toPandas().plot
    path.exists(), other.plot(), other.sortBy(len)
df = open("a")
df.plot
""",
    "stars": """
from pyspark.sql.functions import *
from pyspark.sql.types import *
def own(): pass
upper(own()), StructType(), print(reduce)
st_srid("a")  #: pyspark.sql.functions.st_srid
""",
    "formats": """
kind = "iceberg"
spark.read.format(kind).load("a")  #: reading the format iceberg. Use one of avro, csv, delta, jdbc, json, orc, parquet, text, xml.
spark.read.load("a", "hudi")  #: the format hudi
df.write.save("a", format="iceberg")  #: writing the format iceberg
df.write.format("binaryFile")  #: writing the format binaryFile
spark.read.format("binaryFile"), spark.read.format("com.databricks.spark.csv")
spark.read.format("mongodb"), df.write.format("org.apache.spark.sql.redis"), "{}".format("avro")
""",
    "sql": """
from pyspark.sql import functions as F
spark.udf.register("Mine", len)
spark.sql("SELECT mine(a), count(*), rank() OVER (ORDER BY a) FROM t WHERE a > :least", {})
spark.sql("WITH c AS (SELECT (SELECT lowr(a) FROM t)) SELECT * FROM c")  #: function `lowr`
spark.sql(f"SELECT nope(a) OVER () FROM {table}")  #: function `nope`
spark.sql(f"SELECT a FROM t {where} x y"), spark.sql("SELECT * FROM {df}", df=df)
spark.sql("SET a.b = c"), F.expr("transform(xs, x -> x + 1)")
spark.sql("CREATE TABLE t (a int) USING iceberg")  #: the format iceberg
spark.sql("SELECT FROM WHERE (")  #: PARSE_SYNTAX_ERROR
F.expr("st_srid(a)")  #: function `st_srid`
""",
    "jvm": """
from py4j.java_gateway import java_import
jvm = sc._gateway.jvm
java_import(jvm, "org.apache.hadoop.fs.*")
fs = jvm.FileSystem.get(sc._jsc.hadoopConfiguration())
fs.exists(jvm.Path("a")), sc._jsc.hadoopConfiguration().set("a", "b")
fs.setOwner(jvm.Path("a"), "me", "us")  #: FileSystem.setOwner
connection = spark._jvm.java.sql.DriverManager.getConnection("a")
connection.createStatement().executeQuery("b").getString(1)
connection.prepareStatement("c").setBlob(1, None)  #: PreparedStatement.setBlob
log4j = spark._jvm.org.apache.log4j
log4j.LogManager.getLogger("a").setLevel(log4j.Level.WARN)
""",
    "python2": """
import sys, urllib2  #: urllib.request
reload(sys)  #: reload is Python 2
print "a <> b", 1  #: print(...)
if sys: print 'a'  #: print(...)
print >>sys.stderr, "a"  #: file=
try:
    rdd.map(lambda (k, v): v)  #: indexes its tuple
except ValueError, error:  #: except Error as name
    raise KeyError, "a"  #: raise Error(message)
size = 10L  #: without its L
mode = 0755  #: octal
for k in {}.iteritems(): pass  #: items()
df.writeStream  #: DataFrame.writeStream
""",
    "broken": "\nfine = 1\nx = = 1  #: cannot parse\n",
    "effects": "\nopen(__file__ + '.ran', 'w')\n",
}


def check(*paths):
    command = [sys.executable, "-m", "firesteel", "check", *paths]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scripts")
    for name, text in SAMPLES.items():
        (folder / f"{name}.py").write_text(text)
    result = check(folder)
    assert result.returncode == 1
    assert "Traceback" not in result.stderr
    assert len(list(folder.iterdir())) == len(SAMPLES)
    return result.stdout


@pytest.mark.parametrize("name", SAMPLES)
def test_the_marked_lines_are_reported_and_no_others(report, name):
    lines = enumerate(SAMPLES[name].split("\n"), 1)
    marked = [(number, line.partition("#: ")[2]) for number, line in lines if "#: " in line]

    found = re.findall(rf"/{name}\.py:(\d+): (.*)", report)

    assert [int(number) for number, _ in found] == [number for number, _ in marked], found
    for (_, message), (_, part) in zip(found, marked, strict=True):
        assert part in message


def test_scripts_that_work_pass():
    result = check(ROOT / "examples")

    assert (result.returncode, result.stdout) == (0, "")


def test_a_missing_script_is_named():
    result = check("absent.py")

    assert (result.returncode, "Cannot read absent.py" in result.stderr) == (1, True)
