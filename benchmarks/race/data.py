"""Generates a suite's data, once for each scale and seed."""

import shutil
import subprocess
import sys
from pathlib import Path

import duckdb

SUITES = ["tpch", "tpcds", "steps"]
EVENTS_AT_SCALE_1 = 4_000_000


def prepare(suite: str, parent: Path, scale: float, seed: int) -> Path:
    """The folder of the suite's tables. It gets its name only when it is complete."""
    folder = parent / (f"steps-{scale:g}-{seed}" if suite == "steps" else f"{suite}-{scale:g}")
    if folder.exists():
        return folder
    partial = parent / f"{folder.name}.partial"
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(parents=True)
    if suite == "steps":
        _write_events(partial, round(scale * EVENTS_AT_SCALE_1), seed)
    else:
        generator = Path(sys.executable).with_name("tpcgen-cli")
        command = [generator, suite, "parquet", "-s", f"{scale:g}", f"--output-dir={partial}"]
        subprocess.run(command, check=True)
    return partial.rename(folder)


def _write_events(folder: Path, rows: int, seed: int) -> None:
    """A shop's events, users and products. Each value is a hash of its row's number and a salt."""
    users = rows // 4
    duckdb.connect().execute(f"""
        CREATE MACRO pick(i, salt, n) AS (hash(i, salt + {seed}) % n)::BIGINT;
        CREATE MACRO word(i, salt) AS [
          'order', 'late', 'gift', 'refund', 'box', 'express',
          'damaged', 'thanks', 'café', 'again', 'blue', 'large'
        ][1 + pick(i, salt, 12)];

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
          'https://shop' || pick(i, 10, 50) || '.example/' || word(i, 11)
            || '/' || pick(i, 12, 9999) || '?ref=' || word(i, 13) AS url,
          ' ' || concat_ws(' ', word(i, 14), word(i, 15), word(i, 16), word(i, 17), word(i, 18))
            AS note,
          '{{"os":"' || word(i, 19) || '","v":' || pick(i, 20, 30)
            || ',"geo":{{"lat":' || pick(i, 21, 9000) / 100 || '}}}}' AS payload,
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
