"""Functions of a group's rows, or of a window's."""

from collections.abc import Sequence
from typing import Any

from firesteel._native import Expr
from firesteel.sql.column import Column, ColumnOrName, _call, _of_columns, _operand, _reference


def _of_column(name: str, col: ColumnOrName, *values: Any) -> Column:
    """A call on a column and those of the further values that are given."""
    return _call(name, Column(_reference(col)), *(value for value in values if value is not None))


def _distinct(name: str, *args: Expr) -> Column:
    return Column(Expr.distinct_call(name, args))


def count(col: ColumnOrName) -> Column:
    return _of_columns("count", col)


def count_if(col: ColumnOrName) -> Column:
    return _of_columns("count_if", col)


def sum(col: ColumnOrName) -> Column:
    return _of_columns("sum", col)


def try_sum(col: ColumnOrName) -> Column:
    return _of_columns("try_sum", col)


def avg(col: ColumnOrName) -> Column:
    return _of_columns("avg", col)


def try_avg(col: ColumnOrName) -> Column:
    return _of_columns("try_avg", col)


def product(col: ColumnOrName) -> Column:
    return _of_columns("product", col)


def min(col: ColumnOrName) -> Column:
    return _of_columns("min", col)


def max(col: ColumnOrName) -> Column:
    return _of_columns("max", col)


def median(col: ColumnOrName) -> Column:
    return _of_columns("median", col)


def stddev(col: ColumnOrName) -> Column:
    return _of_columns("stddev", col)


def std(col: ColumnOrName) -> Column:
    return _of_columns("std", col)


def stddev_samp(col: ColumnOrName) -> Column:
    return _of_columns("stddev_samp", col)


def stddev_pop(col: ColumnOrName) -> Column:
    return _of_columns("stddev_pop", col)


def variance(col: ColumnOrName) -> Column:
    return _of_columns("variance", col)


def var_samp(col: ColumnOrName) -> Column:
    return _of_columns("var_samp", col)


def var_pop(col: ColumnOrName) -> Column:
    return _of_columns("var_pop", col)


def skewness(col: ColumnOrName) -> Column:
    return _of_columns("skewness", col)


def kurtosis(col: ColumnOrName) -> Column:
    return _of_columns("kurtosis", col)


def every(col: ColumnOrName) -> Column:
    return _of_columns("every", col)


def bool_and(col: ColumnOrName) -> Column:
    return _of_columns("bool_and", col)


def some(col: ColumnOrName) -> Column:
    return _of_columns("some", col)


def bool_or(col: ColumnOrName) -> Column:
    return _of_columns("bool_or", col)


def bit_and(col: ColumnOrName) -> Column:
    return _of_columns("bit_and", col)


def bit_or(col: ColumnOrName) -> Column:
    return _of_columns("bit_or", col)


def bit_xor(col: ColumnOrName) -> Column:
    return _of_columns("bit_xor", col)


def collect_list(col: ColumnOrName) -> Column:
    return _of_columns("collect_list", col)


def array_agg(col: ColumnOrName) -> Column:
    return _of_columns("array_agg", col)


def collect_set(col: ColumnOrName) -> Column:
    return _of_columns("collect_set", col)


def collect_union(col: ColumnOrName) -> Column:
    return _of_columns("collect_union", col)


def grouping(col: ColumnOrName) -> Column:
    return _of_columns("grouping", col)


def corr(col1: ColumnOrName, col2: ColumnOrName) -> Column:
    return _of_columns("corr", col1, col2)


def covar_pop(col1: ColumnOrName, col2: ColumnOrName) -> Column:
    return _of_columns("covar_pop", col1, col2)


def covar_samp(col1: ColumnOrName, col2: ColumnOrName) -> Column:
    return _of_columns("covar_samp", col1, col2)


def regr_avgx(y: ColumnOrName, x: ColumnOrName) -> Column:
    return _of_columns("regr_avgx", y, x)


def regr_avgy(y: ColumnOrName, x: ColumnOrName) -> Column:
    return _of_columns("regr_avgy", y, x)


def regr_count(y: ColumnOrName, x: ColumnOrName) -> Column:
    return _of_columns("regr_count", y, x)


def regr_intercept(y: ColumnOrName, x: ColumnOrName) -> Column:
    return _of_columns("regr_intercept", y, x)


def regr_r2(y: ColumnOrName, x: ColumnOrName) -> Column:
    return _of_columns("regr_r2", y, x)


def regr_slope(y: ColumnOrName, x: ColumnOrName) -> Column:
    return _of_columns("regr_slope", y, x)


def regr_sxx(y: ColumnOrName, x: ColumnOrName) -> Column:
    return _of_columns("regr_sxx", y, x)


def regr_sxy(y: ColumnOrName, x: ColumnOrName) -> Column:
    return _of_columns("regr_sxy", y, x)


