"""How `writeTo(...).partitionedBy` may place a table's rows."""

from firesteel import _missing
from firesteel.sql.column import Column, ColumnOrName, _call, _reference


def bucket(numBuckets: Column | int, col: ColumnOrName) -> Column:
    """Deal the rows out to so many buckets, by the hash of a column."""
    return _call("bucket", numBuckets, Column(_reference(col)))


__getattr__ = _missing.names("pyspark.sql.functions.partitioning")
