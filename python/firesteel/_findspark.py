"""What `import findspark` gives after `install()`. There is no Spark to find."""

import os
from collections.abc import Iterable


def find() -> str:
    return os.environ.get("SPARK_HOME") or os.path.dirname(__file__)


def init(
    spark_home: str | None = None,
    python_path: str | None = None,
    edit_rc: bool = False,
    edit_profile: bool = False,
) -> None:
    """A Spark home still supplies `conf/spark-defaults.conf`. No start-up file is edited."""
    if spark_home:
        os.environ["SPARK_HOME"] = os.fspath(spark_home)


def add_packages(packages: str | Iterable[str]) -> None:
    """Accepted, as `--packages` is."""


def add_jars(jars: str | Iterable[str]) -> None:
    """Accepted, as `--jars` is."""
