from firesteel.sql import SparkSession
from tests.compatibility import page


def test_the_page_is_up_to_date(spark: SparkSession) -> None:
    assert page.PAGE.read_text() == page.render(spark), "Run `make docs`."


def test_names_are_told_apart(spark: SparkSession) -> None:
    names = ["select", "columns", "sparkSession", "writeStream", "other"]

    assert page.survey(spark, "pyspark.sql:DataFrame", names) == {
        "Implemented": ["select", "columns", "sparkSession"],
        "Refused": ["writeStream"],
        "Absent": ["other"],
    }
