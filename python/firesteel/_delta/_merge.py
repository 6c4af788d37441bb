"""The builder of a merge."""

import dataclasses
from collections.abc import Mapping

from firesteel import _native
from firesteel._native import Expr
from firesteel.sql.column import Column
from firesteel.sql.dataframe import DataFrame
from firesteel.sql.merge import _assignments, _Clause, _condition, _Target

Condition = Column | str | None
Values = Mapping[str, Column | str] | None


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class DeltaMergeBuilder:
    """What `DeltaTable.merge` returns. Each method gives a new builder, and a string is SQL.

    Of the clauses for a row, the first whose condition holds applies.
    """

    _target: _Target
    _rows: DataFrame
    _source: DataFrame
    _on: Expr
    _clauses: tuple[_Clause, ...] = ()
    _evolves_schema: bool = False

    def _with(self, clause: _Clause) -> "DeltaMergeBuilder":
        return dataclasses.replace(self, _clauses=(*self._clauses, clause))

    def whenMatchedUpdate(
        self, condition: Condition = None, set: Values = None
    ) -> "DeltaMergeBuilder":
        return self._with(
            _Clause("matched", _condition(condition), False, _assignments(set, "set"))
        )

    def whenMatchedUpdateAll(self, condition: Condition = None) -> "DeltaMergeBuilder":
        return self._with(_Clause("matched", _condition(condition)))

    def whenMatchedDelete(self, condition: Condition = None) -> "DeltaMergeBuilder":
        return self._with(_Clause("matched", _condition(condition), deletes=True))

    def whenNotMatchedInsert(
        self, condition: Condition = None, values: Values = None
    ) -> "DeltaMergeBuilder":
        assignments = _assignments(values, "values")
        return self._with(_Clause("notMatched", _condition(condition), False, assignments))

    def whenNotMatchedInsertAll(self, condition: Condition = None) -> "DeltaMergeBuilder":
        return self._with(_Clause("notMatched", _condition(condition)))

    def whenNotMatchedBySourceUpdate(
        self, condition: Condition = None, set: Values = None
    ) -> "DeltaMergeBuilder":
        assignments = _assignments(set, "set")
        return self._with(_Clause("notMatchedBySource", _condition(condition), False, assignments))

    def whenNotMatchedBySourceDelete(self, condition: Condition = None) -> "DeltaMergeBuilder":
        return self._with(_Clause("notMatchedBySource", _condition(condition), deletes=True))

    def withSchemaEvolution(self) -> "DeltaMergeBuilder":
        """Add to the table those columns of the source that a clause assigns."""
        return dataclasses.replace(self, _evolves_schema=True)

    def execute(self) -> DataFrame:
        """Run the merge. The result has the numbers of rows that it changed."""
        rows, source = self._rows._frame, self._source._frame
        counts = _native.merge_rows(
            self._target, rows, source, self._on, self._clauses, self._evolves_schema
        )
        return self._rows._with(counts)
