"""TABLESAMPLE."""

from run import outcomes


def case_samples(spark, tmp):
    script = """
        CREATE OR REPLACE TEMPORARY VIEW numbers AS SELECT * FROM range(0, 20, 1, 1)
        SELECT * FROM numbers TABLESAMPLE (30 PERCENT) REPEATABLE (7)
        SELECT n.id FROM numbers TABLESAMPLE (BUCKET 1 OUT OF 4) REPEATABLE (1) AS n WHERE id > 3
        SELECT * FROM (SELECT id + 1 FROM numbers) TABLESAMPLE (12.5 PERCENT) REPEATABLE (2) t
        SELECT count(*) FROM numbers TABLESAMPLE (1 + 2 ROWS)
        SELECT count(*) FROM numbers TABLESAMPLE (100 PERCENT) a, numbers TABLESAMPLE (2 ROWS) b
        SELECT count(*) FROM numbers TABLESAMPLE (0 PERCENT)
        SELECT * FROM numbers TABLESAMPLE (101 PERCENT)
        SELECT * FROM numbers TABLESAMPLE (BUCKET 1 OUT OF 4 ON id)
        SELECT * FROM numbers TABLESAMPLE (10M)
        DROP VIEW numbers
    """
    return outcomes(spark, tmp, script)
