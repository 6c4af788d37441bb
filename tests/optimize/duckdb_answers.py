"""Prints DuckDB's answers to one seed's random queries. It runs in an environment with DuckDB."""

import json
import sys

import duckdb

from tests.optimize.queries import SCHEMA, Queries, make_rows

AS_IN_SPARK = """
    SET threads = 1;
    SET default_null_order = 'nulls_first';
    CREATE MACRO explode(items) AS unnest(items);
    CREATE MACRO rand() AS random();
"""


def answer(database, query):
    """None if DuckDB cannot run it. It keeps no order among conditions, so its casts are lenient."""
    try:
        return database.execute(query.replace("CAST(", "TRY_CAST(")).fetchall()
    except duckdb.Error:
        return None


def answers(seed, count):
    database = duckdb.connect()
    database.execute(AS_IN_SPARK)
    for name, rows in make_rows(seed).items():
        database.execute(f"CREATE TABLE {name} ({SCHEMA})")
        for row in rows:
            database.execute(f"INSERT INTO {name} VALUES ($a, $b, $s)", row)
    queries = Queries(seed)
    return [(query, answer(database, query)) for query in (queries.query() for _ in range(count))]


if __name__ == "__main__":
    print(json.dumps(answers(*map(int, sys.argv[1:]))))
