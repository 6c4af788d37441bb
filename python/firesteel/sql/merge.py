"""`DataFrame.mergeInto`, and the clauses that every merge is made of."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from firesteel import _native
from firesteel._native import Expr
from firesteel.sql._variables import substitute
from firesteel.sql.column import Column, _wrong_type

_When = Literal["matched", "notMatched", "notMatchedBySource"]


class _Target(NamedTuple):
    name: Sequence[str]
    alias: str | None = None
    options: Sequence[tuple[str, str]] = ()


class _Clause(NamedTuple):
    when: _When
    condition: Expr | None
    deletes: bool = False
    # With none, every column gets the source's column of its name.
    assignments: list[tuple[str, Expr]] | None = None


def _expression(value: Column | str, argument: str) -> Expr:
    """A string here is SQL."""
    if isinstance(value, str):
        return Expr.sql(substitute(value))
    if not isinstance(value, Column):
        _wrong_type(argument, "a Column or a str", value)
    return value._expr


def _condition(value: Column | str | None) -> Expr | None:
    return None if value is None else _expression(value, "condition")


def _assignments(
    values: Mapping[str, Column | str] | None, argument: str
) -> list[tuple[str, Expr]]:
    if not isinstance(values, Mapping):
        _wrong_type(argument, "a dict", values)
    return [(name, _expression(value, argument)) for name, value in values.items()]


class MergeIntoWriter:
    """What `df.mergeInto(table, condition)` returns. The table must be a Delta table.

    >>> spark.range(2).write.format("delta").saveAsTable("numbers")
    >>> new = spark.range(1, 4).alias("new")
    >>> is_same = col("numbers.id") == col("new.id")
    >>> new.mergeInto("numbers", is_same).whenNotMatched().insertAll().merge()
    >>> spark.table("numbers").count()
    4
    >>> spark.catalog.dropTable("numbers")
    """

    def __init__(self, source: _native.Frame, table: str, condition: Column) -> None:
        self._source, self._target = source, _Target(_native.table_name(substitute(table)))
        self._condition = _expression(condition, "condition")
        self._clauses: list[_Clause] = []
        self._evolves_schema = False

    def whenMatched(self, condition: Column | None = None) -> "MergeIntoWriter.WhenMatched":
        return self.WhenMatched(self, _Clause("matched", _condition(condition)))

    def whenNotMatched(self, condition: Column | None = None) -> "MergeIntoWriter.WhenNotMatched":
        return self.WhenNotMatched(self, _Clause("notMatched", _condition(condition)))

    def whenNotMatchedBySource(
        self, condition: Column | None = None
    ) -> "MergeIntoWriter.WhenNotMatchedBySource":
        return self.WhenNotMatchedBySource(
            self, _Clause("notMatchedBySource", _condition(condition))
        )

    def withSchemaEvolution(self) -> "MergeIntoWriter":
        """Add to the table those columns of the source that a clause assigns."""
        self._evolves_schema = True
        return self

    def merge(self) -> None:
        _native.merge_rows(
            self._target, None, self._source, self._condition, self._clauses, self._evolves_schema
        )

    class _Unfinished:
        def __init__(self, writer: "MergeIntoWriter", clause: _Clause) -> None:
            self._writer, self._clause = writer, clause

        def _add(self, clause: _Clause) -> "MergeIntoWriter":
            self._writer._clauses.append(clause)
            return self._writer

        def _assign(self, values: Mapping[str, Column]) -> "MergeIntoWriter":
            return self._add(self._clause._replace(assignments=_assignments(values, "assignments")))

    class WhenNotMatched(_Unfinished):
        def insertAll(self) -> "MergeIntoWriter":
            return self._add(self._clause)

        def insert(self, assignments: Mapping[str, Column]) -> "MergeIntoWriter":
            return self._assign(assignments)

    class WhenNotMatchedBySource(_Unfinished):
        def update(self, assignments: Mapping[str, Column]) -> "MergeIntoWriter":
            return self._assign(assignments)

        def delete(self) -> "MergeIntoWriter":
            return self._add(self._clause._replace(deletes=True))

    class WhenMatched(WhenNotMatchedBySource):
        def updateAll(self) -> "MergeIntoWriter":
            return self._add(self._clause)
