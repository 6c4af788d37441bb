"""Generated columns, defaults, partitions and metrics, in Delta's SQL."""

from tests.delta.recording import definition, outcomes


def case_generated_columns(spark, tmp):
    script = """
        CREATE TABLE t (id INT, at TIMESTAMP, day DATE GENERATED ALWAYS AS (CAST(at AS DATE)) COMMENT 'c',
          twice INT NOT NULL GENERATED ALWAYS AS ((id + 0) * 2)) USING delta PARTITIONED BY (day) COMMENT 'all'
          TBLPROPERTIES (note = 'kept')
        INSERT INTO t (id, at) VALUES (1, TIMESTAMP '2024-01-02 03:04:05'), (2, NULL)
        INSERT INTO t VALUES (3, NULL, NULL, 7)
        UPDATE t SET id = 5 WHERE id = 2
        SELECT id, day, twice FROM t
        CREATE TABLE u LIKE t
        INSERT INTO u (id) VALUES (4)
        SELECT * FROM u
        SHOW TBLPROPERTIES u
        DESCRIBE DETAIL u"""
    return outcomes(spark, tmp, script)


def case_the_expression_of_a_generated_column(spark, tmp):
    formula = "concat(s, ', (', 'it\\'s')"
    spark.sql(
        f"CREATE TABLE delta.`{tmp}` (s STRING, g STRING GENERATED ALWAYS AS ({formula})) USING delta"
    )
    spark.sql(f"INSERT INTO delta.`{tmp}` (s) VALUES ('a')")
    exists = spark.catalog.tableExists(f"delta.`{tmp}`")
    return [definition(tmp)[0], spark.sql(f"SELECT g FROM delta.`{tmp}`").first()[0], exists]


def case_defaults_in_changes(spark, tmp):
    script = """
        CREATE TABLE t (id INT, n INT DEFAULT 3, v STRING) USING delta
          TBLPROPERTIES ('delta.feature.allowColumnDefaults' = 'supported')
        INSERT INTO t VALUES (1, 10, 'a'), (2, 20, 'b')
        UPDATE t SET n = DEFAULT, v = DEFAULT WHERE id = 1
        SELECT * FROM t"""
    return outcomes(spark, tmp, script)


def case_show_partitions(spark, tmp):
    script = """
        CREATE TABLE t (id INT, n INT, s STRING) USING delta PARTITIONED BY (s, n)
        SHOW PARTITIONS t
        INSERT INTO t VALUES (1, 1, 'a/b'), (2, 1, 'a/b'), (3, NULL, 'c'), (4, 2, 'c'), (5, 3, 'gone')
        DELETE FROM t WHERE id = 5
        SHOW PARTITIONS t
        SHOW PARTITIONS t PARTITION (s = 'c')
        SHOW PARTITIONS t PARTITION (n = '1')
        SHOW PARTITIONS t PARTITION (id = 1)
        SHOW PARTITIONS delta.`TMP/db/t`
        CREATE TABLE plain (id INT) USING delta
        SHOW PARTITIONS plain"""
    return outcomes(spark, tmp, script)


def case_values_that_are_not_of_one_row(spark, tmp):
    merge = "MERGE INTO t USING (SELECT 1 AS id) s ON t.id = s.id"
    script = f"""
        CREATE TABLE t USING delta AS SELECT 1 AS id
        UPDATE t SET id = explode(array(1, 2))
        UPDATE t SET id = sum(id)
        {merge} WHEN MATCHED THEN UPDATE SET id = row_number() OVER (ORDER BY s.id)
        {merge} WHEN NOT MATCHED THEN INSERT (id) VALUES (count(*))
        SELECT * FROM t"""
    return outcomes(spark, tmp, script)


def case_the_metrics_of_a_merge(spark, tmp):
    spark.range(10).write.format("delta").save(str(tmp))
    spark.sql(
        f"""MERGE INTO delta.`{tmp}` t USING (SELECT id FROM range(7, 15)) s ON t.id = s.id
        WHEN MATCHED AND s.id = 7 THEN DELETE WHEN MATCHED THEN UPDATE SET *
        WHEN NOT MATCHED THEN INSERT *
        WHEN NOT MATCHED BY SOURCE AND t.id < 3 THEN DELETE
        WHEN NOT MATCHED BY SOURCE THEN UPDATE SET id = -t.id"""
    )
    metrics = spark.sql(f"DESCRIBE HISTORY delta.`{tmp}` LIMIT 1").first().operationMetrics
    return sorted([name, count] for name, count in metrics.items() if "Rows" in name)
