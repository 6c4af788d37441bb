"""Every column type of MySQL and PostgreSQL, with its extreme values as SQL."""

DIGITS = "9" * 38

MYSQL = {
    "BIT(1)": ["b'0'", "b'1'"],
    "BOOLEAN": ["0", "1"],
    "TINYINT(1) UNSIGNED": ["0", "255"],
    "TINYINT": ["-128", "127"],
    "TINYINT UNSIGNED": ["0", "255"],
    "SMALLINT": ["-32768", "32767"],
    "SMALLINT UNSIGNED": ["0", "65535"],
    "MEDIUMINT": ["-8388608", "8388607"],
    "MEDIUMINT UNSIGNED": ["0", "16777215"],
    "INT": ["-2147483648", "2147483647"],
    "INT UNSIGNED": ["0", "4294967295"],
    "INT(5) ZEROFILL": ["7", "4294967295"],
    "BIGINT": ["-9223372036854775808", "9223372036854775807"],
    "BIGINT UNSIGNED": ["0", "18446744073709551615"],
    "FLOAT": ["-3.40282e38", "1.17549e-38", "0.1"],
    "FLOAT UNSIGNED": ["0", "1.5"],
    "DOUBLE": ["-1.7976931348623157e308", "2.2250738585072014e-308", "0.1"],
    "DECIMAL": ["-9999999999", "0"],
    "DECIMAL(12,2)": ["-9999999999.99", "0.01", "-0.5"],
    "DECIMAL(5,5)": ["-0.99999", "0"],
    "DECIMAL(6,1) UNSIGNED": ["0", "99999.9"],
    "DECIMAL(38,0)": [f"-{DIGITS}", DIGITS],
    "DECIMAL(38,30)": ["-99999999.999999999999999999999999999999", "1e-30"],
    "DECIMAL(65,30)": [f"-{'9' * 35}.999", "0.125"],
    "DECIMAL(65,0)": [DIGITS],
    "DATE": ["'1000-01-01'", "'9999-12-31'", "'2024-02-29'"],
    "YEAR": ["1901", "2155"],
    "DATETIME": ["'1000-01-01 00:00:00'", "'9999-12-31 23:59:59'", "'1969-12-31 23:59:59'"],
    "DATETIME(6)": ["'9999-12-31 23:59:59.999999'", "'1969-12-31 23:59:59.000001'"],
    "TIMESTAMP NULL": ["'1970-01-01 00:00:01'", "'2038-01-19 03:14:07'"],
    "TIMESTAMP(6) NULL": ["'2038-01-19 03:14:07.999999'", "'2000-01-01 00:00:00.000001'"],
    "TIME": ["'00:00:00'", "'23:59:59'"],
    "TIME(3)": ["'12:34:56.789'"],
    "CHAR(5)": ["''", "'ab'", "'한글😀ab'"],
    "VARCHAR(20)": ["''", "' a '", "'한글😀\\0\\\\'"],
    "VARCHAR(20) COLLATE utf8mb4_bin": ["'É'"],
    "VARCHAR(20) CHARACTER SET latin1": ["'café'"],
    "VARCHAR(20) CHARACTER SET euckr": ["'한글'"],
    "TINYTEXT": ["REPEAT('x', 255)"],
    "TEXT COLLATE utf8mb4_bin": ["'text'"],
    "MEDIUMTEXT": ["'medium'"],
    "LONGTEXT": ["'long'"],
    "ENUM('small', 'large one')": ["'small'", "'large one'"],
    "SET('a', 'b', 'c')": ["''", "'a,c'"],
    "JSON": ['\'{"a": [1, 2.5, "한"]}\'', "'null'"],
    "BINARY(3)": ["X'00'", "X'FFFEFD'"],
    "VARBINARY(9)": ["''", "X'00FF'"],
    "TINYBLOB": ["X'80'"],
    "BLOB": ["X'81'"],
    "MEDIUMBLOB": ["X'82'"],
    "LONGBLOB": ["X'83'"],
    "GEOMETRY": ["POINT(1, 2)"],
}

POSTGRES_TYPES = [
    "DROP TYPE IF EXISTS mood, pair CASCADE",
    "DROP DOMAIN IF EXISTS price CASCADE",
    "CREATE TYPE mood AS ENUM ('sad', 'fine')",
    "CREATE TYPE pair AS (a int, b text)",
    "CREATE DOMAIN price AS numeric(7,2)",
]

