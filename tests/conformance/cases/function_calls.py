"""The generated column name, the type and the result or error of single calls."""

from pyspark.errors import PySparkException
from pyspark.sql import functions as F


def outcomes(spark, calls):
    df = spark.createDataFrame(
        [("ab", b"AB", 2, [1, 2], {"a": 1}, 1.5)],
        "s string, b binary, n int, a array<int>, m map<string, int>, d double",
    )

    def outcome(call):
        try:
            result = df.select(F.expr(call))
            return [call, *result.dtypes[0], result.collect()[0][0]]
        except PySparkException as error:
            return [call, type(error).__name__, error.getCondition()]

    return [outcome(call.strip()) for call in calls.strip().splitlines()]


def case_string_names_and_defaults(spark):
    calls = r"""
        lpad(s, 5)
        lpad(b, 5)
        lpad(b, 5, b)
        ltrim('a', s)
        btrim(s, 'a')
        btrim(s)
        substr(s, 1)
        overlay(s, s, 1)
        position('a', s)
        locate('a', s)
        replace(s, 'a')
        split(s, 'a')
        regexp_extract(s, '(a)')
        regexp_extract_all(s, '(a)')
        regexp_replace(s, 'a', 'b')
        regexp_instr(s, 'a')
        regexp(s, 'a')
        regexp_like(s, 'a')
        like(s, 'a')
        ilike(s, 'a')
        mask(s)
        levenshtein(s, s, 1)
        to_binary(s)
        try_to_binary(s, 'utf8')
        len(s)
        char(65)
        chr(65)
        ucase(s)
        sha(s)
        printf('%d', n)
        to_varchar(n, '9')
        split_part(s, 'a', 1)
        concat()
        concat_ws(',', a)
        format_string('%d', date'2020-01-01')
        format_string('%d %d %.2f %x', null, 1Y, null, -1Y)
        format_number(d, -1)
        format_number(-0.001d, 1)
        format_number(0.5, '')
        encode(s, 'utf-16')
        encode(s, 'utf-32')
        decode(n, 1, 'a', 2, 'b')
        unbase64('Y Q!==')
        try_to_binary(s, 'x')
        unhex('abc')
        hex(-1)
        hex(d)
        sha2(s, 1)
        url_decode('%ff')
        make_valid_utf8(X'ff')
        to_char(b, 'hex')
        repeat(s, -1)
        luhn_check('18')
        quote('a\'b\\c')
        from_base32('a!')
        from_base32('me')
        instr(s, 'b', -1, 1)
        instr(s, 'b', 0)
        instr(s, 'b', 1)
        reverse(b)
        reverse(n)
        left(b, 1)
        right(b, 1)
        contains(b, b)
        jaro_winkler_similarity('', '')
        soundex('1a')
        initcap('ßa ǆa ΑΣ')
    """
    return outcomes(spark, calls)


def case_collection_names_and_defaults(spark):
    calls = r"""
        sort_array(a)
        array_sort(a)
        sequence(1, n)
        str_to_map(s)
        array_join(array(s), s)
        array_insert(a, 1, n)
        typeof(n)
        assert_true(true)
        nullif(n, 1)
        nullifzero(n)
        zeroifnull(d)
        equal_null(n, 1)
        size(a)
        cardinality(a)
        map()
        map_concat()
        array_append(a, 1.5d)
        array_remove(a, 1.5d)
        size(null)
        nanvl(n, n)
        arrays_zip(a, array(1))
        arrays_zip()
        array_compact(a)
        array_size(null)
    """
    return outcomes(spark, calls)


