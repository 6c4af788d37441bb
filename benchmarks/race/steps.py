"""Everyday ETL steps, on the events that `data.py` generates."""

from benchmarks.race.case import Case


def cases(data: str, out: str) -> dict[str, Case]:
    def same(sql):
        return Case(sql, sql)

    def total(spark_sql, duck_sql=None):
        query = "SELECT sum({}) FROM events"
        return Case(query.format(spark_sql), query.format(duck_sql or spark_sql))

    def written(sql, kind="parquet"):
        header = ", HEADER false" if kind == "csv" else ""
        return Case(
            lambda spark: spark.sql(sql).write.format(kind).save(f"{out}/x"),
            f"COPY ({sql}) TO '{out}/x.{kind}' (FORMAT {kind}{header})",
        )

    def csv_to_parquet(spark):
        spark.read.csv(f"{data}/events.csv", header=True, inferSchema=True).write.parquet(
            f"{out}/x"
        )

    def json_to_parquet(spark):
        spark.read.json(f"{data}/events.json").write.parquet(f"{out}/x")

    def python_udf(spark):
        from pyspark.sql import functions as F

        size = F.udf(lambda text: len(text.split()), "int")
        return spark.table("events").select(F.sum(size("note")))

    def to_pandas(spark):
        return [[len(spark.table("events").select("id", "sku", "price", "ts", "note").toPandas())]]

    def collect(spark):
        return [
            [len(spark.sql("SELECT id, sku, price, ts FROM events WHERE id < 500000").collect())]
        ]

    flat = "id, user_id, sku, country, qty, amount, price, ts, url, note"
    return {
        "count": same("SELECT count(*) FROM events"),
        "needle": same("SELECT id, url, note, payload FROM events WHERE session LIKE 'abcd%'"),
        "nested_field": total("address.zip"),
        "parquet_copy": written("SELECT * FROM events"),
        "to_csv": written(f"SELECT {flat} FROM events", kind="csv"),
        "to_json": written(f"SELECT {flat} FROM events", kind="json"),
        "csv_to_parquet": Case(
            csv_to_parquet, f"COPY (FROM '{data}/events.csv') TO '{out}/x.parquet'"
        ),
        "json_to_parquet": Case(
            json_to_parquet, f"COPY (FROM '{data}/events.json') TO '{out}/x.parquet'"
        ),
        "group_few": same(
            "SELECT country, qty, count(*), sum(amount), avg(price), max(ts) FROM events GROUP BY 1, 2"
        ),
        "group_many": written(
            "SELECT session, count(*) n, sum(amount) s, min(ts) t FROM events GROUP BY 1"
        ),
        "count_distinct": same(
            "SELECT country, count(DISTINCT user_id), count(DISTINCT sku) FROM events GROUP BY 1"
        ),
        "median": same("SELECT country, median(price) FROM events GROUP BY 1"),
        "collect_list": written("SELECT user_id, array_agg(sku) s FROM events GROUP BY 1"),
        "rollup": same(
            "SELECT country, qty, sum(amount) FROM events GROUP BY ROLLUP (country, qty)"
        ),
        "join_small": same(
            "SELECT category, sum(amount) FROM events JOIN products USING (sku) GROUP BY 1"
        ),
        "join_small_first": same(
            "SELECT category, sum(amount) FROM products JOIN events USING (sku) GROUP BY 1"
        ),
        "join_large": written(
            "SELECT id, sku, amount, url, email, segment FROM events LEFT JOIN users USING (user_id)"
        ),
        "join_selective": same(
            "SELECT sum(amount), max(url) FROM events JOIN users USING (user_id) WHERE user_id < 50 AND age > 20"
        ),
        "anti_join": same(
            "SELECT count(*) FROM users u WHERE NOT EXISTS (SELECT 1 FROM events e WHERE e.user_id = u.user_id)"
        ),
        "sort": written(f"SELECT {flat} FROM events ORDER BY sku, ts"),
        "top_n": same("SELECT id, url, note FROM events ORDER BY amount DESC, id LIMIT 100"),
        "latest_per_key": written(
            f"SELECT * FROM (SELECT {flat}, row_number()"
            " OVER (PARTITION BY user_id ORDER BY ts DESC) n FROM events) WHERE n = 1"
        ),
        "running_total": same(
            "SELECT max(t) FROM (SELECT sum(amount) OVER (PARTITION BY sku ORDER BY id) t FROM events)"
        ),
        "explode": Case(
            "SELECT t, count(*) FROM (SELECT explode(tags) t FROM events) GROUP BY 1",
            "SELECT t, count(*) FROM (SELECT unnest(tags) t FROM events) GROUP BY 1",
        ),
        "arithmetic": total("CASE WHEN qty > 5 THEN amount * qty * 0.9 ELSE amount * qty END"),
        "clean_text": total("length(upper(trim(replace(note, 'late', 'slow'))))"),
        "regexp_extract": total("length(regexp_extract(url, '//([a-z0-9]+)[.]', 1))"),
        "split": total("length(split(url, '/')[3])", "length(string_split(url, '/')[4])"),
        "parse_time": total(
            "hour(to_timestamp(ts_text, 'dd/MM/yyyy HH:mm:ss'))",
            "hour(strptime(ts_text, '%d/%m/%Y %H:%M:%S'))",
        ),
        "format_time": total(
            "length(date_format(ts, 'yyyy-MM-dd'))", "length(strftime(ts, '%Y-%m-%d'))"
        ),
        "cast_text": total("CAST(price_text AS DOUBLE)"),
        "json_field": total(
            "CAST(get_json_object(payload, '$.geo.lat') AS DOUBLE)",
            "CAST(payload ->> '$.geo.lat' AS DOUBLE)",
        ),
        "sha2": total("length(sha2(url, 256))", "length(sha256(url))"),
        "python_udf": Case(python_udf, None),
        "to_pandas": Case(to_pandas, None),
        "collect": Case(collect, None),
    }
