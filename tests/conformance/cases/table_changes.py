"""ALTER TABLE, VIEW and DATABASE, and defaults."""

from run import layout, outcomes, put

SALES = """
    CREATE TABLE t (item STRING, day INT, shop STRING) USING parquet PARTITIONED BY (day, shop)
    INSERT INTO t VALUES ('tea', 1, 'a'), ('jam', 1, 'b'), ('oil', 2, 'a'), ('rye', NULL, 'x/y')"""


def case_adding_columns(spark, tmp):
    script = """
    ALTER TABLE t ADD COLUMNS (price INT COMMENT 'in cents', code VARCHAR(2))
    ALTER TABLE t ADD COLUMN tags ARRAY<STRING>
    INSERT INTO t VALUES ('fig', 3, 'ab', array('x'), 3, 'a')
    SELECT * FROM t
    DESCRIBE t
    ALTER TABLE t ADD COLUMN ITEM INT
    ALTER TABLE t ADD COLUMN day INT
    ALTER TABLE t ADD COLUMN n INT NOT NULL
    ALTER TABLE missing ADD COLUMN n INT
    CREATE TABLE lines (line STRING) USING text
    ALTER TABLE lines ADD COLUMN n INT
    """
    return outcomes(spark, tmp, SALES + script)


def case_a_new_column_of_csv_and_json_files(spark, tmp):
    script = """
    CREATE TABLE c (a INT) USING csv
    CREATE TABLE h (a INT) USING csv OPTIONS (header true)
    CREATE TABLE j (a INT) USING json
    FROM range(1) INSERT INTO c SELECT 1 INSERT INTO h SELECT 1 INSERT INTO j SELECT 1
    ALTER TABLE c ADD COLUMN b STRING
    ALTER TABLE h ADD COLUMN b STRING
    ALTER TABLE j ADD COLUMN b STRING
    FROM range(1) INSERT INTO c SELECT 2, 'x' INSERT INTO h SELECT 2, 'x' INSERT INTO j SELECT 2, 'x'
    SELECT * FROM c
    SELECT * FROM h
    SELECT * FROM j
    """
    return outcomes(spark, tmp, script)


def case_changing_columns(spark, tmp):
    script = """
    ALTER TABLE t ALTER COLUMN item COMMENT 'what was sold'
    DESCRIBE t item
    ALTER TABLE t CHANGE item item STRING COMMENT 'again'
    ALTER TABLE t CHANGE COLUMN item TYPE STRING
    DESCRIBE t
    ALTER TABLE t ALTER COLUMN item TYPE INT
    ALTER TABLE t ALTER COLUMN day COMMENT 'a key'
    ALTER TABLE t ALTER COLUMN nothing COMMENT 'x'
    ALTER TABLE t ALTER COLUMN item SET NOT NULL
    ALTER TABLE t ALTER COLUMN item DROP NOT NULL
    ALTER TABLE t ALTER COLUMN item FIRST
    ALTER TABLE t RENAME COLUMN item TO thing
    ALTER TABLE t DROP COLUMN item
    ALTER TABLE t REPLACE COLUMNS (a INT)
    """
    return outcomes(spark, tmp, SALES + script)


def case_defaults(spark, tmp):
    script = """
    CREATE TABLE t (n INT, s STRING DEFAULT 'none', d DOUBLE DEFAULT 1 + 1) USING parquet
    INSERT INTO t VALUES (1, DEFAULT, DEFAULT), (DEFAULT, 'given', 3)
    INSERT INTO t (d, n) SELECT DEFAULT, 2
    INSERT INTO t VALUES (3, concat(DEFAULT, 'x'), 1)
    ALTER TABLE t ALTER COLUMN s SET DEFAULT 'later'
    ALTER TABLE t ALTER COLUMN d DROP DEFAULT
    ALTER TABLE t ALTER COLUMN n SET DEFAULT 'text'
    INSERT INTO t (n) VALUES (4)
    INSERT INTO t VALUES (5)
    SELECT * FROM t
    SHOW CREATE TABLE t
    """
    return outcomes(spark, tmp, script)


def case_older_files_give_the_default_of_a_new_column(spark, tmp):
    script = """
    CREATE TABLE t USING parquet AS SELECT 1 n
    ALTER TABLE t ADD COLUMNS (s STRING DEFAULT 'old', d DATE DEFAULT '2020-01-02')
    ALTER TABLE t ALTER COLUMN s SET DEFAULT 'new'
    INSERT INTO t VALUES (2, NULL, NULL), (3, DEFAULT, DEFAULT)
    SELECT * FROM t
    SELECT n FROM t WHERE s = 'old'
    SELECT n FROM t WHERE s IS NULL
    SELECT n FROM t JOIN (SELECT 'old' s) USING (s)
    CREATE TABLE over (n INT, m BIGINT DEFAULT 7) USING parquet LOCATION 'TMP/db/t'
    SELECT * FROM over
    """
    return outcomes(spark, tmp, script)


