"""The jobs of delta_jobs.py, with the package `deltalake`."""

import sys

import pyarrow as pa
from deltalake import DeltaTable, QueryBuilder, write_deltalake


def batches(folder: str) -> pa.RecordBatchReader:
    import pyarrow.dataset

    return pyarrow.dataset.dataset(folder).scanner().to_reader()


job, table, *source = sys.argv[1:]
if job == "append":
    write_deltalake(table, batches(*source), mode="append")
elif job == "merge":
    merge = DeltaTable(table).merge(batches(*source), "t.id = s.id", "s", "t")
    merge.when_matched_update_all().when_not_matched_insert_all().execute()
elif job == "read":
    query = """SELECT city, sum(quantity), max(price) FROM t
        WHERE day >= '2024-07-01' AND quantity < 10 GROUP BY city"""
    totals = pa.table(QueryBuilder().register("t", DeltaTable(table)).execute(query))
    print(sorted(tuple(row.values()) for row in totals.to_pylist()))
elif job == "open":
    print(len(DeltaTable(table).file_uris()))
