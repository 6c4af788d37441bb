"""Edges of sorts, set operations, joins, generators, lambdas and samples."""

from datetime import date
from decimal import Decimal

from pyspark.sql import functions as F
from run import ansi_off, ordered, parts, probe, raises

A = F.col("a")
NAN = float("nan")


def staff(spark):
    rows = [(1, "ann", 10, None), (2, "bob", 10, 1), (3, "cy", 20, 1), (4, "di", None, 3)]
    return spark.createDataFrame(rows, "id int, name string, dept int, boss int")


def teams(spark):
    return spark.createDataFrame([(10, "eng"), (30, "hr"), (None, "none")], "dept int, team string")


@ordered
def case_sort_takes_positions(spark):
    df = staff(spark)
    return [
        df.sort(-3, 2),
        df.sort(F.desc("dept")).limit(2),
        df.sort("id").tail(9),
    ]


@ordered
def case_sort_nested_values(spark):
    rows = [
        ([1.0, None], (2, "a")),
        ([1.0], (None, "b")),
        ([NAN], None),
        ([], (2, None)),
        (None, (1, "z")),
    ]
    df = spark.createDataFrame(rows, "a array<double>, s struct<n:int,t:string>")
    return [df.sort("a"), df.sort(F.desc("a")), df.sort("s"), df.sort(F.desc("s"))]


@ordered
def case_sort_nested_values_with_nulls_at_the_other_end(spark):
    df = spark.createDataFrame(
        [((2, "a"),), ((None, "b"),), (None,), ((2, None),)], "s struct<n:int,t:string>"
    )
    return [df.sort(F.asc_nulls_last("s")), df.sort(F.desc_nulls_first("s"))]


@raises
def case_sort_by_map(spark):
    return probe(spark, "m map<string,int>", [{"a": 1}]).sort("m")


@ordered
def case_sort_and_filter_by_aggregates_that_were_not_selected(spark):
    grouped = staff(spark).groupBy("dept").agg(F.max("name").alias("last"))
    return [grouped.orderBy(F.sum("id").desc(), "last"), grouped.where(F.count("*") > 1)]


def case_range_partitions_keep_equal_keys_together(spark):
    df = spark.range(20).withColumn("k", F.col("id") % 7).repartitionByRange(3, "k")
    return df.select("k", F.spark_partition_id().alias("p")).distinct()


def case_union_widens_types(spark):
    a = spark.createDataFrame(
        [(1, Decimal("1.5"), date(2024, 1, 1), [1])], "a int, b decimal(3,1), c date, d array<int>"
    )
    b = spark.createDataFrame(
        [(2.5, 300, None, [2**40])], "a double, b int, c timestamp, d array<long>"
    )
    return a.union(b)


@ansi_off
def case_union_of_text_and_numbers_lenient(spark):
    return probe(spark, "n int", [1]).union(spark.createDataFrame([("x",)], "s string"))


def case_union_of_text_and_numbers(spark):
    return spark.range(1).union(spark.createDataFrame([("7",)], "s string"))


@raises
def case_union_of_incompatible_types(spark):
    return spark.range(1).union(spark.createDataFrame([([1],)], "a array<int>"))


def case_union_by_name_reaches_into_structs(spark):
    a = spark.createDataFrame(
        [((1, "x"), [(1,)])], "s struct<n:int,t:string>, l array<struct<p:int>>"
    )
    b = spark.createDataFrame(
        [([(2, 3)], ("y", True)), (None, None)],
        "l array<struct<q:int,p:int>>, s struct<t:string,u:boolean>",
    )
    return a.unionByName(b, allowMissingColumns=True)


@raises
def case_union_by_name_without_the_column(spark):
    return staff(spark).select("id", "dept").unionByName(teams(spark))


@raises
def case_distinct_of_maps(spark):
    return probe(spark, "m map<string,int>", [{"a": 1}]).distinct()


def case_drop_duplicates_keeps_whole_rows(spark):
    rows = [(1, None, {"a": 1}), (1, "x", {"b": 2}), (2, "y", None)]
    return spark.createDataFrame(rows, "k int, s string, m map<string,int>").dropDuplicates(["k"])


@raises
def case_drop_duplicates_by_unknown_column(spark):
    return staff(spark).dropDuplicates(["nope"])


