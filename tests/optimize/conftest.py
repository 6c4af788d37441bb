import contextlib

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
