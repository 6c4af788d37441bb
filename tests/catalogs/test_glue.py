"""What is particular to Glue, against moto. A proxy adds the paging and throttling that moto lacks."""

import contextlib
import http.server
import json
import threading
import urllib.error
import urllib.request

import pytest
from pyspark.errors import PySparkException, PySparkNotImplementedError

from tests.support.servers import HOST

PARQUET = "org.apache.hadoop.hive.ql.io.parquet"


@contextlib.contextmanager
def proxy(glue, answer):
    """`answer` takes the operation, the request and a function that asks moto."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            def forward(request):
                headers = {k: v for k, v in self.headers.items() if k.lower() != "content-length"}
                sent = urllib.request.Request(glue.endpoint, json.dumps(request).encode(), headers)
                try:
                    with urllib.request.urlopen(sent) as reply:
                        return 200, json.loads(reply.read() or "{}")
                except urllib.error.HTTPError as error:
                    return error.code, json.load(error)

            request = json.loads(self.rfile.read(int(self.headers["content-length"])))
            status, reply = answer(self.headers["x-amz-target"].split(".")[1], request, forward)
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer((HOST, 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield glue.settings | {
            "spark.hadoop.aws.glue.endpoint": f"http://{HOST}:{server.server_port}"
        }
        server.shutdown()


def write_days(spark, count):
    spark.range(count).selectExpr("id", "int(id) AS day").write.saveAsTable("t", partitionBy="day")


def test_pages_are_followed_and_throttling_is_waited_out(connect, glue):
    requests = []

    def answer(operation, request, forward):
        requests.append((operation, dict(request)))
        if len(requests) % 4 == 0:
            return 400, {"__type": "ThrottlingException", "message": "Rate exceeded"}
        start = int(request.pop("NextToken", 0))
        status, reply = forward(request)
        if operation == "GetPartitions":
            more = {"NextToken": str(start + 2)} if start + 2 < len(reply["Partitions"]) else {}
            reply = {"Partitions": reply["Partitions"][start : start + 2]} | more
        return status, reply

    with proxy(glue, answer) as settings:
        spark = connect(settings | {"spark.hadoop.hive.metastore.glue.catalogid": "123456789012"})
        write_days(spark, 7)

        assert spark.table("t").where("day >= 2").count() == 5

    assert requests[-1][1]["Expression"] == "day >= 2"
    assert {request["CatalogId"] for _, request in requests} == {"123456789012"}


@pytest.mark.parametrize(
    "code", ["InternalServiceException", "ResourceNumberLimitExceededException"]
)
def test_a_failure_inside_a_successful_batch_is_not_overlooked(connect, glue, code):
    failures = [{"ErrorCode": code, "ErrorMessage": "not now"}]

    def answer(operation, request, forward):
        if operation != "BatchCreatePartition" or not failures:
            return forward(request)
        failed = request["PartitionInputList"].pop()
        forward(request)
        return 200, {
            "Errors": [{"PartitionValues": failed["Values"], "ErrorDetail": failures.pop()}]
        }

    with proxy(glue, answer) as settings:
        spark = connect(settings)
        if code == "InternalServiceException":
            write_days(spark, 3)
        else:
            with pytest.raises(PySparkException, match=f"{code}.*MSCK REPAIR"):
                write_days(spark, 3)
            spark.sql("MSCK REPAIR TABLE t")

        assert spark.table("t").count() == 3


def crawled(folder, **more):
    """A table as Glue's crawler records one."""
    storage = {
        "Columns": [{"Name": "id", "Type": "bigint"}],
        "Location": f"{folder}/",
        "InputFormat": f"{PARQUET}.MapredParquetInputFormat",
        "OutputFormat": f"{PARQUET}.MapredParquetOutputFormat",
        "SerdeInfo": {"SerializationLibrary": f"{PARQUET}.serde.ParquetHiveSerDe"},
        "Compressed": True,
    }
    return {"Name": "t", "TableType": "EXTERNAL_TABLE", "StorageDescriptor": storage} | more


def test_a_change_keeps_what_other_tools_have_stored(connect, glue, tmp_path):
    spark, client = connect(glue.settings), glue.client()
    database = spark.catalog.currentDatabase()
    spark.range(3).write.parquet(str(tmp_path / "p"))
    table = crawled(tmp_path / "p", Description="crawled", Parameters={"classification": "parquet"})
    client.create_table(DatabaseName=database, TableInput=table)

    spark.sql("ALTER TABLE t ADD COLUMNS (Extra STRING)")

    stored = client.get_table(DatabaseName=database, Name="t")["Table"]
    assert (stored["Description"], stored["Parameters"]["classification"]) == ("crawled", "parquet")
    assert stored["StorageDescriptor"]["Compressed"]
    assert stored["StorageDescriptor"]["Columns"][1] == {"Name": "extra", "Type": "string"}
    assert spark.table("t").where("extra IS NULL").count() == 3
    with pytest.raises(PySparkNotImplementedError, match="renaming"):
        spark.sql("ALTER TABLE t RENAME TO u")


@pytest.mark.parametrize(
    ("more", "named"),
    [
        ({"Parameters": {"table_type": "ICEBERG"}}, "Iceberg"),
        ({"Parameters": {"projection.enabled": "true"}}, "partition projection"),
        ({"TableType": "VIRTUAL_VIEW", "ViewOriginalText": "/* Presto View: e30= */"}, "Athena"),
    ],
)
def test_what_would_be_misread_is_refused(connect, glue, tmp_path, more, named):
    spark = connect(glue.settings)
    table = crawled(tmp_path, **more)
    glue.client().create_table(DatabaseName=spark.catalog.currentDatabase(), TableInput=table)

    with pytest.raises(PySparkNotImplementedError, match=named):
        spark.table("t")
