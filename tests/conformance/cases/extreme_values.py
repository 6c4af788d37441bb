"""The ends of time and of the integers, and values of type void."""

from run import ansi_off, probe, raises, timezone

LAST, FIRST = 2**63 - 1, -(2**63)
TIME = "timestamp_micros(a)"


def texts(spark, schema, rows, *expressions):
    return probe(spark, schema, rows, *(f"CAST({text} AS string)" for text in expressions))


def ends_of_time(spark):
    return texts(
        spark,
        "a long",
        [FIRST, LAST],
        TIME,
        f"CAST({TIME} AS date)",
        f"hour({TIME})",
        f"date_format({TIME}, 'y-MM-dd HH:mm XXX')",
        f"timestampdiff(day, {TIME}, timestamp_micros({LAST}L))",
        f"timestampdiff(year, {TIME}, timestamp_micros({LAST}L))",
    )


@timezone("Asia/Seoul")
def case_ends_of_time_east_of_greenwich(spark):
    return ends_of_time(spark)


@timezone("America/Los_Angeles")
def case_ends_of_time_west_of_greenwich(spark):
    return ends_of_time(spark)


@timezone("Asia/Seoul")
def case_steps_back_from_the_last_instant(spark):
    steps = [f"{TIME} - INTERVAL 1 DAY", f"{TIME} - INTERVAL 1 MONTH"]
    steps += [f"date_trunc('hour', {TIME})", f"{TIME} - TIMESTAMP '2020-01-01'"]
    return texts(spark, "a long", [LAST], *steps, f"to_json(named_struct('t', {TIME}))")


@timezone("America/Los_Angeles")
def case_text_near_the_ends_of_time(spark):
    rows = ["+294247-01-10 04:00:54", "+294247-01-10 13:00:54+09:00", "-290308-12-21 20:00:00"]
    rows += ["-290308-12-21 19:59:05.224192Z", "-290308-12-21 19:59:05.224191 UTC"]
    return probe(spark, "a string", rows, "unix_micros(try_cast(a AS timestamp))")


@timezone("America/Los_Angeles")
def case_summer_time_after_the_year_9999(spark):
    rows = ["2769-07-01", "2770-07-01", "+10000-07-01", "+200000-01-01", "+200000-07-01"]
    time = "CAST(a AS timestamp)"
    shifted = f"from_utc_timestamp({time}, 'Australia/Sydney')"
    return texts(spark, "a string", rows, f"unix_micros({time})", shifted)


@raises
def case_window_past_the_last_instant(spark):
    return texts(spark, "a long", [LAST], f"window({TIME}, '1 week')")


def case_try_add_past_the_last_instant(spark):
    sums = [f"try_add({TIME}, INTERVAL 1 DAY)", f"try_subtract({TIME}, INTERVAL 1 MONTH)"]
    return texts(spark, "a long", [FIRST, 0, LAST], *sums)


def case_dates_beyond_every_timestamp(spark):
    day = "date_from_unix_date(a)"
    return texts(
        spark,
        "a int",
        [2**31 - 1, 2**30],
        f"sequence({day} - 2, {day})",
        f"sequence({day}, {day} - 5, INTERVAL -2 DAYS)",
        f"to_csv(struct({day}), map('dateFormat', 'yyyy/MM/dd'))",
    )


def case_days_of_a_long_interval(spark):
    rows = ["2147483647 days", "-200000000 days", "1 day 49 hours"]
    return probe(spark, "a string", rows, "extract(day FROM CAST(a AS interval))")


@ansi_off
def case_an_offset_after_gmt_needs_its_prefix(spark):
    columns = [f"to_timestamp(a, '{pattern}')" for pattern in ("O", "ZZZZ")]
    return probe(spark, "a string", ["12", "123", "GMT"], *columns)


def case_format_number_beyond_a_double(spark):
    columns = ["format_number(a, '#%')", "length(format_number(a, 400))"]
    columns += [f"length(format_number({number}, 400))" for number in ("1", "1.5")]
    return probe(spark, "a double", [1.5, -1e308], *columns)


def case_long_numbers_as_decimals(spark):
    rows = ["9" * 19, "9" * 20, "0" * 30 + "1.5", "-." + "0" * 18 + "15", "1" * 18 + "x", "1e-90"]
    return texts(spark, "a string", rows, "try_cast(a AS decimal(38, 19))")


def case_levenshtein_within_a_threshold(spark):
    rows = [("kitten", "sitting"), ("", ""), ("", "ab"), ("abcdef", "cdefab"), ("한글", "글")]
    columns = [f"levenshtein(a, b, {most})" for most in (0, 1, 2, 3, 4, 100)]
    return probe(spark, "a string, b string", rows, *columns)


def case_cast_of_a_null_struct_with_a_void_field(spark):
    column = "CAST(IF(a, named_struct('x', NULL), NULL) AS struct<x: int>)"
    return probe(spark, "a boolean", [True, False], column)


@raises
def case_percentile_with_a_fractional_frequency(spark):
    return spark.range(3).selectExpr("percentile(id, 0.5, 1.5)")


def case_negative_zero_in_sets(spark):
    sets = ["array_distinct(a)", "array_union(a, a)", "array_intersect(a, a)"]
    sets += ["array_except(a, array(1D))", "array_distinct(array(a))"]
    return texts(spark, "a array<double>", [[-0.0, 1.0], [-0.0, 0.0]], *sets)


def case_sequence_by_months_and_days_of_opposite_signs(spark):
    steps = "sequence(DATE '2024-01-01', DATE '2024-01-20', CAST(a AS interval))"
    return texts(spark, "a string", ["1 month -27 days", "-1 month 33 days"], steps)
