"""The corners of the two protocols."""

import pytest
from pyspark.errors import PySparkException
from pyspark.sql import functions as F

FRAME_BYTES = 2**24 - 1


@pytest.mark.parametrize("size", [FRAME_BYTES - 6, FRAME_BYTES + 99])
def test_a_mysql_packet_that_fills_a_frame_or_more(spark, mysql, size):
    """At the first size, the row that is read back is exactly one frame, and an empty one follows."""
    mysql.create("t", "s LONGTEXT")
    mysql.write(spark.range(1).select(F.repeat(F.lit("x"), size).alias("s")), "t", "append")
    assert mysql.run("SELECT length(s) FROM t") == [(size,)]
    assert mysql.read(spark, "t").first().s == "x" * size


def test_notices_do_not_block_a_large_write(spark, postgres):
    postgres.create("t", "s text")
    postgres.run(
        "CREATE OR REPLACE FUNCTION chatter() RETURNS trigger LANGUAGE plpgsql AS"
        " $$ BEGIN RAISE NOTICE '%', NEW.s; RETURN NEW; END $$",
        "CREATE TRIGGER chatter BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION chatter()",
    )
    rows = spark.range(200, numPartitions=1).select(F.repeat(F.lit("x"), 100_000).alias("s"))
    postgres.write(rows, "t", "append", socketTimeout=60)
    assert postgres.run("SELECT count(*) FROM t") == [(200,)]


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("COPY t FROM STDIN", "does not support COPY"),
        ("COPY t TO STDOUT", "does not support COPY"),
        ("SET client_encoding = LATIN1", "client_encoding"),
        ("SELECT '\0'", "zero byte"),
    ],
)
def test_a_statement_that_would_derail_the_protocol(spark, postgres, statement, message):
    postgres.create("t", "n int", "1")
    with pytest.raises(PySparkException, match=message):
        postgres.read(spark, "t", sessionInitStatement=statement).collect()


def test_no_local_file_is_sent(spark, mariadb, tmp_path):
    mariadb.create("t", "n INT")
    (tmp_path / "rows").write_text("1\n")
    statement = f"LOAD DATA LOCAL INFILE '{tmp_path}/rows' INTO TABLE t"
    with pytest.raises(PySparkException, match=r"(?i)local"):
        mariadb.read(spark, "t", sessionInitStatement=statement, allowLocalInfile=True).collect()
    assert mariadb.run("SELECT * FROM t") == []
