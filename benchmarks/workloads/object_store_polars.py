"""The steps of object_store.py in Polars, whose write is one request with no commit."""

import sys

import polars

step, path = sys.argv[1:]
if step == "write":
    polars.LazyFrame({"id": [0]}).sink_parquet(f"{path}/part-0.parquet", credential_provider=None)
else:
    rows = polars.scan_parquet(path, credential_provider=None)
    totals = rows.select(polars.count("id").alias("rows"), polars.sum("id"), polars.max("noise"))
    print(*totals.collect().row(0))
