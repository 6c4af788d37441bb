"""Each way in and out of an engine. Sail has the same API, and DuckDB a like one for some."""

from functools import cache

from benchmarks.race.case import Case

SCHEMA = "id bigint, key bigint, price double, url string"
COLUMNS = "id, key, price, url"
QUERIES = 1000
TEN_ROWS = [(number, number % 3, number / 2, f"row {number}") for number in range(10)]


def cases(data: str) -> dict[str, Case]:
    @cache
    def arrow_table():
        import pyarrow.parquet

        return pyarrow.parquet.read_table(f"{data}/flat.parquet", columns=COLUMNS.split(", "))

    @cache
    def pandas_frame():
        return arrow_table().to_pandas()

    @cache
    def tuples():
        return list(zip(*arrow_table().slice(0, 200_000).to_pydict().values(), strict=True))

    def flat(spark):
        return spark.table("flat").selectExpr(COLUMNS.split(", "))

    def total(frame):
        return frame.selectExpr("sum(key)", "sum(length(url))")

    def from_python(local):
        def on_duckdb(connection):
            connection.register("given", local())
            return connection.sql("SELECT sum(key), sum(length(url)) FROM given").fetchall()

        return Case(lambda spark: total(spark.createDataFrame(local())), on_duckdb)

    def to_python(on_spark, on_duckdb):
        return Case(
            lambda spark: [[len(on_spark(flat(spark)))]],
            lambda connection: [[len(on_duckdb(connection.sql(f"SELECT {COLUMNS} FROM flat")))]],
        )

    def udf(decorator, function):
        def run(spark):
            from pyspark.sql import functions as F

            size = getattr(F, decorator)(function, "bigint")
            return flat(spark).select(F.sum(size("url")))

        return Case(run, None)

    def arrow_length(urls):
        import pyarrow.compute

        return pyarrow.compute.utf8_length(urls).cast("int64")

    def mapped(method):
        return Case(lambda spark: total(getattr(flat(spark), method)(iter, SCHEMA)), None)

    def grouped(spark):
        groups = flat(spark).selectExpr("id", "key % 1000 AS key", "price", "url").groupBy("key")
        return total(groups.applyInPandas(lambda group: group, SCHEMA))

    def rdd_sums(spark):
        pairs = flat(spark).rdd.map(lambda row: (row.key % 100, len(row.url)))
        return pairs.reduceByKey(int.__add__).collect()

    def small_sql(number):
        rows = ", ".join(str(row) for row in TEN_ROWS)
        return (
            f"SELECT key, sum(id + {number}) FROM (VALUES {rows}) AS t({COLUMNS})"
            " WHERE price > 1 GROUP BY key ORDER BY key"
        )

    def small_queries(run):
        return [row for number in range(QUERIES) for row in run(small_sql(number))]

    def small_frames(spark):
        from pyspark.sql import functions as F

        def run(number):
            frame = spark.createDataFrame(TEN_ROWS, SCHEMA).where(F.col("price") > 1)
            return frame.groupBy("key").agg(F.sum(F.col("id") + number)).orderBy("key").collect()

        return [row for number in range(QUERIES) for row in run(number)]

    def small_on_duckdb(connection):
        return small_queries(lambda sql: connection.execute(sql).fetchall())

    return {
        "from_tuples": Case(lambda spark: total(spark.createDataFrame(tuples(), SCHEMA)), None),
        "from_pandas": from_python(pandas_frame),
        "from_arrow": from_python(arrow_table),
        "collect": to_python(lambda frame: frame.collect(), lambda rows: rows.fetchall()),
        "iterate": to_python(
            lambda frame: [row.id for row in frame.toLocalIterator()],
            lambda rows: [row[0] for row in iter(rows.fetchone, None)],
        ),
        "to_pandas": to_python(lambda frame: frame.toPandas(), lambda rows: rows.df()),
        "to_arrow": to_python(lambda frame: frame.toArrow(), lambda rows: rows.to_arrow_table()),
        "python_udf": udf("udf", lambda url: len(url)),
        "pandas_udf": udf("pandas_udf", lambda urls: urls.str.len()),
        "arrow_udf": udf("arrow_udf", arrow_length),
        "map_in_pandas": mapped("mapInPandas"),
        "map_in_arrow": mapped("mapInArrow"),
        "apply_in_pandas": Case(grouped, None),
        "rdd": Case(rdd_sums, None),
        "small_sql": Case(
            lambda spark: small_queries(lambda sql: spark.sql(sql).collect()), small_on_duckdb
        ),
        "small_frames": Case(small_frames, small_on_duckdb),
    }
