"""However the rows travel, the table gets what an INSERT of them would give it."""

from decimal import Decimal

import psycopg
import pytest
from pyspark.errors import PySparkException

from tests.jdbc.helpers import PLAIN, account, column
from tests.support.proxy import proxy

# A value in Spark, and as pgjdbc binds it.
VALUES = {
    "2.5D": "2.5::float8",
    "-3.5D": "-3.5::float8",
    "2.0E7D": "2e7::float8",
    "1E19D": "1e19::float8",
    "1E300D": "1e300::float8",
    "1E-300D": "1e-300::float8",
    "double('nan')": "'NaN'::float8",
    "double('-inf')": "'-Infinity'::float8",
    "1.00000005960464477539D": "1.00000005960464477539::float8",
    "0.1F": "0.1::float4",
    "2.5BD": "2.5::numeric",
    "7BD": "7::numeric",
    "0.00000001BD": "0.00000001::numeric",
    "1": "1::int4",
    "20240101L": "20240101::int8",
    "true": "true",
    "X'00ff'": "'\\x00ff'::bytea",
    "array(1.5D, null)": "'{1.5, null}'::float8[]",
    "array(array(1), array(2))": "'{{1}, {2}}'::int4[]",
}
COLUMN_TYPES = [
    *["int4", "int8", "float4", "float8", "numeric(12,1)", "text", "bool", "date", "bytea"],
    *["jsonb", "int8[]", "float4[]", "text[]"],
]


@pytest.fixture(autouse=True)
def tables(request, drop_afterwards):
    name = next(n for n in ("server", "family", "postgres") if n in request.fixturenames)
    drop_afterwards(request.getfixturevalue(name), "VIEW shown", "TABLE other", "TABLE i")


@pytest.mark.parametrize("column_type", COLUMN_TYPES)
def test_a_value_is_assigned_as_the_server_would(spark, postgres, column_type):
    postgres.create("i", f"v {column_type}")
    with postgres.connect() as connection:

        def stored(write, value):
            try:
                write(value)
            except (psycopg.Error, PySparkException):
                return "refused"
            return connection.execute("DELETE FROM i RETURNING v::text").fetchall()

        def insert(value):
            connection.execute(f"INSERT INTO i VALUES ({VALUES[value]})")

        def append(value):
            postgres.write(spark.sql(f"select {value} v"), "i", "append", **PLAIN)

        ours = {value: stored(append, value) for value in VALUES}
        assert ours == {value: stored(insert, value) for value in VALUES}


def test_a_numeric_keeps_every_digit_of_a_double(spark, postgres):
    postgres.create("i", "v numeric")
    postgres.write(spark.sql("select 1234567890123456D v"), "i", "append")
    assert column(postgres, "i", "v") == [Decimal(1234567890123456)]


@pytest.mark.parametrize("mode", ["append", "overwrite"])
def test_a_plain_table_is_filled_by_copy(spark, postgres, mode):
    postgres.create("i", "n int GENERATED ALWAYS AS IDENTITY, a bigint, b real, c numeric(9,2)")
    frame, requests = spark.sql("select 2.5D a, 0.5D b, 0.125D c"), []
    with proxy(postgres.port, requests.append) as port:
        postgres.write(frame, "i", mode, truncate=True, url=postgres.url(port=port, **PLAIN))
    assert b"FROM STDIN" in b"".join(requests)
    assert postgres.run("SELECT * FROM i") == [(1, 2, 0.5, Decimal("0.13"))]


def test_a_new_table_gets_each_simple_type_exactly(spark, postgres):
    frame = spark.sql(
        "select true a, -3Y b, -4S c, -5 d, -6L e, 0.1F f, double('nan') g, date'0001-01-01' h,"
        " timestamp'1969-12-31 23:59:59.000001' i, timestamp_ntz'9999-12-31 00:00:00' j,"
        " 'é\\t\\\\N' k, X'00ff' l"
    )
    frame = frame.union(spark.sql(f"select {', '.join(['null'] * 12)}"))
    postgres.write(frame, "i")
    assert repr(postgres.read(spark, "i").orderBy("a").collect()) == repr(
        frame.orderBy("a").collect()
    )


