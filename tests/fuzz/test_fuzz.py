"""The quick part of `python -m tests.fuzz.run`, and proof that it sees each kind of fault."""

import pytest

from tests.fuzz import misbehaving
from tests.fuzz.run import TARGETS, fuzz
from tests.fuzz.target import Target

INPUTS = {
    "pipeline": 300,
    "bson": 5,
    "bson-schema": 5,
    "ddl": 300,
    "type-json": 100,
    "expression": 150,
    "query": 50,
    "statement": 300,
    "mongodb-url": 8,
    "mysql-replies": 6,
    "postgresql-replies": 6,
}


@pytest.mark.parametrize("name", TARGETS)
def test_input_gives_a_result_or_a_clear_error(name):
    count = INPUTS.get(name, 20)

    report = fuzz(TARGETS[name], 0, range(count))

    assert not report.faults, "\n".join(report.faults)
    assert report.inputs == count
    # No server answers at these, so an error is the best that they can give.
    assert report.results > 0 or name in ("jdbc-url", "hdfs-url")


@pytest.mark.parametrize(
    ("check", "patience", "description"),
    [
        (misbehaving.abort, 60, "ended with status -9"),
        (misbehaving.hang, 0.5, "No answer"),
        (misbehaving.hide_a_panic, 60, "A panic"),
        (misbehaving.fail_inside, 60, "Internal error"),
    ],
)
def test_a_fault_is_reported_with_its_input(check, patience, description):
    (fault,) = fuzz(Target(misbehaving.make, check), 7, [3], patience).faults

    assert fault.startswith("--seed 7 --input 3: 'the input'")
    assert description in fault
