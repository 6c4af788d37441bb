"""Functions and literals with arguments of mixed or unusual types."""

from pyspark.errors import ParseException
from run import ansi_off, probe, timezone

TIMES = ["2021-03-28 02:30:00", "2021-10-31 02:30:00", "2021-07-01 00:15:00", None]


def texts(spark, schema, rows, *calls):
    return probe(spark, schema, rows, *(f"string({call})" for call in calls))


@timezone("Europe/Berlin")
def case_local_times_as_counts(spark):
    calls = [f"unix_{unit}(to_timestamp_ntz(s))" for unit in ("seconds", "millis", "micros")]
    return probe(spark, "s string", TIMES, *calls)


@timezone("Europe/Berlin")
def case_pattern_beside_a_time(spark):
    functions = ["to_date", "to_timestamp", "to_timestamp_ntz", "try_to_timestamp"]
    values = ["to_date(s)", "to_timestamp(s)", "to_timestamp_ntz(s)"]
    return texts(
        spark, "s string", TIMES, *(f"{f}({v}, 'yyyy')" for f in functions for v in values)
    )


@timezone("Europe/Berlin")
def case_instant_less_local_time(spark):
    instant, local = "timestamp'2021-03-28 12:00:00'", "to_timestamp_ntz(s)"
    return texts(spark, "s string", TIMES, f"{instant} - {local}", f"{local} - {instant}")


@timezone("America/Chicago")
def case_zone_keeps_its_name_in_the_past(spark):
    times = ["1700-01-01", "1943-07-01", "1936-06-01", "2021-07-01"]
    return probe(spark, "s string", times, "date_format(s, 'z, zzzz')")


def case_named_times_with_a_zone(spark):
    words = ["epoch UTC", "Epoch+02:00", "epoch nowhere", "now UTC"]
    return texts(spark, "n int", [1], *(f"try_cast('{word}' AS TIMESTAMP)" for word in words))


def case_bad_text_beside_a_null_time(spark):
    calls = ["from_utc_timestamp(t, s)", "date_format(t, s)", "next_day(t, s)", "to_date(t, s)"]
    return probe(spark, "t string, s string", [(None, "no such thing")], *calls)


def case_digits_of_an_intervals_fields(spark):
    values = ["003 4:5:6.7", "3 004:05:06", "3 04:05:006", "3 04:05:06.", "3 04:05:.5"]
    return texts(spark, "s string", values, "try_cast(s AS INTERVAL DAY TO SECOND)")


def case_null_in_time_bucket(spark):
    local = "timestamp_ntz'2021-05-06 07:08:09'"
    calls = [f"time_bucket(null, {local})", f"time_bucket(INTERVAL 2 HOURS, null, {local})"]
    return probe(spark, "n int", [1], *calls)


def case_hashes_of_calendar_intervals(spark):
    calls = [f"{name}(make_interval(0, 3, 0, n, 5))" for name in ("hash", "xxhash64")]
    return probe(spark, "n int", [0, 1, -9, None], *calls)


def case_inverse_hyperbolics_of_large_numbers(spark):
    return probe(spark, "x double", [1.5e308, -1.5e308, 1e200, -0.0, -3.0], "asinh(x)", "acosh(x)")


@ansi_off
def case_rare_spellings_in_casts(spark):
    numbers = ["0x1.8p1", "-0XAP-2f", "0x.4p0", "0x1p1024", "0x1p-1074", "0x1", "0xp1", "0x+1p1"]
    calls = ["double(s)", "float(s)", "string(timestamp(s))"]
    return probe(spark, "s string", [*numbers, "002021-05-06", "0002021-05-06"], *calls)


def case_structs_compare_by_position(spark):
    ours, theirs = "named_struct('a', n, 'b', 'x')", "named_struct('p', 2, 'q', 'x')"
    calls = [f"{ours} {operator} {theirs}" for operator in ("=", "<", "<=>", "!=")]
    calls += [f"{ours} IN ({theirs})", f"array({ours}) = array({theirs})"]
    return probe(spark, "n int", [1, 2, None], *calls)


def case_elements_of_other_types(spark):
    calls = ["array_append(array(n), 0.5F)", "array_union(array(n), array(0.5F))"]
    calls += ["array_position(array(n), null)", "null[n]"]
    return probe(spark, "n int", [3, None], *calls)


def case_url_key_is_a_pattern(spark):
    keys = ["id", r"ids\[\]", "utm_[a-z]+", "a.b", "x|y"]
    return probe(spark, "k string", keys, "parse_url('//h/?ids[]=4&utm_src=m&a-b=c', 'QUERY', k)")


def case_generated_names(spark):
    calls = ["CAST(array(id) AS ARRAY<STRING>)", "try_cast(map(1, id) AS MAP<INT, INT>)"]
    return spark.range(1).selectExpr(*calls, "id + 0.00000025", "id + 0.000025").columns


def case_literals(spark):
    literals = [
        "2e308",
        "-4e38F",
        "2e-400",
        "INTERVAL -'-3' HOUR",
        "INTERVAL +'-3' HOUR -'2' MINUTE",
    ]
    literals += [
        r"INTERVAL '3\tdays'",
        r"INTERVAL '\n3-4' YEAR TO MONTH",
        "INTERVAL '3 days 4' HOUR",
    ]
    literals += ["INTERVAL -'-3 04' DAY TO HOUR", "INTERVAL - 3 DAYS '4.5' SECONDS"]

    def text(literal):
        try:
            return spark.sql(f"SELECT string({literal})").first()[0]
        except ParseException:
            return "malformed"

    return [[literal, text(literal)] for literal in literals]
