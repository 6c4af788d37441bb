"""Delta's SQL."""

from tests.delta.recording import definition, outcomes


def case_update_and_delete(spark, tmp):
    script = """
        CREATE TABLE t (id INT, v STRING, s STRUCT<a: INT, b: INT>, p INT) USING delta PARTITIONED BY (p)
        INSERT INTO t SELECT id, 'v', named_struct('a', id, 'b', 0), id % 2 FROM range(0, 8, 1, 1)
        UPDATE t SET v = concat(v, id), id = id + 10 WHERE id < 2
        UPDATE t AS x SET x.s.b = x.id WHERE x.p = 1 AND id > 4
        UPDATE t SET p = 2 WHERE id = 2
        UPDATE t SET v = 'no' WHERE id = 100
        UPDATE t SET id = '33' WHERE id = 3
        SELECT * FROM t
        UPDATE t SET id = 'text'
        UPDATE t SET missing = 1
        UPDATE t SET id = 1, id = 2
        UPDATE t SET s = NULL, s.a = 2
        UPDATE t SET id = array(1)
        UPDATE t SET id = 5000000000
        DELETE FROM t WHERE id = 4 OR v = 'v1'
        DELETE FROM t WHERE p = 2
        DELETE FROM t WHERE rand() > 2
        SELECT * FROM t
        DELETE FROM delta.`TMP/db/t`
        SELECT * FROM t
        DESCRIBE HISTORY t
        DELETE FROM missing"""
    return outcomes(spark, tmp, script)


def case_merge(spark, tmp):
    script = """
        CREATE TABLE t USING delta AS SELECT CAST(id AS INT) id, 'old' v FROM range(0, 6, 1, 1)
        CREATE OR REPLACE TEMP VIEW s AS SELECT * FROM VALUES (1, 'a'), (2, 'drop'), (7, 'b'), (8, 'skip'), (NULL, 'n') s(id, v)
        MERGE INTO t USING s ON t.id = s.id
          WHEN MATCHED AND s.v = 'drop' THEN DELETE
          WHEN MATCHED THEN UPDATE SET v = concat(t.v, s.v)
          WHEN NOT MATCHED AND v != 'skip' THEN INSERT (id, v) VALUES (id, upper(s.v))
          WHEN NOT MATCHED BY SOURCE AND id = 4 THEN DELETE
          WHEN NOT MATCHED BY SOURCE AND id = 5 THEN UPDATE SET v = 'stale'
        SELECT * FROM t
        MERGE INTO t a USING (SELECT 1L id, 'star' v, 0 extra UNION ALL SELECT 9, 'star', 0) b ON a.id = b.id
          WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *
        MERGE INTO t USING (SELECT 10 id) s ON t.id = s.id WHEN NOT MATCHED THEN INSERT (id) VALUES (s.id)
        MERGE INTO t USING (SELECT 10 id) s ON t.id = s.id WHEN NOT MATCHED BY TARGET THEN INSERT (id) VALUES (s.id)
        MERGE INTO delta.`TMP/db/t` t USING s ON t.id <=> s.id AND s.id IS NULL WHEN MATCHED THEN UPDATE SET t.id = -1
        MERGE INTO t USING s ON t.id = s.id AND t.id > 100 WHEN MATCHED THEN DELETE
        SELECT * FROM t
        WITH c AS (SELECT 0 id) MERGE INTO t USING c ON t.id = c.id WHEN MATCHED THEN DELETE
        MERGE INTO t USING s ON t.id = s.id WHEN NOT MATCHED BY SOURCE THEN DELETE
        SELECT * FROM t
        DESCRIBE HISTORY t"""
    return outcomes(spark, tmp, script)


