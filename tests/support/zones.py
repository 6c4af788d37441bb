"""Named time zones on a MySQL or MariaDB server, which starts without any."""

import itertools
from datetime import datetime
from zoneinfo import ZoneInfo

DAY = 86_400


def _offset(zone, second):
    return int(datetime.fromtimestamp(second, zone).utcoffset().total_seconds())


def _changes(zone):
    """Each second at which the offset changes, up to 2038."""
    for before, after in itertools.pairwise(range(0, 2**31, DAY)):
        if _offset(zone, before) != _offset(zone, after):
            while after - before > 1:
                middle = (before + after) // 2
                if _offset(zone, middle) == _offset(zone, before):
                    before = middle
                else:
                    after = middle
            yield after


def load_zone(server, name):
    if server.run(f"SELECT 1 FROM mysql.time_zone_name WHERE name = '{name}'"):
        return name
    zone = ZoneInfo(name)
    changes = [(second, _offset(zone, second)) for second in [0, *_changes(zone)]]
    offsets = list(dict.fromkeys(offset for _, offset in changes))
    types = [f"(@zone, {n}, {offset}, 0, 'T{n}')" for n, offset in enumerate(offsets)]
    transitions = [f"(@zone, {second}, {offsets.index(offset)})" for second, offset in changes]
    server.run(
        "INSERT INTO mysql.time_zone (use_leap_seconds) VALUES ('N')",
        "SET @zone = LAST_INSERT_ID()",
        f"INSERT INTO mysql.time_zone_name VALUES ('{name}', @zone)",
        f"INSERT INTO mysql.time_zone_transition_type VALUES {', '.join(types)}",
        f"INSERT INTO mysql.time_zone_transition VALUES {', '.join(transitions)}",
    )
    return name
