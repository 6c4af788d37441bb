"""A whole job, from CSV to partitioned Parquet, against the same rule in plain Python."""

import csv
import random

import pytest
from pyspark.sql import Window
from pyspark.sql import functions as F

from tests.support.processes import script, submit


@pytest.mark.parametrize("store", ["local", "s3"])
def test_worst_night_time_crash_of_each_day(spark, tmp_path, request, store):
    rng = random.Random(7)
    rows = [
        (f"03/{rng.randint(1, 9):02}/2021", f"{rng.randint(0, 23)}:{rng.randint(0, 59):02}", hurt)
        for hurt in rng.sample(range(5000), 2000)
    ]
    source = tmp_path / "crashes.csv"
    with source.open("w", newline="") as file:
        csv.writer(file).writerows([("CRASH DATE", "CRASH TIME", "INJURED"), *rows])
    root = request.getfixturevalue("s3").path if store == "s3" else str(tmp_path)
    spark.read.text(str(source)).coalesce(1).write.text(f"{root}/in")

    day = F.from_unixtime(F.unix_timestamp("CRASH DATE", "MM/dd/yyyy"), "yyyy/MM/dd")
    (
        spark.read.csv(f"{root}/in", header=True, inferSchema=True)
        .withColumns({"day": day, "time": F.lpad("CRASH TIME", 5, "0")})
        .where(F.col("time").between("00:00", "06:00"))
        .groupBy("day", "time")
        .agg(F.max("INJURED").alias("hurt"))
        .withColumn("n", F.row_number().over(Window.partitionBy("day").orderBy(F.desc("hurt"))))
        .where("n = 1")
        .write.parquet(f"{root}/out", partitionBy="day")
    )

    by_night = [row for row in sorted(rows, key=lambda r: r[2]) if row[1].zfill(5) <= "06:00"]
    worst = {f"2021/{date[:5]}": (time.zfill(5), hurt) for date, time, hurt in by_night}
    written = spark.read.parquet(f"{root}/out").collect()
    assert len(written) == 9
    assert {row.day: (row.time, row.hurt) for row in written} == worst


def test_a_signal_in_a_jobs_first_moments_is_not_lost(tmp_path):
    body = """
        import signal
        endless = spark.range(10**15).selectExpr("sum(id % 7)")
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.02)
        endless.collect()
    """
    result = submit(script(tmp_path, body), check=False, timeout=120)
    assert "KeyboardInterrupt" in result.stderr
