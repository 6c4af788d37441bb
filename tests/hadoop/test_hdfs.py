"""Addresses, settings, users and tables on HDFS."""

import json
import time

import pytest

from firesteel.errors import AnalysisException, IllegalArgumentException, SparkRuntimeException
from firesteel.sql import SparkSession
from tests.support.frames import cut_files_into, rows
from tests.support.hadoop import BLOCK_BYTES, SUPERUSER
from tests.support.processes import script, submit
from tests.support.servers import HOST, free_port
from tests.support.stores import HdfsStore, LocalStore


def configure(spark, settings):
    for key, value in settings.items():
        spark._jsc.hadoopConfiguration().set(key, value)


def test_a_name_node_by_host_and_port(spark, cluster):
    store = HdfsStore(cluster, "/by port/é%20#")
    path = f"hdfs://{HOST}:{cluster.rpc_ports[cluster.active]}{store.folder}"

    spark.range(3).write.csv(path)

    assert store.numbers() == [0, 1, 2]
    assert spark.read.csv(path).count() == 3


def test_names_keep_their_case_and_lose_their_spaces(spark, cluster):
    active, standby = (cluster.rpc_ports[n] for n in (cluster.active, 1 - cluster.active))
    settings = {
        "dfs.ha.namenodes.Prod": "One, Two",
        "dfs.namenode.rpc-address.Prod.One": f"{HOST}:{standby}",
        "dfs.namenode.rpc-address.Prod.Two": f" {HOST}:{active} ",
    }

    spark.range(2).write.options(**settings).csv("hdfs://Prod:8020/spelling")

    assert HdfsStore(cluster, "/spelling").numbers() == [0, 1]


def test_paths_follow_the_default_file_system(spark, store):
    def url_of(path):
        return spark.read.text(path).selectExpr("input_file_name()").first()[0]

    store.put("a", b"x")
    store.cluster.put(f"/user/{SUPERUSER}/mine/a", b"x")
    configure(spark, {"fs.defaultFS": "hdfs://mycluster/"})

    for path in (store.folder, f"hdfs://{store.folder}", f"hdfs:{store.folder}//b/../."):
        assert url_of(path) == f"{store.path}/a"
    assert url_of("./mine") == f"hdfs://mycluster/user/{SUPERUSER}/mine/a"


def test_a_local_path_under_hdfs_is_explained(spark, store, tmp_path):
    LocalStore(tmp_path).put("a", b"x")
    configure(spark, {"fs.defaultFS": "hdfs://mycluster"})

    with pytest.raises(AnalysisException, match=f"hdfs://mycluster{tmp_path}.*file://{tmp_path}"):
        spark.read.text(str(tmp_path))
    assert rows(spark.read.text(f"file://{tmp_path}")) == [("x",)]


def test_a_script_finds_the_cluster_and_its_user_in_the_environment(cluster, tmp_path):
    cluster.web("MKDIRS", "/user/etl", "PUT")
    cluster.web("SETOWNER", "/user/etl", "PUT", owner="etl")
    body = """
        spark.range(3).write.csv("out")
        print(spark.read.csv("hdfs://mycluster/user/etl/out").count())
        spark.range(3).selectExpr("1 / 0").write.csv("/not-mine")
    """
    environment = {"HADOOP_CONF_DIR": str(cluster.conf_dir), "HADOOP_USER_NAME": "etl"}

    result = submit(script(tmp_path, body), env=environment, check=False)

    assert result.stdout == "3\n"
    assert cluster.status("/user/etl/out/_SUCCESS")["owner"] == "etl"
    assert "Permission denied: user=etl" in result.stderr
    assert "HADOOP_USER_NAME" in result.stderr
    assert "org.apache.hadoop" not in result.stderr


