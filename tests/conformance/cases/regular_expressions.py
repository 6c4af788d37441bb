"""Java's regular expressions. Most cases mark every match of each pattern."""

from pyspark.sql import functions as F
from run import probe


def text(spark, values, *exprs):
    return probe(spark, "s string", values, *exprs)


def marked(spark, values, *patterns):
    return text(spark, values, *[F.regexp_replace("s", pattern, "<$0>") for pattern in patterns])


def case_anchors_and_line_breaks(spark):
    values = ["ab", "ab\n", "a\r\nb\r\n", "a\n\nb\r", "a\u2028b\u0085", ""]
    return marked(
        spark, values, "$", "^", "(?m)^", "(?m)$", r"\Z", r"\z", "(?d)$", "(?md)^.", r"\s+$", r"\R"
    )


def case_dot_stops_at_any_line_break(spark):
    return marked(spark, ["a\rb\nc\u2029d😀"], ".+", "(?s).+", "(?d).+", "(?s:a.).", "[.]|😀")


def case_empty_matches(spark):
    return marked(spark, ["abbc", "한b", ""], "b*", "", "b*?", "|b", "(?=b)", r"\b", r"\B")


def case_ignoring_case_is_ascii_by_default(spark):
    patterns = ["(?i)éa", "(?iu)éa", "(?i)[a-cé]+", "(?i)[^a]", "a(?i)b|c", "(?i:a)B", r"(?i)(a)\1"]
    return marked(spark, ["ÉA éA", "aB Ab C aA"], *patterns, r"(?i)\p{Lower}", "(?i)a(?-i)b")


def case_bracketed_classes(spark):
    patterns = ["[]a]", "[^]a]", "[a-z&&[^b]]", "[a[0-9]]", "[+--]", r"[\w-.]", "[a-]", "[~~&]"]
    more = ["[[:alpha:]]", r"[\Q^]\E]", r"[^\W\d]", "[^a[b]]", r"[\s\S]", r"[\[\]]", "[a^$|]"]
    return marked(spark, ["ab]1-,.~&:^_["], *patterns, *more)


def case_named_classes(spark):
    names = ["Punct", "IsAlphabetic", "IsHangul", "Lu", "IsL", "sc=Latin", "InBasicLatin", "Sc"]
    more = ["InCombiningDiacriticalMarks", "javaWhitespace", "IsPunctuation", "Print", "C", "So"]
    return marked(
        spark,
        ["aÉ한$¿٣ \u00a0e\u0301\t😀"],
        *[rf"\p{{{name}}}" for name in names + more],
        r"\PL",
        r"\h",
        r"(?U)\w+",
        r"(?U)\d",
        r"[^\p{ASCII}]",
    )


def case_escapes_of_characters(spark):
    patterns = [r"\x41", r"\u0041", r"\0101", r"\x{1F600}", r"\uD83D\uDE00", r"\cI", r"\e|\a"]
    more = [r"\<\-\ \é", r"\Qa.\E+", r"\Q(", "}]", r"[\u0000-\u001F]", r"[^\u0000-\uFFFF]"]
    return marked(spark, ["A😀\t\x1b<- éa..(}]"], *patterns, *more)


def case_quantifiers_that_never_give_back(spark):
    patterns = ["a++a", "a*+b", "a{1,2}+a", "(?>a|ab)c", "a{2,}?", "(?:a?+b)+", "a{2}{2}"]
    return marked(spark, ["aaaab", "abc ac"], *patterns)


def case_look_around(spark):
    patterns = [r"(?<!\d)\d{2}(?!\d)", r"(?<=^|,)\w", r"(?<=\w{1,3},)\d", r"\B(?=(\d{3})+$)"]
    more = [r",(?=(?:[^\"]*\"[^\"]*\")*[^\"]*$)", r"(?<x>\w)\k<x>", r"\G\w", r"^(?!ab).*"]
    return marked(spark, ["ab,12,345", "1234567", 'xx,"y,z"'], *patterns, *more)


def case_comments_flag(spark):
    return marked(spark, ["a b#ab"], "(?x) a b # both\n", r"(?x)a\ b \#", "(?x)[a b] +", "a b#")


def case_replacement_templates(spark):
    pattern = r"(?<first>\w)(\d)?"
    templates = ["${first}!", "$2|", "$10", r"\$1\\", "$1a", r"\n", "", "$01"]
    return text(
        spark, ["a1 b", "", None], *[F.regexp_replace("s", pattern, new) for new in templates]
    )


def case_replacing_from_a_position(spark):
    starts = [F.regexp_replace("s", "^.|a|$", "_", position) for position in (2, 4, 5)]
    return text(spark, ["abca", "한a글", ""], *starts)


def case_patterns_from_a_column(spark):
    rows = [("a1b2", r"(\d)", "<$1>"), ("a1b2", "([a-z])", "<$1>"), ("x", "(y)", "$9")]
    return probe(
        spark,
        "s string, p string, r string",
        [*rows, (None, "(x)", ""), ("x", None, "")],
        F.regexp_replace("s", F.col("p"), F.col("r")),
        F.rlike("s", "p"),
        F.regexp_extract_all("s", "p"),
        F.split("s", F.col("p")),
    )


def case_finding_matches(spark):
    return text(
        spark,
        ["😀a12b3", "ab", "", None],
        F.regexp_instr("s", F.lit(r"[a-z](\d)"), 1),
        F.regexp_count("s", F.lit(r"[a-z]?")) > 2,
        F.regexp_substr("s", F.lit(r"\d*")),
        F.regexp_extract_all("s", F.lit(r"[a-z](\d\d)?"), 1),
        F.regexp_extract_all("s", F.lit(r"\d+"), 0),
        F.regexp_extract("s", "z", 5),
    )


def case_split_with_limits(spark):
    return text(
        spark,
        [",a,,b,", "aB한C", "a.b", ""],
        *[F.split("s", ",", limit) for limit in (0, 1, 3)],
        *[F.split("s", "", limit) for limit in (-1, 2, 9)],
        *[F.split("s", pattern) for pattern in ("(?=[A-Z])", ",*", ".", r"\.", "(?<=,)", "^")],
    )
