"""Rows at the edges of each type, and seeded filters that make Spark convert their columns."""

import datetime
from decimal import Decimal
from functools import reduce

from firesteel.sql import DataFrame
from firesteel.sql import functions as F

# Until 2011 its clocks went back from 00:01 to 23:01, so one day came again after the next began.
ZONE = "America/St_Johns"
_FALL_BACK, _SPRING_FORWARD = datetime.datetime(2006, 10, 29), datetime.datetime(2006, 4, 2)
_TIMES = [
    day + datetime.timedelta(minutes=minutes, microseconds=micros)
    for day in (_FALL_BACK, _SPRING_FORWARD, datetime.datetime(2007, 1, 1))
    for minutes in (-30, 0, 30, 70, 150, 180, 210)
    for micros in (-1, 0)
]
_DECIMALS = ["-999.99", "-1.5", "0", "0.1", "1", "1.49", "1.5", "2", "128", "999.99"]
# For each column, its type and its values.
COLUMNS = {
    "small": ("smallint", [-32768, -2, -1, 0, 1, 2, 3, 128, 32767]),
    "whole": ("int", [-(2**31), -1, 0, 1, 2, 2**24, 2**24 + 1, 2**31 - 1]),
    "large": ("bigint", [-(2**63), -1, 0, 1, 2, 2**31, 2**53, 2**53 + 1, 2**63 - 1]),
    "price": ("decimal(5,2)", [*map(Decimal, _DECIMALS)]),
    "fine": ("decimal(38,20)", [*map(Decimal, [*_DECIMALS, "0.10000000000000000001"])]),
    "ratio": ("float", [-3e38, -1.5, -0.0, 0.1, 1.0, 1.5, 2.0**24, 3e38]),
    "day": ("date", sorted({time.date() for time in _TIMES})),
    "clock": ("timestamp_ntz", _TIMES),
    "instant": ("timestamp", [time.replace(tzinfo=datetime.timezone.utc) for time in _TIMES]),
    "word": ("string", ["", "a", "A", "ab", "a%", "a_b", "a\\b", "b", "é", "1"]),
}
SCHEMA = ", ".join(["id int", *(f"{name} {kind}" for name, (kind, _) in COLUMNS.items())])
_VALUES = [[*values, None] for _, values in COLUMNS.values()]
ROWS = [(n, *(each[n % len(each)] for each in _VALUES)) for n in range(len(_TIMES) + 1)]

_WHOLE = [-32769, -32768, -1, 0, 1, 2, 128, 32767, 32768, 2**24 + 1, 2**31, 2**53, 2**63 - 1]
_NUMBERS = [
    *(spelling.format(n) for n in _WHOLE for spelling in ("{}", "{}L", "{}D", "{}F", "'{}'")),
    *(n + suffix for n in ("-1.5", "0.1", "1.495", "1.5", "999.995") for suffix in ("", "D", "F")),
    *("9223372036854775808", "1e300", "-1e300", "-0.0D", "double('nan')", "double('-inf')"),
]
_MOMENTS = [
    *(f"{kind}'{time}'" for time in _TIMES for kind in ("timestamp", "timestamp_ntz", "")),
    *(f"{kind}'{day}'" for day in COLUMNS["day"][1] for kind in ("date", "") for _ in range(5)),
    *("date'0001-01-01'", "timestamp'9999-12-31 23:59:59'", "date'+10000-01-01'"),
]
_PATTERNS = ["'a%'", "'a_'", "'a'", "'%b'", r"'a\\%'", r"'a\\_%'", r"'a\\\\%'", "'a!%' ESCAPE '!'"]
# Ways to read a column, and what they are compared with.
_FAMILIES = [
    (
        ["small", "whole", "large", "price", "fine", "ratio"],
        [
            *["{}"] * 5,
            "double({})",
            "float({})",
            "try_cast({} AS DECIMAL(20, 0))",
            "try_cast({} AS INT)",
        ],
        _NUMBERS,
    ),
    (["day", "clock", "instant"], ["{}", "{}", "to_date({})", "timestamp({})"], _MOMENTS),
    (["day", "clock", "instant"], ["year({})"], ["2006", "2007", "2006.5", "0", "20000"]),
    (["word"], ["{}"], ["''", "'a'", "'A'", "'ab'", "'b'"]),
]


def _test(rng):
    columns, readings, constants = rng.choices(_FAMILIES, weights=[8, 8, 1, 2])[0]
    name = rng.choice(columns)
    side = rng.choice(readings).format(name)

    def constant():
        return "NULL" if rng.random() < 0.04 else rng.choice(constants)

    operator = rng.choice(["=", "!=", "<", "<=", ">", ">=", "<=>"])
    tests = [
        f"{side} {operator} {constant()}",
        f"{constant()} {operator} {side}",
        f"{side} IN ({', '.join(constant() for _ in range(rng.randint(1, 4)))})",
        f"{side} BETWEEN {constant()} AND {constant()}",
        f"{side} LIKE {rng.choice(_PATTERNS)}" if name == "word" else f"{side} IS NULL",
    ]
    return rng.choices(tests, weights=[4, 2, 3, 1, 8 if name == "word" else 1])[0]


def random_filter(rng):
    if rng.random() < 0.6:
        return _test(rng)
    shapes = [
        "NOT ({})",
        "NOT ({})",
        "({}) OR ({})",
        "({}) AND ({})",
        "({}) = false",
        "({}) IS NOT TRUE",
    ]
    return rng.choice(shapes).format(random_filter(rng), random_filter(rng))


def assert_same_rows(pushed, unpushed, filters):
    """`pushed` gives for each filter the rows of `unpushed` for which it is true."""
    truths = unpushed.selectExpr("id", *filters).collect()
    parts = [pushed.where(each).select(F.lit(at), "id") for at, each in enumerate(filters)]
    found = reduce(DataFrame.union, parts).collect()
    for at, each in enumerate(filters):
        expected = sorted(row[0] for row in truths if row[at + 1])
        assert sorted(id for number, id in found if number == at) == expected, each
