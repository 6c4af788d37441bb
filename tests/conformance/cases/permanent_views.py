"""Views in the catalog."""

import contextlib

from run import condition


@contextlib.contextmanager
def shop(spark):
    """A database with the table `receipts` and the view `large` over it."""
    spark.sql("CREATE DATABASE shop")
    try:
        spark.sql("USE shop")
        spark.sql("CREATE TABLE receipts (item STRING, amount INT) USING parquet")
        spark.sql("INSERT INTO receipts VALUES ('tea', 3), ('jam', 20)")
        spark.sql(
            """CREATE VIEW large (name COMMENT 'what was sold', total) COMMENT 'over ten' AS
            SELECT * FROM receipts WHERE amount > 10 -- and no less
            """
        )
        yield
    finally:
        spark.catalog.dropTempView("receipts")
        spark.catalog.dropTempView("fleeting")
        spark.sql("USE default")
        spark.sql("DROP DATABASE shop CASCADE")


def case_a_view_reads_its_tables_at_each_use(spark):
    with shop(spark):
        spark.sql("INSERT INTO receipts VALUES ('oil', 11)")
        spark.sql("USE default")
        spark.range(1).createOrReplaceTempView("receipts")
        return sorted(spark.sql("SELECT large.name, shop.large.total FROM shop.large").collect())


def case_listings(spark):
    with shop(spark):
        listed = [spark.sql(f"SHOW {what} LIKE 'large|receipts'") for what in ("TABLES", "VIEWS")]
        tables = spark.catalog.listTables("shop", "large|receipts")
        return [
            [sorted(rows.collect()) for rows in listed],
            spark.sql("DESCRIBE large").collect(),
            sorted((table.name, table.tableType, table.description) for table in tables),
            spark.catalog.tableExists("large"),
        ]


def case_replacing_and_dropping(spark):
    with shop(spark):
        spark.sql("CREATE VIEW IF NOT EXISTS large AS SELECT 1 AS one")
        kept = spark.table("large").columns
        spark.sql("CREATE OR REPLACE VIEW large AS SELECT 1 AS one")
        replaced = spark.table("large").columns
        spark.sql("DROP VIEW large")
        return [kept, replaced, spark.catalog.tableExists("large"), spark.table("receipts").count()]


def case_the_columns_outlast_a_change_of_the_table(spark):
    with shop(spark):
        spark.sql("DROP TABLE receipts")
        spark.sql("CREATE TABLE receipts USING parquet AS SELECT 12L amount, 1 more, 'oil' item")
        widened = [spark.table("large").dtypes, spark.table("large").collect()]
        spark.sql("DROP TABLE receipts")
        spark.sql("CREATE TABLE receipts USING parquet AS SELECT 12 amount")
        return [widened, condition(spark.table, "large")]


def case_a_view_keeps_its_settings(spark):
    with shop(spark):
        spark.conf.set("spark.sql.ansi.enabled", "false")
        spark.sql("CREATE VIEW numbers AS SELECT CAST(item AS INT) AS number FROM receipts")
        spark.conf.set("spark.sql.ansi.enabled", "true")
        return spark.table("numbers").collect()


def case_mistakes(spark):
    statements = [
        "CREATE VIEW large AS SELECT 1 AS one",
        "CREATE VIEW receipts AS SELECT 1 AS one",
        "CREATE OR REPLACE VIEW receipts AS SELECT 1 AS one",
        "CREATE TABLE large (id INT) USING parquet",
        "CREATE VIEW other AS SELECT 1 AS one WHERE EXISTS (SELECT 1 FROM fleeting)",
        "CREATE VIEW other AS SELECT 1 AS one, 2 AS one",
        "CREATE VIEW other (one, two) AS SELECT 1",
        "CREATE OR REPLACE VIEW large AS SELECT * FROM larger",
        "INSERT INTO large VALUES ('oil', 11)",
        "TRUNCATE TABLE large",
        "DROP VIEW receipts",
    ]
    with shop(spark):
        spark.range(1).createOrReplaceTempView("fleeting")
        spark.sql("CREATE VIEW larger AS SELECT * FROM large")
        return [condition(spark.sql, statement) for statement in statements]
