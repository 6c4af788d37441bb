"""A database's replies, of which one is damaged on its way through a proxy on loopback."""

import contextlib
import functools
import itertools
from random import Random

from tests.fuzz.mutate import mutate_bytes
from tests.fuzz.target import Target, printed
from tests.support import databases
from tests.support.proxy import Cut, proxy

ROWS = "(select 1 n, 2.5 d, 'é' s, current_timestamp t, nullif(1, 1) z) t"


@contextlib.contextmanager
def server(start):
    with start() as database:
        yield vars(database)


def make(random):
    """Which reply to damage, and the seed for how."""
    return random.randrange(16), random.getrandbits(32)


def check(bench, case):
    database, random = databases.Database(**bench.address), Random(case[1])
    replies = itertools.count()

    def damage(chunk):
        if next(replies) != case[0]:
            return chunk
        if random.random() < 0.1:
            raise Cut
        at = random.randrange(len(chunk))
        one_byte = chunk[:at] + bytes([random.choice([0, 1, 127, 128, 251, 254, 255])])
        return random.choice([one_byte + chunk[at + 1 :], mutate_bytes(random, chunk)])

    # A damaged length can leave both sides waiting.
    limit = 1 if database.is_postgres else 300
    with proxy(database.port, on_reply=damage) as port:
        url = database.url(port=port, sslmode="disable", connectTimeout=limit, socketTimeout=limit)
        printed(database.read(bench.spark, ROWS, url=url))


TARGETS = {
    "mysql-replies": Target(make, check, functools.partial(server, databases.mysql)),
    "postgresql-replies": Target(make, check, functools.partial(server, databases.postgres)),
}
