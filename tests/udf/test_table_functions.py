"""What the recorded cases cannot show of table functions, data sources, observations and sessions."""

import pandas as pd
import pytest
from pyspark.errors import PySparkException, PythonException
from pyspark.sql import Observation
from pyspark.sql import functions as F
from pyspark.sql.datasource import DataSource, DataSourceReader


def test_a_left_join_keeps_the_rows_that_get_nothing(spark):
    class Upto:
        def eval(self, n):
            yield from range(n)

    spark.udtf.register("upto", F.udtf(Upto, returnType="i int"))

    rows = spark.sql("SELECT * FROM range(2) LEFT JOIN LATERAL upto(id)")

    assert sorted(rows.collect()) == [(0, None), (1, 0)]


def test_one_instance_sees_a_group_that_spans_batches(spark):
    class Count:
        rows = 0

        def eval(self, row):
            self.rows += 1

        def terminate(self):
            yield (self.rows,)

    spark.conf.set("spark.sql.execution.arrow.maxRecordsPerBatch", 7)
    table = spark.range(90).asTable().partitionBy(F.col("id") % 3)

    assert F.udtf(Count, returnType="n int")(table).collect() == [(30,)] * 3


def test_a_joined_function_keeps_rows_and_results_together_across_batches(spark):
    class Twice:
        def eval(self, n):
            return [(n,), (-n,)]

    spark.udtf.register("twice", F.udtf(Twice, returnType="n long"))

    rows = spark.sql("SELECT count(*), count_if(abs(n) = id) FROM range(50000), LATERAL twice(id)")

    assert rows.first() == (100_000, 100_000)


def test_a_failure_shows_the_users_line(spark):
    class Failing(DataSourceReader):
        def read(self, partition):
            yield (1,)
            raise ValueError("the page is gone")

    class Pages(DataSource):
        def reader(self, schema):
            return Failing()

    spark.dataSource.register(Pages)

    with pytest.raises(PythonException, match=r"(?s)in read.*the page is gone"):
        spark.read.load(format="pages", schema="n int").collect()


def test_an_observation_raises_where_it_would_wait_for_ever(spark):
    seen = Observation()
    df = spark.range(3).observe(seen, F.sum("id").alias("total"))
    with pytest.raises(PySparkException, match="No action"):
        _ = seen.get

    df.collect()

    assert seen.get == {"total": 3}


def test_a_udf_sees_the_zone_of_the_session_that_runs_it(spark):
    @F.pandas_udf("int")
    def hour(times: pd.Series) -> pd.Series:
        return times.dt.hour

    tokyo = spark.newSession()
    tokyo.conf.set("spark.sql.session.timeZone", "Asia/Tokyo")
    column = hour(F.timestamp_seconds(F.lit(0)))

    assert [each.range(1).select(column).first()[0] for each in (spark, tokyo)] == [0, 9]


def test_hadoops_configuration_reaches_every_session(spark, request):
    other = spark.newSession()
    s3 = request.getfixturevalue("s3")

    other.range(2).write.parquet(f"{s3.path}/out")

    assert spark.read.parquet(f"{s3.path}/out").count() == 2


def test_each_encrypted_row_has_a_vector_of_its_own(spark):
    sealed = spark.range(50).select(
        F.aes_encrypt(F.substring(F.col("id").cast("string"), 0, 0), F.lit("k" * 16))
    )

    assert sealed.distinct().count() == 50
