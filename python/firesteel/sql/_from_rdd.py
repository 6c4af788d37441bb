"""`createDataFrame` for an RDD."""

import json
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from firesteel import _native
from firesteel._worker import rows
from firesteel.errors import PySparkValueError
from firesteel.rdd import RDD
from firesteel.sql.types import DataType, StructType, _as_type, _parse_json

if TYPE_CHECKING:
    from firesteel.sql.dataframe import DataFrame
    from firesteel.sql.session import SparkSession

_MOST_ROWS_FOR_SCHEMA = 100


def data_frame(
    session: "SparkSession",
    rdd: RDD[Any],
    schema: DataType | str | Sequence[str] | None,
    ratio: float | None,
) -> "DataFrame":
    stage, names = rdd._stage, []
    if isinstance(schema, DataType | str):
        struct = _as_type(schema)
        if not isinstance(struct, StructType):
            struct = StructType().add("value", struct)
            stage = stage.then(lambda _, part: zip(part))
    else:
        struct, names = _infer_schema(rdd, ratio), list(schema or [])
        if len(names) > len(struct):
            message = f"{len(names)} names were given for rows of {len(struct)} values."
            raise PySparkValueError(message, "AXIS_LENGTH_MISMATCH")
        stage = stage.then(partial(rows.with_known_keys, frozenset(struct.names)))
    if rdd.getNumPartitions() == 0:
        return session.createDataFrame([], struct)
    frame = stage.run(partial(rows.write_rows, struct.json()), struct.json())
    return session._data_frame(frame.rename_all(names + struct.names[len(names) :]))


def _infer_schema(rdd: RDD[Any], ratio: float | None) -> StructType:
    """As in Spark: from the first row, or as many of the first 100 as show every type."""
    if ratio is None:
        found = [_native.infer_schema([rdd.first()], [])]
        for row in rdd.take(_MOST_ROWS_FOR_SCHEMA) if _has_void(json.loads(found[0])) else ():
            if _has_void(json.loads(found[0])):
                found = [_native.infer_schema([row], found)]
    else:
        source = rdd.sample(False, float(ratio)) if ratio < 0.99 else rdd
        found = source.mapPartitionsWithIndex(rows.infer_schema).collect()
    schema = _native.infer_schema([], found)
    fields = json.loads(schema)["fields"]
    if not fields:
        message = "The RDD's rows show no column. Give a schema."
        raise PySparkValueError(message, "CANNOT_INFER_EMPTY_SCHEMA")
    for field in fields:
        if _has_void(field["type"]):
            message = f"No row that was read shows the type of `{field['name']}`. Give a schema, or a samplingRatio."
            raise PySparkValueError(message, "CANNOT_DETERMINE_TYPE")
    struct: StructType = _parse_json(schema)
    return struct


def _has_void(kind: Any) -> bool:
    """Takes a type's JSON."""
    if isinstance(kind, str):
        return kind == "void"
    inner = [kind.get(part, "") for part in ("elementType", "keyType", "valueType")]
    return any(map(_has_void, inner + [field["type"] for field in kind.get("fields", [])]))
