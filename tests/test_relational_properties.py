"""Joins and window frames against their definitions, with filters that the optimizer moves."""

from collections import Counter

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from firesteel.sql import Window
from firesteel.sql import functions as F

quick = settings(
    derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture]
)
values = st.none() | st.integers(0, 3)
tables = st.lists(st.tuples(values, values), max_size=7)

# Each condition in SQL, and as a test of (a, b, c, d) that is false where SQL gives null.
CONDITIONS = {
    "a = c": lambda a, b, c, d: a is not None and a == c,
    "d <=> b": lambda a, b, c, d: b == d,
    "b < d": lambda a, b, c, d: None not in (b, d) and b < d,
    "a > 1": lambda a, b, c, d: a is not None and a > 1,
    "b IS NULL": lambda a, b, c, d: b is None,
    "d IS NULL": lambda a, b, c, d: d is None,
    "c = 2": lambda a, b, c, d: c == 2,
    "false": lambda a, b, c, d: False,
}
conditions = st.lists(st.sampled_from(list(CONDITIONS)), max_size=2)


def holds(texts, row):
    return all(CONDITIONS[text](*row) for text in texts)


@quick
@given(
    tables,
    tables,
    conditions,
    conditions,
    st.sampled_from("inner left right full semi anti".split()),
)
def test_joins(spark, left, right, on, where, how):
    condition = F.expr(" AND ".join(["true", *on]))
    df = spark.createDataFrame(left, "a int, b int").join(
        spark.createDataFrame(right, "c int, d int"), condition, how
    )
    rows = [x + y for x in left for y in right if holds(on, x + y)]
    lonely = [(*x, None, None) for x in left if not any(holds(on, x + y) for y in right)]
    if how in ("semi", "anti"):
        df = df.withColumns({name: F.lit(None).cast("int") for name in "cd"})
        rows = (
            lonely
            if how == "anti"
            else [(*x, None, None) for x in left if (*x, None, None) not in lonely]
        )
    if how in ("left", "full"):
        rows += lonely
    if how in ("right", "full"):
        rows += [(None, None, *y) for y in right if not any(holds(on, x + y) for x in left)]

    found = df.where(" AND ".join(["true", *where])).collect()

    assert Counter(map(tuple, found)) == Counter(row for row in rows if holds(where, row))


@quick
@given(tables, st.lists(st.integers(-3, 3), min_size=2, max_size=2), st.booleans())
def test_frames(spark, table, bounds, by_rows):
    start, end = sorted(bounds)
    rows = [(n, key, order or 0) for n, (key, order) in enumerate(table)]
    window = Window.partitionBy("key").orderBy("n" if by_rows else "order")
    window = window.rowsBetween(start, end) if by_rows else window.rangeBetween(start, end)
    df = spark.createDataFrame(rows, "n int, key int, order int")

    found = df.select("n", F.collect_list("n").over(window)).collect()

    def frame(row):
        group = [other for other in rows if other[1] == row[1]]
        place = group.index if by_rows else lambda other: other[2]
        return [other[0] for other in group if start <= place(other) - place(row) <= end]

    assert {n: sorted(members) for n, members in found} == {row[0]: frame(row) for row in rows}
