"""SQL for the values at the edges of each type, and the pieces of the small languages."""


def _texts(*texts: str) -> list[str]:
    return ["'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'" for text in texts]


def _integers(bits: int) -> list[str]:
    limit = 2 ** (bits - 1)
    return _texts(*map(str, [-limit, 1 - limit, -39, -1, 0, 1, 2, 12, 64, limit - 1]))


_LONGS = _integers(64)
_FLOATS = _texts("NaN", "Infinity", "-Infinity", "-0.0", "0.5", "-2.5", "1", "9.223372036854776e18")
_TIMES = _texts("0001-01-01", "1969-12-31 23:59:59.999999", "2024-03-10 02:30:00", "+10000-07-01")
_ENDS_OF_TIME = [f"timestamp_micros({micros}L)" for micros in (2**63 - 1, 1 - 2**63)]

# Each type's values, before a cast to that type.
EDGES = {
    "void": ["NULL"],
    "boolean": ["true", "false"],
    "tinyint": _integers(8),
    "smallint": _integers(16),
    "int": _integers(32),
    "bigint": _LONGS,
    "float": _FLOATS + _texts("3.4028235e38", "1.4e-45"),
    "double": _FLOATS + _texts("1.7976931348623157e308", "-1.7976931348623157e308", "4.9e-324"),
    "decimal(38,0)": _texts("9" * 38, "-" + "9" * 38, "0", "1"),
    "decimal(38,38)": _texts("0." + "9" * 38, "-0." + "0" * 37 + "1", "0"),
    "decimal(20,6)": _texts("9223372036854.775807", "-9223372036854.775808", "60", "-0.5"),
    "decimal(1,1)": _texts("0.9", "-0.5", "0"),
    "string": _texts(
        *["", " ", "a", "a,b:c", "İß\0", "😀한", "é" * 300, "%", "\\", "(", "$1", "'", "-", "1"],
        *["-9223372036854775808", "1e2147483647", "1e-2147483648", "0." + "3" * 90, "NaN"],
        *["2024-02-29", "+294247-01-10 04:00:54.775807", "-290308-12-21", "5881580-07-11"],
        *["yyyy", "week", "second", "UTC", "+18:00", "utf-16", "1 day", '{"a":[1]}', "$.a"],
    ),
    "binary": ["X''", "X'00'", "X'61'", "X'FFFE00D8'", "X'80'"],
    "date": _TIMES + [f"date_from_unix_date({days})" for days in (2**31 - 1, -(2**31))],
    "timestamp": _TIMES + _ENDS_OF_TIME,
    "timestamp_ntz": _TIMES + _texts("+294247-01-10 04:00:54.775807", "-290308-12-22"),
    "interval day to second": [
        f"{seconds}BD" for seconds in ("9223372036854.775807", "-9223372036854.775808", 0, 86400)
    ],
    "interval day": ["106751991", "-106751991", "0", "1"],
    "interval year to month": ["2147483647", "-2147483648", "0", "1"],
    "interval": _texts(
        *["2147483647 months 2147483647 days 2562047 hours", "-2147483648 months", "0 days"],
        *["-2147483648 days", "1 month -28 days", "-1 microsecond"],
    ),
    "time": ["TIME'00:00'", "TIME'23:59:59.999999'"],
    "variant": [f"parse_json('{text}')" for text in ("null", "1e400", "[[], {}]", '{"": 0.1}')],
    "array<void>": ["array()", "array(NULL)"],
    "array<bigint>": ["array()", "array(NULL)", f"array({', '.join(_LONGS)})", "array(1, 1)"],
    "array<float>": ["array()", f"array({', '.join(_FLOATS)})", "array(0.5)", "array(0, NULL)"],
    "array<string>": ["array()", "array('', NULL, '😀')", "array('a', 'b')"],
    "array<array<int>>": ["array()", "array(array(), NULL)", "array(array(1, NULL), array(2))"],
    "array<struct<k:string,v:double>>": [
        "array()",
        "array(NULL, struct(NULL, 1))",
        "array(struct('a', 'NaN'), struct('b', NULL))",
    ],
    "map<string,int>": ["map()", "map('', NULL, 'a', 2147483647)"],
    "map<double,array<date>>": ["map()", "map('NaN', array(NULL), '-0.0', NULL)"],
    "struct<start:timestamp,end:timestamp>": [
        "struct(NULL, NULL)",
        f"struct({', '.join(_ENDS_OF_TIME)})",
    ],
    "struct<a:void,b:map<int,void>>": ["struct(NULL, map(1, NULL))", "struct(NULL, NULL)"],
}

