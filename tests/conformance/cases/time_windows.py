"""Rows without a time fall in no window."""

from datetime import datetime

from pyspark.sql import Window
from pyspark.sql import functions as F
from run import condition


def events(spark):
    rows = [(datetime(2024, 1, 1, 5), 1), (None, 2), (datetime(2024, 1, 2, 5), 3)]
    return spark.createDataFrame(rows, "t timestamp, n int")


def case_null_times_are_dropped(spark):
    df, day = events(spark), F.window("t", "1 day")
    return [
        df.select("n", day),
        df.withColumn("day", day).select("n"),
        df.groupBy(day).count(),
        df.agg(F.count(day), F.count("n")),
        df.select(F.row_number().over(Window.orderBy("n")).alias("place"), day),
    ]


def visits(spark):
    seconds = [("a", 0), ("a", 4), ("a", 9), ("a", 30), ("b", 7), ("b", 20), (None, 21)]
    rows = [(who, datetime(2024, 1, 1, 0, 0, at), at) for who, at in seconds]
    df = spark.createDataFrame([*rows, ("b", None, 99)], "who string, t timestamp, n int")
    df.createOrReplaceTempView("visits")
    return df


def case_sliding_windows(spark):
    df, sliding = visits(spark), F.window("t", "10 seconds", "4 seconds")
    return [
        df.select("n", sliding),
        df.groupBy(sliding, "who").agg(F.sum("n")),
        df.groupBy(F.window("t", "10 seconds", "5 seconds", "-2 seconds")).count(),
        df.select(sliding.start.alias("a"), sliding.end.alias("b"), "n"),
        df.withColumn("w", sliding).groupBy("w").count().select(F.window_time("w"), "count"),
        df.select(F.window(F.col("t").cast("timestamp_ntz"), "1 minute", "30 seconds")),
    ]


def case_sliding_windows_in_sql(spark):
    visits(spark)
    return [
        spark.sql(query)
        for query in [
            "SELECT window.start, count(*) FROM visits GROUP BY window(t, '10 seconds', '5 seconds')",
            "SELECT window(t, '9 seconds', '3 seconds', '1 second') w, max(n) FROM visits GROUP BY 1",
            "SELECT who, window.end, sum(n) FROM visits"
            " GROUP BY who, window(t, '10 seconds', '5 seconds') HAVING sum(n) > 8",
            "SELECT window, count(*) FROM visits GROUP BY window(t, '10 seconds')",
        ]
    ]


def case_windows_of_windows(spark):
    small = visits(spark).groupBy(F.window("t", "5 seconds")).count()
    return small.groupBy(F.window("window", "20 seconds", "10 seconds")).agg(F.sum("count"))


def case_session_windows(spark):
    df = visits(spark)
    gap = F.when(F.col("who") == "a", "5 seconds").when(F.col("n") < 21, "20 seconds")
    return [
        df.groupBy(F.session_window("t", "5 seconds"), "who").agg(F.sum("n")),
        df.groupBy("who", F.session_window("t", "4 seconds")).count(),
        df.groupBy(F.session_window("t", "3 seconds")).count(),
        df.groupBy(F.session_window("t", gap), "who").count(),
        df.groupBy(F.session_window("t", "-1 second"), "who").count(),
        df.groupBy(F.session_window("t", "1 month"), "who").count(),
        df.groupBy(F.session_window(F.col("t").cast("timestamp_ntz"), "5 seconds"), "who").count(),
        df.select(F.session_window("t", "5 seconds"), "n"),
    ]


def case_session_windows_in_sql(spark):
    visits(spark)
    return [
        spark.sql(query)
        for query in [
            "SELECT who, session_window.start, session_window.end, count(*) FROM visits"
            " GROUP BY who, session_window(t, '5 seconds')",
            "SELECT session_window(t, '10 seconds') s, n % 2, count(DISTINCT who) FROM visits"
            " GROUP BY 1, 2",
            "SELECT session_window, who FROM visits GROUP BY session_window(t, '5 seconds'), who",
        ]
    ]


def case_window_mistakes(spark):
    df = visits(spark)
    twice = [F.window("t", "2 seconds", "1 second"), F.window("t", "4 seconds", "1 second")]
    return [
        condition(lambda: df.select(*twice).collect()),
        condition(lambda: df.groupBy(F.session_window("n", "1 second")).count().collect()),
        condition(lambda: df.groupBy(F.session_window("t", F.col("n"))).count().collect()),
    ]