def case_merge_mistakes(spark, tmp):
    script = """
        CREATE TABLE t USING delta AS SELECT * FROM VALUES (1, 'a'), (1, 'a'), (2, 'b') t(id, v)
        CREATE OR REPLACE TEMP VIEW s AS SELECT * FROM VALUES (2, 'x'), (2, 'y'), (3, 'z'), (3, 'z') s(id, v)
        MERGE INTO t USING s ON t.id = s.id WHEN MATCHED THEN UPDATE SET *
        MERGE INTO t USING s ON t.id = s.id WHEN MATCHED AND s.v = 'x' THEN DELETE
        SELECT * FROM t
        MERGE INTO t USING s ON t.id = s.id WHEN MATCHED AND s.v = 'no' THEN UPDATE SET *
        MERGE INTO t USING s ON t.id = s.id WHEN NOT MATCHED THEN INSERT *
        MERGE INTO t USING s ON t.id = s.id WHEN MATCHED THEN DELETE
        MERGE INTO t USING (SELECT 1 id, 'both' v) s ON t.id = s.id WHEN MATCHED THEN UPDATE SET *
        SELECT * FROM t
        MERGE INTO t USING s ON id = id WHEN MATCHED THEN DELETE
        MERGE INTO t USING s ON t.id = s.id
        MERGE INTO t USING s ON t.id = s.id WHEN MATCHED THEN DELETE WHEN MATCHED AND t.id = 1 THEN UPDATE SET *
        MERGE INTO t USING s ON t.id = s.id WHEN NOT MATCHED THEN INSERT (id, v) VALUES (1)
        MERGE INTO t USING s ON t.id = s.id AND rand() > 0.5 WHEN MATCHED THEN DELETE
        MERGE INTO s USING t ON t.id = s.id WHEN MATCHED THEN DELETE"""
    return outcomes(spark, tmp, script)


def case_merge_with_schema_evolution(spark, tmp):
    script = """
        CREATE TABLE t USING delta AS SELECT 1 id, 'kept' v, named_struct('a', 1, 'b', 2) s
        MERGE INTO t USING (SELECT 1 id, 'k' v, named_struct('b', 20, 'a', 10) s) u ON t.id = u.id WHEN MATCHED THEN UPDATE SET *
        SELECT * FROM t
        MERGE INTO t USING (SELECT 1 id, 'k' v, named_struct('a', 1, 'b', 2, 'c', 3) s) u ON t.id = u.id WHEN MATCHED THEN UPDATE SET *
        MERGE WITH SCHEMA EVOLUTION INTO t USING (SELECT 1L id, 'x' w UNION ALL SELECT 2, 'y') u ON t.id = u.id
          WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *
        SELECT * FROM t
        MERGE WITH SCHEMA EVOLUTION INTO t USING (SELECT 1 id, 5 named, 6 unnamed) u ON t.id = u.id WHEN MATCHED THEN UPDATE SET named = u.named
        MERGE WITH SCHEMA EVOLUTION INTO t USING (SELECT 1 id, named_struct('a', 7, 'b', 8, 'c', 9) s) u ON t.id = u.id WHEN MATCHED THEN UPDATE SET *
        SELECT * FROM t
        MERGE WITH SCHEMA EVOLUTION INTO t USING (SELECT 1 id, named_struct('c', 90) s) u ON t.id = u.id WHEN MATCHED THEN UPDATE SET *
        SELECT * FROM t
        DESCRIBE t"""
    return outcomes(spark, tmp, script)


def case_corners_of_merge(spark, tmp):
    script = """
        CREATE TABLE t (id INT, v STRING, n DECIMAL(5,2), l ARRAY<STRUCT<a: INT, b: INT>>, m MAP<STRING, INT>, c CHAR(3)) USING delta
        MERGE INTO t USING (SELECT 1 id) s ON t.id = s.id WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN INSERT (id, c) VALUES (s.id, 'a')
        MERGE INTO t USING (SELECT * FROM VALUES (1, 'x'), (2, '2.555') s(id, v)) s ON t.id = s.id
          WHEN MATCHED THEN UPDATE SET V = s.v, l = array(named_struct('b', 1, 'a', 2)), m = map('k', 1L)
          WHEN NOT MATCHED THEN INSERT (t.id, n) VALUES (id, CAST(v AS DOUBLE))
        MERGE INTO t USING (SELECT 1 id WHERE false) s ON t.id = s.id WHEN MATCHED THEN DELETE
        MERGE INTO t USING (SELECT 5 id) s ON false WHEN NOT MATCHED THEN INSERT (id) VALUES (id)
        MERGE INTO t USING (SELECT 2 low) s ON t.id >= s.low WHEN MATCHED AND n IS NULL THEN UPDATE SET v = 'range'
        MERGE INTO t USING (SELECT 0 id) s ON t.id = s.id + 2 WHEN MATCHED AND s.id != 0 THEN UPDATE SET n = 1 / s.id
        UPDATE t SET v = 'padded' WHERE c = 'a'
        SELECT * FROM t
        CREATE OR REPLACE TEMP VIEW whole AS SELECT * FROM t
        MERGE INTO t USING (SELECT max(id) + 1 id FROM whole) s ON t.id = s.id WHEN NOT MATCHED THEN INSERT (id) VALUES (s.id)
        UPDATE db.t SET db.t.v = 'named' WHERE db.t.id = 6
        UPDATE t SET n = 1000
        SELECT id, v FROM t"""
    return outcomes(spark, tmp, script)