def test_new_files_follow_the_settings(spark, store):
    settings = {"dfs.replication": 2, "dfs.blocksize": "1m", "fs.permissions.umask-mode": "027"}
    configure(spark, settings)

    spark.range(1).selectExpr("id", "0 k").write.partitionBy("k").csv(store.path)

    file = store.cluster.status(f"{store.folder}/{store.data_files()[0]}")
    assert (file["replication"], file["blockSize"], file["permission"]) == (2, 1 << 20, "640")
    for folder in (store.folder, f"{store.folder}/k=0"):
        assert store.cluster.status(folder)["permission"] == "750"


@pytest.mark.parametrize(
    ("kind", "codec"), [("csv", "none"), ("json", "gzip"), ("text", "none"), ("parquet", "none")]
)
def test_a_file_of_several_blocks(spark, store, kind, codec):
    cut_files_into(spark, "3m")
    size = 1000 if codec == "none" else 10
    df = spark.range(0, 10_000, 1, 1).selectExpr(f"lpad(id, {size}, '0') value")

    df.write.save(store.path, kind, compression=codec)

    length = store.cluster.status(f"{store.folder}/{store.data_files()[0]}")["length"]
    assert codec != "none" or length > 2 * BLOCK_BYTES
    assert rows(spark.read.load(store.path, kind, "value string")) == rows(df)


def test_a_folder_of_more_files_than_one_reply_lists(spark, store):
    spark.range(0, 25, 1, 1).write.option("maxRecordsPerFile", 1).csv(store.path)

    assert rows(spark.read.csv(store.path, "n int")) == [(n,) for n in range(25)]


def test_tables_in_a_warehouse(cluster):
    def session():
        builder = SparkSession.builder.config("spark.sql.warehouse.dir", store.path)
        settings = {f"spark.hadoop.{key}": value for key, value in store.hadoop.items()}
        return builder.config(map=settings).enableHiveSupport().getOrCreate()

    store = HdfsStore(cluster, "/warehouse")
    with session() as spark:
        spark.sql("CREATE DATABASE sales")
        spark.range(2).selectExpr("id", "id k").write.partitionBy("k").saveAsTable("sales.t")
        spark.sql("INSERT INTO sales.t VALUES (5, 1)")
    with session() as spark:
        assert rows(spark.sql("SELECT id FROM sales.t WHERE k = 1 ORDER BY id")) == [(1,), (5,)]
        spark.sql("DROP TABLE sales.t")

    assert [name for name in store.entries() if name.startswith("sales.db/")] == ["sales.db/"]


def test_a_lease_from_another_machine_expires(spark, store):
    lease = "_firesteel/gone.replace.lease"
    store.put(lease, json.dumps({"version": 1, "pid": 1, "pid_space": "elsewhere"}).encode())
    a_minute_ago = int(time.time() - 60) * 1000
    store.cluster.web("SETTIMES", f"{store.folder}/{lease}", "PUT", modificationtime=a_minute_ago)

    spark.range(2).write.csv(store.path)

    assert (store.numbers(), store.leftovers()) == ([0, 1], [])


def test_a_full_quota_leaves_the_old_output_whole(spark, store):
    spark.range(3).coalesce(1).write.csv(store.path)
    store.cluster.web("SETQUOTA", store.folder, "PUT", namespacequota=10)

    with pytest.raises(SparkRuntimeException, match="quota"):
        spark.range(0, 20, 1, 20).write.csv(store.path, mode="overwrite")

    assert (store.numbers(), store.leftovers()) == ([0, 1, 2], [])


def test_wrong_addresses_are_explained(spark, cluster):
    configure(spark, {"dfs.client.failover.sleep.base.millis": 1})

    with pytest.raises(SparkRuntimeException, match="cannot be reached"):
        spark.read.text(f"hdfs://{HOST}:{free_port()}/a")
    with pytest.raises(SparkRuntimeException, match="no NameNode is active"):
        spark.read.text(f"hdfs://{HOST}:{cluster.rpc_ports[1 - cluster.active]}/a")
    with pytest.raises(IllegalArgumentException, match=r"fs\.defaultFS"):
        spark.read.text("hdfs:///a")
