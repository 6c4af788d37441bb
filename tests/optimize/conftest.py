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