@pytest.mark.parametrize(
    "value", ["date_from_unix_date(-2147483648)", "timestamp_micros(-9223372036854775808L)"]
)
def test_the_earliest_time_is_not_taken_for_infinity(spark, postgres, value):
    with pytest.raises(PySparkException, match="out of range"):
        postgres.write(spark.sql(f"select {value} v"), "i")


def test_values_are_assigned_to_the_types_of_a_new_table(spark, postgres):
    frame = spark.sql("select 2.5BD a, 2.0E7D b")
    postgres.write(frame, "i", createTableColumnTypes="a INT, b BIGINT")
    assert postgres.run("SELECT * FROM i") == [(3, 20_000_000)]


@pytest.mark.parametrize("mode", ["append", "overwrite"])
def test_rules_apply(spark, postgres, mode):
    postgres.create("i", "id bigint, s text")
    postgres.create("other", "id bigint")
    postgres.run(
        "CREATE RULE odd AS ON INSERT TO i WHERE NEW.id % 2 = 1"
        " DO INSTEAD INSERT INTO other VALUES (NEW.id)"
    )
    frame = spark.range(2500).selectExpr("id", "if(id = 0, null, 'a\\tb') s")
    postgres.write(frame, "i", mode, truncate=True)
    assert column(postgres, "other") == list(range(1, 2500, 2))
    assert postgres.run("SELECT s, count(*) FROM i GROUP BY 1 ORDER BY 1") == [
        ("a\tb", 1249),
        (None, 1),
    ]


def test_an_append_goes_through_a_view_and_its_check(spark, server):
    server.create("i", "id BIGINT")
    server.run("CREATE VIEW shown AS SELECT id FROM i WHERE id < 5 WITH CHECK OPTION")
    server.write(spark.range(2), "shown", "append")
    with pytest.raises(PySparkException, match=r"(?i)check option"):
        server.write(spark.range(4, 6), "shown", "append")
    assert column(server, "i") == [0, 1]


def test_an_append_obeys_row_security(spark, postgres):
    postgres.create("i", "id bigint")
    postgres.run("ALTER TABLE i ENABLE ROW LEVEL SECURITY", "CREATE POLICY low ON i USING (id < 5)")
    with account(postgres, "SELECT, INSERT ON i") as tenant:
        tenant.write(spark.range(2), "i", "append")
        with pytest.raises(PySparkException, match="row-level security"):
            tenant.write(spark.range(4, 6), "i", "append")
    assert column(postgres, "i") == [0, 1]


def test_only_an_overwrite_sets_a_key_that_is_always_generated(spark, postgres):
    postgres.create("i", "id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY")
    postgres.write(spark.range(5, 6), "i", "overwrite")
    with pytest.raises(PySparkException, match="GENERATED ALWAYS"):
        postgres.write(spark.range(1), "i", "append")
    assert column(postgres, "i") == [5]


@pytest.mark.parametrize("mode", ["append", "overwrite"])
def test_the_key_zero_stays_and_a_null_takes_the_next(spark, family, mode):
    family.create("i", "id BIGINT AUTO_INCREMENT PRIMARY KEY")
    frame = spark.createDataFrame([(0,), (7,), (None,)], "id long").coalesce(1)
    family.write(frame, "i", mode)
    assert column(family, "i") == [0, 7, 8]


@pytest.mark.parametrize("mode", ["append", "overwrite"])
def test_mysql_takes_a_float_by_its_digits(spark, family, mode):
    family.create("i", "wide DOUBLE, text VARCHAR(9), largest FLOAT")
    frame = spark.sql("select 0.1F wide, 0.1F text, float('3.4028235E38') largest")
    family.write(frame, "i", mode, truncate=True)
    assert family.read(spark, "i").collect() == [(0.1, "0.1", frame.first().largest)]


def test_the_isolation_level_applies(spark, postgres):
    postgres.create("i", "id bigint, level text DEFAULT current_setting('transaction_isolation')")
    postgres.write(spark.range(1), "i", "append", isolationLevel="SERIALIZABLE")
    assert column(postgres, "i", "level") == ["serializable"]
