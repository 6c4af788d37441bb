"""XML files, and the functions of XML text."""

import datetime as dt
from decimal import Decimal

from pyspark.sql import functions as F
from run import condition, probe, put, raises, written


def read(spark, tmp, body, schema=None, **options):
    path = put(tmp / f"{len(list(tmp.iterdir()))}.xml", f"<all>\n{body}\n</all>\n")
    reader = spark.read.options(rowTag="r", **options)
    return (reader.schema(schema) if schema else reader).xml(path)


def case_types(spark, tmp):
    return read(
        spark,
        tmp,
        """<r><n>1</n><d>1.5</d><b>true</b><day>2024-02-29</day><t>2024-02-29T10:11:12</t>
        <s> text </s><mixed>1</mixed><none/><big>12345678901</big></r>
        <r><n>-2</n><d>2</d><b>FALSE</b><mixed>x</mixed><none></none><s/></r>""",
    )


def case_attributes_and_values(spark, tmp):
    return read(
        spark,
        tmp,
        """<r id="1"><price unit="kg">2.5</price><flag on="true"/><note>plain</note></r>
        <r id="2"><price>3</price><flag on="false"></flag><note lang="en">tagged</note></r>""",
    )


def case_repeated_elements(spark, tmp):
    return read(
        spark,
        tmp,
        """<r><a>1</a><b><c>x</c></b><a>2</a><b><c>y</c><c>z</c></b></r>
        <r><a>3</a><b><c>w</c></b></r><r/><r><a/><b/></r>""",
    )


def case_text_between_elements(spark, tmp):
    return [
        read(spark, tmp, "<r>one<a>1</a>two</r><r>three<a>2</a></r>"),
        read(spark, tmp, "<r>only</r><r x='1'>text</r>"),
        read(spark, tmp, "<r><p>one<b>2</b></p></r><r><p>three</p></r>"),
    ]


def case_references_and_sections(spark, tmp):
    return read(
        spark,
        tmp,
        """<!-- <r><a>hidden</a></r> --><?note <r> ?>
        <r k="a &amp; b &gt; c"><a>&lt;&#65;&#x42;&quot;&apos;</a></r>
        <r><a><![CDATA[</r> & <a>]]></a></r>""",
    )


def case_rows_at_any_depth(spark, tmp):
    return read(spark, tmp, "<g><r><a>1</a></r></g><rr><a>2</a></rr><r ><a>3</a><r>4</r></r >")


def case_names(spark, tmp):
    body = '<r xmlns:n="urn:n" n:id="1"><n:a>2</n:a><b-c>3</b-c></r>'
    return [
        read(spark, tmp, body),
        read(spark, tmp, body, excludeAttribute=True),
        read(spark, tmp, '<r xmlns:n="urn:n" n:id="1"><n:a>2</n:a></r>', ignoreNamespace=True),
        read(spark, tmp, '<r id="1"><a u="x">2</a></r>', attributePrefix="@", valueTag="text"),
        read(spark, tmp, "<r><a>1</a></r><r><A>2</A></r>"),
    ]


def case_value_options(spark, tmp):
    body = "<r><a> 1 </a><b>NA</b><c>01/02/2024</c></r><r><a>2</a><b>5</b></r>"
    return [
        read(spark, tmp, body, inferSchema=False),
        read(spark, tmp, body, nullValue="NA", dateFormat="dd/MM/yyyy"),
        read(spark, tmp, body, "a string", ignoreSurroundingSpaces=False),
    ]


def case_given_schema(spark, tmp):
    body = """<r id="7"><n>1</n><m k="0"><x>1</x><y>2</y></m><s><i>in</i></s><l>5</l></r>
        <r><n/><m/><s/><l/></r>"""
    return [
        read(spark, tmp, body, "_id short, n decimal(5,2), m map<string,int>, l array<int>"),
        read(spark, tmp, body, "s string, absent date, N int"),
        read(spark, tmp, body, "s struct<i: string, j: int>"),
        read(spark, tmp, "<r><a>1</a><b>2</b><c>3</c></r>", "a int, xs_any array<string>"),
    ]


def case_modes(spark, tmp):
    body = "<r><a>1</a><b>2</b></r><r><a>x</a><b>3</b></r>"
    return [
        read(spark, tmp, body, "a int, b int", mode="PERMISSIVE"),
        read(spark, tmp, body, "a int, b int", mode="DROPMALFORMED"),
    ]


@raises
def case_no_row_tag(spark, tmp):
    return spark.read.xml(put(tmp / "a.xml", "<r/>"))


def nested(spark):
    schema = """_id int, s string, d decimal(5,2), day date, l array<int>, ll array<array<int>>,
        m map<string,string>, p struct<_unit: string, _VALUE: double>, o struct<a: int, b: string>"""
    day = dt.date(2024, 2, 29)
    full = (
        1,
        "a<b & 'c'",
        Decimal("1.50"),
        day,
        [1, None, 2],
        [[1, 2], [3]],
        {"k": "v", "_t": "u"},
    )
    return spark.createDataFrame(
        [
            (*full, ('"kg"', 2.5), (1, None)),
            (None, "", None, None, [], None, {}, None, (None, None)),
        ],
        schema,
    ).coalesce(1)


def case_writing(spark, tmp):
    nested(spark).write.xml(str(tmp / "a"), rowTag="r")
    options = {"rootTag": 'all v="1"', "declaration": "", "nullValue": "NA", "indent": ""}
    nested(spark).write.options(arrayElementName="e", **options).xml(str(tmp / "b"), rowTag="r")
    return [written(tmp / name) for name in "ab"]


def case_from_xml(spark):
    texts = ['<p id="1"><a>2</a><b>x</b><b>y</b></p>', "<p><a>z</a><b>w</b></p>", "<p><a>", None]
    return probe(
        spark,
        "x string",
        texts,
        F.from_xml("x", "_id int, a int, b array<string>"),
        "from_xml(x, 'a int, _corrupt_record string')",
    )


def case_to_xml(spark):
    row = F.struct("*")
    return nested(spark).select(F.to_xml(row).alias("a"), F.to_xml(row, {"rowTag": "r"}).alias("b"))


def case_schema_of_xml(spark):
    return spark.range(1).select(
        F.schema_of_xml('<p><a k="2">1</a><a>3</a><b>1.5</b></p>'),
        F.schema_of_xml('<p><a k="2">1</a></p>', {"excludeAttribute": "true"}),
    )


def case_xpath(spark):
    texts = ['<a xmlns="urn:a"><b k="1">1</b><b>2.5</b><c>x<d>y</d></c></a>', "<a/>", "", None]
    calls = [
        "xpath(x, 'a/b/text()')",
        "xpath(x, 'a/b')",
        "xpath(x, '//@k')",
        "xpath_string(x, 'a/c')",
        "xpath_string(x, 'count(a/b)')",
        "xpath_boolean(x, 'a/b[@k=1]')",
        "xpath_short(x, 'sum(a/b)')",
        "xpath_int(x, 'a/c')",
        "xpath_long(x, 'a/b[2] * 1000000000000')",
        "xpath_float(x, 'a/b[2]')",
        "xpath_double(x, 'sum(a/b)')",
        "xpath_number(x, 'a/none')",
        "xpath_string(x, '')",
    ]
    return probe(spark, "x string", texts, *calls)


def case_xpath_needs_a_constant(spark):
    return condition(spark.sql, "SELECT xpath('<a/>', p) FROM VALUES ('a') t(p)")
