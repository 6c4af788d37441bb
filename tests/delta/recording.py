"""What the recorded cases share. It runs on real Spark too."""

import inspect
import json
import re

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from run import in_new_database


def outcome(action, *args):
    """The result of a call, or the condition of its error. PySpark leaves some as Java's."""
    try:
        return action(*args)
    except PySparkException as error:
        return error.getCondition() or "an error"
    except Py4JJavaError as error:
        found = re.search(r"\[([A-Z_.]{8,})\]", str(error))
        return found[1] if found else "an error"


def outcomes(spark, folder, script):
    """Run statements in a new database. Each gives its rows as text, or its error's condition.

    A line that starts with a space goes on with the one before. `TMP` stands for the folder.
    """

    def rows(statement):
        result = spark.sql(statement.replace("TMP", str(folder)))
        if statement.startswith("OPTIMIZE"):
            result = result.select("metrics.numFilesAdded", "metrics.numFilesRemoved")
        if statement.startswith("RESTORE"):
            result = result.select("num_removed_files", "num_restored_files")
        if statement.startswith("DESCRIBE HISTORY"):
            result = result.select("version", "operation", "readVersion", "isBlindAppend")
        if statement.startswith("DESCRIBE DETAIL"):
            varying = "id", "createdAt", "lastModified", "sizeInBytes", "numFiles", "properties"
            result = result.drop(*varying)
        lines = ["|".join(map(str, row)) for row in result.collect()]
        lines = [re.sub(f"(file:(//)?)?{re.escape(str(folder))}", "TMP", line) for line in lines]
        return ["|".join(result.columns), *sorted(lines)] if result.columns else []

    statements = re.split(r"\n(?! )", inspect.cleandoc(script))
    with in_new_database(spark, folder):
        return [[statement, outcome(rows, statement)] for statement in statements]


def actions(table, kind):
    """The actions of one kind in all of a table's commits."""
    commits = sorted((table / "_delta_log").glob("*.json"))
    lines = [json.loads(line) for file in commits for line in file.read_text("utf-8").splitlines()]
    return [line[kind] for line in lines if kind in line]


def definition(table):
    """The latest protocol and metadata, without what differs from run to run."""
    protocol, metadata = actions(table, "protocol")[-1], actions(table, "metaData")[-1]
    protocol = {key: sorted(it) if isinstance(it, list) else it for key, it in protocol.items()}
    schema = re.sub(r"col-[0-9a-f-]{36}", "col-UUID", metadata["schemaString"])
    schema = json.dumps(json.loads(schema), sort_keys=True)
    return [protocol, schema, metadata["partitionColumns"], metadata["configuration"]]
