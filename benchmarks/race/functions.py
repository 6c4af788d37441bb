"""Every function, on a table that each engine holds in memory. `functions.txt` has the calls."""

from pathlib import Path

from benchmarks.race.case import Case

# Counting a call's results makes an engine compute them, and costs next to nothing itself.
QUERIES = {
    "[scalar]": "SELECT count({call}) FROM t",
    "[aggregate]": "SELECT count(result) FROM (SELECT {call} AS result FROM t GROUP BY id % 1000)",
    "[window]": "SELECT count(result), max(result)"
    " FROM (SELECT {call} OVER (PARTITION BY i ORDER BY id) AS result FROM t)",
    "[query]": "{call}",
}


def cases() -> dict[str, Case]:
    found, query = {}, ""
    for line in Path(__file__).with_suffix(".txt").read_text().splitlines():
        if line in QUERIES:
            query = QUERIES[line]
        elif line and not line.startswith("#"):
            names, spark, *duckdb = line.split(" ; ")
            calls = [spark, *(spark if call == "=" else call for call in duckdb)]
            for name in names.split():
                ours, *theirs = (query.format(call=call.replace("{}", name)) for call in calls)
                found[name] = Case(ours, theirs[0] if theirs else None)
    return found