def case_inserts(spark, tmp):
    script = """
        CREATE TABLE t (p STRING, n INT, v VARCHAR(3)) USING delta PARTITIONED BY (p)
        INSERT INTO t VALUES ('a', 1, 'x'), ('b', 2L, NULL)
        INSERT INTO t (n, p) VALUES (3, 'c')
        INSERT INTO t BY NAME SELECT 'y' v, 4 n, 'a' p
        INSERT INTO t PARTITION (p = 'd') VALUES (5, 'z')
        INSERT INTO t VALUES ('a', 6, 'long')
        INSERT INTO t VALUES ('a', 6)
        INSERT INTO t VALUES ('a', 6, 'x', 'extra')
        SELECT * FROM t
        INSERT OVERWRITE t PARTITION (p = 'a') VALUES (7, 'o')
        INSERT INTO t REPLACE WHERE n = 2 VALUES ('e', 2, 'r')
        SELECT * FROM t
        INSERT OVERWRITE t VALUES ('f', 8, 'all')
        INSERT INTO delta.`TMP/db/t` VALUES ('g', 9, 'pat')
        SELECT * FROM delta.`TMP/db/t`
        SELECT * FROM t VERSION AS OF 1
        SELECT x.n FROM t FOR VERSION AS OF 2 AS x
        SELECT * FROM delta.`TMP/db/t@v1`
        SELECT * FROM t TIMESTAMP AS OF '2001-01-01'
        SHOW COLUMNS IN t"""
    return outcomes(spark, tmp, script)


def case_creating(spark, tmp):
    script = """
        CREATE TABLE t (id INT NOT NULL COMMENT 'key', v STRING) USING delta COMMENT 'things' TBLPROPERTIES ('team' = 'data')
        DESCRIBE DETAIL t
        SHOW TBLPROPERTIES t
        INSERT INTO t VALUES (1, 'a')
        CREATE TABLE t (id INT) USING delta
        CREATE TABLE IF NOT EXISTS t (other INT) USING delta
        CREATE TABLE again USING delta LOCATION 'TMP/db/t'
        SELECT * FROM again
        CREATE TABLE wrong (other INT) USING delta LOCATION 'TMP/db/t'
        DROP TABLE again
        CREATE OR REPLACE TABLE t (a INT, b INT) USING delta
        SELECT * FROM t
        DESCRIBE t
        SHOW TBLPROPERTIES t
        CREATE OR REPLACE TABLE t USING delta PARTITIONED BY (v) AS SELECT 1 id, 'a' v
        REPLACE TABLE absent (a INT) USING delta
        SELECT * FROM t
        DESCRIBE HISTORY t
        CREATE TABLE delta.`TMP/p` (a INT) USING delta
        CREATE TABLE delta.`TMP/p` (a INT) USING delta
        CREATE OR REPLACE TABLE delta.`TMP/p` USING delta AS SELECT 5 b
        SELECT * FROM delta.`TMP/p`
        CREATE TABLE bad (a INT) USING delta TBLPROPERTIES ('delta.madeUp' = 'x')
        CREATE TABLE bad (a INT) USING delta TBLPROPERTIES ('delta.appendOnly' = 'perhaps')
        ALTER TABLE t RENAME TO u
        SELECT * FROM u
        SHOW TABLES LIKE 'u'
        DROP TABLE u
        SELECT * FROM delta.`TMP/db/u`"""
    return outcomes(spark, tmp, script)


