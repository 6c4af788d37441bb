"""The conformance cases give Spark's results on a cluster too."""

from pathlib import Path

import pytest

from firesteel.sql import SparkSession
from tests.support import recorded

CASES = recorded.cases(Path(__file__).parents[1].glob("conformance/cases/*.py"))


@pytest.fixture(scope="module")
def local_cluster(tmp_path_factory):
    settings = {
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    builder = SparkSession.builder.master("local-cluster[2,1,1024]").config(map=settings)
    with builder.getOrCreate() as session:
        yield session


@pytest.mark.parametrize(("case", "expected"), list(CASES))
def test_gives_sparks_result(local_cluster, case, expected):
    recorded.check(local_cluster, case, expected)
