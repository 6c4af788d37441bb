#!/usr/bin/env python3
"""Run conformance cases against whatever `import pyspark` resolves to.

Each `case_*` function of foo.py is compared with its entry in foo.json, which
`--record` writes. Case files import their decorators and utilities from here.
"""

from __future__ import annotations

import argparse
import contextlib
import datetime as dt
import decimal
import inspect
import io
import json
import math
import os
import re
import sys
import tempfile
import time
import traceback
import types
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pyspark.errors
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

Case = Callable[..., Any]
RELATIVE_TOLERANCE = 1e-9


# --- For case files ---------------------------------------------------------


def _mark(**marks: Any) -> Callable[[Case], Case]:
    def decorate(case: Case) -> Case:
        vars(case).update(marks)
        return case

    return decorate


def settings(conf: dict[str, str]) -> Callable[[Case], Case]:
    """Run the case with these session settings."""
    return lambda case: _mark(conf={**vars(case).get("conf", {}), **conf})(case)


def timezone(zone: str) -> Callable[[Case], Case]:
    """Run the case in this session time zone."""
    return settings({"spark.sql.session.timeZone": zone})


ansi_off = settings({"spark.sql.ansi.enabled": "false"})
ordered = _mark(ordered=True)  # the order of rows is part of the result
raises = _mark(raises=True)  # the result is an error class and its condition


def probe(spark: SparkSession, schema: str, rows: list[Any], *exprs: Column | str) -> DataFrame:
    """The given rows, with each expression (a Column or SQL text) added as r1, r2, ..."""
    df = spark.createDataFrame([r if isinstance(r, tuple) else (r,) for r in rows], schema)
    columns = [F.expr(e) if isinstance(e, str) else e for e in exprs]
    return df.select("*", *(c.alias(f"r{i}") for i, c in enumerate(columns, 1)))


def on_sales(spark: SparkSession, *queries: str) -> DataFrame | list[DataFrame]:
    """The result of each query, or of the only one, over the views `sales` and `shops`."""
    sales = [("tea", 1, 4), ("tea", 2, 6), ("jam", 2, 30), (None, 3, 1)]
    schema = "item string, shop int, price int"
    spark.createDataFrame(sales, schema).createOrReplaceTempView("sales")
    shops = [(1, "Oslo"), (2, "Riga"), (9, "Bern")]
    spark.createDataFrame(shops, "shop int, town string").createOrReplaceTempView("shops")
    results = [spark.sql(query) for query in queries]
    return results if len(results) > 1 else results[0]


def printed(action: Callable[..., Any], *args: Any, **kwargs: Any) -> list[str]:
    """The lines that a call such as df.show prints."""
    with contextlib.redirect_stdout(io.StringIO()) as out:
        action(*args, **kwargs)
    return out.getvalue().split("\n")


def condition(action: Callable[..., Any], *args: Any, **kwargs: Any) -> str | None:
    """The condition of the error that a call raises, or None if it succeeds."""
    try:
        action(*args, **kwargs)
    except pyspark.errors.PySparkException as error:
        return error.getCondition()
    return None


@contextlib.contextmanager
def in_new_database(spark: SparkSession, folder: Path) -> Iterator[None]:
    """Work in the database `db`, whose tables lie in `folder`/db."""
    spark.sql(f"CREATE DATABASE db LOCATION '{folder}/db'")
    try:
        spark.sql("USE db")
        yield
    finally:
        spark.sql("USE default")
        spark.sql("DROP DATABASE db CASCADE")


def outcomes(spark: SparkSession, folder: Path, script: str) -> list[Any]:
    """Run statements in a new database. Each gives its rows as text, or its error's condition.

    A line that starts with a space goes on with the one before. `TMP` stands for the folder.
    """
    varying = {"Created Time", "Last Access", "Created By", "Owner", "Partition Parameters"}

    def outcome(statement: str) -> Any:
        try:
            result = spark.sql(statement.replace("TMP", str(folder)))
            rows = [
                "|".join(map(str, row)) for row in result.collect() if str(row[0]) not in varying
            ]
        except pyspark.errors.PySparkException as error:
            return error.getCondition()
        rows = [re.sub(f"(file:(//)?)?{re.escape(str(folder))}", "TMP", row) for row in rows]
        return sorted(rows) if statement.startswith("SELECT") else rows

    statements = re.split(r"\n(?! )", inspect.cleandoc(script))
    with in_new_database(spark, folder):
        return [[statement, outcome(statement)] for statement in statements]