def case_semi_and_anti_with_further_conditions(spark):
    e, m = staff(spark).alias("e"), staff(spark).alias("m")
    on = (F.col("e.id") == F.col("m.boss")) & (F.col("m.dept") > F.col("e.dept"))
    return [e.join(m, on, "semi"), e.join(m, on, "anti"), e.join(teams(spark), "dept", "anti")]


def case_joins_with_an_empty_side(spark):
    df, none = staff(spark), teams(spark).limit(0)
    kinds = ["inner", "left", "right", "full", "anti"]
    return [*(df.join(none, "dept", how) for how in kinds), none.join(df, "dept", "full")]


def case_filters_above_outer_joins(spark):
    joined = staff(spark).join(teams(spark), "dept", "full")
    left = staff(spark).join(teams(spark), "dept", "left")
    return [
        joined.where("team is null"),
        joined.where("dept > 10"),
        left.where("team is null and id > 3"),
    ]


def case_merged_keys_stay_reachable(spark):
    df, other = staff(spark), teams(spark)
    joined = df.join(other, "dept", "left")
    aliased = df.alias("e").join(other.alias("t"), "dept", "right")
    return [joined.where(other.dept.isNull()), joined.select(other["*"]), aliased.select("e.*")]


def case_self_join_on_the_same_column(spark):
    df = staff(spark)
    other = df.where("id > 1").withColumnRenamed("name", "peer").select("dept", "peer")
    return df.join(other, df.dept == other.dept).select("name", "peer")


def case_self_join_then_drop_the_copy(spark):
    df = staff(spark)
    sizes = df.groupBy("dept").count()
    return df.join(sizes, df.dept == sizes.dept, "left").drop(sizes.dept)


@raises
def case_ambiguous_self_join(spark):
    df = staff(spark)
    other = df.where("id > 1")
    return df.join(other, df.id > other.id)


def case_column_of_a_derived_frame(spark):
    df = staff(spark)
    return df.select(df.where("id > 1").name)


@raises
def case_column_that_was_replaced(spark):
    df = staff(spark)
    return df.withColumn("id", F.lit(0)).select(df.name, df.boss + teams(spark).dept)


def case_three_generations(spark):
    e, m, g = (staff(spark).alias(name) for name in "emg")
    chain = e.join(m, F.expr("e.boss = m.id")).join(g, F.expr("m.boss = g.id"), "left")
    return chain.select("e.name", "m.name", "g.name").where("e.id > 1").drop(F.col("m.name"))


@raises
def case_using_column_on_one_side_only(spark):
    return staff(spark).join(teams(spark), "team")


@raises
def case_unknown_join_type(spark):
    return staff(spark).join(teams(spark), "dept", "sideways")


def case_filter_guards_an_earlier_column(spark):
    df = probe(spark, "a int, b int", [(4, 2), (1, 0)]).withColumn("q", A / F.col("b"))
    return [df.where("b != 0"), df.where("b != 0 and q > 1"), df.drop("q")]


def case_later_columns_see_earlier_aliases(spark):
    df = spark.range(2)
    return [
        df.select((F.col("id") + 1).alias("x"), (F.col("x") * 2).alias("y")),
        df.withColumns({"x": F.lit(5), "y": F.col("x") + 1}),
    ]


def case_two_generators_and_stack(spark):
    df = probe(spark, "a array<int>, m map<string,int>", [([1, 2], {"x": 1, "y": None})])
    return [df.select(F.explode("a"), F.posexplode("m")), df.selectExpr("stack(2, 1, 'a', 2)")]


def case_generator_over_an_aggregate(spark):
    return staff(spark).groupBy("dept").agg(F.explode(F.collect_list("name")).alias("n"))


def case_json_tuple(spark):
    df = probe(
        spark, "j string", ['{"a": 1, "b": {"c": [1, 2]}, "d.e": "x"}', '{"a": null}', "oops", None]
    )
    return df.select(F.json_tuple("j", "a", "b", "d.e", "none"))


@raises
def case_generator_inside_an_expression(spark):
    return probe(spark, "a array<int>", [[1]]).select(F.explode("a") + 1)


@raises
def case_generator_with_too_few_names(spark):
    return probe(spark, "a array<int>", [[1]]).withColumn("v", F.posexplode("a"))


