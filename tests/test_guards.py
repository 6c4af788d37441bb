"""A condition that can fail sees only the rows that the steps before it let through."""

import pytest

NUMBER = "CAST(text AS INT)"


@pytest.fixture(autouse=True)
def views(spark):
    cells = [(1, "5", [1]), (2, "five", []), (3, "0", [1, 2])]
    spark.createDataFrame(cells, "id int, text string, tags array<int>").createTempView("cells")
    spark.createDataFrame([(1,), (3,)], "id int").createTempView("numeric")


@pytest.mark.parametrize(
    "guarded",
    [
        "cells WHERE id != 2",
        "cells JOIN numeric USING (id)",
        "numeric JOIN cells USING (id)",
        "cells SEMI JOIN numeric USING (id)",
        "cells ANTI JOIN (SELECT 2 AS id) USING (id)",
        "cells c LEFT JOIN numeric n ON c.id = n.id WHERE n.id IS NOT NULL",
        "cells WHERE id IN (SELECT id FROM numeric)",
        "cells LATERAL VIEW explode(tags) t AS tag",
        "cells GROUP BY text HAVING max(id) != 2",
        "cells QUALIFY max(id) OVER (PARTITION BY text) != 2",
    ],
)
def test_a_filter_waits_for_its_guard(spark, guarded):
    rows = spark.sql(f"SELECT text FROM {guarded}").where(f"{NUMBER} > 0")

    assert rows.collect() == [("5",)]


@pytest.mark.parametrize(
    "query",
    [
        f"SELECT text FROM cells c, numeric n WHERE c.id = n.id AND {NUMBER} > 0",
        f"SELECT text FROM cells c SEMI JOIN numeric n ON c.id = n.id AND {NUMBER} > 0",
        f"SELECT max(text) FROM numeric n LEFT JOIN cells c ON c.id = n.id AND {NUMBER} > 0",
        f"SELECT text FROM cells SEMI JOIN (SELECT 5 AS n) ON id != 2 AND {NUMBER} = n",
        f"SELECT text FROM cells LEFT JOIN (SELECT 5 AS n) ON id != 2 AND {NUMBER} = n WHERE n > 0",
        f"SELECT text FROM cells WHERE id != 2 AND {NUMBER} IN (SELECT 5)",
        f"SELECT text FROM cells WHERE id != 2 AND EXISTS (SELECT 1 WHERE {NUMBER} = 5)",
        f"SELECT text FROM cells WHERE id IN (SELECT id FROM numeric) AND {NUMBER} > 0",
        "SELECT text FROM cells WHERE id IN (SELECT id FROM numeric) AND text = 5",
    ],
)
def test_a_later_part_of_a_condition_waits_for_an_earlier_one(spark, query):
    assert spark.sql(query).collect() == [("5",)]


def test_a_row_that_passes_the_guard_still_fails(spark):
    joined = spark.sql("SELECT text FROM cells JOIN (SELECT 2 AS id) USING (id)")

    with pytest.raises(Exception, match="CAST_INVALID_INPUT"):
        joined.where(f"{NUMBER} > 0").collect()


def test_the_condition_still_drops_rows_before_the_join(spark, capsys):
    spark.sql(f"SELECT text FROM cells JOIN numeric USING (id) WHERE {NUMBER} > 0").explain()

    assert "where cast(" in capsys.readouterr().out.split("Join", 1)[1]


def test_an_item_of_a_list_is_computed_only_until_one_matches(spark):
    rows = spark.createDataFrame([(1, "x"), (2, "2"), (3, "4"), (4, None)], "n int, text string")

    def tested(operator):
        return [row[0] for row in rows.selectExpr(f"n {operator} (1, {NUMBER})").collect()]

    assert tested("IN") == [True, True, False, None]
    assert tested("NOT IN") == [False, False, True, None]
