"""Functions of text and bytes. Positions count characters, from 1."""

from firesteel.errors import PySparkValueError
from firesteel.sql.column import Column, ColumnOrName, _of_columns
from firesteel.sql.functions._arguments import _column_or_int, _of_given, _optional_value, _seed
from firesteel.sql.functions._basic import lit


def concat(*cols: ColumnOrName) -> Column:
    return _of_columns("concat", *cols)


def concat_ws(sep: str, *cols: ColumnOrName) -> Column:
    """Joins the values and array elements that are not null."""
    return _of_columns("concat_ws", lit(sep), *cols)


def length(col: ColumnOrName) -> Column:
    return _of_columns("length", col)


def octet_length(col: ColumnOrName) -> Column:
    return _of_columns("octet_length", col)


def bit_length(col: ColumnOrName) -> Column:
    return _of_columns("bit_length", col)


def lower(col: ColumnOrName) -> Column:
    return _of_columns("lower", col)


def upper(col: ColumnOrName) -> Column:
    return _of_columns("upper", col)


def initcap(col: ColumnOrName) -> Column:
    return _of_columns("initcap", col)


def char_length(str: ColumnOrName) -> Column:
    return _of_columns("char_length", str)


def character_length(str: ColumnOrName) -> Column:
    return _of_columns("character_length", str)


def lcase(str: ColumnOrName) -> Column:
    return _of_columns("lcase", str)


def ucase(str: ColumnOrName) -> Column:
    return _of_columns("ucase", str)


def trim(col: ColumnOrName, trim: Column | str | None = None) -> Column:
    return _trimmed("trim", col, trim)


def ltrim(col: ColumnOrName, trim: Column | str | None = None) -> Column:
    return _trimmed("ltrim", col, trim)


def rtrim(col: ColumnOrName, trim: Column | str | None = None) -> Column:
    return _trimmed("rtrim", col, trim)


def btrim(str: ColumnOrName, trim: Column | str | None = None) -> Column:
    return _of_given("btrim", str, trim)


def lpad(col: ColumnOrName, len: Column | int, pad: Column | str) -> Column:
    return _of_columns("lpad", col, lit(len), lit(pad))


def rpad(col: ColumnOrName, len: Column | int, pad: Column | str) -> Column:
    return _of_columns("rpad", col, lit(len), lit(pad))


def substring(str: ColumnOrName, pos: Column | str | int, len: Column | str | int) -> Column:
    return _of_columns("substring", str, _column_or_int(pos), _column_or_int(len))


def substr(str: ColumnOrName, pos: ColumnOrName, len: Column | str | None = None) -> Column:
    return _of_given("substr", str, pos, len)


def left(str: ColumnOrName, len: ColumnOrName) -> Column:
    return _of_columns("left", str, len)


def right(str: ColumnOrName, len: ColumnOrName) -> Column:
    return _of_columns("right", str, len)


def overlay(
    src: ColumnOrName, replace: ColumnOrName, pos: Column | str | int, len: Column | str | int = -1
) -> Column:
    """Writes `replace` over `len` characters, by default as many as it has."""
    return _of_columns("overlay", src, replace, _column_or_int(pos), _column_or_int(len))


def substring_index(str: ColumnOrName, delim: str, count: int) -> Column:
    """The text before a delimiter, or after one that is counted from the end."""
    return _of_columns("substring_index", str, lit(delim), lit(count))


def split_part(src: ColumnOrName, delimiter: ColumnOrName, partNum: ColumnOrName) -> Column:
    return _of_columns("split_part", src, delimiter, partNum)


def instr(
    str: ColumnOrName,
    substr: Column | str,
    start: Column | int | None = None,
    occurrence: Column | int | None = None,
) -> Column:
    return _of_given(
        "instr",
        str,
        lit(substr),
        _optional_value(1 if start is None and occurrence is not None else start),
        _optional_value(occurrence),
    )


def locate(substr: str, str: ColumnOrName, pos: int = 1) -> Column:
    return _of_columns("locate", lit(substr), str, lit(pos))


def position(substr: ColumnOrName, str: ColumnOrName, start: Column | str | None = None) -> Column:
    return _of_given("position", substr, str, start)


def find_in_set(str: ColumnOrName, str_array: ColumnOrName) -> Column:
    """The position of a text in a comma-separated list, or 0."""
    return _of_columns("find_in_set", str, str_array)


def contains(left: ColumnOrName, right: ColumnOrName) -> Column:
    return _of_columns("contains", left, right)