def case_constraints(spark, tmp):
    script = """
        CREATE TABLE t (id INT NOT NULL, n INT, s STRUCT<a: INT NOT NULL>) USING delta LOCATION 'TMP/t'
        INSERT INTO t VALUES (1, 5, named_struct('a', 1))
        INSERT INTO t VALUES (NULL, 5, named_struct('a', 1))
        INSERT INTO t VALUES (2, 5, named_struct('a', NULL))
        ALTER TABLE t ADD CONSTRAINT large CHECK (n > 10)
        ALTER TABLE t ADD CONSTRAINT Positive CHECK (n > 0)
        ALTER TABLE t ADD CONSTRAINT positive CHECK (n > 1)
        INSERT INTO t VALUES (2, -1, named_struct('a', 1))
        INSERT INTO t VALUES (2, NULL, named_struct('a', 1))
        UPDATE t SET n = 0
        MERGE INTO t USING (SELECT 3 id) s ON t.id = s.id WHEN NOT MATCHED THEN INSERT (n, s) VALUES (1, named_struct('a', 1))
        ALTER TABLE t DROP CONSTRAINT absent
        ALTER TABLE t DROP CONSTRAINT IF EXISTS absent
        SHOW TBLPROPERTIES t
        ALTER TABLE t DROP CONSTRAINT positive
        ALTER TABLE t ALTER COLUMN id DROP NOT NULL
        INSERT INTO t VALUES (NULL, -1, named_struct('a', 1))
        SELECT * FROM t
        DESCRIBE HISTORY t"""
    return [*outcomes(spark, tmp, script), definition(tmp / "t")]


def case_altering(spark, tmp):
    script = """
        CREATE TABLE t (id INT, v STRING) USING delta LOCATION 'TMP/t'
        INSERT INTO t VALUES (1, 'a')
        ALTER TABLE t ADD COLUMNS (w DOUBLE COMMENT 'weight')
        ALTER TABLE t ADD COLUMNS (V INT)
        ALTER TABLE t ALTER COLUMN v COMMENT 'value'
        ALTER TABLE t ALTER COLUMN id TYPE BIGINT
        ALTER TABLE t RENAME COLUMN v TO value
        ALTER TABLE t DROP COLUMN w
        ALTER TABLE t SET TBLPROPERTIES ('delta.columnMapping.mode' = 'name', 'note' = 'x')
        ALTER TABLE t RENAME COLUMN v TO `the value`
        ALTER TABLE t DROP COLUMN w
        ALTER TABLE t ADD COLUMN v STRING
        INSERT INTO t VALUES (2, 'b', 'new')
        ALTER TABLE t UNSET TBLPROPERTIES ('note')
        SELECT * FROM t
        SELECT * FROM t WHERE `the value` = 'a'
        SELECT * FROM t VERSION AS OF 1
        DESCRIBE HISTORY t"""
    return [*outcomes(spark, tmp, script), definition(tmp / "t")]


def case_column_mapping(spark, tmp):
    script = """
        CREATE TABLE t (`a b` INT, s STRUCT<`x,y`: INT, l: ARRAY<STRUCT<z: INT>>>, p STRING) USING delta PARTITIONED BY (p)
          LOCATION 'TMP/t' TBLPROPERTIES ('delta.columnMapping.mode' = 'name')
        INSERT INTO t VALUES (1, named_struct('x,y', 2, 'l', array(named_struct('z', 3))), 'a'), (4, NULL, 'b')
        UPDATE t SET `a b` = 10 WHERE s.`x,y` = 2
        ALTER TABLE t RENAME COLUMN p TO q
        SELECT `a b`, s.l[0].z AS z FROM t WHERE q = 'a'
        SELECT * FROM t"""
    return [*outcomes(spark, tmp, script), definition(tmp / "t")]


def case_change_feed(spark, tmp):
    script = """
        CREATE TABLE t (id INT, v STRING, p INT) USING delta PARTITIONED BY (p) LOCATION 'TMP/t' TBLPROPERTIES (delta.enableChangeDataFeed = true)
        INSERT INTO t VALUES (1, 'a', 0), (2, 'b', 0), (3, 'c', 1)
        UPDATE t SET v = 'B' WHERE id = 2
        DELETE FROM t WHERE id = 1
        MERGE INTO t USING (SELECT 2 id, 'm' v, 0 p UNION ALL SELECT 4, 'd', 1) s ON t.id = s.id
          WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT * WHEN NOT MATCHED BY SOURCE THEN DELETE
        DELETE FROM t WHERE p = 1
        INSERT INTO t VALUES (6, 'f', 0)
        INSERT INTO t REPLACE WHERE id = 6 VALUES (6, 'F', 0)
        OPTIMIZE t
        INSERT OVERWRITE t VALUES (5, 'e', 2)
        SELECT id, v, p, _change_type, _commit_version FROM table_changes('t', 0)
        SELECT id, _change_type FROM table_changes('t', 2, 3)
        SELECT count(_commit_timestamp) AS n FROM table_changes_by_path('TMP/t', 9, 100)
        SELECT * FROM table_changes('t', 3, 2)
        SELECT * FROM table_changes('t', 100)
        CREATE TABLE without USING delta AS SELECT 1 id
        SELECT * FROM table_changes('without', 0)"""
    return [*outcomes(spark, tmp, script), definition(tmp / "t")]


