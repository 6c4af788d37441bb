"""PostgreSQL as Spark reads and writes it. Recorded with pgjdbc 42.7."""

from tests.support import column_types
from tests.support.column_types import by_column
from tests.support.databases import described


def every_type():
    server = described("postgres")
    return server, column_types.create(server, "every_type", column_types.POSTGRES)


def case_every_type(spark):
    server, table = every_type()
    return by_column(server.read(spark, table))


def case_every_type_through_a_subquery(spark):
    server, table = every_type()
    return by_column(server.read(spark, f"(select * from {table} order by id limit 9) as t"))


def case_expressions(spark):
    server = described("postgres")
    server.create("sales", "n int, d numeric(8,3)", "1, 1.5", "2, -0.25")
    query = """select 1 as id, count(*) c, sum(n) sn, avg(n) an, sum(d) sd, 1.50 lit, null nothing,
        sum(d)::numeric(20,7) exact, array[1.5]::numeric(4,1)[] exacts, array_agg(n) ns,
        B'1'::bit(1) one, B'101'::bit(3) three, 'a' "Mixed Case" from sales"""
    return by_column(spark.read.format("jdbc").options(**server.options(), query=query).load())


def case_prefer_timestamp_ntz(spark):
    server = described("postgres")
    columns = "a timestamp, b timestamptz, c time, d timetz, e timestamp[]"
    moment = "'2020-06-01 12:00:00.000001'"
    server.create("ntz", columns, f"{moment}, {moment}, '01:02:03', '01:02:03+00', NULL")
    return server.read(spark, "ntz", preferTimestampNTZ="true")


def case_custom_schema(spark):
    server = described("postgres")
    columns = "a int, b numeric, c numeric, d numeric, e date, f int[], g bool"
    server.create("custom", columns, "1, 1 / 3.0, 1 / 3.0, 1.25, 'infinity', '{1,2}', true")
    schema = "a long, b string, c decimal(10,4), d double, e string, f string, g string"
    return server.read(spark, "custom", customSchema=schema)


def case_created_table(spark):
    server = described("postgres")
    server.run("DROP TABLE IF EXISTS created")
    arrays = "array(1, null) a, array(array('a\"', 'NULL'), array('', null)) aa"
    frame = spark.sql(f"select *, {arrays}, array(ts) ats from ({column_types.ROW})")
    server.write(frame, "created", createTableColumnTypes="s VARCHAR(9)", tableComment="a comment")
    columns = server.run(
        "SELECT attname, format_type(atttypid, atttypmod), attnotnull FROM pg_attribute"
        " WHERE attrelid = 'created'::regclass AND attnum > 0 ORDER BY attnum"
    )
    comment = server.run("SELECT obj_description('created'::regclass)")
    return columns, comment, server.read(spark, "created")


def case_save_modes(spark):
    return column_types.save_modes(spark, described("postgres"))


def case_padded_strings_compare_without_their_padding(spark):
    server = described("postgres")
    server.create("padded", "a char(5), b char(3)", "'ab', 'ab'", "'abcde', 'x'")
    frame = server.read(spark, "padded")
    tests = ["a = 'ab'", "a = 'ab       '", "a != 'ab'", "a in ('ab', 'z')", "a = b", "a <= 'ab'"]
    return [frame.filter(test) for test in tests]
