"""Arrays and maps with nulls, NaN and nested elements, and the functions that choose values."""

from datetime import date, datetime
from decimal import Decimal

from pyspark.sql import functions as F
from run import ansi_off, probe, timezone

NAN = float("nan")
ARRAYS = [[1, None, 3], [], None]


def positioned(spark, positions, *exprs):
    return probe(spark, "a array<int>, n int", [(a, n) for a in ARRAYS for n in positions], *exprs)


def set_functions(spark, element, pairs):
    return probe(
        spark,
        f"a array<{element}>, b array<{element}>",
        pairs,
        F.array_distinct("a"),
        F.array_union("a", "b"),
        F.array_intersect("a", "b"),
        F.array_except("a", "b"),
        F.arrays_overlap("a", "b"),
        F.array_contains("a", F.get("b", 0)),
        F.array_position("a", F.get("b", 0)),
        F.array_remove("a", F.get("b", 0)),
        F.sort_array("a", False),
        "array_sort(a)",
        F.array_max("a"),
        F.array_min("a"),
        F.col("a") == F.col("b"),
        F.col("a") < F.col("b"),
        F.greatest("a", "b"),
    )


def case_sets_of_text(spark):
    pairs = [(["b", None, "", "b", "é"], ["", None]), ([None], ["a"]), ([], [None]), (["a"], None)]
    return set_functions(spark, "string", pairs)


def case_sets_of_nan_and_zeros(spark):
    pairs = [([NAN, 1.0, NAN, None], [NAN]), ([-0.0], [0.0]), ([0.0, -0.0, 1.0], [-0.0])]
    return set_functions(spark, "double", pairs)


def case_sets_of_structs(spark):
    pairs = [([(2, NAN), (None, 1.0), None, (2, NAN)], [(2, NAN)]), ([(1, None)], [(1, None)])]
    return set_functions(spark, "struct<n:int,d:double>", pairs)


def case_sets_of_arrays(spark):
    pairs = [([[1, 2], [1], [], [None], None, [1]], [[1], [None]]), ([[2]], [[2, None]])]
    return set_functions(spark, "array<int>", pairs)


def case_arrays_of_untyped_nulls(spark):
    nulls = "array(null, null)"
    functions = ["array_distinct", "array_compact", "sort_array", "array_max", "reverse", "size"]
    return probe(
        spark,
        "a array<int>",
        ARRAYS,
        *[f"{name}({nulls})" for name in functions],
        "array_union(a, array())",
        f"array_except(a, {nulls})",
        "concat(a, array(), array(null))",
        "array_append(a, null)",
        "array_repeat(null, 2)",
        "element_at(array(null), 1)",
        "try_element_at(map(), 1)",
    )


def case_insert_beyond_the_ends(spark):
    return positioned(
        spark,
        [-6, -4, -3, -1, 1, 4, 6, None],
        F.array_insert("a", "n", 9),
        F.array_prepend("a", F.col("n")),
    )


@ansi_off
def case_positions_beyond_the_ends(spark):
    return positioned(
        spark,
        [-(2**31), -4, -3, -1, 1, 3, 4, None],
        F.slice("a", "n", 2),
        F.element_at("a", F.col("n")),
        F.get("a", "n"),
        F.array_size("a"),
        F.cardinality("a"),
    )


def case_elements_widen(spark):
    return probe(
        spark,
        "a array<int>",
        ARRAYS,
        F.array_append("a", 2**40),
        F.array_contains("a", Decimal("3.0")),
        F.array_position("a", 3.0),
        F.array_union("a", F.array(F.lit(0.5))),
        F.concat("a", F.array(F.lit(Decimal("0.5")))),
    )


def case_flatten_and_join(spark):
    return probe(
        spark,
        "a array<array<string>>",
        [[["a", None], [], ["b"]], [["a"], None], [], None],
        F.flatten("a"),
        F.array_join(F.flatten("a"), ", "),
        F.array_join(F.flatten("a"), "", "?"),
        "array_join(flatten(a), ',', null)",
    )


def case_zip_names_its_fields(spark):
    rows = [([1], ([True, False],)), (None, ([],)), ([], ([],))]
    return probe(
        spark,
        "a array<int>, s struct<flags:array<boolean>>",
        rows,
        F.arrays_zip("a", "s.flags", F.reverse("a").alias("back"), F.array(F.lit("x"))),
    )


