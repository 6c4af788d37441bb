"""Arrays, maps, structs, generators and higher-order functions."""

from pyspark.sql import functions as F
from run import ansi_off, probe

A, M, S = F.col("a"), F.col("m"), F.col("s")
ARRAYS = [[3, None, 1, 3], [2], [], None]


def arrays(spark, *exprs):
    return probe(spark, "a array<int>", ARRAYS, *exprs)


def maps(spark, *exprs):
    return probe(spark, "m map<string,int>", [{"x": 1, "y": None}, {}, None], *exprs)


def orders(spark):
    rows = [(1, ("Ann", ("Oslo", "0150")), [("pen", 2), ("ink", 1)]), (2, None, [])]
    return spark.createDataFrame(
        rows,
        "id int, s struct<name:string,addr:struct<city:string,zip:string>>, items array<struct<sku:string,n:int>>",
    )


def case_index_bases(spark):
    return probe(
        spark,
        "a array<int>",
        [[10, 20, 30]],
        A[0],
        A.getItem(1),
        F.element_at("a", 1),
        F.element_at("a", -1),
        F.get("a", 9),
        F.try_element_at("a", F.lit(9)),
    )


@ansi_off
def case_out_of_range_and_size_lenient(spark):
    return arrays(spark, A[2], A[-1], F.element_at("a", 3), F.size("a"))


def case_size_and_contains(spark):
    return arrays(
        spark,
        F.size("a"),
        F.array_contains("a", 2),
        F.array_position("a", 1),
        F.arrays_overlap("a", F.array(F.lit(2))),
    )


def case_two_sorts_place_nulls_differently(spark):
    return arrays(
        spark,
        F.sort_array("a"),
        F.sort_array("a", asc=False),
        F.array_sort("a"),
        F.reverse("a"),
        F.array_min("a"),
    )


def case_set_operations_keep_order(spark):
    other = F.array(F.lit(1), F.lit(None), F.lit(9))
    return arrays(
        spark,
        F.array_distinct("a"),
        F.array_union("a", other),
        F.array_intersect("a", other),
        F.array_except("a", other),
    )


def case_editing_arrays(spark):
    return arrays(
        spark,
        F.array_remove("a", 3),
        F.array_compact("a"),
        F.array_append("a", 7),
        F.concat("a", F.array(F.lit(0))),
    )


def case_slice_join_flatten(spark):
    return arrays(
        spark,
        F.slice("a", 2, 2),
        F.slice("a", -2, 5),
        F.array_join(A.cast("array<string>"), "/", "?"),
        F.flatten(F.array("a", "a")),
    )


def case_sequence_counts_down(spark):
    return probe(
        spark,
        "n int",
        [3, 1, -1, None],
        F.sequence(F.lit(1), "n"),
        F.array_repeat(F.lit("x"), F.col("n")),
    )


def case_arrays_zip_pads_and_names_fields(spark):
    return probe(
        spark,
        "a array<int>, b array<string>",
        [([1, 2], ["x"])],
        F.arrays_zip("a", "b"),
        F.arrays_zip(F.reverse("a"), "b"),
    )


def case_explode_and_outer(spark):
    df = arrays(spark)
    return [df.select(F.explode("a")), df.withColumn("v", F.explode_outer("a"))]


def case_posexplode(spark):
    df = arrays(spark)
    return [df.select(F.posexplode("a")), df.select(F.posexplode_outer("a").alias("i", "v"), "a")]


def case_explode_map(spark):
    return maps(spark).select(F.explode_outer("m"))


def case_inline_and_explode_structs(spark):
    df = orders(spark)
    return [
        df.select("id", F.inline("items")),
        df.select("id", F.explode("items").alias("it")).select("id", "it.*"),
    ]


def case_map_lookup(spark):
    return maps(
        spark,
        M["x"],
        M.getItem("nope"),
        F.col("m.x"),
        F.map_contains_key("m", "y"),
        F.sort_array(F.map_keys("m")),
        F.size("m"),
    )


def case_literal_map_as_lookup_table(spark):
    table = F.create_map(*[F.lit(v) for v in ("KR", "Korea", "NO", "Norway")])
    return probe(
        spark, "code string", ["KR", "XX", None], table[F.col("code")], F.map_entries(table)
    )


def case_building_maps(spark):
    return probe(
        spark,
        "k array<string>, v array<int>, s string",
        [(["b", "a"], [1, None], "p=1&q=&r")],
        F.map_from_arrays("k", "v"),
        F.map_from_entries(F.arrays_zip("k", "v")),
        "str_to_map(s, '&', '=')",
        "map_concat(map_from_arrays(k, v), map('c', 3))",
    )


def case_nested_field_access_and_names(spark):
    return orders(spark).select(
        "s.addr.CITY", S["name"], S.addr.getField("zip"), "items.sku", "s.*"
    )


def case_struct_field_names(spark):
    return orders(spark).select(
        F.struct("id", F.col("s.name"), F.col("id") + 1, F.lit("x").alias("tag")).alias("a"),
        F.expr("named_struct('k', id)").alias("b"),
    )


def case_with_field_and_drop_fields(spark):
    return orders(spark).select(
        S.withField("addr.city", F.upper("s.addr.city"))
        .withField("vip", F.lit(True))
        .dropFields("addr.zip")
        .alias("s")
    )


def case_transform_and_filter(spark):
    return arrays(
        spark,
        F.transform("a", lambda x, i: x * i),
        F.filter("a", lambda x: x > 1),
        "transform(a, x -> x + size(a))",
    )


def case_exists_and_forall_with_nulls(spark):
    return arrays(spark, F.exists("a", lambda x: x == 2), F.forall("a", lambda x: x > 0))


def case_aggregate_zip_with_and_comparator(spark):
    total = F.aggregate(
        "a", F.lit(0), lambda acc, x: acc + F.coalesce(x, F.lit(0)), lambda acc: acc / 2
    )
    return arrays(
        spark,
        total,
        F.zip_with("a", F.array(F.lit(1), F.lit(2)), lambda x, y: x + y),
        F.array_sort(F.array_compact("a"), lambda x, y: y - x),
    )


def case_map_lambdas(spark):
    return maps(
        spark,
        F.map_filter("m", lambda k, v: v.isNotNull()),
        F.transform_values("m", lambda k, v: v * 2),
        F.transform_keys("m", lambda k, v: F.upper(k)),
    )


def case_group_and_compare_nested_values(spark):
    df = probe(spark, "a array<int>", [[1, None], [1, None], [1], [2], None])
    return df.groupBy("a").count().withColumn("small", F.array(F.lit(1), F.lit(0)) > A)