def case_nested_lambdas_capture_columns_and_parameters(spark):
    pairs = F.transform("a", lambda x: F.filter("a", lambda y, i: y + i > x + F.col("n")))
    return probe(spark, "a array<int>, n int", [([3, 1, 2], 0), ([5, None], -9), (None, 1)], pairs)


def case_lambda_names(spark):
    df = probe(spark, "a array<int>", [[1]])
    return df.select(
        F.transform("a", lambda x, i: x + i), F.aggregate("a", F.lit(0), lambda s, x: s + x)
    ).columns


def case_exists_stops_at_the_first_match(spark):
    return probe(spark, "a array<int>", [[1, 0], [20]], F.exists("a", lambda x: 10 / x > 1))


def case_comparator_sorts_long_arrays_stably(spark):
    words = ["pear fig plum kiwi apple date yam lime melon nut pea".split(), ["a"], [], None]
    return probe(
        spark, "a array<string>", words, F.array_sort("a", lambda x, y: F.length(x) - F.length(y))
    )


def case_map_zip_with(spark):
    merged = F.map_zip_with("m", "n", lambda k, x, y: F.coalesce(x, F.lit(0)) + y)
    return probe(
        spark,
        "m map<string,int>, n map<string,int>",
        [({"a": 1, "b": 2}, {"b": 5, "c": 7}), ({}, None)],
        merged,
    )


@raises
def case_aggregate_whose_state_changes_type(spark):
    return probe(spark, "a array<double>", [[1.0]], F.aggregate("a", F.lit(0), lambda s, x: s + x))


def case_field_update_names(spark):
    df = probe(spark, "s struct<a:int,b:int>", [((1, 2),), (None,)])
    return df.select(F.col("s").withField("A", F.lit("x")), F.col("s").dropFields("b", "nope"))


def case_seeded_random_numbers(spark):
    df = spark.range(0, 6, 1, 2)
    return df.select(
        "id", F.rand(7), F.randn(7), F.monotonically_increasing_id(), F.spark_partition_id()
    )


def case_seeded_samples(spark):
    df = spark.range(0, 30, 1, 2)
    by_parity = df.sampleBy(F.col("id") % 2, {0: 0.5}, seed=3)
    return [df.sample(0.5, 11), df.sample(False, 0.1, 4), by_parity, *df.randomSplit([1.0, 3.0], 5)]


def case_cache_keeps_random_values(spark):
    df = spark.range(50).withColumn("u", F.expr("uuid()")).cache()
    result = [df.join(df, "u").count(), df.is_cached, df.select("u").distinct().count()]
    return [*result, df.unpersist().is_cached]


def case_unpivot_all_other_columns(spark):
    return staff(spark).drop("name").melt(["id"], None, "what", "n")


@raises
def case_unpivot_without_a_common_type(spark):
    return staff(spark).unpivot("id", ["name", "dept"], "what", "n")


def case_columns_by_regex(spark):
    df = staff(spark)
    return df.select(df.colRegex("`(ID|d.*)`"))


def case_fill_and_replace_with_odd_names(spark):
    df = spark.createDataFrame(
        [(None, None, 2**40), ("x", 1.0, None)], "`a.b` string, `c d` float, n long"
    )
    return [
        df.fillna("-"),
        df.fillna({"`c d`": "2.5", "N": 1.9}),
        df.replace(1, None),
        df.dropna(how="all", subset="n"),
    ]


def case_missing_values_under_duplicate_names(spark):
    df, other = staff(spark), teams(spark)
    joined = df.join(other, df.dept == other.dept, "full")
    return [joined.fillna(0), joined.distinct()]


def case_transpose(spark):
    return staff(spark).transpose("name")


def case_rows_numbered_across_partitions(spark):
    df = spark.range(0, 7, 1, 3)
    return [
        df.zipWithIndex(),
        df.repartitionById(3, (F.col("id") - 2).cast("int")).select("id", F.spark_partition_id()),
    ]


def case_seeded_uuids(spark):
    return spark.range(0, 400, 1, 2).select("id", F.uuid(-5)).where("id % 199 = 0")


def case_small_results_are_written_as_one_file(spark, tmp):
    df = staff(spark).coalesce(1)
    results = [df.sort("id"), df.groupBy("dept").count(), df.join(teams(spark), "dept", "full")]
    for number, result in enumerate(results):
        result.write.csv(str(tmp / str(number)))
    return [len(parts(tmp / str(number))) for number in range(len(results))]
