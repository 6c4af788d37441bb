"""A DataFrame as the argument of a table function."""

from firesteel._native import Expr
from firesteel.errors import IllegalArgumentException
from firesteel.sql.column import ColumnOrName, _references


class TableArg:
    """What `df.asTable()` returns. Each partition that it is given goes to an instance of its own."""

    def __init__(self, rows: Expr, layout: tuple[list[Expr], list[Expr]] | None = None) -> None:
        self._rows, self._layout = rows, layout

    def partitionBy(self, *cols: ColumnOrName) -> "TableArg":
        if self._layout is not None:
            raise IllegalArgumentException("A table argument is partitioned only once.")
        return TableArg(self._rows, (_references(cols), []))

    def withSinglePartition(self) -> "TableArg":
        return self.partitionBy()

    def orderBy(self, *cols: ColumnOrName) -> "TableArg":
        if self._layout is None:
            raise IllegalArgumentException(
                "Call partitionBy or withSinglePartition before orderBy."
            )
        return TableArg(self._rows, (self._layout[0], _references(cols)))

    def _argument(self) -> Expr:
        layout = (Expr.call("struct", keys) for keys in self._layout or ())
        return Expr.call("$table", [self._rows, *layout])
