"""The clauses of statements, and how rows are fitted to a table's columns."""

import uuid

from run import condition, put, settings


def new_name():
    return f"t_{uuid.uuid4().hex}"


def table(spark, columns, rest=""):
    name = new_name()
    spark.sql(f"CREATE TABLE {name} ({columns}) USING parquet {rest}")
    return name


def case_columns_by_list_and_by_name(spark):
    t = table(spark, "a INT, b STRING, s STRUCT<x: INT, y: INT>")
    swapped = "named_struct('y', 1, 'x', 2)"
    endings = [
        "BY NAME SELECT 'named' AS B, 1 AS a",
        f"BY NAME SELECT {swapped} AS s, 2 AS a",
        f"(s, a) SELECT {swapped}, 3",
        f"SELECT 4, 'placed', {swapped}",
        "BY NAME SELECT 5 AS a, 6 AS z",
        "BY NAME SELECT named_struct('x', 1, 'z', 2) AS s",
        "(s, a) SELECT named_struct('x', 1), 7",
        "(a, A) SELECT 8, 9",
        "(a, b) SELECT 10",
    ]
    return [[condition(spark.sql, f"INSERT INTO {t} {end}") for end in endings], spark.table(t)]


def case_an_append_matches_nested_fields_by_name(spark):
    pair = "STRUCT<x: INT, y: STRING>"
    t = table(spark, f"s {pair}, a ARRAY<{pair}>, m MAP<INT, {pair}>")
    swapped = "if(id = 0, NULL, named_struct('y', 5, 'X', 6))"
    rows = spark.range(2).selectExpr(f"map(1, {swapped}) m", f"array({swapped}) a", f"{swapped} s")
    rows.write.saveAsTable(t, mode="append")
    return spark.table(t)


def case_types_that_need_a_cast(spark):
    pairs = [
        ("INT", "true"),
        ("INT", "1.9D"),
        ("BOOLEAN", "1"),
        ("BIGINT", "TIMESTAMP '2020-01-01'"),
        ("DATE", "TIMESTAMP '2020-01-01 10:00:00'"),
        ("STRING", "array(1)"),
        ("STRING", "false"),
        ("ARRAY<INT>", "array('1')"),
        ("MAP<INT, DATE>", "map(1L, '2020-01-01')"),
    ]
    return [
        condition(spark.sql, f"INSERT INTO {table(spark, f'c {kind}')} SELECT {value}")
        for kind, value in pairs
    ]


@settings({"spark.sql.storeAssignmentPolicy": "LEGACY"})
def case_the_legacy_policy_casts(spark):
    t = table(spark, "n INT, b TINYINT, d DATE")
    spark.sql(f"INSERT INTO {t} VALUES ('12', 300, '2020-01-02'), ('x', 1, 'y')")
    return spark.table(t)


def case_defaults(spark):
    columns = "a INT, b BIGINT NOT NULL DEFAULT 1 + 2, c STRING DEFAULT 'x,' COMMENT 'c'"
    t = table(spark, columns)
    spark.sql(f"INSERT INTO {t} (a) VALUES (1)")
    spark.sql(f"INSERT INTO {t} BY NAME SELECT 2 AS a, NULL AS c")
    return [spark.table(t), spark.sql(f"DESCRIBE {t}")]


def case_inserts_after_shared_clauses(spark):
    odd, sums = table(spark, "n BIGINT"), table(spark, "total BIGINT, k INT", "PARTITIONED BY (k)")
    spark.sql(f"WITH s AS (SELECT 9 AS n) INSERT INTO {odd} SELECT n FROM s")
    spark.sql(f"""
        WITH s AS (SELECT id FROM range(5)) FROM s
        INSERT INTO {odd} SELECT id WHERE id % 2 = 1
        INSERT OVERWRITE TABLE {sums} PARTITION (k = 1) SELECT sum(id);""")
    return [spark.table(odd), spark.table(sums)]


def case_a_table_like_another(spark):
    model, copy = (
        table(spark, "day INT, code CHAR(2) COMMENT 'ISO'", "PARTITIONED BY (DAY)"),
        new_name(),
    )
    spark.sql(f"CREATE TABLE {copy} LIKE {model}")
    spark.sql(f"INSERT INTO {copy} VALUES ('a', 1), ('b', NULL), ('c', 12)")
    listings = [
        f"DESCRIBE {copy}",
        f"SHOW PARTITIONS {copy}",
        f"SHOW PARTITIONS {copy} PARTITION (day = 1)",
    ]
    return [spark.table(model), spark.table(copy), *map(spark.sql, listings)]


def case_a_views_column_list(spark):
    view = new_name()
    spark.sql(f"CREATE TEMP VIEW {view} (a COMMENT 'first', b) COMMENT 'c' AS SELECT 1, 'x'")
    queries = ["SELECT 1", "SELECT 1, 2, 3"]
    refusals = [
        condition(spark.sql, f"CREATE TEMP VIEW {new_name()} (a, b) AS {q}") for q in queries
    ]
    return [spark.sql(f"DESCRIBE {view}"), spark.sql("DESCRIBE QUERY SELECT 1 AS a"), refusals]


def case_malformed_statements(spark):
    endings = [
        "(a INT, A INT) USING json",
        "(a INT) USING json PARTITIONED BY (a)",
        "(a ARRAY<INT>) USING csv",
        "(a VARCHAR) USING csv",
        "(a INT) USING csv LOCATION '/a' OPTIONS (PATH '/b')",
        "(a INT) USING csv LOCATION '/a' LOCATION '/b'",
        "(a INT) USING csv TBLPROPERTIES ('external' = 'true')",
    ]
    statements = [f"CREATE TABLE {new_name()} {ending}" for ending in endings]
    statements += ["CREATE DATABASE global_temp", "DROP VIEW IF EXISTS v PURGE", "SHOW TABLES LIKE"]
    return [condition(spark.sql, statement) for statement in statements]


def case_frames_and_views_follow_their_table(spark):
    t, view, cached = table(spark, "n INT, day INT", "PARTITIONED BY (day)"), new_name(), new_name()
    frames = [spark.table(t), spark.sql(f"SELECT n FROM {t} WHERE day = 2")]
    spark.table(t).createTempView(view)
    spark.sql(f"CACHE TABLE {cached} AS SELECT * FROM {t}")
    counts = []
    for statement in ("INSERT INTO {} VALUES (1, 1), (2, 2)", "INSERT OVERWRITE {} VALUES (3, 2)"):
        spark.sql(statement.format(t))
        counts.append([df.count() for df in (*frames, spark.table(view), spark.table(cached))])
    return counts


def case_refresh_lists_a_views_files_again(spark, tmp):
    view = new_name()
    put(tmp / "a.json", '{"n": 1}')
    spark.sql(f"CREATE TEMP VIEW {view} USING json OPTIONS (path '{tmp}')")
    put(tmp / "b.json", '{"n": 2}')
    spark.sql(f"REFRESH TABLE {view}")
    return spark.table(view)


def case_the_catalogs_arguments(spark, tmp):
    name, schema = new_name(), spark.sql("SELECT 'x' AS a, 'y' AS b").schema
    put(tmp / "a.csv", "a;b\n1;-\n")
    spark.catalog.createTable(name, str(tmp), "csv", schema, "It's here", header="true", sep=";")
    (listed,) = spark.catalog.listTables(pattern=name)
    return [listed.description, spark.read.option("nullValue", "-").table(name)]
