"""MySQL as Spark reads and writes it. Recorded with Connector/J 9.1."""

from pyspark.sql import functions as F
from run import settings

from tests.support import column_types
from tests.support.column_types import by_column
from tests.support.databases import described

# By default Spark pads CHAR, ENUM and SET values with spaces that the server does not have.
unpadded = settings({"spark.sql.readSideCharPadding": "false"})


def every_type():
    server = described("mysql")
    return server, column_types.create(server, "every_type", column_types.MYSQL)


@unpadded
def case_every_type(spark):
    server, table = every_type()
    return by_column(server.read(spark, table))


@unpadded
def case_every_type_through_a_subquery(spark):
    server, table = every_type()
    return by_column(server.read(spark, f"(select * from {table} order by id limit 9) as t"))


def case_expressions(spark):
    server = described("mysql")
    server.create("sales", "n INT, d DECIMAL(8,3), s VARCHAR(4)", "1, 1.5, 'a'", "2, -0.25, 'a'")
    query = """select 1 as id, count(*) c, sum(n) sn, avg(n) an, sum(d) sd, avg(d) ad, max(d) * 1.25 m,
        1.50 lit, null nothing, 1 < 2 truth, "text" quoted, 0 || 1 either, 1e0 / 4 dbl,
        cast(7 as unsigned) u, cast('2020-01-02' as date) day, group_concat(s) g,
        json_object('a', 1) j, cast('ab' as binary) b, cast(1.5 as decimal(20,7)) exact,
        cast('2020-01-02 03:04:05.678' as datetime(3)) moment from sales"""
    return by_column(spark.read.format("jdbc").options(**server.options(), query=query).load())


def case_parameters_that_change_types(spark):
    server = described("mysql")
    server.create(
        "params",
        "id INT, flag TINYINT(1), y YEAR, dt DATETIME(6), t TIME",
        "1, 1, 2020, '2020-06-01 12:00:00.000001', '12:00:00'",
    )
    variants = [
        {"tinyInt1isBit": "false", "yearIsDateType": "false"},
        {"preferTimestampNTZ": "true"},
        {"url": server.url(serverTimezone="Asia/Seoul")},
        {"url": server.url(connectionTimeZone="-03:30")},
        {"url": server.url(serverTimezone="Asia/Seoul", preserveInstants="false")},
    ]
    return [server.read(spark, "params", **options) for options in variants]


def case_zero_dates(spark):
    server = described("mysql")
    zero = "'0000-00-00'"
    server.create("zeros", "d DATE, dt DATETIME, ts TIMESTAMP NULL", f"{zero}, {zero}, {zero}")
    frames = [
        server.read(spark, "zeros", zeroDateTimeBehavior=behavior)
        for behavior in ("CONVERT_TO_NULL", "convertToNull", "ROUND")
    ]
    return [frame.select(*(F.col(c).cast("string") for c in frame.columns)) for frame in frames]


def case_custom_schema(spark):
    server = described("mysql")
    server.create(
        "custom",
        "a INT, b DECIMAL(65,30), c DECIMAL(65,30), d DECIMAL(6,2), e TINYINT(1), f DATETIME,"
        " g VARCHAR(9), h BIGINT UNSIGNED, i DATE, j INT, k DATETIME, l DATETIME",
        "1, 0.123456789, 0.123456789, 1.25, 5, '2020-01-02 03:04:05', '42', 7, '2020-01-02', 9,"
        " '2020-01-02 03:04:05', '2020-01-02 03:04:05'",
    )
    schema = "A string, b string, c decimal(10,4), d double, e int, f string, g long, h long,"
    schema += " i timestamp, j decimal(5,1), k date, l timestamp_ntz"
    return server.read(spark, "custom", customSchema=schema)


def case_strides(spark):
    server = described("mysql")
    rows = [
        f"{n}, '2020-01-01' + INTERVAL {n} DAY, '2020-01-01' + INTERVAL {n} HOUR"
        for n in range(-2, 24)
    ]
    server.create("strides", "n INT, d DATE, t DATETIME", *rows, "NULL, NULL, NULL")

    def layout(table, column, lower, upper, count):
        bounds = {"lowerBound": lower, "upperBound": upper, "numPartitions": count}
        frame = server.read(spark, table, partitionColumn=column, **bounds)
        placed = frame.select("n", F.spark_partition_id().alias("p")).orderBy("n").collect()
        return " ".join(str(row.p) for row in placed)

    numbers = [(0, 20, 4), (1, 10, 4), (0, 3, 8), (0, 19, 10), (5, 5, 3), (-7, 12, 5), (0, 9, 1)]
    numbers.append((-(2**63), 2**63 - 1, 4))
    return [
        *(layout("strides", "N", *bounds) for bounds in numbers),
        layout("(select * from strides) s", "`n`", 0, 20, 3),
        layout("strides", "d", "2020-01-01", "2020-01-20", 3),
        layout("strides", "t", "2020-01-01 00:00:00", "2020-01-01 20:00:00", 3),
    ]


def case_predicates(spark):
    server = described("mysql")
    server.create("parts", "n INT", "1", "2", "3", "4", "NULL")
    login = server.options()
    predicates = ["n = 1 or n = 4", "n is null", "n = 2"]
    frame = spark.read.jdbc(login.pop("url"), "parts", predicates=predicates, properties=login)
    return frame.filter("n is null or n > 1").withColumn("p", F.spark_partition_id())


def case_session_statements(spark):
    server = described("mysql")
    return [
        server.read(spark, "(select cast(@x as signed) x) t", sessionInitStatement="SET @x = 7"),
        server.read(spark, "(select 2 / 3 x) t", sessionVariables="div_precision_increment=7"),
        server.read(spark, "w", prepareQuery="WITH w AS (SELECT 1.5 x) "),
    ]


def case_created_table(spark):
    server = described("mysql")
    server.run("DROP TABLE IF EXISTS created")
    types = "s VARCHAR(9), `n 2` DECIMAL(9,1)"
    options = {"createTableOptions": "COLLATE utf8mb4_bin", "tableComment": "a comment"}
    server.write(spark.sql(column_types.ROW), "created", createTableColumnTypes=types, **options)
    # The types of times and bytes are left out: firesteel's hold more.
    columns = [row[:4] for row in server.run("SHOW FULL COLUMNS FROM created")[:-3]]
    comment = server.run("SHOW TABLE STATUS LIKE 'created'")[0][-1]
    return columns, comment, server.read(spark, "created")


def case_save_modes(spark):
    return column_types.save_modes(spark, described("mysql"))
