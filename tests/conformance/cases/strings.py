"""String functions, Java regular expressions and hashes."""

from datetime import date, datetime
from decimal import Decimal

from pyspark.sql import functions as F
from run import probe

S = F.col("s")


def text(spark, values, *exprs):
    return probe(spark, "s string", values, *exprs)


def case_substring_at_zero_and_negative(spark):
    return text(
        spark,
        ["Spark SQL", "ab", "", None],
        F.substring("s", 0, 3),
        F.substring("s", -3, 2),
        S.substr(2, 100),
        F.substring("s", 2, -1),
    )


def case_concat_with_null(spark):
    return probe(
        spark,
        "a string, b string, n int",
        [("x", None, 1), ("x", "", 2), (None, None, None)],
        F.concat("a", "b"),
        F.concat("a", "n"),
        F.concat_ws("|", "a", "b", "n"),
    )


def case_concat_ws_flattens_arrays(spark):
    return probe(
        spark,
        "a array<string>",
        [["x", None, "y"], [], None],
        F.concat_ws(",", "a"),
        F.concat_ws("-", F.lit("p"), "a"),
    )


def case_pad_truncates(spark):
    return text(
        spark,
        ["9:35", "12:00:59", "", "한글"],
        F.lpad("s", 5, "0"),
        F.rpad("s", 5, "xy"),
        F.lpad("s", 5, ""),
    )


def case_trim_removes_only_spaces(spark):
    return text(
        spark,
        ["  a b ", "\ta\n", "\u00a0a ", "00120"],
        F.trim("s"),
        F.ltrim("s"),
        F.rtrim("s"),
        "trim(leading '0' from s)",
    )


def case_initcap_splits_only_on_spaces(spark):
    return text(spark, ["o'neil mc-DONALD", "hello_world 2nd", "élan vital"], F.initcap("s"))


def case_unicode_case_and_length(spark):
    return text(
        spark,
        ["straße", "한글😀", "É "],
        F.upper("s"),
        F.lower("s"),
        F.length("s"),
        F.octet_length("s"),
        F.reverse("s"),
    )


def case_split_is_a_regex_and_keeps_empties(spark):
    return text(
        spark,
        ["a,b,,", "a|b.c", ""],
        F.split("s", ","),
        F.split("s", r"[|.]"),
        F.split("s", ",", 2),
        F.split("s", "|"),
    )


def case_split_part_and_substring_index(spark):
    return text(
        spark,
        ["www.example.co.kr", "plain"],
        F.substring_index("s", ".", 2),
        F.substring_index("s", ".", -1),
        "split_part(s, '.', -2)",
        "split_part(s, '.', 9)",
    )


def case_regexp_extract_gives_empty_on_no_match(spark):
    return text(
        spark,
        ["id=12-ab", "id=7", "none", None],
        F.regexp_extract("s", r"id=(\d+)(-\w+)?", 1),
        F.regexp_extract("s", r"id=(\d+)(-\w+)?", 2),
        F.regexp_extract("s", r"\d+", 0),
    )


def case_regexp_replace_is_global_with_dollar_groups(spark):
    return text(
        spark,
        ["2024-03-09 2025-01-02", "a  b"],
        F.regexp_replace("s", r"(\d{4})-(\d\d)-(\d\d)", "$3_$2_$1"),
        F.regexp_replace("s", r"\s+", r"\$"),
    )


def case_regexp_lookaround_and_backreference(spark):
    return text(
        spark,
        ["4111111111111111", "camelCaseWord", "aabbcd"],
        F.regexp_replace("s", r"\d(?=\d{4})", "*"),
        F.regexp_replace("s", r"(?<=[a-z])([A-Z])", "_$1"),
        S.rlike(r"(.)\1"),
    )


def case_regexp_classes_are_ascii(spark):
    return text(
        spark,
        ["café_1!", "서울 ２3"],
        F.regexp_replace("s", r"\W", ""),
        F.regexp_replace("s", r"\d", "#"),
        F.regexp_replace("s", r"\p{Alpha}", "."),
        F.regexp_replace("s", r"\p{L}", "."),
    )


