"""The step with which scripts ask for Delta's jars."""

from collections.abc import Sequence

from firesteel.sql.column import _wrong_type
from firesteel.sql.session import SparkSession


def configure_spark_with_delta_pip(
    spark_session_builder: SparkSession.Builder, extra_packages: Sequence[str] | None = None
) -> SparkSession.Builder:
    """Give back the builder. Delta is built in, so there is nothing to fetch."""
    if not isinstance(spark_session_builder, SparkSession.Builder):
        _wrong_type("spark_session_builder", "SparkSession.builder", spark_session_builder)
    return spark_session_builder
