"""Secrets reach no page, log or terminal."""

import pytest

from firesteel import SparkConf
from firesteel.errors import PySparkException
from firesteel.sql import functions as F
from tests.support.pages import get, last_job_url

KEY = "Tb4xq9Lm2w"
# No name here tells that its value is a secret.
UNANNOUNCED = {
    "spark.shop.source": f"jdbc:oracle:thin:etl/{KEY}1@db.test:1521:shop",
    "spark.shop.header": f"Authorization: Bearer {KEY}2",
    "spark.shop.owner": f"{KEY}3",
    "spark.shop.pin": "90817263",
    "spark.shop.login": "opensesame",
    "spark.shop.hook": f"https://chat.test/services/{KEY}4",
    "spark.executor.extra": f"{KEY}5",
    "spark.executorEnv.PGPASS": f"{KEY}6",
    "spark.hadoop.fs.azure.account.key.lake.test": f"{KEY}7==",
    "spark.mongodb.write.connection.uri": f"mongodb://db.test/shop?auth={KEY}8",
    "spark.sql.catalog.lake.header": f"{KEY}9",
    "lone": f"{KEY}0",
}
PLAIN = {
    "spark.shop.team": "night-shift",
    "spark.sql.adaptive.advisoryPartitionSizeInBytes": "77mb",
    "spark.serializer": "org.apache.spark.serializer.KryoSerializer",
    "spark.hadoop.fs.s3a.endpoint": "http://127.0.0.1:9",
}


def leaks(text):
    return [secret for secret in (KEY, "90817263", "opensesame") if secret in text]


def test_only_values_known_to_be_harmless_are_shown(start, tmp_path):
    logging = {"spark.eventLog.enabled": "true", "spark.eventLog.dir": str(tmp_path)}
    spark = start(UNANNOUNCED | PLAIN | logging)
    repeated = f"refused {KEY}1, {KEY}2, {KEY}6, {KEY}7==, {KEY}8 and opensesame, in sight"
    with pytest.raises(PySparkException):
        spark.range(1).select(F.raise_error(repeated)).collect()
    url, job = spark.sparkContext.uiWebUrl, last_job_url(spark)
    pages = "".join(get(each).source for each in (f"{url}/settings", job))
    listing = str(spark.sql("SET").collect())
    spark.stop()
    log = "".join(file.read_text() for file in tmp_path.glob("*/*"))
    printed = SparkConf().setAll((UNANNOUNCED | PLAIN).items()).toDebugString()

    for text in (pages.replace("&#x2f;", "/"), log, listing, printed):
        assert leaks(text) == []
        assert [value for value in PLAIN.values() if value not in text] == []
    assert "in sight" in log


@pytest.mark.parametrize(
    "text",
    [
        f"jdbc:oracle:thin:etl/{KEY}@db.test:1521:shop",
        f"Authorization: Bearer {KEY}",
        f"{{'Authorization': 'Basic {KEY}'}}",
        f"DB_PASS={KEY}",
        f"AccountName=lake;AccountKey={KEY};",
        f"https://lake.test/a.csv?sv=2024&sig={KEY}",
    ],
)
def test_a_secret_that_no_setting_holds_is_known_by_its_form(start, text):
    spark = start({})
    spark.sparkContext.setJobDescription(f"loads {text} by night")
    spark.range(1).count()

    page = get(last_job_url(spark)).source

    assert leaks(page) == []
    assert "by night" in page


def test_secrets_reach_neither_a_page_nor_the_log(start, tmp_path):
    spark = start(
        {
            "spark.eventLog.enabled": "true",
            "spark.eventLog.dir": str(tmp_path),
            "spark.redaction.regex": "(?i)private",
            "spark.hadoop.fs.s3a.secret.key": "hush-1",
            "spark.mongodb.read.connection.uri": "mongodb://ann:hush%2D2@db.test/shop",
            "spark.my.privateNote": "hush-3",
            "spark.executor.extraJavaOptions": "-Dpassword=hush-4",
        }
    )
    spark.conf.set("spark.my.token", "hush-5")
    spark.conf.unset("spark.my.token")
    spark.sparkContext.setJobDescription("from jdbc:mysql://db.test/x?user=ann&password=hush-6")
    message = "hush-1 hush-2 hush-3 hush-5 redis://:hush-7@db.test {'password': 'hush-8'} in sight"
    message += ' .option("password", "hush-9")'
    with pytest.raises(PySparkException):
        spark.range(1).select(F.raise_error(message)).collect()
    url, job = spark.sparkContext.uiWebUrl, last_job_url(spark)
    pages = "".join(get(each).source for each in (url, f"{url}/settings", job, f"{job}/json"))
    spark.stop()
    for text in (pages, "".join(file.read_text() for file in tmp_path.glob("*/*"))):
        assert "hush" not in text
        assert "in sight" in text
        assert "ann:*********(redacted)@db.test" in text
