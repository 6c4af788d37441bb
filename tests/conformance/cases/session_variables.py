"""DECLARE, SET VAR, EXECUTE IMMEDIATE and IDENTIFIER."""

from run import outcomes, settings


def case_declare_set_and_drop(spark, tmp):
    script = """
        DECLARE VARIABLE n INT DEFAULT 5
        DECLARE word = 'tea'
        DECLARE empty DECIMAL(5, 2)
        SELECT n, session.word, system.session.EMPTY, typeof(word), typeof(empty)
        DECLARE n INT
        SET VAR n = n * 2, empty = 1.239
        SELECT n, empty
        SET VARIABLE (n, word) = (SELECT max(id), 'jam' FROM range(4))
        SELECT n, word
        SET VAR (n, word) = (SELECT id, 'jam' FROM range(0))
        SELECT n, word
        SET VAR (n, word) = (SELECT 1)
        SET VAR n = 1, N = 2
        SET VAR n = DEFAULT
        SELECT n
        SET VAR n = (SELECT count(*) FROM range(7))
        SELECT n
        SET VAR n = '12'
        SELECT n
        SET VAR n = 'twelve'
        SET VAR n = 3000000000
        SET VAR nothing = 1
        DECLARE OR REPLACE n STRUCT<a: INT> = named_struct('a', 1)
        SELECT n.a, session.n.a
        DECLARE bad INT DEFAULT (SELECT 1)
        DECLARE bad
        DROP TEMPORARY VARIABLE n
        DROP TEMPORARY VARIABLE n
        DROP TEMPORARY VAR IF EXISTS n
        SELECT n
        DROP TEMPORARY VARIABLE session.word
        DROP TEMPORARY VARIABLE empty
    """
    return outcomes(spark, tmp, script)


def case_columns_come_before_variables(spark, tmp):
    script = """
        DECLARE id = 2
        DECLARE top = 1
        SELECT id, session.id FROM range(2)
        SELECT 7 AS top, top + 1
        SELECT * FROM range(4) WHERE id > top
        SELECT id % 2, sum(id) + top FROM range(4) GROUP BY 1 HAVING sum(id) > top + 1
        SELECT (SELECT id + top) FROM range(2)
        SELECT transform(array(5), top -> top + session.top)
        SELECT * FROM range(9) LIMIT top + 1
        CREATE TEMPORARY VIEW above AS SELECT * FROM range(4) WHERE id > top
        SET VAR top = 2
        SELECT * FROM above
        DROP VIEW above
        DROP TEMPORARY VARIABLE id
        DROP TEMPORARY VARIABLE top
    """
    return outcomes(spark, tmp, script)


def case_variables_in_dataframes(spark):
    spark.sql("DECLARE least = 2")
    df = spark.range(4).where("id >= least").selectExpr("id", "least", "session.least + 1")
    spark.sql("DROP TEMPORARY VARIABLE least")
    return df


def case_execute_immediate(spark, tmp):
    script = """
        DECLARE text = 'SELECT ? + ?'
        DECLARE n INT
        EXECUTE IMMEDIATE 'SELECT 1'
        EXECUTE IMMEDIATE text USING 1, 2 * 3
        EXECUTE IMMEDIATE text INTO n USING (4, 5)
        EXECUTE IMMEDIATE 'SELECT :a, :b, :n' USING 'x; --' AS a, n + 1 AS b, n
        EXECUTE IMMEDIATE 'SELECT ' || '2'
        EXECUTE IMMEDIATE 'CREATE TABLE t AS SELECT 3 AS c'
        EXECUTE IMMEDIATE 'SELECT c FROM IDENTIFIER(:name)' USING 't' AS name
        EXECUTE IMMEDIATE 'DROP TABLE t' INTO n
        EXECUTE IMMEDIATE 'SELECT 1, 2' INTO n
        EXECUTE IMMEDIATE 'SELECT :a' USING 1 AS a, 2 AS a
        EXECUTE IMMEDIATE n
        EXECUTE IMMEDIATE CAST(NULL AS STRING)
        DROP TEMPORARY VARIABLE text
        DROP TEMPORARY VARIABLE n
    """
    return outcomes(spark, tmp, script)


def case_identifier(spark, tmp):
    script = """
        DECLARE name = 'db.t'
        CREATE TABLE IDENTIFIER(name) (c INT, `a b` STRING) USING parquet
        INSERT INTO IDENTIFIER('t') VALUES (-1, 'x')
        SELECT IDENTIFIER('c'), IDENTIFIER('t.`a b`') FROM IDENTIFIER('db' || '.t')
        SELECT IDENTIFIER('abs')(c), IDENTIFIER(lower('MAX'))(c) OVER () FROM IDENTIFIER(name)
        SELECT 1 AS IDENTIFIER('one') FROM db.IDENTIFIER('t') ORDER BY one
        SELECT * FROM IDENTIFIER('t; DROP TABLE t')
        SELECT IDENTIFIER('c + 1') FROM t
        SELECT IDENTIFIER(1)
        SELECT IDENTIFIER(CAST(NULL AS STRING))
        SELECT IDENTIFIER('')
        SELECT identifier FROM (SELECT 1 AS identifier)
        DROP TABLE IDENTIFIER(name)
        DROP TEMPORARY VARIABLE name
    """
    return outcomes(spark, tmp, script)


def case_identifier_from_parameters(spark):
    spark.range(3).createOrReplaceTempView("numbers")
    names = {"f": "sum", "c": "id", "t": "numbers"}
    return [
        spark.sql("SELECT IDENTIFIER(:f)(IDENTIFIER(:c)) FROM IDENTIFIER(:t)", names),
        spark.sql("SELECT ?, IDENTIFIER(?), ? FROM IDENTIFIER(? || 's')", [1, "id", 2, "number"]),
        spark.range(2).selectExpr("IDENTIFIER('id')"),
    ]


@settings({"spark.sql.ansi.enabled": "false", "spark.sql.session.timeZone": "Asia/Tokyo"})
def case_a_temporary_view_keeps_its_settings(spark):
    spark.sql("CREATE OR REPLACE TEMP VIEW kept AS SELECT int('a') n, hour(timestamp_seconds(0)) h")
    spark.conf.set("spark.sql.ansi.enabled", "true")
    spark.conf.set("spark.sql.session.timeZone", "UTC")
    return spark.table("kept").collect()
