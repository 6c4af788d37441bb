"""Generates a suite's data, once for each scale and seed."""

import shutil
import subprocess
import sys
from pathlib import Path

import duckdb

from benchmarks.race import files

SUITES = ["tpch", "tpcds", "steps", "functions", "files", "interfaces"]
ROWS_AT_SCALE_1 = 1_000_000


def prepare(suite: str, parent: Path, scale: float, seed: int) -> Path:
    """The folder of the suite's tables. It gets its name only when it is complete."""
    name = "files" if suite == "interfaces" else suite
    write = {"steps": _write_events, "functions": _write_values, "files": _write_shapes}.get(name)
    folder = parent / (f"{name}-{scale:g}-{seed}" if write else f"{name}-{scale:g}")
    if folder.exists():
        return folder
    partial = parent / f"{folder.name}.partial"
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(parents=True)
    if write:
        write(_connect(seed), partial, round(scale * ROWS_AT_SCALE_1))
    else:
        generator = Path(sys.executable).with_name("tpcgen-cli")
        command = [generator, suite, "parquet", "-s", f"{scale:g}", f"--output-dir={partial}"]
        subprocess.run(command, check=True)
    return partial.rename(folder)


def _connect(seed: int) -> duckdb.DuckDBPyConnection:
    """Each generated value is a hash of its row's number and a salt."""
    return duckdb.connect().execute(f"""
        CREATE MACRO pick(i, salt, n) AS (hash(i, salt + {seed}) % n)::BIGINT;
        CREATE MACRO word(i, salt) AS [
          'order', 'late', 'gift', 'refund', 'box', 'express',
          'damaged', 'thanks', 'café', 'again', 'blue', 'large'
        ][1 + pick(i, salt, 12)];
        CREATE MACRO url(i) AS 'https://shop' || pick(i, 10, 50) || '.example/' || word(i, 11)
          || '/' || pick(i, 12, 9999) || '?ref=' || word(i, 13);
        CREATE MACRO payload(i) AS '{{"os":"' || word(i, 19) || '","v":' || pick(i, 20, 30)
          || ',"geo":{{"lat":' || pick(i, 21, 9000) / 100 || '}}}}';
    """)


def _write_events(connection: duckdb.DuckDBPyConnection, folder: Path, users: int) -> None:
    """A shop's events, users and products."""
    rows = 4 * users
    connection.execute(f"""
        CREATE TABLE events AS
        SELECT *, strftime(ts, '%d/%m/%Y %H:%M:%S') AS ts_text, price::VARCHAR AS price_text
        FROM (SELECT
          i AS id,
          pick(i, 1, {users}) AS user_id,
          'sku-' || pick(i, 2, 100000) AS sku,
          md5(pick(i, 3, {rows // 2})::VARCHAR) AS session,
          ['US', 'DE', 'KR', 'BR', 'IN', 'FR', 'JP', 'NG'][1 + pick(i, 4, 8)] AS country,
          (1 + pick(i, 5, 9))::INT AS qty,
          (pick(i, 6, 100000) / 100)::DECIMAL(12, 2) AS amount,
          CASE WHEN pick(i, 7, 20) > 0 THEN pick(i, 8, 1000000) / 100 END AS price,
          TIMESTAMP '2024-01-01' + to_seconds(i * 7 + pick(i, 9, 5000)) AS ts,
          url(i) AS url,
          ' ' || concat_ws(' ', word(i, 14), word(i, 15), word(i, 16), word(i, 17), word(i, 18))
            AS note,
          payload(i) AS payload,
          [word(i, 22), word(i, 23), word(i, 24)][:1 + pick(i, 25, 3)] AS tags,
          {{
            'city': 'city' || pick(i, 26, 2000),
            'zip': pick(i, 27, 99999)::INT,
            'street': md5(i::VARCHAR)
          }} AS address
          FROM range({rows}) t(i));
        COPY events TO '{folder}/events.parquet';

        COPY (SELECT
          i AS user_id,
          'user' || i || '@mail' || pick(i, 30, 40) || '.example' AS email,
          word(i, 31) AS segment,
          (18 + pick(i, 32, 60))::INT AS age
          FROM range({users}) t(i)) TO '{folder}/users.parquet';
        COPY (SELECT 'sku-' || i AS sku, word(i, 33) AS category FROM range(100000) t(i))
          TO '{folder}/products.parquet';
        COPY (SELECT id, user_id, sku, country, qty, amount, price, ts, url, note
          FROM events LIMIT {rows // 2}) TO '{folder}/events.csv';
        COPY (SELECT id, user_id, sku, qty, price, url, tags, address
          FROM events LIMIT {rows // 4}) TO '{folder}/events.json';
    """)


