"""MongoDB reads that are slow, or whose documents are as large as can be."""

import json

import pyarrow.parquet

from tests.support.processes import script, submit
from tests.support.proxy import proxy

# With the rest of its document, this is within 100 bytes of the limit.
LARGEST_TEXT = (16 << 20) - 100


def test_a_slow_query_is_not_taken_for_a_stall(spark, mongo):
    mongo.client.slow.items.insert_one({"_id": 1})
    mongo.client.slow.command("createUser", "reader", pwd="reads", roles=["read"])
    wait = "function() { const end = Date.now() + 4000; while (Date.now() < end); return true }"
    slowly = [{"$match": {"$expr": {"$function": {"body": wait, "args": [], "lang": "js"}}}}]
    requests = []

    with proxy(mongo.port, requests.append) as port:
        uri = f"mongodb://reader:reads@127.0.0.1:{port}/slow.items?heartbeatFrequencyMS=500"
        reader = spark.read.format("mongo").options(uri=uri, pipeline=json.dumps(slowly))
        assert reader.schema("_id int").load().collect() == [(1,)]

    assert sum(b"$currentOp" in request for request in requests) >= 2
    assert sum(b"$function" in request for request in requests) == 1


def text_of(number):
    return f"{number:04}" * (LARGEST_TEXT // 4)


def export_largest_documents(mongo, folder, count):
    """Checks the export, and returns its peak memory in bytes."""
    for number in range(count):
        mongo.client.large.items.insert_one({"_id": number, "text": text_of(number)})
    export = """
        rows = spark.read.format("mongo").option("uri", sys.argv[1]).load()
        rows.write.parquet(sys.argv[2])
        print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
    """
    result = submit(
        "--master=local[2]", script(folder, export), mongo.uri("large.items"), folder / "out"
    )
    mongo.client.drop_database("large")
    files = map(pyarrow.parquet.ParquetFile, (folder / "out").glob("*.parquet"))
    rows = (batch.to_pylist()[0] for file in files for batch in file.iter_batches(1))
    assert sorted(row["_id"] for row in rows if row["text"] == text_of(row["_id"])) == [
        *range(count)
    ]
    return int(result.stdout) << 10


def test_the_largest_documents_are_exported_in_bounded_memory(mongo, tmp_path):
    assert export_largest_documents(mongo, tmp_path, 16) < 450 << 20
