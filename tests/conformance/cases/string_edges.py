"""String and binary functions at their edges."""

from pyspark.sql import functions as F
from run import ansi_off, probe

S = F.col("s")
TEXTS = ["banana", "한글😀한", " a ", "", None]


def text(spark, values, *exprs):
    return probe(spark, "s string", values, *exprs)


def numbered(spark, numbers, *exprs):
    return probe(spark, "s string, n int", [(s, n) for s in TEXTS for n in numbers], *exprs)


def case_padding_by_columns(spark):
    return numbered(
        spark,
        [-1, 0, 3, 9, None],
        F.lpad("s", F.col("n"), "é-"),
        F.rpad("s", F.col("n"), S),
        "lpad(s, n)",
        "rpad(n, 3, 0)",
    )


def case_cutting_by_columns(spark):
    return numbered(
        spark,
        [-9, -2, 0, 1, 3, 2**31 - 1, None],
        F.substring("s", "n", 2),
        F.substr("s", "n"),
        F.left("s", "n"),
        F.right("s", "n"),
    )


def case_overlay_positions(spark):
    return numbered(
        spark,
        [-2, 0, 1, 3, 9],
        F.overlay("s", F.lit("<>"), "n"),
        F.overlay("s", F.lit("é"), 2, "n"),
        F.repeat("s", "n"),
    )


def case_binary_values_count_bytes(spark):
    return probe(
        spark,
        "b binary",
        [b"\x01\xff\x80\x02", b"", None],
        F.substring("b", -3, 2),
        "lpad(b, 6)",
        "rpad(b, 7, X'0A0B')",
        F.overlay("b", F.lit(b"\x09"), 2),
        F.concat("b", "b"),
        F.length("b"),
        F.bit_length("b"),
        F.contains("b", F.lit(b"\xff\x80")),
        F.startswith("b", F.lit(b"\x01")),
        F.endswith("b", F.lit(b"\x80")),
        F.reverse("b"),
        F.elt(F.lit(2), "b", F.lit(b"x")),
    )


def case_trim_takes_a_set_of_characters(spark):
    return text(
        spark,
        TEXTS,
        F.trim("s", F.lit("ab한")),
        F.ltrim("s", F.lit("ab ")),
        F.rtrim("s", F.lit("na한")),
        F.btrim("s", F.lit("")),
        F.btrim("s"),
        F.trim("s", F.lit(None)),
    )


def case_searching_from_a_position(spark):
    return numbered(
        spark,
        [-9, -3, -1, 0, 1, 3, 9, None],
        "locate('an', s, n)",
        "locate('', s, n)",
        "instr(s, 'ana', n)",
        "instr(s, 'a', n, 2)",
        "instr(s, '한', n)",
        "instr(s, '', n)",
    )


def case_cutting_at_delimiters(spark):
    return numbered(
        spark,
        [-3, -2, -1, 1, 2, 3],
        "substring_index(s, 'ana', n)",
        "substring_index(s, '한', n)",
        "substring_index(s, '', n)",
        "split_part(s, 'an', n)",
        "split_part(s, '', n)",
    )


def case_find_in_set(spark):
    return text(
        spark,
        ["b", "a,b", "", "z", None],
        F.find_in_set("s", F.lit("a,b,,c")),
        F.find_in_set("s", F.lit("")),
    )


def case_translate_and_replace(spark):
    return text(
        spark,
        TEXTS,
        F.translate("s", "aan😀", "123"),
        F.translate("s", "", "x"),
        F.replace("s", F.lit(""), F.lit("x")),
        F.replace("s", F.lit("ana"), F.lit("$1")),
    )


def case_special_casing(spark):
    values = ["ßa ǆa ΑΣ", "İSTANBUL ıı", "ﬁn  ŉa", "a\tb\nc d", "ΟΔΟΣ ΣΑΣ"]
    return text(spark, values, F.initcap("s"), F.upper("s"), F.lower("s"))


def case_mask(spark):
    return text(
        spark,
        ["AbÉé-12 ٣²한", "", None],
        F.mask("s"),
        F.mask("s", F.lit("Q"), F.lit(None), F.lit("#"), F.lit("*")),
        F.mask("s", otherChar=F.lit("_")),
    )


def case_similarity(spark):
    pairs = [
        ("kitten", "sitting"),
        ("Ashcraft", "Ashcroft"),
        ("Pfister", "Pf1ster"),
        ("한글", "한굴"),
        ("dixon", "dicksonx"),
        ("abcdefgh", "abxxxxxx"),
        ("abcvwxyz", "cabvwxyz"),
        ("a-b-b", ""),
    ]
    return probe(
        spark,
        "a string, b string",
        pairs,
        F.levenshtein("a", "b"),
        F.levenshtein("a", "b", 2),
        F.jaro_winkler_similarity("a", "b"),
        F.soundex("a"),
        F.soundex("b"),
    )