def put(path: Path, content: str | bytes) -> str:
    """Write an input file and return its path."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return str(path)


def parts(folder: Path) -> list[Path]:
    """The data files under an output folder."""
    return sorted(p for p in folder.rglob("*") if p.is_file() and p.name[0] not in "._")


def written(folder: Path) -> list[str]:
    """The lines of the data files under an output folder."""
    return [line for p in parts(folder) for line in p.read_text("utf-8").splitlines()]


def layout(folder: Path) -> list[str]:
    """The folders, relative to an output folder, that hold data files."""
    return sorted({p.parent.relative_to(folder).as_posix() for p in parts(folder)})


# --- Results as JSON --------------------------------------------------------


def dumps(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def encode(value: Any, keep_order: bool) -> Any:
    """A JSON form of a result that keeps apart the Python types in it."""

    def each(items: Any) -> list[Any]:
        return [encode(item, keep_order) for item in items]

    if isinstance(value, DataFrame):
        rows = [each(row) for row in value.collect()]
        return {
            "columns": [[f.name, f.dataType.simpleString()] for f in value.schema.fields],
            "rows": rows if keep_order else sorted(rows, key=dumps),
        }
    if value is None or isinstance(value, (bool, int, str)):
        return value
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else {"float": str(value)}
    if isinstance(value, decimal.Decimal):
        return {"decimal": format(value, "f")}
    for kind in (dt.datetime, dt.date, dt.time, dt.timedelta):
        if isinstance(value, kind):
            return {kind.__name__: str(value)}
    if isinstance(value, (bytes, bytearray)):
        return {"bytes": value.hex()}
    if isinstance(value, tuple) and hasattr(value, "__fields__"):
        return {"row": each(zip(value.__fields__, value, strict=True))}
    if isinstance(value, (list, tuple)):
        return each(value)
    if isinstance(value, dict):
        return {"dict": sorted(each(value.items()), key=dumps)}
    raise TypeError(f"a case cannot return a {type(value).__name__}")


def difference(want: Any, got: Any, keep_order: bool) -> str | None:
    """The first difference between two encoded results, or None if they agree."""
    pairs: list[tuple[Any, Any]]
    if type(want) is not type(got):
        return f"expected {dumps(want)}, got {dumps(got)}"
    if isinstance(want, dict) and want.keys() == got.keys():
        if "rows" in want and not keep_order:
            return difference(want["columns"], got["columns"], True) or bag_difference(
                want["rows"], got["rows"]
            )
        pairs = [(want[key], got[key]) for key in want]
    elif isinstance(want, list) and len(want) == len(got):
        pairs = list(zip(want, got, strict=True))
    elif want == got or (
        isinstance(want, float) and math.isclose(want, got, rel_tol=RELATIVE_TOLERANCE)
    ):
        return None
    else:
        return f"expected {dumps(want)}, got {dumps(got)}"
    return next(filter(None, (difference(w, g, keep_order) for w, g in pairs)), None)


def bag_difference(want: list[Any], got: list[Any]) -> str | None:
    missing, extra = [], list(got)
    for row in want:
        match = next(
            (i for i, other in enumerate(extra) if difference(row, other, True) is None), None
        )
        if match is None:
            missing.append(row)
        else:
            del extra[match]
    return f"missing rows {dumps(missing)}, extra rows {dumps(extra)}" if missing or extra else None


def render(value: Any, indent: str = "") -> str:
    """JSON with one row or line of text per line, so that recordings diff well."""
    flat, inner = dumps(value), indent + " "
    if len(flat) + len(indent) > 100 and isinstance(value, dict):
        items = [
            f"{dumps(k)}: {dumps(v) if k == 'columns' else render(v, inner)}"
            for k, v in value.items()
        ]
    elif len(flat) + len(indent) > 100 and isinstance(value, list):
        items = [render(v, inner) if isinstance(v, dict) else dumps(v) for v in value]
    else:
        return flat
    return f"{flat[0]}\n{inner}" + f",\n{inner}".join(items) + f"\n{indent}{flat[-1]}"


# --- Running ----------------------------------------------------------------


@contextlib.contextmanager
def isolated(spark: SparkSession, conf: dict[str, str]) -> Iterator[Path]:
    """A temporary folder, and session settings that are undone afterwards."""
    with contextlib.ExitStack() as undo:
        for key, value in conf.items():
            before = spark.conf.get(key, None)
            spark.conf.set(key, value)
            if before is None:
                undo.callback(spark.conf.unset, key)
            else:
                undo.callback(spark.conf.set, key, before)
        yield Path(undo.enter_context(tempfile.TemporaryDirectory()))


def evaluate(spark: SparkSession, case: Case) -> dict[str, Any]:
    """Run one case. An error that the case does not declare propagates."""
    marks = vars(case)
    with isolated(spark, marks.get("conf", {})) as tmp:
        args = (spark, tmp)[: len(inspect.signature(case).parameters)]
        try:
            result = encode(case(*args), marks.get("ordered", False))
        except pyspark.errors.PySparkException as error:
            if not marks.get("raises"):
                raise
            public = next(
                c for c in type(error).__mro__ if getattr(pyspark.errors, c.__name__, None) is c
            )
            return {"error": public.__name__, "condition": error.getCondition()}
    if marks.get("raises"):
        raise AssertionError(f"expected an error, got {dumps(result)}")
    return {"result": result}


def load(path: Path) -> dict[str, Case]:
    # Kept out of sys.modules, so that UDFs defined in the file are pickled by value.
    module = types.ModuleType(f"conformance_{path.stem}")
    exec(compile(path.read_text("utf-8"), str(path), "exec"), vars(module))
    return {
        name: case
        for name, case in vars(module).items()
        if name.startswith("case_") and callable(case)
    }


def describe(error: BaseException, verbose: bool) -> str:
    if isinstance(error, KeyboardInterrupt):
        raise error
    return (
        "".join(traceback.format_exception(error))
        if verbose
        else f"{type(error).__name__}: {error}"
    )


def run_file(spark: SparkSession, path: Path, options: argparse.Namespace) -> tuple[int, int]:
    """Check or record one file; return the numbers of passed and failed cases."""
    store = path.with_suffix(".json")
    recorded: dict[str, Any] = json.loads(store.read_text("utf-8")) if store.exists() else {}

    def selected(name: str) -> bool:
        return options.k in f"{path.stem}::{name}"

    def fail(name: str, why: str) -> None:
        print(
            f"FAIL {path.stem}::{name}: {why if options.verbose else ' '.join(why.split())[:300]}",
            flush=True,
        )

    # BaseException, here and below, because that is how a Rust panic reaches Python.
    try:
        cases = load(path)
    except BaseException as error:
        lost = sum(map(selected, recorded))
        if lost or selected(""):
            fail("<import>", describe(error, options.verbose))
            return 0, max(lost, 1)
        return 0, 0

    passed = failed = 0
    for name in filter(selected, cases if options.record else {**cases, **recorded}):
        problem: str | None = None
        try:
            if options.record:
                recorded.pop(name, None)
                recorded[name] = evaluate(spark, cases[name])
            elif name not in cases:
                problem = "recorded, but not in the case file"
            elif name not in recorded:
                problem = "no recorded result"
            else:
                keep_order = vars(cases[name]).get("ordered", False)
                problem = difference(recorded[name], evaluate(spark, cases[name]), keep_order)
        except BaseException as error:
            problem = describe(error, options.verbose)
        if problem is not None:
            failed += 1
            fail(name, problem)
        else:
            passed += 1
            if options.verbose:
                print(f"ok   {path.stem}::{name}", flush=True)
    if options.record and passed + failed:
        store.write_text(
            render({name: recorded[name] for name in cases if name in recorded}) + "\n", "utf-8"
        )
    return passed, failed


def start_session(warehouse: str) -> SparkSession:
    os.environ["TZ"] = "UTC"  # collect() renders timestamps in the zone of the process
    time.tzset()
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    builder = SparkSession.builder.config("spark.sql.shuffle.partitions", "2")
    builder = builder.config("spark.sql.session.timeZone", "UTC")
    if "SPARK_REMOTE" not in os.environ:
        builder = builder.master(os.environ.get("CONFORMANCE_MASTER", "local[1]"))
        builder = builder.config("spark.ui.enabled", "false").config(
            "spark.ui.showConsoleProgress", "false"
        )
        builder = builder.config("spark.sql.warehouse.dir", warehouse)
    return builder.getOrCreate()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--record", action="store_true", help="write the results instead of checking them"
    )
    parser.add_argument(
        "-k", default="", metavar="SUBSTRING", help="only cases whose file::name contains this"
    )
    parser.add_argument(
        "-v", dest="verbose", action="store_true", help="list every case; show failures in full"
    )
    parser.add_argument(
        "paths", nargs="+", type=Path, metavar="PATH", help="a case file or a folder of them"
    )
    options = parser.parse_args()

    here = Path(__file__).resolve()
    files = [
        f
        for p in options.paths
        for f in (sorted(p.rglob("*.py")) if p.is_dir() else [p])
        if f.resolve() != here
    ]
    if not files or not all(f.is_file() for f in files):
        parser.error("every PATH must be a case file or a folder of them")
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(here.parent))  # for `from run import ...` in case files

    passed = failed = 0
    with tempfile.TemporaryDirectory() as warehouse:
        spark = start_session(warehouse)
        try:
            for path in files:
                good, bad = run_file(spark, path, options)
                if good or bad:
                    print(f"{path.name}: {good}/{good + bad}", flush=True)
                passed, failed = passed + good, failed + bad
        finally:
            with contextlib.suppress(Exception):  # a dead engine must not cost the summary
                spark.stop()
    print(f"{passed} passed, {failed} failed")
    return 1 if failed or not passed else 0


if __name__ == "__main__":
    sys.exit(main())