def startswith(str: ColumnOrName, prefix: ColumnOrName) -> Column:
    return _of_columns("startswith", str, prefix)


def endswith(str: ColumnOrName, suffix: ColumnOrName) -> Column:
    return _of_columns("endswith", str, suffix)


def like(str: ColumnOrName, pattern: ColumnOrName, escapeChar: Column | None = None) -> Column:
    return _of_given("like", str, pattern, escapeChar)


def ilike(str: ColumnOrName, pattern: ColumnOrName, escapeChar: Column | None = None) -> Column:
    return _of_given("ilike", str, pattern, escapeChar)


def rlike(str: ColumnOrName, regexp: ColumnOrName) -> Column:
    return _of_columns("rlike", str, regexp)


def regexp(str: ColumnOrName, regexp: ColumnOrName) -> Column:
    return _of_columns("regexp", str, regexp)


def regexp_like(str: ColumnOrName, regexp: ColumnOrName) -> Column:
    return _of_columns("regexp_like", str, regexp)


def regexp_count(str: ColumnOrName, regexp: ColumnOrName) -> Column:
    return _of_columns("regexp_count", str, regexp)


def regexp_substr(str: ColumnOrName, regexp: ColumnOrName) -> Column:
    return _of_columns("regexp_substr", str, regexp)


def regexp_extract(str: ColumnOrName, pattern: str, idx: int) -> Column:
    """A group of the first match, or the empty text."""
    return _of_columns("regexp_extract", str, lit(pattern), lit(idx))


def regexp_extract_all(
    str: ColumnOrName, regexp: ColumnOrName, idx: Column | int | None = None
) -> Column:
    return _of_given("regexp_extract_all", str, regexp, _optional_value(idx))


def regexp_instr(
    str: ColumnOrName, regexp: ColumnOrName, idx: Column | int | None = None
) -> Column:
    return _of_given("regexp_instr", str, regexp, _optional_value(idx))


def regexp_replace(
    string: ColumnOrName,
    pattern: Column | str,
    replacement: Column | str,
    position: Column | int | None = None,
) -> Column:
    """Replaces every match. In the replacement, `$1` stands for a group."""
    return _of_given(
        "regexp_replace", string, lit(pattern), lit(replacement), _optional_value(position)
    )


def split(str: ColumnOrName, pattern: Column | str, limit: Column | str | int = -1) -> Column:
    """The pieces between the matches of a regular expression."""
    return _of_columns("split", str, lit(pattern), _column_or_int(limit))


def replace(src: ColumnOrName, search: ColumnOrName, replace: Column | str | None = None) -> Column:
    return _of_given("replace", src, search, replace)


def translate(srcCol: ColumnOrName, matching: str, replace: str) -> Column:
    """Replaces character by character, and removes those with no counterpart."""
    return _of_columns("translate", srcCol, lit(matching), lit(replace))


def repeat(col: ColumnOrName, n: Column | str | int) -> Column:
    return _of_columns("repeat", col, _column_or_int(n))


def mask(
    col: ColumnOrName,
    upperChar: Column | str | None = None,
    lowerChar: Column | str | None = None,
    digitChar: Column | str | None = None,
    otherChar: Column | str | None = None,
) -> Column:
    """Hides letters and digits, each kind behind one character."""
    return _of_given(
        "mask",
        col,
        lit("X") if upperChar is None else upperChar,
        lit("x") if lowerChar is None else lowerChar,
        lit("n") if digitChar is None else digitChar,
        otherChar,
    )


def quote(col: ColumnOrName) -> Column:
    return _of_columns("quote", col)


def ascii(col: ColumnOrName) -> Column:
    return _of_columns("ascii", col)


def char(col: ColumnOrName) -> Column:
    return _of_columns("char", col)


def chr(n: ColumnOrName) -> Column:
    return _of_columns("chr", n)


def elt(*inputs: ColumnOrName) -> Column:
    """The first argument chooses among the others, from 1."""
    return _of_columns("elt", *inputs)


def levenshtein(left: ColumnOrName, right: ColumnOrName, threshold: int | None = None) -> Column:
    """The edit distance, or -1 if it is above the threshold."""
    return _of_given("levenshtein", left, right, _optional_value(threshold))


def jaro_winkler_similarity(left: ColumnOrName, right: ColumnOrName) -> Column:
    return _of_columns("jaro_winkler_similarity", left, right)