_TIME = "TIMESTAMP '2024-01-31 12:00:00'"
_FIELDS = ["2024", "2", "29", "23", "59", "60"]
_VECTOR = "array(1F, 2F)"

# A call that succeeds, for the functions whose arguments chance would seldom find.
_VARIANT = """parse_json('{"a": [1]}')"""
EXAMPLES = {
    name: args
    for names, args in {
        "from_avro": ["X'02'", """'"int"'"""],
        "from_xml": ["'<r><n>1</n></r>'", "'n int'"],
        "schema_of_xml": ["'<r><n>1</n></r>'"],
        "xpath xpath_boolean xpath_string": ["'<r>1</r>'", "'r/text()'"],
        "aes_encrypt": ["'text'", "'sixteen letters.'"],
        "aes_decrypt": ["aes_encrypt('text', 'sixteen letters.')", "'sixteen letters.'"],
        "to_time": ["'10:00'", "'HH:mm'"],
        "make_time": ["1", "2", "3.5"],
        "time_trunc": ["'hour'", "TIME'10:30'"],
        "time_diff": ["'hour'", "TIME'10:30'", "TIME'12:00'"],
        "variant_get try_variant_get $variant_member": [_VARIANT, "'$.a'", "'variant'"],
        "variant_delete": [_VARIANT, "'$.a[0]'"],
        "variant_insert variant_set try_variant_insert try_variant_set": [_VARIANT, "'$.b'", "1"],
        "variant_array_append try_variant_array_append": [_VARIANT, "'$.a'", "1"],
        "timestampadd": ["'month'", "1", _TIME],
        "timestampdiff": ["'month'", _TIME, _TIME],
        "date_part datepart extract": ["'second'", _TIME],
        "date_trunc": ["'week'", _TIME],
        "trunc": [_TIME, "'year'"],
        "next_day": [_TIME, "'Mon'"],
        "date_add dateadd date_sub add_months": [_TIME, "1"],
        "from_utc_timestamp to_utc_timestamp": [_TIME, "'Asia/Seoul'"],
        "convert_timezone": ["'-18:00'", "'Pacific/Apia'", _TIME],
        "make_timestamp try_make_timestamp": [*_FIELDS, "'PST'"],
        "make_timestamp_ltz try_make_timestamp_ltz": _FIELDS,
        "make_timestamp_ntz try_make_timestamp_ntz": _FIELDS,
        "make_date": _FIELDS[:3],
        "date_format": [_TIME, "'G yyyy-MM-dd HH:mm:ss.SSS XXX'"],
        "window": [_TIME, "'1 week'", "'1 week'", "'1 day'"],
        "window_time": ["named_struct('start', nullif(now(), now()), 'end', nullif(now(), now()))"],
        "time_bucket": ["INTERVAL 1 MONTH", _TIME, _TIME],
        "to_char to_varchar": ["1.5", "'S$9,999.00'"],
        "to_number try_to_number": ["'1'", "'9.9PR'"],
        "encode decode": ["'ab'", "'UTF-16'"],
        "like ilike": ["'a'", "'%'", "'!'"],
        "regexp_replace": ["'ab'", "'(a)'", "'$1'", "1"],
        "regexp_extract regexp_extract_all": ["'ab'", "'(a)'", "1"],
        "parse_url try_parse_url": ["'http://a/b?c=d'", "'QUERY'", "'c'"],
        "conv": ["'zz'", "36", "-2"],
        "sha2": ["'a'", "256"],
        "width_bucket": ["1", "0", "2", "2"],
        "sequence": ["1", "2", "1"],
        "slice array_insert": ["array(1)", "1", "1"],
        "array_contains array_position array_remove array_append array_prepend": ["array(1)", "1"],
        "get element_at try_element_at": ["array(1)", "1"],
        "map_contains_key": ["map('a', 1)", "'a'"],
        "vector_inner_product vector_l2_distance vector_cosine_similarity": [_VECTOR, _VECTOR],
        "$with_field": ["named_struct('a', 1)", "'a'", "1"],
        "$drop_field": ["named_struct('a', 1, 'b', 2)", "'a'"],
        "if when": ["true", "1", "2"],
        "assert_true": ["true"],
        "stack": ["2", "1", "2"],
        "lag lead": ["id", "1", "0"],
        "nth_value": ["id", "2"],
        "percentile percentile_approx approx_percentile": ["id", "array(0, 0.5, 1)", "1"],
        "percentile_cont percentile_disc": ["0.5", "id"],
        "schema_of_json schema_of_csv": ["'[1]'"],
        "json_tuple": ["'[1]'", "'a'"],
        "vector_sum vector_avg vector_norm vector_normalize shuffle": [_VECTOR],
        "min_by max_by": ["id", "id", "2"],
        "from_json from_csv": ["'1'", "'a int'"],
    }.items()
    for name in names.split()
}

