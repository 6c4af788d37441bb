"""One engine's process: worker.py ENGINE SUITE DATA OUTPUT, with the names of cases on stdin.

Every Parquet file in DATA is a view, or for the suite of functions a table in memory. Each engine is
imported only where it runs, since firesteel and Sail's client both own the name `pyspark`, and so
share no environment.
"""

import datetime
import decimal
import gzip
import json
import os
import re
import shutil
import sys
import time
import zlib
from collections.abc import Callable
from itertools import zip_longest
from pathlib import Path

from benchmarks.race import files, functions, interfaces, steps, tpc
from benchmarks.race.case import Case

# Marks a line of stdout as a reply, since an engine may print too.
REPLY = "@@"

# Gives a case's rows, or `None` if it writes files.
Runner = Callable[[Case], list | None]


def peer_sql(case: Case) -> str:
    if not isinstance(case.duckdb, str):
        raise NotImplementedError("the step needs another engine's API")
    return case.duckdb


def start_duckdb(tables: dict[str, str], in_memory: bool) -> Runner:
    import duckdb

    connection = duckdb.connect(config={"default_null_order": "nulls_first_on_asc_last_on_desc"})
    connection.execute("SET autoinstall_known_extensions = false")
    for name, path in tables.items():
        connection.execute(f"CREATE {'TABLE' if in_memory else 'VIEW'} {name} AS FROM '{path}'")

    def run(case: Case) -> list | None:
        if callable(case.duckdb):
            return case.duckdb(connection)
        text = peer_sql(case)
        rows = [row for sql in text.split(";") for row in connection.execute(sql).fetchall()]
        return None if text.startswith("COPY") else rows

    return run


def start_polars(tables: dict[str, str], in_memory: bool) -> Runner:
    import polars

    read = polars.read_parquet if in_memory else polars.scan_parquet
    context = polars.SQLContext({name: read(path) for name, path in tables.items()})

    def run(case: Case) -> list | None:
        text = peer_sql(case)
        if not (copy := re.match(r"COPY \((.*)\) TO '(.*?)'", text)):
            return [row for sql in text.split(";") for row in context.execute(sql).collect().rows()]
        frame, path = context.execute(copy[1]), copy[2]
        if ".csv" in path:
            codec = "gzip" if path.endswith(".gz") else "uncompressed"
            return frame.sink_csv(path, include_header=False, compression=codec)
        return frame.sink_ndjson(path) if path.endswith(".json") else frame.sink_parquet(path)

    return run


def start_pyspark(tables: dict[str, str], in_memory: bool) -> Runner:
    from pyspark.sql import DataFrame, SparkSession

    spark = SparkSession.builder.config("spark.sql.session.timeZone", "UTC").getOrCreate()
    for name, path in tables.items():
        spark.read.parquet(path).createOrReplaceTempView(name)
        if in_memory:
            spark.table(name).cache().count()

    def run(case: Case) -> list | None:
        if isinstance(case.spark, str):
            return [row for sql in case.spark.split(";") for row in spark.sql(sql).collect()]
        result = case.spark(spark)
        return result.collect() if isinstance(result, DataFrame) else result

    return run


def start_sail(tables: dict[str, str], in_memory: bool) -> Runner:
    from pysail.spark import SparkConnectServer

    server = SparkConnectServer("127.0.0.1", 0)
    server.start()
    os.environ["SPARK_REMOTE"] = "sc://{}:{}".format(*server.listening_address)
    run = start_pyspark(tables, in_memory)
    # The server stops when nothing refers to it.
    run.server = server
    return run


ENGINES = {
    "firesteel": start_pyspark,
    "duckdb": start_duckdb,
    "polars": start_polars,
    "sail": start_sail,
}


def as_number(value: object) -> float:
    if isinstance(value, int | float | decimal.Decimal):
        return float(value)
    if isinstance(value, datetime.date):
        return value.toordinal()
    return 0 if value is None else zlib.crc32(str(value).encode()) % 1000


def count_rows(path: Path) -> int:
    import pyarrow.parquet

    if path.suffix == ".parquet":
        return pyarrow.parquet.read_metadata(path).num_rows
    content = path.read_bytes()
    return (gzip.decompress(content) if path.suffix == ".gz" else content).count(b"\n")


def digest(rows: list | None, output: Path) -> list[float]:
    """The number of rows and a sum for each column. Of written files, only the number of rows."""
    if rows is None:
        return [sum(count_rows(path) for path in output.rglob("[!._]*") if path.is_file())]
    # The statements of one case may give rows of different widths.
    return [len(rows), *(sum(map(as_number, column)) for column in zip_longest(*rows))]


def measure(run: Runner, case: Case, output: Path) -> dict:
    """The memory is that of this process alone, without its Python workers."""
    shutil.rmtree(output, ignore_errors=True)
    output.mkdir()
    # This resets the kernel's high-water mark.
    Path("/proc/self/clear_refs").write_text("5")
    try:
        started = time.perf_counter()
        rows = run(case)
        seconds = time.perf_counter() - started
        kilobytes = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])
        return {"seconds": seconds, "megabytes": kilobytes // 1024, "digest": digest(rows, output)}
    except BaseException as error:  # A panic is no Exception.
        return {"error": f"{type(error).__name__}: {' '.join(str(error).split())}"}


def reply(message: dict) -> None:
    print(REPLY + json.dumps(message), flush=True)


def cases_of(suite: str, data: str, output: str) -> dict[str, Case]:
    match suite:
        case "steps":
            return steps.cases(data, output)
        case "functions":
            return functions.cases()
        case "files":
            return files.cases(data, output)
        case "interfaces":
            return interfaces.cases(data)
    return tpc.cases(suite)


def main(engine: str, suite: str, data: str, output: str) -> None:
    tables = {path.stem: str(path) for path in Path(data).glob("*.parquet")}
    run, cases = ENGINES[engine](tables, suite == "functions"), cases_of(suite, data, output)
    reply({"cases": list(cases)})
    for line in sys.stdin:
        reply(measure(run, cases[line.strip()], Path(output)))


if __name__ == "__main__":
    main(*sys.argv[1:])
