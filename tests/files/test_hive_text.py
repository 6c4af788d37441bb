"""Hive's text tables. `tests/catalogs` passes them between firesteel and Spark."""

import pytest
from pyspark.errors import PySparkException, PySparkNotImplementedError

from firesteel.errors import DataLossError

OPEN_CSV = "ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.OpenCSVSerde'"


@pytest.fixture
def table(spark, file, tmp_path):
    """Makes the table `t` over a file with this content."""

    def make(content, columns, clauses=""):
        file(content, "t/data")
        spark.sql(
            f"CREATE TABLE t ({columns}) {clauses or 'STORED AS TEXTFILE'} LOCATION '{tmp_path}/t'"
        )
        return spark.table("t")

    return make


def test_nested_values_nulls_and_short_lines(table):
    columns = "n INT, s STRING, l ARRAY<INT>, m MAP<STRING, INT>, p STRUCT<a: INT, b: STRING>"
    rows = table("1\x01\x011\x02\\N\x01k\x032\x02j\x013\x02x\n\\N\x01\\N\x01\n\n", columns)

    assert rows.collect() == [
        (1, "", [1, None], {"k": 2, "j": None}, (3, "x")),
        (None, None, [], None, None),
        (None, None, None, None, None),
    ]


def test_a_header_is_skipped_and_written(spark, table):
    clauses = (
        "ROW FORMAT DELIMITED FIELDS TERMINATED BY ',' TBLPROPERTIES ('skip.header.line.count' 1)"
    )
    rows = table("\ufeffn,s\r\n1,a\r\n", "n INT, s STRING", clauses)

    spark.sql("INSERT INTO t VALUES (2, 'b')")

    assert sorted(rows.collect()) == [(1, "a"), (2, "b")]


def test_a_value_of_another_type_is_an_error_unless_the_table_has_a_mode(spark, table):
    rows = table("1\nten\n", "n INT")
    with pytest.raises(DataLossError, match=r"data, line 2.*`n` has 'ten'"):
        rows.collect()

    spark.sql("ALTER TABLE t SET TBLPROPERTIES ('mode' = 'PERMISSIVE')")

    assert spark.table("t").collect() == [(1,), (None,)]


@pytest.mark.parametrize(
    ("value", "cause"), [("a\nb", "line break"), ("a\x01b", "delimiter"), ("\\N", "for null")]
)
def test_a_value_that_would_not_read_back_is_not_written(spark, table, value, cause):
    rows = table("old\n", "s STRING")

    with pytest.raises(DataLossError, match=cause):
        spark.createDataFrame([(value,)], "s string").write.insertInto("t", overwrite=True)

    assert rows.collect() == [("old",)]


@pytest.mark.parametrize(
    "clauses", ["ROW FORMAT DELIMITED FIELDS TERMINATED BY ',' ESCAPED BY '\\\\'", OPEN_CSV]
)
def test_escaped_and_quoted_values_read_back(spark, table, clauses):
    values = [("a,b", 'say "x"'), ("\\N", "c:\\"), ("", " é ")]
    rows = table("", "a STRING, b STRING", clauses)

    spark.createDataFrame(values, "a string, b string").write.insertInto("t")

    assert sorted(rows.collect()) == sorted(values)


def test_a_quote_that_a_line_leaves_open_is_an_error(table):
    with pytest.raises(PySparkException, match="ends inside quotes"):
        table('"a\nb",c\n', "a STRING, b STRING", OPEN_CSV).collect()


def test_a_footer_is_refused(table):
    with pytest.raises(PySparkNotImplementedError, match=r"skip\.footer"):
        table(
            "1\n", "n INT", "STORED AS TEXTFILE TBLPROPERTIES ('skip.footer.line.count' 1)"
        ).count()
