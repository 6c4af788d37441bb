"""Every kind of join as SQL over the views `l` and `r`, and as two nested loops."""

from collections import Counter

import pytest

from firesteel.errors import PySparkException

KINDS = ["inner", "left", "right", "full", "semi", "anti", "mark", "single"]
FILLER = -1


def query(kind, on):
    """Gives the left row's id, and the right one's or the mark."""
    if kind == "mark":
        return f"SELECT l.id a, EXISTS (SELECT 1 FROM r WHERE {on}) b FROM l"
    if kind == "single":
        return f"SELECT l.id a, (SELECT r.id FROM r WHERE {on}) b FROM l"
    return f"SELECT l.id a, {'NULL' if kind in ('semi', 'anti') else 'r.id'} b FROM l {kind} JOIN r ON {on}"


def expected(kind, left, right, matches):
    """`matches` has the right ids for each left id. `None` stands for the error of a single join."""
    pairs = [(a, b) for a in left for b in matches.get(a, ())]
    lonely = [(a, None) for a in left if not matches.get(a)]
    used = {b for _, b in pairs}
    unused = [(None, b) for b in right if b not in used]
    if kind == "single" and any(len(found) > 1 for found in matches.values()):
        return None
    rows = {
        "inner": pairs,
        "left": pairs + lonely,
        "single": pairs + lonely,
        "right": pairs + unused,
        "full": pairs + lonely + unused,
        "semi": [(a, None) for a in left if matches.get(a)],
        "anti": lonely,
        "mark": [(a, bool(matches.get(a))) for a in left],
    }
    return Counter(rows[kind])


def nested_loops(left, right, test):
    return {x[0]: [y[0] for y in right if test(x, y)] for x in left}


def counted(spark, sql):
    rows = spark.sql(sql).groupBy("a", "b").count().collect()
    return Counter({(a, b): count for a, b, count in rows})


def check(spark, kind, on, left_ids, right_ids, matches):
    wanted = expected(kind, left_ids, right_ids, matches)
    if wanted is None:
        with pytest.raises(PySparkException, match="SCALAR_SUBQUERY_TOO_MANY_ROWS"):
            counted(spark, query(kind, on))
    else:
        assert counted(spark, query(kind, on)) == wanted, (kind, on)


def view(spark, name, rows, schema, fillers=0, filled_with=None):
    """Fillers make a side large. They are null but for `filled_with`. Gives the ids."""
    frame = spark.createDataFrame(rows, schema)
    if fillers:
        values = {"id": FILLER, **(filled_with or {})}
        columns = [f"CAST({values.get(column, 'NULL')} AS {kind})" for column, kind in frame.dtypes]
        frame = frame.union(spark.range(0, fillers, 1, 3).selectExpr(*columns))
    frame.createOrReplaceTempView(name)
    return [row[0] for row in rows] + [FILLER] * fillers