POSTGRES = {
    "bool": ["false", "true"],
    "bit(1)": ["B'0'", "B'1'"],
    "bit(10)": ["B'1000000101'"],
    "varbit": ["B''", "B'101'"],
    "int2": ["-32768", "32767"],
    "int4": ["-2147483648", "2147483647"],
    "int8": ["-9223372036854775808", "9223372036854775807"],
    "oid": ["0", "4294967295"],
    "float4": ["'-3.4028235e38'", "'NaN'", "'Infinity'", "1234567"],
    "float8": ["'5e-324'", "'NaN'", "'-Infinity'", "0.1"],
    "numeric": ["-99999999999999999999.999999999999999999", "0", "1e-18", "10000"],
    "numeric(12,2)": ["-9999999999.99", "0.01"],
    "numeric(38,0)": [f"-{DIGITS}", "100000000"],
    "numeric(38,38)": [f"0.{DIGITS}", "1e-36"],
    "numeric(65,30)": [f"-{'9' * 35}.999", "0.125"],
    "numeric(3,5)": ["0.00999"],
    "price": ["12345.67"],
    "money": ["-1234.5", "1"],
    "text": ["''", "' 한글😀 '"],
    "varchar(9)": ["'a '"],
    "char(5)": ["''", "'ab'"],
    '"char"': ["'x'"],
    "name": ["'name'"],
    "uuid": ["'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11'"],
    "json": ["'{\"a\":  1}'"],
    "jsonb": ['\'{"b":2,"a":  1}\''],
    "interval": ["'1 year 2 days 3.5 seconds'"],
    "inet": ["'10.0.0.1'", "'::1/64'"],
    "cidr": ["'10.0.0.0/8'"],
    "macaddr": ["'08:00:2b:01:02:03'"],
    "point": ["'(1,2.5)'"],
    "box": ["'((0,0),(1,1))'"],
    "tsvector": ["'a fat cat'"],
    "int4range": ["'[1,5]'", "'empty'"],
    "int4multirange": ["'{[1,2),[5,7)}'"],
    "mood": ["'fine'"],
    "pair": ["ROW(1, 'a b')", "ROW(NULL, NULL)"],
    "bytea": ["''", "'\\x00ff'"],
    "date": ["'0001-01-01'", "'9999-12-31'", "'2024-02-29'"],
    "timestamp": ["'0001-01-02 00:00:00'", "'9999-12-31 23:59:59.999999'"],
    "timestamptz": ["'1969-12-31 23:59:59.000001+00'", "'2024-06-01 12:00:00+09'"],
    "time": ["'00:00:00'", "'23:59:59.999'"],
    "timetz": ["'12:00:00.5+09'"],
    "bool[]": ["'{t,f,NULL}'"],
    "int2[]": ["'{}'", "'{-32768}'"],
    "int4[]": ["'{1,NULL,3}'"],
    "int8[][]": ["'{{1,2},{3,NULL}}'", "'{}'"],
    "float8[]": ["'{0.1,NaN}'"],
    "numeric(6,2)[]": ["'{1.5,-9999.99}'"],
    "text[]": ['\'{"a,b","",NULL,"NULL"}\''],
    "varchar(3)[]": ["'{abc}'"],
    "bytea[]": ["ARRAY['\\x00ff'::bytea]"],
    "date[]": ["'{2024-02-29}'"],
    "timestamp[]": ["'{2024-02-29 01:02:03.000004}'"],
    "timestamptz[]": ["'{2024-02-29 01:02:03+09}'"],
    "uuid[]": ["'{a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11}'"],
    "inet[]": ["'{10.0.0.1}'"],
    "jsonb[]": ["ARRAY['{\"a\":1}'::jsonb]"],
    "mood[]": ["'{sad,fine}'"],
}

# A row of every type that Spark writes to both.
ROW = """select true b, -128Y y, 32767S sh, 1 n, 2 `n 2`, 9223372036854775807L l, 0.1F f, 0.1D d,
    -12.50 dec, 'a\\tb\\\\' s, '한글😀' t, date'2024-02-29' day, cast(null as int) absent,
    timestamp'2024-02-29 01:02:03' ts, timestamp_ntz'2024-02-29 01:02:03' ntz, X'00ff5c' bin"""


def column_name(column_type):
    spelled = column_type.lower().replace("[]", " array").replace('"', " q ").replace("-", "minus")
    return "_".join(["c", *"".join(c if c.isalnum() else " " for c in spelled).split()])


def create(server, table, types):
    """A table with a column for each type, whose last row is all nulls."""
    if server.is_postgres:
        server.run(*POSTGRES_TYPES)
    columns = ", ".join(f"{column_name(each)} {each}" for each in types)
    count = max(map(len, types.values())) + 1
    padded = [values + ["NULL"] * (count - len(values)) for values in types.values()]
    rows = (", ".join(row) for row in zip(map(str, range(count)), *padded, strict=True))
    return server.create(table, f"id INT PRIMARY KEY, {columns}", *rows)


def by_column(frame):
    """A line for each column, which is easier to compare than a wide row."""
    rows = frame.orderBy("id").collect()
    return [[*pair, [row[pair[0]] for row in rows]] for pair in frame.dtypes]


def save_modes(spark, server):
    """The table after each of a series of writes."""
    server.run("DROP TABLE IF EXISTS modes")
    steps = [
        ("append", "1 a, 'x' b", {}),
        ("ignore", "2 a, 'y' b", {}),
        ("append", "'z' B, 3 A", {}),
        ("overwrite", "4L a, 'w' b", {"truncate": "true"}),
        ("overwrite", "5.5 c", {}),
    ]
    states = []
    for mode, columns, options in steps:
        server.write(spark.sql(f"select {columns}"), "modes", mode, **options)
        frame = server.read(spark, "modes")
        states.append([frame.dtypes, sorted(frame.collect())])
    return states
