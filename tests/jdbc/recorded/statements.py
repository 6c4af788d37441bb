"""`java.sql` through py4j. Recorded with Connector/J 9.1 and pgjdbc 42.7."""

from tests.support import statements
from tests.support.databases import described

STEPS = {
    "mysql": [*statements.EVERYWHERE, statements.mysql_batch_properties, statements.java_values],
    "postgres": [*statements.EVERYWHERE, statements.postgres_values],
}


def as_case(name, steps):
    return lambda spark: statements.run(spark, described(name), steps)


for name, all_steps in STEPS.items():
    globals().update({f"case_{name}_{each.__name__}": as_case(name, each) for each in all_steps})
