"""Plays a scenario on a session, which may be Spark's or firesteel's, and sees what changed."""

import copy
import hashlib
import os
import re
import shutil
import uuid
from pathlib import Path

from tests.storage.removal.scenarios import COLUMNS, OUTPUT
from tests.storage.removal.tree import EMPTY, LINK, folders_above

NEW_ROWS = "<new rows>"


def changes(before, after, is_done):
    """What was removed and added. New part files count once for each folder."""
    folders = {folder for path in after for folder in folders_above(path)}
    removed = [
        path
        for path, content in before.items()
        if after.get(path) != content and not (content == EMPTY and path in folders)
    ]
    added = {}
    for path, content in after.items():
        folder, _, name = path.rpartition("/")
        if before.get(path) == content or content == EMPTY:
            continue
        if re.match(r"part-\d{5}", name):
            added[folder] = NEW_ROWS
        elif not re.fullmatch(r"_SUCCESS|\..*\.crc", name):
            added[path] = content
    return {"done": is_done, "removed": sorted(removed), "added": dict(sorted(added.items()))}


class Disk:
    def __init__(self, folder):
        self.folder, self.url = Path(folder), str(folder)

    def plant(self, tree):
        shutil.rmtree(self.folder, ignore_errors=True)
        for name, content in tree.items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content == EMPTY:
                path.mkdir()
            elif content.startswith(LINK):
                path.symlink_to(self.folder / content.removeprefix(LINK))
            else:
                path.write_text(content)

    def leaves(self, folder=None):
        found = {}
        for path in (folder or self.folder).iterdir():
            name = str(path.relative_to(self.folder))
            if path.is_symlink():
                found[name] = LINK + os.path.relpath(path.readlink(), self.folder)
            elif path.is_dir():
                found |= self.leaves(path) or {name: EMPTY}
            else:
                found[name] = path.read_text("latin-1")
        return found


class Bucket:
    """A new folder of a test's bucket. Some of its folders get markers, as from a console."""

    def __init__(self, store, rng):
        self.store, self.rng = copy.copy(store), rng
        self.store.prefix += f"{uuid.uuid4().hex}/"
        self.url = f"s3a://{store.bucket}/{self.store.prefix}".removesuffix("/")
        # By their ETags, which saves reading each object.
        self.contents = {}

    def plant(self, tree):
        for name, content in tree.items():
            if content == EMPTY:
                self.store.put(f"{name}/", b"")
            else:
                self.store.put(name, content.encode())
                self.contents[hashlib.md5(content.encode()).hexdigest()] = content
        for folder in sorted({folder for path in tree for folder in folders_above(path)}):
            if self.rng.random() < 0.4:
                self.store.put(f"{folder}/", b"")

    def markers(self):
        return [key.removesuffix("/") for key in self.store.files() if key.endswith("/")]

    def leaves(self):
        store = self.store
        listed = store.client.list_objects_v2(Bucket=store.bucket, Prefix=store.prefix)
        tags = {
            each["Key"].removeprefix(store.prefix): each["ETag"].strip('"')
            for each in listed.get("Contents", [])
        }
        leaves = {}
        for key, tag in tags.items():
            if not key.endswith("/"):
                leaves[key] = self.contents.get(tag, tag)
            elif not any(other != key and other.startswith(key) for other in tags):
                leaves[key.removesuffix("/")] = EMPTY
        return leaves


def _literal(value):
    return "CAST(NULL AS STRING)" if value is None else f"'{value}'"


def _query(scenario):
    """The rows, without the columns that a PARTITION clause gives."""
    columns = [name for name in COLUMNS[: scenario.depth] if name not in scenario.fixed]
    rows = [dict(zip(COLUMNS, row, strict=False)) for row in scenario.rows]
    filler = dict.fromkeys(COLUMNS, "x")
    values = [
        ", ".join([str(n), *(_literal(row[name]) for name in columns)])
        for n, row in enumerate([*rows, filler])
    ]
    names = ", ".join(["n", *columns])
    last = len(rows)
    keep = f"1 / (n - {last}) < 0" if scenario.fails else f"n < {last}"
    return f"SELECT * FROM VALUES ({'), ('.join(values)}) AS rows({names}) WHERE {keep}"


def _partition_clause(scenario, columns):
    parts = [
        f"{name} = {_literal(scenario.fixed[name])}" if name in scenario.fixed else name
        for name in columns
    ]
    return f"PARTITION ({', '.join(parts)})" if scenario.fixed else ""


def _create_table(spark, scenario, table, url):
    keys = ", ".join(f"{name} STRING" for name in COLUMNS[: scenario.depth])
    partitions = f"PARTITIONED BY ({keys})" if keys else ""
    location = f"LOCATION '{url}/{OUTPUT}'"
    external, clauses = {
        "managed": ("", "USING csv"),
        "path": ("", f"USING csv OPTIONS (path '{url}/{OUTPUT}')"),
        "location": ("", f"USING csv {location}"),
        "external": ("EXTERNAL", f"USING csv {location}"),
        "hive": ("", "STORED AS PARQUET"),
        "hive external": ("EXTERNAL", f"STORED AS PARQUET {location}"),
    }[scenario.table]
    spark.sql(f"CREATE {external} TABLE {table} (n INT) {clauses} {partitions}")


def _act(spark, scenario, table, url):
    """Returns False if Hadoop's FileSystem does."""
    path, columns = f"{url}/{scenario.path}", COLUMNS[: scenario.depth]

    def writer():
        rows = spark.sql(_query(scenario)).coalesce(1)
        return rows.write.format("csv").mode(scenario.mode).partitionBy(*columns)

    hadoop_path = spark._jvm.org.apache.hadoop.fs.Path
    files = hadoop_path(url).getFileSystem(spark._jsc.hadoopConfiguration())
    match scenario.action:
        case "write":
            writer().save(path)
        case "save_rdd":
            spark.sparkContext.parallelize([1], 1).saveAsTextFile(path)
        case "delete":
            return files.delete(hadoop_path(path), scenario.is_recursive)
        case "rename":
            return files.rename(hadoop_path(path), hadoop_path(f"{url}/{scenario.target}"))
        case "create":
            _create_table(spark, scenario, table, url)
        case "save_as_table":
            writer().saveAsTable(table, **({} if scenario.is_managed else {"path": path}))
        case "insert":
            verb = "OVERWRITE" if scenario.mode == "overwrite" else "INTO"
            partition = _partition_clause(scenario, columns)
            spark.sql(f"INSERT {verb} TABLE {table} {partition} {_query(scenario)}")
        case "truncate":
            spark.sql(f"TRUNCATE TABLE {table} {_partition_clause(scenario, scenario.fixed)}")
        case "drop":
            spark.sql(f"DROP TABLE {table}")
    return True


def play(spark, scenario, place, errors):
    """Returns the changes, and the error if one of these types was raised."""
    database = f"db_{uuid.uuid4().hex}"
    table, error = f"{database}.t", None
    mode = "dynamic" if scenario.is_dynamic else "static"
    spark.conf.set("spark.sql.sources.partitionOverwriteMode", mode)
    if scenario.table:
        spark.sql(f"CREATE DATABASE {database} LOCATION '{place.url}/db'")
    if scenario.is_known:
        _create_table(spark, scenario, table, place.url)
    place.plant(scenario.tree)
    if scenario.is_known and scenario.depth:
        spark.sql(f"MSCK REPAIR TABLE {table}")
    try:
        is_done = _act(spark, scenario, table, place.url)
    except errors as raised:
        is_done, error = False, raised
    return changes(scenario.tree, place.leaves(), is_done), error