def case_properties(spark, tmp):
    script = """
    CREATE TABLE t (n INT) USING json TBLPROPERTIES ('Team' = 'sales', retention = 30, 'api.token' 'x')
    SHOW TBLPROPERTIES t
    ALTER TABLE t SET TBLPROPERTIES ('retention' = '60', 'comment' = 'new words')
    ALTER TABLE t UNSET TBLPROPERTIES ('Team')
    ALTER TABLE t UNSET TBLPROPERTIES IF EXISTS ('gone')
    ALTER TABLE t UNSET TBLPROPERTIES ('gone')
    ALTER TABLE t SET TBLPROPERTIES ('location' = '/elsewhere')
    SHOW TBLPROPERTIES t
    SHOW TBLPROPERTIES t ('retention')
    SHOW TBLPROPERTIES t ('gone')
    SHOW CREATE TABLE t
    COMMENT ON TABLE t IS 'other words'
    SHOW CREATE TABLE t
    """
    return outcomes(spark, tmp, script)


def case_renaming(spark, tmp):
    script = """
    CREATE TABLE outside USING json LOCATION 'TMP/outside' AS SELECT 1 n
    ALTER TABLE t ADD PARTITION (day = 7, shop = 'z')
    TRUNCATE TABLE t PARTITION (shop = 'x/y')
    ALTER TABLE t DROP IF EXISTS PARTITION (day = NULL, shop = 'x/y')
    ALTER TABLE t RENAME TO u
    ALTER TABLE outside RENAME TO u
    ALTER TABLE outside RENAME TO default.beyond
    ALTER TABLE outside RENAME TO db.beyond
    SELECT * FROM u
    SHOW PARTITIONS u PARTITION (day = 7)
    SELECT DISTINCT regexp_extract(input_file_name(), '/db/(.)/', 1) FROM u
    SELECT * FROM beyond
    SELECT * FROM t
    CREATE VIEW v AS SELECT 1 n
    ALTER TABLE v RENAME TO w
    ALTER VIEW u RENAME TO w
    ALTER VIEW v RENAME TO w
    CREATE TEMP VIEW fleeting AS SELECT 2 n
    ALTER VIEW fleeting RENAME TO passing
    SELECT * FROM w UNION ALL SELECT * FROM passing
    DROP VIEW passing
    """
    return outcomes(spark, tmp, SALES + script)


def case_adding_and_dropping_partitions(spark, tmp):
    script = """
    ALTER TABLE t ADD PARTITION (day = 3, shop = 'a') PARTITION (shop = 'b', day = '03')
    ALTER TABLE t ADD PARTITION (day = 3, shop = 'a') LOCATION 'TMP/elsewhere'
    ALTER TABLE t ADD IF NOT EXISTS PARTITION (day = 3, shop = 'a')
    ALTER TABLE t ADD PARTITION (day = 4)
    ALTER TABLE t ADD PARTITION (day = 4, town = 'x')
    SHOW PARTITIONS t
    ALTER TABLE t DROP PARTITION (day = 1, shop = 'a'), PARTITION (day = 3, shop = 'b')
    ALTER TABLE t DROP PARTITION (day = 9)
    ALTER TABLE t DROP IF EXISTS PARTITION (day = 9) PURGE
    SHOW PARTITIONS t
    SELECT * FROM t
    INSERT INTO t VALUES ('fig', 1, 'a')
    ALTER TABLE t PARTITION (day = 2, shop = 'a') RENAME TO PARTITION (day = 5, shop = 'c')
    ALTER TABLE t PARTITION (day = 5, shop = 'c') RENAME TO PARTITION (day = 1, shop = 'a')
    ALTER TABLE t PARTITION (day = 8, shop = 'c') RENAME TO PARTITION (day = 9, shop = 'a')
    SELECT * FROM t
    CREATE TABLE plain (n INT) USING json
    ALTER TABLE plain ADD PARTITION (n = 1)
    MSCK REPAIR TABLE plain
    """
    return outcomes(spark, tmp, SALES + script)


