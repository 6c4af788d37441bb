import pytest

from firesteel.sql import SparkSession


@pytest.fixture
def cramped(tmp_path):
    """A session in which a few thousand rows spill."""
    builder = SparkSession.builder.master("local[2]").config("spark.local.dir", str(tmp_path))
    with builder.config("spark.firesteel.memory", "4m").getOrCreate() as session:
        yield session