def case_sequences_with_steps(spark):
    return probe(
        spark,
        "a tinyint, b long, step int",
        [(1, 10, 4), (5, -5, -5), (3, 3, 0), (1, 2, None)],
        F.sequence("a", "b", "step"),
        F.sequence("a", "a"),
        "sequence(9223372036854775806, 9223372036854775807)",
    )


def case_sequences_of_dates(spark):
    return probe(
        spark,
        "a date, b date",
        [(date(2024, 1, 31), date(2024, 5, 30)), (date(1969, 12, 31),) * 2, (None, None)],
        "sequence(a, b, make_ym_interval(0, 1))",
        "sequence(b, a, make_dt_interval(-45))",
        "sequence(a, b, make_interval(0, 1, 0, 2))",
        "sequence(a, date_add(a, 4), make_dt_interval(0, 36))",
        F.sequence("a", F.date_sub("a", 2)),
    )


@timezone("America/New_York")
def case_sequences_of_times_across_a_clock_change(spark):
    return probe(
        spark,
        "a timestamp, b timestamp",
        [(datetime(2024, 3, 9, 7, 30), datetime(2024, 3, 11, 7, 0))],
        F.sequence("a", "b"),
        "sequence(a, b, make_dt_interval(0, 12))",
        "sequence(b, a, make_dt_interval(0, -25))",
        "sequence(cast(a as timestamp_ntz), cast(b as timestamp_ntz))",
        "sequence(cast(a as date), b, make_dt_interval(1))",
    )


def case_maps_keep_their_order(spark):
    built = F.create_map("k", "v", F.lit("a"), F.lit(0.5))
    return probe(
        spark,
        "k string, v int, m map<string,int>",
        [("z", 1, {"q": None}), ("y", None, None)],
        F.map_keys(built),
        F.map_values(built),
        F.map_entries(F.map_concat("m", built)),
        F.element_at(built, F.col("k")),
        F.try_element_at("m", "k"),
        F.map_contains_key("m", "q"),
    )


def case_map_keys_of_any_type(spark):
    return probe(
        spark,
        "d double, a array<int>",
        [(NAN, [1, None]), (2.0, [])],
        F.create_map(F.lit(NAN), F.lit("nan"), F.lit(2), F.lit("two"))[F.col("d")],
        F.element_at(F.create_map("a", "d"), F.array(F.lit(1), F.lit(None))),
        "map_contains_key(map(2, 0), d)",
        "map_from_entries(array(struct(d, a), null))",
    )


def case_str_to_map_splits_by_patterns(spark):
    return probe(
        spark,
        "s string",
        ["a:1,b:2:3,c", "a=1; b = 2", "", None],
        F.str_to_map("s"),
        F.str_to_map("s", F.lit(r";\s*"), F.lit(" ?= ?")),
        F.str_to_map("s", keyValueDelim=F.lit("=")),
    )


def case_greatest_and_least(spark):
    return probe(
        spark,
        "i int, d double, m decimal(4,1), s string",
        [(1, NAN, Decimal("2.5"), "é"), (None, -1.0, None, "Z"), (None, None, None, None)],
        F.greatest("i", "d"),
        F.least("i", "d", F.lit(None)),
        F.greatest("i", "m"),
        F.least("s", F.lit("a")),
        "greatest(null, null)",
    )


def case_null_substitutes(spark):
    return probe(
        spark,
        "i int, f float, s string",
        [(0, NAN, "0"), (2, 0.0, "1"), (None, None, None)],
        F.nullif("i", "s"),
        F.nullif("f", F.lit(NAN)),
        F.nullifzero("f"),
        F.zeroifnull("f"),
        F.nvl2("s", "i", F.lit(0.5)),
        F.nanvl("f", "f"),
        F.nanvl("f", "i"),
        F.nanvl("f", F.lit(None)),
        F.equal_null("i", F.lit(None)),
        F.typeof(F.array(F.struct("i", "s"))),
        "decode(i, 0, 'zero', null, 'none', 'other')",
        "decode(i, 2, 1)",
    )


def case_errors_are_raised_only_where_reached(spark):
    return probe(
        spark,
        "n int",
        [1, 2],
        F.when(F.col("n") > 5, F.raise_error("large")).otherwise(F.col("n")),
        F.coalesce("n", F.raise_error("missing")),
        F.assert_true(F.col("n") > 0),
    )
