"""What the recorded cases cannot show of XML: splits, bad files, and what is not lost."""

import gzip

import pytest
from pyspark.errors import PySparkException, PySparkNotImplementedError

from firesteel.errors import DataLossError


def read(spark, path, schema=None, **options):
    return spark.read.xml(path, "r", schema, **options)


@pytest.mark.parametrize("split_bytes", [1, 50, 333, 10**6])
def test_each_record_is_read_once_wherever_the_file_is_cut(spark, file, split_bytes):
    traps = "<!-- <r><n>-1</n></r> --><r k='>'><n>{}</n><s><![CDATA[</r><r>]]></s><r>é</r></r>"
    path = file(f"<all>{''.join(traps.format(n) for n in range(40))}</all>")
    spark.conf.set("spark.sql.files.maxPartitionBytes", split_bytes)

    rows = read(spark, path)

    assert rows.collect() == [(">", n, "é", "</r><r>") for n in range(40)]
    assert (rows.rdd.getNumPartitions() > 1) == (split_bytes < 10**6)


def test_records_span_the_chunks_of_a_large_file(spark, file):
    path = file(
        "<all>" + "".join(f"<r><n>{n}</n><s>{'é' * 500}</s></r>" for n in range(6000)) + "</all>"
    )

    assert read(spark, path).selectExpr("sum(n)", "sum(length(s))").first() == (
        17_997_000,
        3_000_000,
    )


@pytest.mark.parametrize(
    "content",
    [
        '\ufeff<?xml version="1.0"?>\r\n<all>\r\n<r><s>é</s></r>\r\n</all>\r\n'.encode(),
        '<?xml version="1.0" encoding="ISO-8859-1"?><all><r><s>é</s></r></all>'.encode("latin-1"),
        '<?xml version="1.0" encoding="UTF-16"?><all><r><s>é</s></r></all>'.encode("utf-16"),
        '<?xml version="1.0" encoding="utf-16"?><r><s>é</s></r>'.encode(),
        """<!DOCTYPE all [<!-- it's --><!ELEMENT r (s)>]><all><r><s>é</s></r></all>""".encode(),
        gzip.compress("<all><r><s>é</s></r></all>".encode()),
    ],
)
def test_a_file_reads_however_it_was_saved(spark, file, content):
    assert read(spark, file(content)).collect() == [("é",)]


@pytest.mark.parametrize("split_bytes", [20, 10**6])
@pytest.mark.parametrize("ending", ["<r><n>3", "", "<r"])
def test_a_file_that_is_cut_short_is_an_error(spark, file, ending, split_bytes):
    path = file(f"<all>\n<r><n>1</n></r>\n<r><n>2</n></r>\n{ending}")
    spark.conf.set("spark.sql.files.maxPartitionBytes", split_bytes)

    with pytest.raises(DataLossError, match=r"input, line 4.*(ends before|no XML record)"):
        read(spark, path, "n int").collect()


def test_a_malformed_record_spoils_no_other(spark, file):
    path = file("<all>\n<r><n>1</n></r>\n<r><n>2</m></r>\n<r><n>3</n></r></all>")
    with pytest.raises(DataLossError, match="line 3"):
        read(spark, path)

    rows = read(spark, path, mode="PERMISSIVE").collect()

    assert rows == [(None, 1), ("<r><n>2</m></r>", None), (None, 3)]


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ("<n>1</n><n>2</n>", "`n` comes twice"),
        ("<n>1.5</n>", "`n` has '1.5'"),
        ("<n><m/></n>", "holds elements"),
    ],
)
def test_a_value_that_the_schema_cannot_hold_is_an_error(spark, file, record, cause):
    with pytest.raises(DataLossError, match=cause):
        read(spark, file(f"<r>{record}</r>"), "n int").collect()


def test_inference_changes_no_value(spark, file):
    path = file("<r><zip>02134</zip><long>12345678901234567890123</long><s>a<!-- b -->c</s></r>")

    assert read(spark, path).first() == (12345678901234567890123, "ac", "02134")


def test_no_entity_is_expanded_or_fetched(spark, file):
    secret = file("hunter2", "secret")
    declared = f'<!ENTITY e SYSTEM "file://{secret}"><!ENTITY a "aaaa"><!ENTITY b "&a;&a;&a;">'
    for entity in "eb":
        text = f"<!DOCTYPE r [{declared}]><r><s>&{entity};</s></r>"
        with pytest.raises(DataLossError, match=f"entity &{entity};"):
            read(spark, file(text)).collect()
        with pytest.raises(PySparkException, match=f"entity &{entity};"):
            spark.sql("SELECT xpath_string(:text, 'r/s')", {"text": text}).collect()


def test_deep_nesting_is_refused(spark, file):
    with pytest.raises(DataLossError, match="nest more than"):
        read(spark, file(f"<r>{'<a>' * 100_000}{'</a>' * 100_000}</r>"))


def test_text_and_nested_arrays_read_back(spark, tmp_path):
    text = "]]> & <r> \"'\r\n\t😀"
    rows = [(text, text, [[1], [2, 3]])]
    df = spark.createDataFrame(rows, "_a string, s string, lists array<array<int>>")

    df.write.xml(str(tmp_path / "out"), "r", compression="gzip")

    assert read(spark, str(tmp_path / "out"), df.schema).collect() == rows


def test_an_empty_frame_gives_a_document_with_no_rows(spark, tmp_path):
    spark.range(0).write.xml(str(tmp_path / "out"), "r")

    assert read(spark, str(tmp_path / "out"), "id long").collect() == []


@pytest.mark.parametrize(
    ("column", "cause"),
    [
        ("char(1) AS s", "control character"),
        ("1 AS `a b`", "name in XML"),
        ("map('<', 1) AS m", "name in XML"),
    ],
)
def test_what_xml_cannot_hold_is_not_written(spark, tmp_path, column, cause):
    with pytest.raises(PySparkException, match=cause):
        spark.sql(f"SELECT {column}").write.xml(str(tmp_path / "out"), "r")

    assert not list(tmp_path.glob("out/*"))


def test_validation_is_refused(spark, file):
    with pytest.raises(PySparkNotImplementedError, match="rowValidationXSDPath"):
        read(spark, file("<r/>"), rowValidationXSDPath="r.xsd")