def case_string_calls_that_do_not_resolve(spark):
    calls = r"""
        regexp_replace(s, 'a', 'b', 0)
        format_string('%0$s', s)
        format_number(s, 1)
        decode(n)
        to_binary(s, 'x')
        to_binary(s, s)
        to_number('1', 'x')
        to_number('1', s)
        to_char(b, 'x')
        mask(s, 'ab')
        mask(s, s)
        to_number(s, '')
        to_number(s, '9$')
        to_number(s, '.$9')
        to_number(s, '9,,9')
        to_number(s, '9.9,9')
        to_number(s, '9.9.9')
        to_number(s, '9S9')
        to_number(s, '9X')
        like(s, s, 'ab')
        like(s, s, s)
        md5(n)
        upper(a)
        overlay(s, b, 1)
    """
    return outcomes(spark, calls)


def case_collection_calls_that_do_not_resolve(spark):
    calls = r"""
        map(1)
        map(1, 1, 'a', 1, true, 1)
        map(m, 1)
        named_struct(1, 2)
        named_struct('a')
        named_struct(null, 1)
        sequence(1.5, 2)
        array_contains(a, null)
        array_contains(a, '1')
        array_position(a, '1')
        array_append(a, '1')
        array_append(a, 1.5)
        array_prepend(a, '1')
        array_insert(a, 1, '1')
        array_union(a, array('1'))
        element_at(m, 1)
        element_at(s, 1)
        element_at(a, 1L)
        map_contains_key(m, 1)
        map_contains_key(m, null)
        sort_array(array(m))
        sort_array(a, n>1)
        array_max(array(m))
        flatten(a)
        size(s)
        concat(a, s)
        map_concat(m, a)
        map_from_entries(a)
        greatest(1)
        greatest(1, 'a')
        greatest(m, m)
        array_join(s, s)
    """
    return outcomes(spark, calls)


def case_string_calls_that_fail_on_a_value(spark):
    calls = r"""
        elt(3, s, s)
        s like 'a\\'
        s like '\\a'
        regexp_extract(s, '(a)', 2)
        regexp_extract(s, '(a)', -1)
        regexp_replace(s, 'a', '$2')
        regexp_replace(s, 'a', '$')
        split_part(s, 'a', 0)
        encode(s, 'x')
        encode('한', 'us-ascii')
        decode(X'ff', 'utf-8')
        to_binary('a!', 'base64')
        to_binary('zz')
        url_decode('%z')
        parse_url('a b', 'HOST')
        validate_utf8(X'ff')
        to_number('x', '9')
        hmac(b, b, 'x')
        instr(s, 'b', 1, 0)
        to_number('1,2', '9')
    """
    return outcomes(spark, calls)


def case_collection_calls_that_fail_on_a_value(spark):
    calls = r"""
        element_at(a, 0)
        element_at(a, 5)
        try_element_at(a, 0)
        slice(a, 0, 1)
        slice(a, 1, -1)
        array_insert(a, 0, 1)
        map(1, 2, 1, 3)
        map_from_arrays(a, array(1))
        sequence(1, 2147483647)
        array_repeat(1, 2147483647)
        concat(a, array(s))
        assert_true(false)
        assert_true(false, 'm')
        raise_error('x')
        map(null, 1)
        assert_true(null)
    """
    return outcomes(spark, calls)


def case_failures_that_spark_leaves_to_java(spark):
    df = spark.createDataFrame([("ab", 2)], "s string, n int")

    def fails(call):
        try:
            df.select(call).collect()
        except Exception:  # The class depends on where Spark evaluates the call.
            return True
        return False

    formats = ["%d", "%", "%q", "%-d", "%.2d", "%,x", "%2$d", "%f", "%s %s", "%05s"]
    patterns = r"( *a a{ [a a) [b-a] \y (?<a>x)(?<a>y) (?P<a>x) a** \p{Nope} a{2,1} ^* a||".split()
    return [
        [[fails(F.format_string(f, name)) for name in "sn"] for f in formats],
        [fails(F.unbase64(F.lit(text))) for text in ("a", "YQ", "YQ=", "YQ==YQ==", "YWI=")],
        [fails(F.sequence("n", F.lit(5), F.lit(step))) for step in (-1, 0, 9)],
        [fails(F.col("s").rlike(pattern)) for pattern in patterns],
        fails(F.split("s", "(")),
    ]
