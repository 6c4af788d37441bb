"""Write docs/compatibility.md, by looking up each of PySpark's public names in firesteel."""

import json
import pkgutil
import textwrap
from pathlib import Path

from firesteel._alias import SPARK_VERSION
from firesteel._missing import _Missing
from firesteel.sql import SparkSession

PAGE = Path(__file__).parents[2] / "docs/compatibility.md"
NAMES = Path(__file__).with_name("pyspark_names.json")
STATUSES = ("Implemented", "Refused", "Absent")

INTRODUCTION = f"""\
# Compatibility

<!-- `make docs` generates this page from the code. -->

The public names of PySpark {SPARK_VERSION} in the modules and classes below, and their state in
firesteel.

- **Implemented** names may still refuse some arguments, or differ from Spark on purpose. See
  [the differences](differences.md), [files](files.md), [SQL](sql.md), [RDDs](rdds.md) and
  [UDFs](udfs.md).
- **Refused** names raise a `PySparkNotImplementedError` that names them when they are used.
- **Absent** names raise `AttributeError` or `ImportError`.

Streaming, machine learning and pandas-on-Spark are refused as a whole, and are not counted.
"""


def instance_attributes(spark: SparkSession) -> dict[type, set[str]]:
    """Some of PySpark's properties and methods are set by a constructor here."""
    df = spark.range(1)
    instances = (spark, spark.sparkContext, df, df.na, df.stat)
    return {type(instance): set(vars(instance)) for instance in instances}


def survey(spark: SparkSession, scope_name: str, names: list[str]) -> dict[str, list[str]]:
    """The names of one of PySpark's modules or classes, by their status."""
    scope = pkgutil.resolve_name(scope_name.replace("pyspark", "firesteel", 1))
    on_instances = instance_attributes(spark).get(scope, set())

    def status(name: str) -> str:
        if isinstance(scope, _Missing) or isinstance(getattr(scope, name, None), _Missing):
            return "Refused"
        return "Implemented" if hasattr(scope, name) or name in on_instances else "Absent"

    return {each: [name for name in names if status(name) == each] for each in STATUSES}


def row(*cells: object) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def render(spark: SparkSession) -> str:
    surveys = {
        scope.rpartition(":")[2]: survey(spark, scope, names.split())
        for scope, names in json.loads(NAMES.read_text()).items()
    }
    lines = [INTRODUCTION, row("Module or class", *STATUSES), row("---", *["---:"] * len(STATUSES))]
    for title, groups in surveys.items():
        link = f"[{title}](#{title.lower().replace('.', '')})"
        lines.append(row(link, *map(len, groups.values())))
    for title, groups in surveys.items():
        lines += ["", f"## {title}"]
        for label, names in groups.items():
            if names:
                listed = ", ".join(f"`{name}`" for name in names)
                lines += ["", textwrap.fill(f"**{label}:** {listed}", width=100)]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(render(SparkSession.builder.getOrCreate()))