@ansi_off
def case_characters_and_choices(spark):
    return probe(
        spark,
        "n int",
        [-1, 0, 2, 65, 233, 321, None],
        F.char("n"),
        F.ascii(F.char("n")),
        F.elt("n", F.lit("a"), F.lit(7)),
        F.hex("n"),
        "luhn_check(n)",
        "space(n % 5)",
    )


def case_concat_of_mixed_types(spark):
    return probe(
        spark,
        "s string, b binary, d double, a array<int>",
        [("x", b"y", 1e10, [1, None, 2]), (None, b"", 0.5, None)],
        F.concat("s", "b", "d"),
        F.concat_ws("", "d", "a", "s"),
        "concat_ws(s, 'p', null, a, array())",
        "concat_ws('-')",
    )


def case_like_with_an_escape(spark):
    return text(
        spark,
        ["50%", "a\\b", "a_B", "a\nb", "É/", None],
        F.like("s", F.lit("%/%"), F.lit("/")),
        F.like("s", F.lit("a\\b"), F.lit("/")),
        F.ilike("s", F.lit("é//"), F.lit("/")),
        S.like("a_b"),
        S.like("%\\\\%"),
        S.ilike("A%b"),
        F.like(F.lit("50 percent"), F.replace("s", F.lit("\\"))),
    )


def case_lenient_decoders(spark):
    values = [
        "4a6B",
        "abc",
        "YQ==",
        "YQ=",
        "YQ== ",
        "Y Q",
        "YWJj\r\nZA==",
        "a!",
        "YQ==YQ==",
        "====",
        "",
    ]
    return text(
        spark,
        values,
        F.unhex("s"),
        F.try_to_binary("s"),
        F.try_to_binary("s", F.lit("base64")),
        F.try_to_binary("s", F.lit("UTF-8")),
        F.from_base32("s"),
    )


def case_encoders_round_trip(spark):
    values = ["", "f", "fo", "foo", "foob", "fooba", "é" * 57]
    return text(
        spark,
        values,
        F.base64("s"),
        F.to_base32("s"),
        F.from_base32(F.to_base32("s")),
        F.to_binary(F.base64("s"), F.lit("base64")),
        F.to_char(S.cast("binary"), F.lit("hex")),
    )


def case_charsets(spark):
    names = ["utf-8", "UTF-16", "UTF-16BE", "UTF-16LE", "UTF-32"]
    encoded = [F.encode("s", name) for name in names]
    return text(spark, TEXTS, *encoded, *map(F.decode, encoded, names))


def case_checks_of_utf8(spark):
    return probe(
        spark,
        "b binary",
        [b"ok", b"\xff", b"a\xe2\x82b", b"\xc0\x80", None],
        F.is_valid_utf8("b"),
        F.make_valid_utf8("b"),
        F.try_validate_utf8("b"),
    )


def case_sha2_and_hmac(spark):
    algorithms = ["MD5", "SHA-1", "sha224", "SHA-384", "SHA-512"]
    return text(
        spark,
        ["key", "k" * 200, None],
        *[F.sha2("s", bits) for bits in (0, 224, 384, 512)],
        "sha2(s, 100)",
        *[F.hmac("s", F.lit("message"), F.lit(name)) for name in algorithms],
    )


@ansi_off
def case_parts_of_unusual_urls(spark):
    urls = [
        "ftp://ann:pw@example.com:21/a%20b/?x=&y=2&x=3#",
        "http://under_score.example/p",
        "http://[::1]:80?y=[1]",
        "http://10.0.0.1",
        "http://10.0.0.256/",
        "http://example.com:port/",
        "https://한글.example/길?y=값",
        "file:///tmp/x",
        "mailto:ann@example.com?y=1#f",
        "example.com/a?y=1",
        "//example.com",
        "http://",
        "http://a b/",
        "http://a/%zz",
        "1a://b",
        "",
    ]
    parts = ["PROTOCOL", "AUTHORITY", "USERINFO", "HOST", "PATH", "FILE", "QUERY", "REF", "host"]
    return text(
        spark,
        urls,
        *[F.parse_url("s", F.lit(part)) for part in parts],
        "parse_url(s, 'QUERY', 'x')",
        "try_parse_url(s, 'QUERY', 'y')",
        "parse_url(s, 'HOST', 'y')",
    )


def case_form_encoding(spark):
    values = ["a b+c~*é/", "%41%e2%82%ac", "%ff%41", "100%", "%4", None]
    return text(spark, values, F.url_encode("s"), F.try_url_decode("s"))