def case_generated_columns(spark, tmp):
    from delta.tables import DeltaTable

    builder = DeltaTable.create(spark).location(f"{tmp}/t").addColumn("at", "TIMESTAMP")
    builder.addColumn("day", "DATE", generatedAlwaysAs="CAST(at AS DATE)").partitionedBy(
        "day"
    ).execute()
    spark.sql("SELECT TIMESTAMP'2024-03-09 10:00:00' at").write.format("delta").mode("append").save(
        f"{tmp}/t"
    )
    script = """
        INSERT INTO delta.`TMP/t` VALUES (TIMESTAMP'2024-03-10 10:00:00', DATE'2024-03-10')
        INSERT INTO delta.`TMP/t` VALUES (TIMESTAMP'2024-03-10 10:00:00', DATE'2000-01-01')
        INSERT INTO delta.`TMP/t` (at) VALUES (TIMESTAMP'2024-03-11 10:00:00')
        UPDATE delta.`TMP/t` SET at = at + INTERVAL 1 YEAR WHERE day = '2024-03-09'
        MERGE INTO delta.`TMP/t` t USING (SELECT TIMESTAMP'2020-01-01 00:00:00' at) s ON t.at = s.at WHEN NOT MATCHED THEN INSERT (at) VALUES (s.at)
        SELECT * FROM delta.`TMP/t`"""
    return [*outcomes(spark, tmp, script), definition(tmp / "t")]


def case_features(spark, tmp):
    properties = [
        "'delta.enableDeletionVectors' = 'true'",
        "'delta.enableChangeDataFeed' = 'true', 'delta.columnMapping.mode' = 'id'",
        "'delta.minReaderVersion' = '2', 'delta.minWriterVersion' = '5'",
        "'delta.feature.timestampNtz' = 'supported'",
        "'delta.enableInCommitTimestamps' = 'true'",
        "'delta.checkpointPolicy' = 'v2'",
        "'delta.logretentionduration' = 'interval 20 days'",
    ]
    for at, given in enumerate(properties):
        spark.sql(f"CREATE TABLE delta.`{tmp}/{at}` (id INT) USING delta TBLPROPERTIES ({given})")
    spark.sql(f"CREATE TABLE delta.`{tmp}/v` USING delta AS SELECT parse_json('[1]') v")
    return [definition(tmp / str(at)) for at in [*range(len(properties)), "v"]]


def case_upkeep(spark, tmp):
    script = """
        CREATE TABLE t (id INT, p INT) USING delta PARTITIONED BY (p)
        INSERT INTO t VALUES (1, 0)
        INSERT INTO t VALUES (2, 0)
        INSERT INTO t VALUES (3, 1)
        INSERT INTO t VALUES (4, 1)
        OPTIMIZE t WHERE id = 1
        OPTIMIZE t WHERE p = 0
        OPTIMIZE t
        OPTIMIZE t
        OPTIMIZE t ZORDER BY (p)
        OPTIMIZE t ZORDER BY (absent)
        OPTIMIZE t WHERE p = 1 ZORDER BY (id)
        RESTORE TABLE t TO VERSION AS OF 2
        SELECT * FROM t
        RESTORE t VERSION AS OF 50
        VACUUM t RETAIN 0 HOURS
        VACUUM t DRY RUN
        VACUUM t
        VACUUM 'TMP/db/t' RETAIN 200 HOURS
        DESCRIBE HISTORY t
        DESCRIBE HISTORY delta.`TMP/db/t` LIMIT 1
        DESCRIBE DETAIL 'TMP/db/t'
        VACUUM 'TMP/absent'
        TRUNCATE TABLE t
        SELECT * FROM t"""
    return outcomes(spark, tmp, script)