def regr_syy(y: ColumnOrName, x: ColumnOrName) -> Column:
    return _of_columns("regr_syy", y, x)


def count_distinct(col: ColumnOrName, *cols: ColumnOrName) -> Column:
    return _distinct("count", *map(_reference, (col, *cols)))


def sum_distinct(col: ColumnOrName) -> Column:
    return _distinct("sum", _reference(col))


def approx_count_distinct(col: ColumnOrName, rsd: float | None = None) -> Column:
    """The exact count, whatever error is allowed."""
    return _of_column("approx_count_distinct", col, rsd)


mean, countDistinct, sumDistinct = avg, count_distinct, sum_distinct
approxCountDistinct = approx_count_distinct


def grouping_id(*cols: ColumnOrName) -> Column:
    return _of_columns("grouping_id", *cols)


def mode(col: ColumnOrName, deterministic: bool = False) -> Column:
    """Of equally frequent values, the least."""
    return _of_column("mode", col, deterministic)


def percentile(
    col: ColumnOrName, percentage: Column | float | Sequence[float], frequency: Column | int = 1
) -> Column:
    return _of_column("percentile", col, _fractions(percentage), frequency)


def percentile_approx(
    col: ColumnOrName, percentage: Column | float | Sequence[float], accuracy: Column | int = 10000
) -> Column:
    """The first value at or above that share of the group: exact, whatever the accuracy."""
    return _of_column("percentile_approx", col, _fractions(percentage), accuracy)


def approx_percentile(
    col: ColumnOrName, percentage: Column | float | Sequence[float], accuracy: Column | int = 10000
) -> Column:
    return _of_column("approx_percentile", col, _fractions(percentage), accuracy)


def _fractions(percentage: Column | float | Sequence[float]) -> Any:
    return list(percentage) if isinstance(percentage, tuple) else percentage


def min_by(col: ColumnOrName, ord: ColumnOrName, k: int | None = None) -> Column:
    return _of_column("min_by", col, Column(_reference(ord)), k)


def max_by(col: ColumnOrName, ord: ColumnOrName, k: int | None = None) -> Column:
    return _of_column("max_by", col, Column(_reference(ord)), k)


def first(col: ColumnOrName, ignorenulls: bool = False) -> Column:
    return _of_column("first", col, ignorenulls)


def last(col: ColumnOrName, ignorenulls: bool = False) -> Column:
    return _of_column("last", col, ignorenulls)


def first_value(col: ColumnOrName, ignoreNulls: bool | Column | None = None) -> Column:
    return _of_column("first_value", col, ignoreNulls)


def last_value(col: ColumnOrName, ignoreNulls: bool | Column | None = None) -> Column:
    return _of_column("last_value", col, ignoreNulls)


def any_value(col: ColumnOrName, ignoreNulls: bool | Column | None = None) -> Column:
    return _of_column("any_value", col, ignoreNulls)


def listagg(col: ColumnOrName, delimiter: Column | str | bytes | None = None) -> Column:
    return _of_column("listagg", col, delimiter)


def listagg_distinct(col: ColumnOrName, delimiter: Column | str | bytes | None = None) -> Column:
    return _distinct("listagg", _reference(col), _operand(delimiter))


def string_agg(col: ColumnOrName, delimiter: Column | str | bytes | None = None) -> Column:
    return _of_column("string_agg", col, delimiter)


def string_agg_distinct(col: ColumnOrName, delimiter: Column | str | bytes | None = None) -> Column:
    return _distinct("string_agg", _reference(col), _operand(delimiter))


# Functions that exist only over a window


def row_number() -> Column:
    return _call("row_number")


def rank() -> Column:
    return _call("rank")


def dense_rank() -> Column:
    return _call("dense_rank")


def percent_rank() -> Column:
    return _call("percent_rank")


def cume_dist() -> Column:
    return _call("cume_dist")


def ntile(n: int) -> Column:
    return _call("ntile", n)


def lag(col: ColumnOrName, offset: int = 1, default: Any = None) -> Column:
    return _of_column("lag", col, offset, default)


def lead(col: ColumnOrName, offset: int = 1, default: Any = None) -> Column:
    return _of_column("lead", col, offset, default)


def nth_value(col: ColumnOrName, offset: int, ignoreNulls: bool | None = False) -> Column:
    return _of_column("nth_value", col, offset, ignoreNulls)


def bitmap_construct_agg(col: ColumnOrName) -> Column:
    return _of_columns("bitmap_construct_agg", col)


def bitmap_or_agg(col: ColumnOrName) -> Column:
    return _of_columns("bitmap_or_agg", col)


def bitmap_and_agg(col: ColumnOrName) -> Column:
    return _of_columns("bitmap_and_agg", col)


def vector_sum(col: ColumnOrName) -> Column:
    return _of_columns("vector_sum", col)


def vector_avg(col: ColumnOrName) -> Column:
    return _of_columns("vector_avg", col)
