"""What a cache serves, and what refreshes or removes it. A file that is changed behind the
session's back shows whether rows come from a cache."""

import uuid

from pyspark import StorageLevel
from pyspark.sql import functions as F
from run import condition, put


def new_name():
    return f"t_{uuid.uuid4().hex}"


def values(frame):
    """By a new action, since Spark plans one DataFrame only once."""
    return sorted(row[0] for row in frame.select("*").collect())


def is_cached(frame):
    return frame.storageLevel.useMemory or frame.storageLevel.useDisk


def read(spark, folder):
    return spark.read.csv(str(folder), "n int")


def append(spark, folder, n, mode="append"):
    spark.range(n, n + 1).coalesce(1).write.csv(str(folder), mode=mode)


def table_over(spark, folder):
    name = new_name()
    put(folder / "a.csv", "1\n")
    spark.sql(f"CREATE TABLE {name} (n INT) USING csv LOCATION '{folder}'")
    return name


def case_a_read_by_path_keeps_to_its_files_until_its_view_is_refreshed(spark, tmp):
    put(tmp / "a.csv", "1\n")
    frame, of_frame, using, query = read(spark, tmp), new_name(), new_name(), new_name()
    frame.createTempView(of_frame)
    spark.sql(f"CREATE TEMP VIEW {using} (n INT) USING csv OPTIONS (path '{tmp}')")
    spark.sql(f"CREATE TEMP VIEW {query} AS SELECT int(_c0) FROM csv.`{tmp}`")
    frames = [frame, spark.table(using), spark.table(query)]
    seen = []
    for change in (
        lambda: append(spark, tmp, 2),
        lambda: spark.catalog.refreshByPath(str(tmp)),
        lambda: spark.catalog.refreshTable(of_frame),
        lambda: spark.catalog.refreshTable(using),
    ):
        change()
        views = [spark.table(name) for name in (of_frame, using, query)]
        seen.append([values(each) for each in frames + views])
    return seen


def case_a_cache_serves_equal_plans_whenever_they_were_defined(spark, tmp):
    put(tmp / "a.csv", "1\n2\n")

    def define():
        doubled = F.transform(F.array("n"), lambda item: item + F.col("n"))[0]
        rows = read(spark, tmp).where("n > 0").withColumn("twice", doubled)
        return rows.groupBy("twice").agg(F.count("*").alias("rows"))

    before = define()
    derived = before.selectExpr("twice + rows")
    define().cache().count()
    put(tmp / "a.csv", "7\n8\n")
    frames = [before, derived, define(), define().toDF("a", "b"), define().join(before, "twice")]
    return [[values(frame), is_cached(frame), frame.is_cached] for frame in frames]


def case_a_cache_serves_no_other_plan(spark, tmp):
    put(tmp / "a.csv", "1,2\n")
    both = spark.read.csv(str(tmp), "n int, m int")
    both.select("n").cache().count()
    both.where("m = 2").cache().count()
    put(tmp / "a.csv", "7,8\n")
    others = [
        both,
        both.select("m"),
        both.select("m", "n"),
        both.groupBy().max("n"),
        both.where("m = 8"),
        both.where("n = 2"),
        spark.read.csv(str(tmp), "n int, m int", sep=",").select("n"),
        spark.read.csv(str(tmp), "n long, m int").select("n"),
    ]
    return [values(both.select("n")), *map(values, others)]


def case_constants_of_other_types_make_other_plans(spark):
    def of(constant):
        return spark.range(3).selectExpr(f"{constant} AS c", "id")

    for constant in ("TIMESTAMP '2024-01-01 00:00:00Z'", "current_date()", "int(NULL)", "1.0"):
        of(constant).cache()
    constants = ["TIMESTAMP_NTZ '2024-01-01 00:00:00'", "DATE '1970-01-01'", "string(NULL)", "1.00"]
    cached = [is_cached(of(constant)) for constant in [*constants, "current_date()", "1.0"]]
    spark.catalog.clearCache()
    return cached


