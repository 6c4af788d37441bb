"""Results that would take all memory are refused before they are built."""

import pytest

from firesteel.errors import PySparkException, PySparkNotImplementedError
from firesteel.sql import SparkSession

MEGABYTE = "repeat('x', 1000000)"


@pytest.mark.parametrize(
    "expression",
    [
        "space(2147483647)",
        "repeat('ab', 2000000000)",
        "lpad('a', 2000000000, 'é')",
        "format_number(1.5, 2147483647)",
        "sequence(1, 2000000000)",
        "array_repeat(1, 2000000000)",
        "array_insert(array(1), 2000000000, 1)",
        "array_repeat(array_repeat(1, 100000), 100000)",
        f"array_repeat(named_struct('a', map(1, {MEGABYTE})), 3000)",
        f"array({MEGABYTE}, string(id))",
        f"element_at(array({MEGABYTE}), int(id * 0) + 1)",
        MEGABYTE,
    ],
)
def test_a_result_over_two_gigabytes_is_refused(spark: SparkSession, expression: str) -> None:
    with pytest.raises(PySparkNotImplementedError, match="over 2 GB"):
        spark.range(0, 3000, 1, 1).selectExpr(expression).collect()


def test_a_lambda_may_use_its_own_long_array(spark: SparkSession) -> None:
    # A copy of the array for each of its elements would take 3 GB.
    arrays = spark.range(2).selectExpr("array_repeat(repeat(string(id), 3000), 750) AS a", "id")
    sums = arrays.selectExpr("transform(a, (x, i) -> size(a) + i + id)").collect()
    assert [row[0] for row in sums] == [list(range(750, 1500)), list(range(751, 1501))]


def test_a_sequence_that_leads_away_from_its_stop_ends(spark: SparkSession) -> None:
    step = "CAST('-1 month 29 days' AS interval)"
    with pytest.raises(PySparkException, match="does not lead from its start to its stop"):
        spark.sql(f"SELECT sequence(DATE '2024-01-01', DATE '2024-01-05', {step})").collect()


def test_a_threshold_spares_levenshtein_the_whole_table(spark: SparkSession) -> None:
    query = "SELECT levenshtein(repeat('ab', 100000), repeat('ba', 100000), 2)"
    assert spark.sql(query).collect()[0][0] == 2


def test_stack_has_a_limit_on_its_rows(spark: SparkSession) -> None:
    with pytest.raises(PySparkException, match="from 1 to 100000"):
        spark.sql("SELECT stack(1000000, 1)")


@pytest.mark.parametrize(
    "expression",
    [
        "from_utc_timestamp({last}, '+09:00')",
        "to_utc_timestamp({last}, '-09:00')",
        "convert_timezone('UTC', '+09:00', {last})",
        "sequence(DATE '+300000-01-01', DATE '+300000-03-01', INTERVAL 1 MONTH)",
    ],
)
def test_a_time_past_the_last_is_an_error(spark: SparkSession, expression: str) -> None:
    expression = expression.format(last=f"timestamp_micros({2**63 - 1}L)")
    with pytest.raises(PySparkException, match="out of range"):
        spark.sql(f"SELECT string({expression})").collect()


def test_a_like_pattern_too_long_to_compile_is_refused(spark: SparkSession) -> None:
    with pytest.raises(PySparkNotImplementedError, match="LIKE pattern"):
        spark.sql("SELECT 'a' LIKE repeat('_', 20000)").collect()


def test_a_windows_set_is_not_copied_for_every_row_at_once(spark: SparkSession) -> None:
    # The copies would take 2.5 GB.
    rows = spark.range(0, 2500, 1, 1).selectExpr("lpad(string(id % 100), 10000, 'x') AS user")
    sizes = rows.selectExpr("size(collect_set(user) OVER ()) AS users")
    assert sizes.groupBy("users").count().collect() == [(100, 2500)]


def test_a_file_of_short_rows_is_computed_in_batches(spark: SparkSession, tmp_path) -> None:
    # The file is one chunk of text, whose results would take 2.4 GB.
    (tmp_path / "in.txt").write_text("x\n" * 400_000)
    lengths = spark.read.text(str(tmp_path)).selectExpr("octet_length(repeat(value, 6000)) AS n")
    assert lengths.groupBy("n").count().collect() == [(6000, 400_000)]
