"""Functions of numbers."""

from firesteel.sql.column import Column, ColumnOrName, _of_columns


def hash(*cols: ColumnOrName) -> Column:
    return _of_columns("hash", *cols)