def case_which_writes_refresh_a_cached_folder(spark, tmp):
    seen = []
    for target in ("all/some", "all", "all/some/inner", "all/so", "other"):
        root = tmp / str(len(seen))
        put(root / "all/some/a.csv", "1\n")
        cached = read(spark, root / "all/some").cache()
        total = cached.groupBy().sum().cache()
        total.count()
        put(root / "all/some/a.csv", "7\n")
        append(spark, root / target, 2)
        seen.append([values(cached), values(total), is_cached(cached)])
    return seen


def case_a_write_reads_the_cache_that_it_refreshes(spark, tmp):
    put(tmp / "a.csv", "1\n")
    rows, seen = read(spark, tmp).cache(), []
    for mode in ("append", "overwrite", "append"):
        rows.count()
        rows.selectExpr("n + 1").write.csv(str(tmp), mode=mode)
        seen.append(values(rows))
    return [*seen, values(rows.unpersist())]


def case_a_refreshed_cache_finds_new_partitions(spark, tmp):
    def write(day, mode):
        rows = spark.range(1).selectExpr(f"{day} AS day", f"{day * 10} AS n")
        rows.write.partitionBy("day").option("partitionOverwriteMode", "dynamic").parquet(
            str(tmp), mode=mode
        )

    write(1, "append")
    cached = spark.read.parquet(str(tmp)).where("day < 3").cache()
    seen = [values(cached)]
    for day, mode in ((2, "append"), (3, "append"), (2, "append"), (2, "overwrite")):
        write(day, mode)
        seen.append(values(cached))
    return seen


def case_unpersist_leaves_the_caches_made_from_it(spark, tmp):
    put(tmp / "a.csv", "1\n")
    base = read(spark, tmp).cache()
    filled, unfilled = (base.selectExpr(f"n + {more}").cache() for more in (10, 20))
    filled.count()
    put(tmp / "a.csv", "7\n")
    read(spark, tmp).unpersist()
    return [[values(it), is_cached(it), it.is_cached] for it in (base, filled, unfilled)]


def case_what_statements_do_to_a_cached_table(spark, tmp):
    changes = [
        "UNCACHE TABLE {table}",
        "REFRESH TABLE {table}",
        "REFRESH '{folder}'",
        "INSERT INTO {table} VALUES (3)",
        "INSERT OVERWRITE {table} VALUES (3)",
        "DROP TABLE {table}",
        "CLEAR CACHE",
    ]
    seen = {}
    for change in changes:
        folder = tmp / str(len(seen))
        table = table_over(spark, folder)
        spark.sql(f"CACHE TABLE {table}")
        frames = [spark.table(table), spark.sql(f"SELECT n + 10 FROM {table}"), read(spark, folder)]
        for frame in frames[1:]:
            frame.cache().count()
        put(folder / "a.csv", "7\n")
        spark.sql(change.format(table=table, folder=folder))
        seen[change] = [[values(frame), is_cached(frame)] for frame in frames]
    return seen


def case_what_becomes_of_a_views_caches(spark):
    query, catalog = "SELECT id FROM range(77) WHERE id > 1", spark.catalog
    changes = {
        "uncacheTable": lambda name, _: catalog.uncacheTable(name),
        "UNCACHE TABLE": lambda name, _: spark.sql(f"UNCACHE TABLE {name}"),
        "dropTempView": lambda name, _: catalog.dropTempView(name),
        "DROP VIEW": lambda name, _: spark.sql(f"DROP VIEW {name}"),
        "replace": lambda name, _: spark.range(1).createOrReplaceTempView(name),
        "replace by itself": lambda name, frame: frame.createOrReplaceTempView(name),
    }
    seen = {}
    for label, change in changes.items():
        for is_text in (False, True):
            name, frame = new_name(), spark.sql(query).cache()
            if is_text:
                spark.sql(f"CREATE TEMP VIEW {name} AS {query}")
            else:
                frame.createTempView(name)
            frames = [frame, spark.sql(f"SELECT id + 1 FROM {name}"), frame.selectExpr("id + 2")]
            for each in frames:
                each.cache()
            change(name, frame)
            seen[f"{label}, of {'text' if is_text else 'a frame'}"] = list(map(is_cached, frames))
            catalog.clearCache()
    return seen