def case_a_partition_with_a_location_of_its_own(spark, tmp):
    put(tmp / "first/rows.json", '{"n": 1}')
    put(tmp / "second/rows.json", '{"n": 2}')
    put(tmp / "third/rows.json", '{"n": 3}')
    script = """
    CREATE TABLE t (n INT, day STRING) USING json PARTITIONED BY (day) LOCATION 'TMP/t'
    INSERT INTO t VALUES (0, 'sun')
    ALTER TABLE t ADD PARTITION (day = 'mon') LOCATION 'TMP/first'
      PARTITION (day = 'wed') LOCATION 'TMP/third' PARTITION (day = 'thu') LOCATION 'TMP/none'
    SELECT * FROM t
    ALTER TABLE t PARTITION (day = 'mon') SET LOCATION 'TMP/second'
    INSERT INTO t PARTITION (day = 'mon') VALUES (20)
    INSERT INTO t VALUES (21, 'mon'), (30, 'tue')
    SELECT * FROM t WHERE day > 'a'
    SELECT * FROM json.`TMP/second`
    INSERT OVERWRITE t PARTITION (day = 'wed') VALUES (4)
    SELECT * FROM json.`TMP/third`
    ALTER TABLE t DROP PARTITION (day = 'sun'), PARTITION (day = 'wed')
    SELECT * FROM t
    SELECT * FROM json.`TMP/third` UNION ALL SELECT * FROM json.`TMP/t/day=sun`
    MSCK REPAIR TABLE t
    SHOW PARTITIONS t
    """
    return [outcomes(spark, tmp, script), layout(tmp)]


def case_a_tables_location(spark, tmp):
    put(tmp / "other/rows.json", '{"n": 2}')
    script = """
    CREATE TABLE t USING json LOCATION 'TMP/t' AS SELECT 1 n
    ALTER TABLE t SET LOCATION 'TMP/other'
    INSERT INTO t VALUES (3)
    SELECT * FROM t
    CREATE TABLE p USING json PARTITIONED BY (day) LOCATION 'TMP/p' AS SELECT 1 n, 1 day
    ALTER TABLE p SET LOCATION 'TMP/q'
    INSERT INTO p VALUES (2, 2)
    SELECT * FROM p
    """
    return [outcomes(spark, tmp, script), layout(tmp)]


def case_views(spark, tmp):
    script = """
    CREATE TABLE t USING json AS SELECT 1 n
    CREATE VIEW v (m COMMENT 'a number') COMMENT 'words' TBLPROPERTIES (a = 1) AS SELECT n FROM t
    SHOW CREATE TABLE v
    ALTER VIEW v SET TBLPROPERTIES (b = 2)
    ALTER VIEW v UNSET TBLPROPERTIES (a)
    SHOW TBLPROPERTIES v
    ALTER VIEW v AS SELECT n + 1 AS k FROM t
    SHOW CREATE TABLE v
    ALTER VIEW v AS SELECT * FROM v
    ALTER VIEW t AS SELECT 1
    ALTER VIEW gone AS SELECT 1
    ALTER TABLE v ADD COLUMN x INT
    CREATE VIEW bound WITH SCHEMA BINDING AS SELECT * FROM t
    CREATE VIEW cast_back AS SELECT * FROM t
    CREATE VIEW typed WITH SCHEMA TYPE EVOLUTION AS SELECT * FROM t
    CREATE VIEW free WITH SCHEMA EVOLUTION AS SELECT * FROM t
    DROP TABLE t
    CREATE TABLE t USING json AS SELECT 2.5D n, 'x' s
    SELECT * FROM bound
    SELECT * FROM cast_back
    SELECT * FROM typed
    SELECT * FROM free
    ALTER VIEW bound WITH SCHEMA TYPE EVOLUTION
    SELECT * FROM bound
    """
    return outcomes(spark, tmp, script)


def case_databases(spark, tmp):
    script = """
    CREATE DATABASE other COMMENT 'words' LOCATION 'TMP/one' WITH DBPROPERTIES (a = 1, b = 'x')
    DESCRIBE DATABASE other
    ALTER DATABASE other SET DBPROPERTIES (a = 2)
    ALTER DATABASE other UNSET PROPERTIES (b)
    ALTER DATABASE other SET LOCATION 'TMP/two'
    DESCRIBE DATABASE EXTENDED other
    DESCRIBE DATABASE EXTENDED db
    ALTER DATABASE gone SET DBPROPERTIES (a = 2)
    DROP DATABASE other
    SHOW CURRENT NAMESPACE
    SHOW CATALOGS
    """
    return outcomes(spark, tmp, script)
