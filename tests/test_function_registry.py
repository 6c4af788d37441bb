"""One registry answers for the functions of every kind."""

import pytest

from benchmarks.race import functions
from firesteel import _native
from firesteel.errors import AnalysisException


@pytest.mark.parametrize(
    ("typo", "meant"),
    [
        ("uper", "upper"),
        ("summ", "sum"),
        ("row_numbr", "row_number"),
        ("explode_outer_outer", "explode_outer"),
        ("tranform", "transform"),
        ("randnn", "randn"),
        ("strukt", "struct"),
    ],
)
def test_the_nearest_name_may_be_of_any_kind(spark, typo, meant):
    with pytest.raises(AnalysisException, match=f"nearest names are `{meant}`"):
        spark.sql(f"SELECT {typo}(array(1))")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("transform(array(1))", "`transform` takes 2 arguments, but was given 1"),
        ("zip_with(array(1), x -> x, array(1))", "lambda of `zip_with` must be argument 3"),
        ("array_sort(array(1), true)", "the lambda must give INT"),
        ("upper('a', x -> x)", "`upper` takes no lambda"),
    ],
)
def test_a_missing_or_misplaced_lambda_is_named(spark, call, message):
    with pytest.raises(AnalysisException, match=message):
        spark.sql(f"SELECT {call}")


@pytest.mark.parametrize("name", ["char_as_read", "scalar_subquery", "json_member", "with_field"])
def test_a_helper_of_the_engine_is_no_function_of_sql(spark, name):
    with pytest.raises(AnalysisException, match=f"no function `{name}`") as raised:
        spark.sql(f"SELECT {name}('a', 1)")

    assert "$" not in str(raised.value)


def test_the_race_calls_every_function():
    public = {name for name in _native.registered_functions() if not name.startswith("$")}

    # That one is refused whatever its arguments are.
    assert public - set(functions.cases()) == {"sentences"}