def _write_values(connection: duckdb.DuckDBPyConnection, folder: Path, rows: int) -> None:
    """Arguments for functions. A twentieth of each column is null."""
    numbers = (
        "list_transform(range(1 + pick(id, {0}, 6)), lambda k: pick(id * 7 + k, {0}, 20)::INT)"
    )
    moment = "TIMESTAMP '2020-01-01' + to_seconds(pick(id, 8, 150000000))"
    columns = {
        "i": "(1 + pick(id, 1, 1000))::INT",
        "j": "(1 + pick(id, 2, 20))::INT",
        "n": "pick(id, 3, 2000000000)",
        "x": "(1 + pick(id, 4, 1000000)) / 1000",
        "u": "(1 + pick(id, 5, 1999999)) / 1000000 - 1",
        "d": "(pick(id, 6, 100000) / 100)::DECIMAL(12, 2)",
        "b": "pick(id, 7, 2) = 0",
        "ts": moment,
        "day": f"({moment})::DATE",
        "ts_text": f"({moment})::VARCHAR",
        "w": "word(id, 9)",
        "s": "concat_ws(' ', word(id, 14), pick(id, 15, 99999), word(id, 16), word(id, 17))",
        "url": "url(id)",
        "json": "payload(id)",
        "csv": "concat_ws(',', word(id, 22), word(id, 23), pick(id, 24, 99999))",
        "csv_numbers": f"array_to_string({numbers.format(25)}, ',')",
        "digits": "pick(id, 26, 999999999)::VARCHAR",
        "hexes": "left(md5(id::VARCHAR), 14)",
        "bytes": "unhex(md5(id::VARCHAR))",
        "base64s": "base64(unhex(md5(id::VARCHAR)))",
        "a": numbers.format(27),
        "other": numbers.format(28),
        "words": "[word(id, 29), word(id, 30), word(id, 31)][:1 + pick(id, 32, 3)]",
        "v": "list_transform(range(8), lambda k: (1 + pick(id * 8 + k, 33, 100))::FLOAT)",
        "m": "MAP {'size': pick(id, 34, 20)::INT, word(id, 35): 1}",
    }
    select = ", ".join(
        f"if(pick(id * 31 + {salt}, 0, 20) > 0, {value}, NULL) AS {name}"
        for salt, (name, value) in enumerate(columns.items())
    )
    connection.execute(
        f"COPY (SELECT id, {select} FROM range({rows}) t(id)) TO '{folder}/t.parquet'"
    )


def _write_shapes(connection: duckdb.DuckDBPyConnection, folder: Path, rows: int) -> None:
    """Tables of several shapes, each in the formats that can hold it."""
    flat = f"""i AS id, pick(i, 1, {rows}) AS key, pick(i, 2, 1000000) / 100 AS price, url(i) AS url,
      word(i, 3) AS word, TIMESTAMP '2024-01-01' + to_seconds(i * 7) AS ts"""
    # Most rows have one key, and one in a thousand has most of the text.
    skewed = """i AS id, if(pick(i, 1, 10) > 0, 'usual', word(i, 2)) AS word,
      if(pick(i, 3, 1000) > 0, url(i), repeat(md5(i::VARCHAR), 2000)) AS body"""
    kinds = ["pick(i, {0}, 100000)", "pick(i, {0}, 100000) / 100", "word(i, {0})"]
    values = [kinds[at % 3].format(at) for at in range(600)]
    sparse = ", ".join(
        f"if(pick(i * 31 + {at}, 0, 20) = 0, {value}, NULL) AS c{at}"
        for at, value in enumerate(values[:30])
    )
    nested = """i AS id, {'city': word(i, 1), 'geo': {'lat': pick(i, 2, 9000) / 100}} AS address,
      list_transform(range(pick(i, 3, 5)), lambda k: {'sku': word(i + k, 4), 'qty': k}) AS items"""
    shapes = {
        "small": (flat, 1000),
        "flat": (flat, rows),
        "skewed": (skewed, rows),
        "sparse": (sparse, rows),
        "wide": (", ".join(f"{value} AS c{at}" for at, value in enumerate(values)), rows // 50),
        "nested": (nested, rows),
    }
    for shape, (columns, count) in shapes.items():
        connection.execute(f"CREATE TABLE {shape} AS SELECT {columns} FROM range({count}) t(i)")
        for kind in files.kinds_for(shape):
            connection.execute(f"COPY {shape} TO '{folder}/{shape}.{kind}'")