def soundex(col: ColumnOrName) -> Column:
    return _of_columns("soundex", col)


def randstr(length: Column | int, seed: Column | int | None = None) -> Column:
    """Random letters and digits."""
    return _of_columns("randstr", lit(length), _seed(seed))


def format_string(format: str, *cols: ColumnOrName) -> Column:
    """Formats as Java's `String.format` does."""
    return _of_columns("format_string", lit(format), *cols)


def printf(format: ColumnOrName, *cols: ColumnOrName) -> Column:
    return _of_columns("printf", format, *cols)


def format_number(col: ColumnOrName, d: int) -> Column:
    """Groups thousands with commas, and rounds half to even to `d` decimals."""
    return _of_columns("format_number", col, lit(d))


def to_char(col: ColumnOrName, format: ColumnOrName) -> Column:
    return _of_columns("to_char", col, format)


def to_varchar(col: ColumnOrName, format: ColumnOrName) -> Column:
    return _of_columns("to_varchar", col, format)


def to_number(col: ColumnOrName, format: ColumnOrName) -> Column:
    return _of_columns("to_number", col, format)


def try_to_number(col: ColumnOrName, format: ColumnOrName) -> Column:
    return _of_columns("try_to_number", col, format)


def hex(col: ColumnOrName) -> Column:
    return _of_columns("hex", col)


def unhex(col: ColumnOrName) -> Column:
    return _of_columns("unhex", col)


def base64(col: ColumnOrName) -> Column:
    return _of_columns("base64", col)


def unbase64(col: ColumnOrName) -> Column:
    return _of_columns("unbase64", col)


def to_base32(col: ColumnOrName) -> Column:
    return _of_columns("to_base32", col)


def from_base32(col: ColumnOrName) -> Column:
    return _of_columns("from_base32", col)


def to_binary(col: ColumnOrName, format: Column | str | None = None) -> Column:
    return _of_given("to_binary", col, format)


def try_to_binary(col: ColumnOrName, format: Column | str | None = None) -> Column:
    return _of_given("try_to_binary", col, format)


def encode(col: ColumnOrName, charset: str) -> Column:
    return _of_columns("encode", col, lit(charset))


def decode(col: ColumnOrName, charset: str) -> Column:
    return _of_columns("decode", col, lit(charset))


def is_valid_utf8(str: ColumnOrName) -> Column:
    return _of_columns("is_valid_utf8", str)


def make_valid_utf8(str: ColumnOrName) -> Column:
    return _of_columns("make_valid_utf8", str)


def validate_utf8(str: ColumnOrName) -> Column:
    return _of_columns("validate_utf8", str)


def try_validate_utf8(str: ColumnOrName) -> Column:
    return _of_columns("try_validate_utf8", str)


def url_encode(str: ColumnOrName) -> Column:
    return _of_columns("url_encode", str)


def url_decode(str: ColumnOrName) -> Column:
    return _of_columns("url_decode", str)


def try_url_decode(str: ColumnOrName) -> Column:
    return _of_columns("try_url_decode", str)


def parse_url(
    url: ColumnOrName, partToExtract: ColumnOrName, key: Column | str | None = None
) -> Column:
    return _of_given("parse_url", url, partToExtract, key)


def try_parse_url(
    url: ColumnOrName, partToExtract: ColumnOrName, key: Column | str | None = None
) -> Column:
    return _of_given("try_parse_url", url, partToExtract, key)


def crc32(col: ColumnOrName) -> Column:
    return _of_columns("crc32", col)


def md5(col: ColumnOrName) -> Column:
    return _of_columns("md5", col)


def sha(col: ColumnOrName) -> Column:
    return _of_columns("sha", col)


def sha1(col: ColumnOrName) -> Column:
    return _of_columns("sha1", col)


def hmac(key: ColumnOrName, message: ColumnOrName, algorithm: Column | str | None = None) -> Column:
    return _of_given("hmac", key, message, algorithm)


def sha2(col: ColumnOrName, numBits: int) -> Column:
    if numBits not in (0, 224, 256, 384, 512):
        message = f"The argument `numBits` must be 0, 224, 256, 384 or 512, not {numBits}."
        raise PySparkValueError(message, "VALUE_NOT_ALLOWED")
    return _of_columns("sha2", col, lit(numBits))


def _trimmed(name: str, text: ColumnOrName, characters: Column | str | None) -> Column:
    return _of_columns(name, text) if characters is None else _of_columns(name, characters, text)
