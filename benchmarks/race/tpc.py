"""The TPC-H and TPC-DS queries.

They are read from the installed `pysail` that PYSAIL names, and never copied into the project.
"""

import os
import re
from pathlib import Path

from benchmarks.race.case import Case


def cases(suite: str) -> dict[str, Case]:
    paths = Path(os.environ["PYSAIL"], "data", suite, "queries").glob("q*.sql")
    return {path.stem: _case(path) for path in sorted(paths, key=lambda path: int(path.stem[1:]))}


def _case(path: Path) -> Case:
    text = re.sub(r"--.*", "", path.read_text())
    # One query makes a view, reads it and drops it. As a CTE, it is one statement.
    text = re.sub(r"(?s)create view (.*?) as(.*?);(.*?);.*", r"with \1 as (\2)\3", text)
    sql = ";".join(statement for statement in text.split(";") if statement.strip())
    return Case(sql, sql.replace("`", '"'))
