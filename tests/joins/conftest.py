from typing import NamedTuple

import pytest

from firesteel.sql import SparkSession


class Arrangement(NamedTuple):
    """Fillers for each side and a memory budget, which between them decide how a join runs."""

    left: int = 0
    right: int = 0
    memory: str | None = None


# A table has half a megabyte of the smallest budget, which 16,000 rows exceed.
ARRANGEMENTS = {
    "right is built": Arrangement(),
    "left is built": Arrangement(right=16_000, memory="1m"),
    "left is built on two cores": Arrangement(right=110_000),
    "neither fits": Arrangement(left=16_000, right=16_000, memory="1m"),
}


@pytest.fixture(params=ARRANGEMENTS)
def arrangement(request):
    return ARRANGEMENTS[request.param]


@pytest.fixture
def arranged(arrangement, master, tmp_path):
    """A session with the arrangement's budget."""
    settings = {**master, "spark.local.dir": str(tmp_path), "spark.sql.session.timeZone": "UTC"}
    if arrangement.memory:
        settings["spark.firesteel.memory"] = arrangement.memory
    with SparkSession.builder.config(map=settings).getOrCreate() as session:
        yield session
