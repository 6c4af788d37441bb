"""`java.sql` through py4j. Recorded with Connector/J 9.1 and pgjdbc 42.7."""

from tests.support import statements
from tests.support.databases import described
from tests.support.statements import running, values

EVERYWHERE = running.EVERYWHERE + values.EVERYWHERE
STEPS = {
    "mysql": [*EVERYWHERE, running.mysql_batch_properties, values.java_values],
    "postgres": [*EVERYWHERE, values.postgres_values],
}


def as_case(name, steps):
    return lambda spark: statements.run(spark, described(name), steps)


for name, all_steps in STEPS.items():
    globals().update({f"case_{name}_{each.__name__}": as_case(name, each) for each in all_steps})
