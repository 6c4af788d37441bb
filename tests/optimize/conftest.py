import contextlib
import io
import re

import pytest

EXCLUDED = "spark.firesteel.optimizer.excludedRules"


@pytest.fixture
def without(spark):
    """`with without("Filters"):` turns rules off."""

    @contextlib.contextmanager
    def excluding(*rules):
        spark.conf.set(EXCLUDED, ",".join(rules))
        try:
            yield
        finally:
            spark.conf.unset(EXCLUDED)

    return excluding


@pytest.fixture
def plan_of(spark):
    """The physical plan of a DataFrame or of SQL text, without its estimates."""

    def of(query):
        frame = spark.sql(query) if isinstance(query, str) else query
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            frame.explain()
        text = printed.getvalue().removeprefix("== Physical Plan ==\n").rstrip()
        return re.sub(r"  \(about [\d,]+ rows?\)$", "", text, flags=re.MULTILINE)

    return of


@pytest.fixture
def small_tables(spark):
    """`t` and `u`. In `t`, `s` is a number unless `a` is 0."""
    rows = [(0, 5, "x"), (1, None, "1"), (2, 7, "2"), (None, 8, None)]
    spark.createDataFrame(rows, "a int, b bigint, s string").createOrReplaceTempView("t")
    rows = [(1, 5, "a"), (None, 6, "b")]
    spark.createDataFrame(rows, "k int, v bigint, w string").createOrReplaceTempView("u")
