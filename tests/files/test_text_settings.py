"""The options and settings of text formats are honoured or refused by name."""

import gzip

import pytest

from firesteel.errors import DataLossError, PySparkNotImplementedError, SparkRuntimeException
from firesteel.sql import functions as F


@pytest.fixture
def hadoop(spark):
    """Sets keys of Hadoop's configuration for one test."""
    configuration, keys = spark._jsc.hadoopConfiguration(), []

    def set_key(key, value):
        keys.append(key)
        configuration.set(key, value)

    yield set_key
    for key in keys:
        configuration.unset(key)


@pytest.mark.parametrize(
    ("format", "option"),
    [
        ("csv", "singleVariantColumn"),
        ("json", "singleVariantColumn"),
        ("json", "explodeEmbeddedArray"),
    ],
)
def test_options_that_make_variants_are_refused(spark, file, format, option):
    parse = getattr(F, f"from_{format}")

    with pytest.raises(PySparkNotImplementedError, match=option):
        spark.read.option(option, "v").load(file("{}"), format)
    with pytest.raises(PySparkNotImplementedError, match=option):
        spark.range(1).select(parse(F.lit("{}"), "a string", {option: "v"}))


def test_hadoops_settings_compress_unless_an_option_says_otherwise(spark, tmp_path, hadoop):
    def suffix(name):
        return next((tmp_path / name).glob("part-*")).suffix

    df = spark.range(0, 1, 1, 1)
    hadoop("mapred.output.compress", "true")
    df.write.json(tmp_path / "default")
    hadoop(
        "mapreduce.output.fileoutputformat.compress.codec",
        "org.apache.hadoop.io.compress.GzipCodec",
    )
    df.write.csv(tmp_path / "plain", compression="none")
    spark.sparkContext.parallelize(["a"], 1).saveAsTextFile(tmp_path / "rdd")

    assert (suffix("default"), suffix("plain")) == (".deflate", ".csv")
    assert gzip.decompress((tmp_path / "rdd/part-00000.gz").read_bytes()) == b"a\n"


def test_hadoops_settings_choose_the_lines_and_files_of_an_rdd(spark, file, tmp_path, hadoop):
    file("a\nb|c", "top")
    file("d", "inner/below")
    hadoop("textinputformat.record.delimiter", "|")
    hadoop("mapreduce.input.fileinputformat.input.dir.recursive", "true")

    assert sorted(spark.sparkContext.textFile(tmp_path).collect()) == ["a\nb", "c", "d"]
    assert [row.value for row in spark.read.text(tmp_path).collect()] == ["a", "b|c"]


def test_text_file_leaves_out_a_subfolder_only_if_told_to(spark, file, tmp_path, hadoop):
    file("a", "top")
    file("b", "inner/below")

    with pytest.raises(DataLossError, match=r"inner/below .*input\.dir\.recursive"):
        spark.sparkContext.textFile(tmp_path)
    hadoop("mapred.input.dir.recursive", "false")
    assert spark.sparkContext.textFile(tmp_path).collect() == ["a"]


def test_an_rdd_has_its_own_setting_for_corrupt_files(spark, file):
    path = file(gzip.compress(b"a\n")[:12], "a.gz")
    spark.conf.set("spark.sql.files.ignoreCorruptFiles", "true")

    with pytest.raises(SparkRuntimeException, match="gzip"):
        spark.sparkContext.textFile(path).collect()
    spark.conf.set("spark.files.ignoreCorruptFiles", "true")
    assert spark.sparkContext.textFile(path).collect() == []