def case_regexp_extract_all_and_count(spark):
    return text(
        spark,
        ["a1b22c333", "x"],
        F.regexp_extract_all("s", F.lit(r"[a-z](\d+)")),
        F.regexp_count("s", F.lit(r"\d+")),
        F.regexp_substr("s", F.lit(r"\d\d")),
    )


def case_like_and_friends(spark):
    return text(
        spark,
        ["100%", "A_b", "Axb", None],
        S.like(r"%\%"),
        S.like("A_b"),
        S.ilike(r"a\_B"),
        S.contains("%"),
        S.startswith("A_"),
        S.endswith("b"),
        S.rlike("0+"),
    )


def case_positions_are_one_based(spark):
    return text(
        spark,
        ["banana", "한a글a", ""],
        F.instr("s", "a"),
        F.locate("a", "s", 3),
        F.locate("a", "s", 0),
        F.instr("s", ""),
    )


def case_translate_replace_overlay(spark):
    return text(
        spark,
        ["$1,234.50", "abc"],
        F.translate("s", "1$,", "9"),
        F.replace("s", F.lit(".")),
        F.overlay("s", F.lit("**"), 2),
        F.repeat("s", 2),
    )


def case_left_and_right_with_negative_length(spark):
    return text(spark, ["abcdef", "a"], "left(s, 2)", "right(s, 3)", "left(s, -1)", "right(s, 0)")


def case_format_string(spark):
    return probe(
        spark,
        "s string, n int, d double",
        [("a", 42, 2.675), (None, -7, 1234567.5)],
        F.format_string("%-3s|%05d|%.2f", "s", "n", "d"),
        F.format_string("%,.0f %s %x%%", "d", "d", "n"),
    )


def case_format_number_rounds_half_even(spark):
    return probe(
        spark,
        "d double",
        [1234567.891, 0.5, 2.5, -0.125, None],
        F.format_number("d", 2),
        F.format_number("d", 0),
    )


def case_digests(spark):
    return text(
        spark, ["abc", "", "한", None], F.md5("s"), F.sha1("s"), F.sha2("s", 256), F.crc32("s")
    )


def case_murmur3_hash(spark):
    return probe(
        spark,
        "s string, i int, l long, d double",
        [("Spark", 1, 1, 1.5), ("한글abc", -5, 2**40, -0.0), (None, None, None, None)],
        F.hash("s"),
        F.hash("i"),
        F.hash("l"),
        F.hash("d"),
        F.hash("s", "i", "l"),
    )


def case_xxhash64(spark):
    rows = [
        ("x" * 40, 1, date(2024, 1, 1), datetime(2024, 1, 1, 1), Decimal("1.50")),
        ("", None, None, None, None),
    ]
    return probe(
        spark,
        "s string, i int, d date, t timestamp, m decimal(9,2)",
        rows,
        F.xxhash64("s"),
        F.xxhash64("i"),
        F.xxhash64("s", "d", "t", "m"),
    )


def case_base64_and_hex(spark):
    return text(
        spark,
        ["héllo", "x" * 60],
        F.base64("s"),
        F.unbase64(F.base64("s")).cast("string"),
        F.hex("s"),
        F.encode("s", "ISO-8859-1"),
    )


def case_urls(spark):
    return text(
        spark,
        ["https://shop.example.com:8080/a/b?q=red+pen&n=2#top"],
        "parse_url(s, 'HOST')",
        "parse_url(s, 'PATH')",
        "parse_url(s, 'QUERY', 'q')",
        "url_decode('a+b%20%ED%95%9C')",
    )


def case_fuzzy_matching(spark):
    return text(
        spark,
        ["Robert", "Rupert", "Tymczak", ""],
        F.levenshtein("s", F.lit("Robbert")),
        F.soundex("s"),
        F.ascii("s"),
    )
