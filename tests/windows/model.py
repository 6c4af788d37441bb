"""Window functions the slow and obvious way: each row's frame is listed, and then reduced."""

import functools
import math
import operator
import statistics
from collections import Counter, namedtuple
from decimal import Decimal

SCHEMA = "id int, key int, at int, n bigint, x double, odd double, price decimal(12,2), s string"
Row = namedtuple("Row", "id key at n x odd price s")
NAN = float("nan")


def make_rows(generator, sizes, values=40):
    """A key for each size, one of them null. `at` has ties and nulls, and `odd` has NaN."""

    def maybe(value):
        return None if generator.random() < 0.15 else value

    def row(number, key, size):
        n = generator.randrange(-5, values)
        return Row(
            id=number,
            key=key or None,
            at=None if generator.random() < 0.03 else generator.randrange(size // 2 + 1),
            n=maybe(n),
            x=maybe(generator.uniform(-1, 3)),
            odd=maybe(generator.choice([NAN, math.inf, -math.inf, 0.5, -2.0, 7.0])),
            price=maybe(Decimal(generator.randrange(-999, 99_999)).scaleb(-2)),
            s=maybe(f"{'long prefix ' * (n % 3)}{generator.randrange(values)}"),
        )

    keys = [(key, size) for key, size in enumerate(sizes) for _ in range(size)]
    generator.shuffle(keys)
    return [row(number, key, size) for number, (key, size) in enumerate(keys)]


def in_order(value):
    return (1, 0) if value != value else (0, value)


def ordered(rows, column, descending=False, nulls_first=True):
    """A stable sort."""
    value = operator.attrgetter(column) if isinstance(column, str) else operator.itemgetter(column)
    nulls = [row for row in rows if value(row) is None]
    others = [row for row in rows if value(row) is not None]
    others.sort(key=lambda row: in_order(value(row)), reverse=descending)
    return nulls + others if nulls_first else others + nulls


class Frame(namedtuple("Frame", "unit start end descending nulls_first", defaults=(False, True))):
    """An edge is an offset from the current row, or `None` for the partition's."""

    def order_sql(self):
        direction = "DESC" if self.descending else "ASC"
        return f"ORDER BY at {direction} NULLS {'FIRST' if self.nulls_first else 'LAST'}"

    def sql(self):
        def edge(offset, side):
            if offset is None:
                return f"UNBOUNDED {side}"
            side = "PRECEDING" if offset < 0 else "FOLLOWING"
            return f"{abs(offset)} {side}" if offset else "CURRENT ROW"

        edges = f"{edge(self.start, 'PRECEDING')} AND {edge(self.end, 'FOLLOWING')}"
        return f"PARTITION BY key {self.order_sql()} {self.unit} BETWEEN {edges}"

    def partitions(self, rows):
        keys = {}
        for row in ordered(rows, "at", self.descending, self.nulls_first):
            keys.setdefault(row.key, []).append(row)
        return keys.values()

    def place_of(self, row):
        if row.at is None:
            return -math.inf if self.nulls_first else math.inf
        return -row.at if self.descending else row.at

    def rows(self, partition, index):
        if self.unit == "ROWS":
            start = 0 if self.start is None else max(0, index + self.start)
            return partition[start : None if self.end is None else max(0, index + self.end + 1)]
        own = self.place_of(partition[index])
        low = -math.inf if self.start is None else own + self.start
        high = math.inf if self.end is None else own + self.end
        return [row for row in partition if low <= self.place_of(row) <= high]


def of(column, reduce, empty=None):
    """Reduces a column's values that are not null."""

    def result(rows):
        values = [value for row in rows if (value := getattr(row, column)) is not None]
        return reduce(values) if values else empty

    return result


def percentile(values, fraction):
    values = sorted(values)
    rank = (len(values) - 1) * fraction
    low, high = values[math.floor(rank)], values[math.ceil(rank)]
    return low + (rank - math.floor(rank)) * (high - low)


def nearest(values, fraction, descending=False):
    values = sorted(values, key=in_order, reverse=descending)
    return values[max(1, math.ceil(fraction * len(values))) - 1]


def modes(values):
    counts = Counter(values)
    most = max(counts.values())
    return [value for value, count in counts.items() if count == most]


def weighted_median(rows):
    values = [row.x for row in rows if row.x is not None for _ in range(row.id % 3)]
    return percentile(values, 0.5) if values else None


def covariance(rows):
    pairs = [(row.x, row.n) for row in rows if None not in (row.x, row.n)]
    return statistics.covariance(*zip(*pairs, strict=True)) if len(pairs) > 1 else None


def by_n(rows, descending):
    return ordered([row for row in rows if row.n is not None], "n", descending)


def add(values):
    return functools.reduce(operator.add, values)


AGGREGATES = {
    "count(*)": len,
    "count(s)": of("s", len, 0),
    "sum(n)": of("n", sum),
    "sum(n) FILTER (WHERE id % 2 = 0)": lambda rows: of("n", sum)(
        [row for row in rows if row.id % 2 == 0]
    ),
    "sum(price)": of("price", sum),
    "sum(x)": of("x", add),
    "sum(odd)": of("odd", add),
    "avg(n)": of("n", statistics.fmean),
    "var_pop(x)": of(
        "x", lambda xs: statistics.fmean(x * x for x in xs) - statistics.fmean(xs) ** 2
    ),
    "covar_samp(x, n)": covariance,
    "bit_xor(n)": of("n", lambda values: functools.reduce(operator.xor, values)),
    "bool_and(n > -4)": of("n", lambda values: min(values) > -4),
    "min(s)": of("s", min),
    "max(price)": of("price", max),
    "max(odd)": of("odd", lambda values: max(values, key=in_order)),
    "max_by(id, n)": lambda rows: next((row.id for row in by_n(rows[::-1], True)), None),
    "min_by(s, n)": lambda rows: next((row.s for row in by_n(rows[::-1], False)), None),
    "max_by(id, n, 3)": lambda rows: [row.id for row in by_n(rows, True)[:3]] or None,
    "first(s)": lambda rows: rows[0].s if rows else None,
    "first(s, true)": of("s", operator.itemgetter(0)),
    "last(n, true)": of("n", operator.itemgetter(-1)),
    "nth_value(s, 3)": lambda rows: rows[2].s if len(rows) > 2 else None,
    "nth_value(n, 2) IGNORE NULLS": of("n", lambda values: [*values, None][1]),
    "median(x)": of("x", lambda values: percentile(values, 0.5)),
    "percentile(n, array(0, 0.3, 1))": of("n", lambda ns: [percentile(ns, f) for f in (0, 0.3, 1)]),
    "percentile(x, 0.5, id % 3)": weighted_median,
    "percentile_disc(0.25) WITHIN GROUP (ORDER BY odd DESC)": of(
        "odd", lambda values: nearest(values, 0.25, descending=True)
    ),
    "mode(s, true)": of("s", lambda values: min(modes(values))),
    "mode() WITHIN GROUP (ORDER BY n DESC)": of("n", lambda values: max(modes(values))),
    "collect_set(id % 3)": lambda rows: list(dict.fromkeys(row.id % 3 for row in rows)),
}
# A whole partition is a group, for which these are estimates.
EXACT_WHILE_MOVING = {
    "approx_count_distinct(s)": of("s", lambda values: len(set(values)), 0),
    "percentile_approx(price, 0.9)": of("price", lambda values: nearest(values, 0.9)),
}
AS_LARGE_AS_THE_FRAME = {
    "collect_list(s)": of("s", list, []),
    "collect_set(s)": of("s", lambda values: list(dict.fromkeys(values)), []),
    "listagg(s, ',')": of("s", ",".join),
}


def shifted(partition, index, offset, ignore_nulls=False, has_default=False):
    passed = partition[index + 1 :] if offset > 0 else partition[:index][::-1]
    values = [row.s for row in passed if row.s is not None or not ignore_nulls]
    default = str(partition[index].id) if has_default else None
    return values[abs(offset) - 1] if abs(offset) <= len(values) else default


def positional(frame, partition, index, far):
    """The functions of a row's place. `far` is a long offset."""
    places = [frame.place_of(row) for row in partition]
    before = [place for place in places if place < places[index]]
    tiles = [tile for tile in range(7) for _ in range(tile, len(partition), 7)]
    return {
        "row_number()": index + 1,
        "rank()": len(before) + 1,
        "dense_rank()": len(set(before)) + 1,
        "percent_rank()": len(before) / max(1, len(places) - 1),
        "cume_dist()": sum(place <= places[index] for place in places) / len(places),
        "ntile(7)": tiles[index] + 1,
        "lag(s)": shifted(partition, index, -1),
        "lead(s, 2, string(id))": shifted(partition, index, 2, has_default=True),
        "lag(s, 2) IGNORE NULLS": shifted(partition, index, -2, ignore_nulls=True),
        f"lead(s, {far}) IGNORE NULLS": shifted(partition, index, far, ignore_nulls=True),
        f"lag(s, {far}, string(id))": shifted(partition, index, -far, has_default=True),
    }