def case_a_permanent_view_is_cached_until_it_changes(spark, tmp):
    table, view = table_over(spark, tmp), new_name()
    spark.sql(f"CREATE VIEW {view} AS SELECT n + 1 AS m FROM {table}")
    spark.sql(f"CACHE TABLE {view}")
    put(tmp / "a.csv", "7\n")
    seen = [values(spark.table(view))]
    spark.sql(f"INSERT INTO {table} VALUES (3)")
    old = spark.table(view)
    seen += [values(old), is_cached(old)]
    spark.sql(f"CREATE OR REPLACE VIEW {view} AS SELECT n + 2 AS m FROM {table}")
    return [*seen, is_cached(old), spark.catalog.isCached(view)]


def case_only_cache_table_reads_at_once(spark, tmp):
    seen = []
    for cache in (
        lambda name: spark.sql(f"CACHE TABLE {name}"),
        lambda name: spark.sql(f"CACHE LAZY TABLE {name}"),
        lambda name: spark.sql(f"CACHE TABLE {new_name()} AS SELECT * FROM {name}"),
        spark.catalog.cacheTable,
    ):
        folder = tmp / str(len(seen))
        table = table_over(spark, folder)
        cache(table)
        put(folder / "a.csv", "7\n")
        first = values(spark.table(table))
        put(folder / "a.csv", "8\n")
        seen.append([first, values(spark.table(table)), spark.catalog.isCached(table)])
    return seen


def case_storage_levels(spark, tmp):
    table, seen = table_over(spark, tmp), []
    for level in ("DISK_ONLY_3", "memory_only", "MEMORY_AND_DISK_SER_2", "OFF_HEAP", "NONE"):
        spark.sql(f"CACHE LAZY TABLE {table} OPTIONS ('storageLevel' '{level}')")
        seen.append(repr(spark.table(table).storageLevel))
        spark.catalog.uncacheTable(table)
    spark.catalog.cacheTable(table, StorageLevel.DISK_ONLY)
    seen.append(repr(spark.table(table).cache().storageLevel))
    missing = new_name()
    return [
        *seen,
        condition(spark.catalog.isCached, missing),
        condition(spark.catalog.uncacheTable, missing),
        condition(spark.sql, f"UNCACHE TABLE IF EXISTS {missing}"),
    ]


def case_a_checkpoint_is_no_cache(spark, tmp):
    table = table_over(spark, tmp)
    rows = spark.table(table)
    kept = rows.localCheckpoint()
    spark.sql(f"INSERT INTO {table} VALUES (3)")
    kept.unpersist()
    spark.catalog.clearCache()
    pairs = kept.join(kept.withColumnRenamed("n", "m"))
    facts = [kept.is_cached, is_cached(kept), kept.inputFiles()]
    return [values(kept), values(rows), values(kept.select(rows.n)), pairs, *facts]


def case_only_a_cte_has_one_value_for_all_its_uses(spark):
    unique = F.udf(lambda: uuid.uuid4().hex).asNondeterministic()
    name = new_name()
    spark.udf.register(name, unique)
    frame = spark.range(3).distinct().select(unique().alias("v"))
    numbered = spark.range(3).distinct().select(F.rand().alias("v"))
    twice = "SELECT v FROM c UNION ALL SELECT v FROM c"
    ctes = [
        spark.sql(f"WITH c AS (SELECT {call} AS v FROM range(3)) {twice}")
        for call in (f"{name}()", "rand()", "uuid()")
    ]
    frames = [frame.union(frame), numbered.union(numbered), *ctes]
    return [len(set(values(each))) for each in frames]
