"""The order of joins, and the estimates that decide it."""

import itertools
import random
import re

import pytest

from firesteel.sql import functions as F

SIZES = {"sales": 100_000, "items": 5_000, "shops": 200, "towns": 20}


@pytest.fixture(autouse=True)
def tables(spark):
    for name, size in SIZES.items():
        spark.range(size).selectExpr(
            "id", "id % 5000 item", "id % 200 shop", "id % 20 town"
        ).createOrReplaceTempView(name)


@pytest.fixture
def shape(plan_of):
    """A plan's joins as `kind[keys](probe side, build side)`, with `?` after a filtered input."""
    names = {str(size): name for name, size in SIZES.items()}

    def parse(lines):
        (depth, line), below = lines[0], lines[1:]
        starts = [at for at, (other, _) in enumerate(below) if other == depth + 1]
        inputs = [below[start:end] for start, end in itertools.pairwise([*starts, len(below)])]
        if table := re.match(r"Scan range of (\d+)", line):
            return names[table[1]]
        if join := re.match(r"Join: (\w+)(.*)", line):
            keys = re.sub(r"\(.* OR .*\)", "", join[2]).count(" = ")
            return f"{join[1].title()}[{keys}]({', '.join(map(parse, inputs))})"
        return parse(inputs[0]) + "?" * ("where" in line)

    def of(query):
        lines = [(line, line.lstrip(" :+-")) for line in plan_of(query).splitlines()]
        return parse([((len(line) - len(text)) // 3, text) for line, text in lines])

    return of


STAR = "sales.item = items.id AND sales.shop = shops.id AND shops.town = towns.id AND towns.id = 3"


def test_the_written_order_does_not_matter(shape):
    orders = itertools.permutations(SIZES)
    shapes = {shape(f"SELECT 1 FROM {', '.join(order)} WHERE {STAR}") for order in orders}
    assert len(shapes) <= 2
    assert not any("[0]" in each for each in shapes)
    assert all("(sales, Inner[1](shops?, towns?))" in each for each in shapes)


def test_without_the_rule_joins_run_as_written(shape, without):
    query = (
        "SELECT 1 FROM items, shops, sales WHERE items.id = sales.item AND shops.id = sales.shop"
    )
    with without("JoinOrder"):
        assert shape(query) == "Inner[2](Inner[0](items, shops), sales)"
    assert "[0]" not in shape(query)


def test_the_smaller_side_is_built(spark, shape):
    items, sales = spark.table("items"), spark.table("sales").withColumnRenamed("id", "sale")
    assert shape(items.join(sales, items.id == sales.sale)) == "Inner[1](sales, items)"
    assert (
        shape(items.join(sales.where("sale < 100"), items.id == sales.sale))
        == "Inner[1](items?, sales?)"
    )


def test_small_joins_keep_their_order(spark, shape):
    assert shape("SELECT 1 FROM towns JOIN shops USING (id)") == "Inner[1](towns, shops)"


def test_a_column_between_joins_does_not_fix_their_order(spark, shape):
    items, shops = (
        spark.table(name).select(F.col("id").alias(name)) for name in ("items", "shops")
    )
    pairs = items.crossJoin(shops).withColumn("both", F.col("items") + F.col("shops"))
    joined = pairs.join(spark.table("sales"), F.expr("item = items AND shop = shops"))
    assert "[0]" not in shape(joined)
    assert joined.agg(
        F.sum(F.col("both") - F.col("item") - F.col("shop")), F.count("*")
    ).first() == (0, 100_000)


def test_equal_keys_tie_inputs_that_no_condition_does(shape):
    query = (
        "SELECT 1 FROM items, sales, towns WHERE items.item = sales.shop AND towns.id = sales.shop"
    )
    assert shape(query) == "Inner[1](sales, Inner[1](items, towns))"


def test_a_cross_product_of_one_key_is_avoided(shape):
    assert "[0]" not in shape(
        "SELECT 1 FROM items a, items b, items c WHERE a.id = c.id AND b.id = c.id"
    )


def test_a_key_after_a_subquery_still_joins_the_tables(spark):
    query = """SELECT count(*) FROM sales a, sales b
        WHERE a.item >= (SELECT max(item) FROM items WHERE shop = a.shop) AND a.id = b.id"""
    assert spark.sql(query).first() == (4000,)


def test_more_inputs_than_one_search_takes(spark):
    names = [f"r{number}" for number in range(70)]
    ties = " AND ".join(f"{a}.id = {b}.id" for a, b in itertools.pairwise(names))
    tables = ", ".join(f"shops {name}" for name in names[:20] + names[20::2] + names[21::2])
    assert spark.sql(f"SELECT count(*) FROM {tables} WHERE {ties}").first() == (200,)


def test_a_key_that_can_fail_waits_for_the_join_that_guards_it(spark):
    texts = spark.range(100_000).selectExpr("id", "if(id < 5000, string(id), 'x') text")
    guarded = texts.join(spark.table("items").select("id"), "id")
    towns = spark.table("towns").select(F.col("id").alias("town"))
    assert guarded.join(towns, F.expr("CAST(text AS BIGINT) = town")).count() == 20


def test_what_the_branches_of_an_or_share_is_a_key(shape, without):
    query = """SELECT 1 FROM shops s, towns t
        WHERE s.town = t.id AND s.id = 1 AND t.shop = 2 OR s.town = t.id AND s.id = 3 AND t.shop = 4"""
    assert shape(query) == "Inner[1](shops?, towns?)"
    with without("Simplify"):
        assert shape(query) == "Inner[0](shops?, towns?)"


@pytest.mark.parametrize(
    ("kind", "condition", "expected"),
    [
        ("LEFT", "t.shop = 1", "Inner[1](shops, towns?)"),
        ("LEFT", "t.shop = 1 OR t.item IS NOT NULL", "Inner[1](shops, towns?)"),
        ("LEFT", "t.shop = 1 OR s.shop = 1", "Left[1](shops, towns)?"),
        ("LEFT", "t.shop IS NULL", "Left[1](shops, towns)?"),
        ("FULL", "s.shop = 1", "Left[1](shops?, towns)"),
        ("INNER", "s.id < 5", "Inner[1](shops?, towns?)"),
        ("LEFT", "s.id < 5", "Left[1](shops?, towns?)"),
    ],
)
def test_a_filter_above_a_join(shape, kind, condition, expected):
    assert (
        shape(f"SELECT 1 FROM shops s {kind} JOIN towns t ON s.id = t.id WHERE {condition}")
        == expected
    )


def test_every_way_to_write_the_joins_gives_one_plan(spark, shape):
    sales, items = spark.table("sales"), spark.table("items").selectExpr("id item")
    shops = spark.table("shops").where("town < 5").selectExpr("id shop")
    for name, frame in (("i", items), ("s", shops)):
        frame.createOrReplaceTempView(name)
    ways = [
        "SELECT 1 FROM i, s, sales WHERE i.item = sales.item AND s.shop = sales.shop",
        "SELECT 1 FROM i JOIN sales ON i.item = sales.item JOIN s ON s.shop = sales.shop",
        "SELECT 1 FROM sales JOIN i USING (item) JOIN s USING (shop)",
        "SELECT 1 FROM i LEFT JOIN sales USING (item) JOIN s USING (shop)",
        items.join(sales, "item").selectExpr("shop % 1000 key").join(shops, F.expr("key = shop")),
    ]
    assert {shape(way) for way in ways} == {"Inner[1](Inner[1](sales, shops?), items)"}


def test_a_left_join_waits_for_the_inner_join_that_drops_rows(shape):
    query = """SELECT 1 FROM sales LEFT JOIN items ON sales.item = items.id
        JOIN shops ON sales.shop = shops.id AND shops.town = 3"""
    assert shape(query) == "Left[1](Inner[1](sales, shops?), items)"


def test_a_semi_join_goes_where_it_is_cheapest(shape):
    query = "SELECT 1 FROM sales JOIN items ON sales.item = items.id WHERE {}"
    few_items = "items.shop IN (SELECT id FROM towns)"
    assert shape(query.format(few_items)) == "Inner[1](sales, Semi[1](items, towns))"
    all_sales = "items.town = 3 AND sales.shop IN (SELECT id FROM shops)"
    assert shape(query.format(all_sales)) == "Semi[1](Inner[1](sales, items?), shops)"


@pytest.mark.parametrize("seed", range(2))
def test_many_joins_of_all_kinds_give_the_same_rows_in_any_order(spark, without, seed):
    generator, joined, keys = random.Random(seed), spark.range(6000).toDF("k0"), ["k0"]
    for number in range(1, 18):
        kind, new = generator.choice(["inner", "inner", "left", "semi", "anti"]), f"k{number}"
        step = 97 if kind == "anti" else generator.choice([1, 1, 1, 2])
        other = spark.range(0, generator.randint(3000, 9000), step).toDF(new)
        joined = joined.join(other, F.col(generator.choice(keys)) == F.col(new), kind)
        keys += [new] * (kind in ("inner", "left"))
    totals = joined.agg(F.count("*"), *map(F.sum, keys))
    with without("JoinOrder"):
        expected = totals.first()
    assert expected[0] > 0
    assert totals.first() == expected


def test_more_joins_than_one_region_takes(spark):
    joined = spark.table("towns").select("id")
    for number in range(140):
        other = spark.table("shops").selectExpr("id", f"town f{number}")
        joined = joined.join(other, "id", "left" if number % 3 else "inner")
    assert joined.agg(F.sum("f0"), F.sum("f139")).first() == (190, 190)


@pytest.fixture
def estimate(capsys):
    def of(frame):
        frame.explain()
        return int(re.search(r"about ([\d,]+) row", capsys.readouterr().out)[1].replace(",", ""))

    return of


def test_parquet_footers_tell_ranges_and_distinct_values(spark, tmp_path, estimate):
    columns = "id", "id % 365 day", "concat('kind', id % 40) kind", "id % 30 * 100000 sparse"
    spark.range(60_000, numPartitions=1).selectExpr(*columns).write.parquet(str(tmp_path / "t"))
    table = spark.read.parquet(str(tmp_path / "t"))
    frames = [
        table.where("id >= 40000 AND id < 45000"),
        table.where("day BETWEEN 10 AND 19 OR day BETWEEN 100 AND 109"),
        table.where("kind = 'kind17'"),
        table.where("sparse IN (0, 100000)"),
        table.groupBy("kind").count(),
        table.union(table.where("id < 100")).groupBy("day").count(),
        table.where("id < 3000").join(table.select("kind").distinct(), "kind"),
        table.join(spark.range(36).toDF("day"), "day", "semi"),
    ]
    for frame in frames:
        assert 1 / 3 < estimate(frame) / frame.count() < 3, frame


def test_local_rows_are_sampled(spark, estimate):
    frame = spark.createDataFrame([(f"kind{n % 7}",) for n in range(3000)], "kind string")
    assert estimate(frame.distinct()) == 7


def test_cached_rows_are_counted_and_sampled(spark, estimate):
    frame = spark.range(30_000).where("sqrt(id) < 150").selectExpr("hash(id) % 5 kind").cache()
    assert frame.count() == estimate(frame) == 22_500
    assert estimate(frame.distinct()) == 9
    frame.unpersist()
