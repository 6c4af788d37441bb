"""Windows: which rows a window function sees."""

from typing import Any

from firesteel.sql.column import _references, _WindowDefinition

_LONG_MAX = 2**63 - 1


class WindowSpec(_WindowDefinition):
    """With an order and no frame, a window reaches from the first row to the current row's peers."""

    def partitionBy(self, *cols: Any) -> "WindowSpec":
        return WindowSpec(_references(cols), self._order, self._frame)

    def orderBy(self, *cols: Any) -> "WindowSpec":
        return WindowSpec(self._partition, _references(cols), self._frame)

    def rowsBetween(self, start: int, end: int) -> "WindowSpec":
        """Both bounds count as inside. A negative one precedes the row."""
        return self._between(True, start, end)

    def rangeBetween(self, start: int, end: int) -> "WindowSpec":
        """The bounds are differences from the row's sort key."""
        return self._between(False, start, end)

    def _between(self, rows: bool, start: int, end: int) -> "WindowSpec":
        frame = (rows, None if start <= -_LONG_MAX else start, None if end >= _LONG_MAX else end)
        return WindowSpec(self._partition, self._order, frame)


class Window:
    """Where a `WindowSpec` starts.

    >>> from firesteel.sql import functions as F
    >>> total = F.sum("id").over(Window.orderBy("id").rowsBetween(-1, Window.currentRow))
    >>> [row[0] for row in spark.range(4).select(total).collect()]
    [0, 1, 3, 5]
    """

    unboundedPreceding = -_LONG_MAX - 1
    unboundedFollowing = _LONG_MAX
    currentRow = 0

    partitionBy = staticmethod(WindowSpec().partitionBy)
    orderBy = staticmethod(WindowSpec().orderBy)
    rowsBetween = staticmethod(WindowSpec().rowsBetween)
    rangeBetween = staticmethod(WindowSpec().rangeBetween)
