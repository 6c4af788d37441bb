import contextlib

import pytest

from firesteel.sql import SparkSession


@pytest.fixture
def master():
    return {"spark.master": "local[2]", "spark.ui.port": "0"}


@pytest.fixture
def start(master):
    """Starts a session with further settings."""
    with contextlib.ExitStack() as sessions:
        yield lambda settings: sessions.enter_context(
            SparkSession.builder.config(map=master | settings).getOrCreate()
        )
