"""The `spark` fixture."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from firesteel.sql import SparkSession


@pytest.fixture(scope="session")
def spark(tmp_path_factory: pytest.TempPathFactory) -> "Iterator[SparkSession]":
    """A firesteel session for the whole run, with its warehouse in a temporary folder."""
    from firesteel.conf import SparkConf
    from firesteel.sql import SparkSession

    conf = SparkConf().set("spark.sql.warehouse.dir", tmp_path_factory.mktemp("warehouse"))
    conf.setIfMissing("spark.ui.enabled", False)
    conf.setIfMissing("spark.ui.showConsoleProgress", False)
    with SparkSession.builder.config(conf=conf).getOrCreate() as session:
        yield session
