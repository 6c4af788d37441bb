"""Functions that give a table."""

from typing import TYPE_CHECKING

from firesteel import _missing
from firesteel.sql.column import Column, _call, _wrong_type

if TYPE_CHECKING:
    from firesteel.sql.dataframe import DataFrame
    from firesteel.sql.session import SparkSession


class TableValuedFunction:
    """What `spark.tvf` returns. With `Column.outer` in its arguments, a table suits `lateralJoin`.

    >>> from firesteel.sql import functions as F
    >>> spark.tvf.explode(F.array(F.lit(1), F.lit(2))).collect()
    [Row(col=1), Row(col=2)]
    """

    def __init__(self, sparkSession: "SparkSession") -> None:
        self._session = sparkSession

    def _generate(self, name: str, *args: Column) -> "DataFrame":
        for arg in args:
            if not isinstance(arg, Column):
                _wrong_type("input", "a Column", arg)
        one_row = self._session.range(1, numPartitions=1).select()
        return one_row.select(_call(name, *args))

    def range(
        self, start: int, end: int | None = None, step: int = 1, numPartitions: int | None = None
    ) -> "DataFrame":
        return self._session.range(start, end, step, numPartitions)

    def explode(self, collection: Column) -> "DataFrame":
        return self._generate("explode", collection)

    def explode_outer(self, collection: Column) -> "DataFrame":
        return self._generate("explode_outer", collection)

    def posexplode(self, collection: Column) -> "DataFrame":
        return self._generate("posexplode", collection)

    def posexplode_outer(self, collection: Column) -> "DataFrame":
        return self._generate("posexplode_outer", collection)

    def inline(self, input: Column) -> "DataFrame":
        return self._generate("inline", input)

    def inline_outer(self, input: Column) -> "DataFrame":
        return self._generate("inline_outer", input)

    def json_tuple(self, input: Column, *fields: Column) -> "DataFrame":
        return self._generate("json_tuple", input, *fields)

    def stack(self, n: Column, *fields: Column) -> "DataFrame":
        return self._generate("stack", n, *fields)

    def variant_explode(self, input: Column) -> "DataFrame":
        """A row of `pos`, `key` and `value` for each item of an array or member of an object."""
        return self._generate("variant_explode", input)

    def variant_explode_outer(self, input: Column) -> "DataFrame":
        """The same, with a row of nulls where there is none."""
        return self._generate("variant_explode_outer", input)


_missing.members(TableValuedFunction, "collations python_worker_logs sql_keywords")