LAMBDAS = [
    "transform({a}, (x, i) -> struct(x, i, {other}))",
    "filter({a}, x -> x IS NULL)",
    "exists({a}, x -> x <=> get({b}, 0))",
    "forall({a}, x -> NULL)",
    "aggregate({a}, {other}, (state, x) -> state, state -> array(state))",
    "zip_with({a}, {b}, (x, y) -> coalesce(x, y))",
    "array_sort({a}, (x, y) -> hash(x))",
    "map_filter({a}, (k, v) -> v IS NULL)",
    "transform_keys({a}, (k, v) -> k)",
    "transform_values({a}, (k, v) -> {other})",
    "map_zip_with({a}, {b}, (k, x, y) -> struct(x, y))",
]

# A language's tokens, and expressions of a constant `pattern` and a column `text` made of them.
LANGUAGES = {
    "date pattern": (
        [*"GyMLdDEFQahKkHmsSVOXxZzYwWu[]'-: é09", "yyyy", "MMM", "VV", "S" * 9, "y" * 20, "XXXXX"],
        [
            "date_format({timestamp}, {pattern})",
            "try_to_timestamp(text, {pattern})",
            "try_to_timestamp(date_format({timestamp}, {pattern}), {pattern})",
        ],
    ),
    "time": (
        [*"+-:. TZ019é", "2024-02-29", "294247", "5881580", "23:59:59", "UTC", "PST", "Asia/"],
        [
            "array(try_cast(text AS timestamp), try_cast('2024-1-1 1:1:1' || text AS timestamp))",
            "try_cast(text AS date)",
            "from_utc_timestamp({timestamp}, {pattern})",
        ],
    ),
    "interval": (
        [*"+-:. '01é", "interval ", " day", " to ", " second", " weeks", "9" * 19, "2147483648"],
        [
            "struct(try_cast(text AS interval), try_cast(text AS interval day to second))",
            "struct(try_cast(text AS interval year to month), try_cast(text AS interval second))",
            "window({timestamp}, {pattern})",
        ],
    ),
    "number": (
        [*"+-.eE019d é", "9" * 40, "0" * 80, "2147483647", "Infinity"],
        [
            "struct(try_cast(text AS decimal(38,19)), try_cast(text AS float))",
            "struct(try_cast(text AS int), conv(text, 36, -2))",
        ],
    ),
    "number format": (
        [*"0099#,.$SDG;%‰¤'E<>- ß", "MI", "PR", "9" * 37, "0" * 350],
        [
            "to_char({bigint}, {pattern})",
            "try_to_number(text, {pattern})",
            "array(format_number({double}, {pattern}), format_number({bigint}, {pattern}))",
        ],
    ),
    "printf": (
        [*"%%%%sdxcbefgn.,-+0#(<$1é", "%s", "%.", "%1$", "400", "2147483648"],
        ["format_string({pattern}, {double}, text)", "format_string({pattern}, {bigint}, NULL)"],
    ),
    "like": ([*"%%__\\!aİ😀.*\n"], ["text LIKE {pattern}", "ilike({pattern}, text, '!')"]),
    "regular expression": (
        [
            *"()[]{}|*+?.^$\\-a1é😀\n",
            *["(?=", "(?<=", "(?<!", "(?>", "(?<n>", "(?imx)", "(?U)", "(a)", "&&", "[^", "{2,}"],
            *["{2147483647}", "{0}", r"\1", r"\k<n>", r"\Q", r"\E", r"\b", r"\G", r"\Z", r"\R"],
            *[r"\pL", r"\p{", r"\x{", r"\uD83D", r"\c", r"\0", "$1", "${n}"],
        ],
        [
            "struct(regexp_extract_all(text, {pattern}, 0), split(text, {pattern}))",
            "regexp_replace(text, '(?<n>a)|$', {pattern})",
        ],
    ),
    "url": (
        [*":/?#@[]%&=.+a1é", "http://", "::1", "%zz", "%C3", "99999999999"],
        [
            "array(try_parse_url(text, 'HOST'), try_parse_url(text, 'QUERY', {pattern}))",
            "array(try_url_decode(text), url_encode(text))",
        ],
    ),
    "encoding": (
        [*"=aAfF09+/ \né\0", "==", "FFFE", "D800"],
        [
            "array(try_to_binary(text, 'base64'), unhex(text), from_base32(text))",
            "array(decode(unhex({pattern}), 'UTF-16'), decode(unhex({pattern}), 'UTF-32'))",
        ],
    ),
}
