"""Checks `rdd/_bytecode.py` with nothing but Python, so that it runs on every supported version."""

import runpy
from pathlib import Path

_MODULE = runpy.run_path(str(Path(__file__).parents[2] / "python/firesteel/rdd/_bytecode.py"))


def _stored_and_loaded(r):
    size = 3
    return r[1] // size


def _replaced(r):
    r = r[::-1]
    return r[1]


def check():
    reads_only_second_item = _MODULE["reads_only_second_item"]
    by_index = [
        lambda r, size=3: r[1] // size == r[-1],
        lambda r, start=0, end=9: start <= r[1] < end,
        _stored_and_loaded,
    ]
    others = [
        lambda r: r[0],
        lambda r: r[1] and r,
        lambda r: r[1:],
        lambda r, at=0: r[at],
        lambda r, at=0: (r, at)[1],
        lambda r: any(r[0] for _ in "a"),
        lambda r: [r[0] for _ in "a"],
        lambda r: locals(),
        lambda *r: r[1],
        lambda r: (r if r[1] else "ab")[0],
        _replaced,
        len,
    ]
    assert [reads_only_second_item(each) for each in by_index] == [True] * len(by_index)
    assert [reads_only_second_item(each) for each in others] == [False] * len(others)


if __name__ == "__main__":
    check()
