"""A cluster that wants Kerberos, with the system's GSSAPI library on the client's side."""

import pytest

from tests.support.hadoop import hadoop
from tests.support.kerberos import USER, kdc
from tests.support.processes import script, submit

ROUND_TRIP = """
    spark.range(1000).write.parquet("out", mode="overwrite")
    df = spark.read.parquet("out")
    print(df.agg(F.sum("id")).first()[0], df.select(F.input_file_name()).first()[0])
"""


@pytest.fixture(scope="module")
def logged_in():
    """The environment of a user who has a ticket."""
    with kdc() as server:
        flags = [f"-Djava.security.krb5.conf={server.environment['KRB5_CONFIG']}"]
        with hadoop(settings=server.hadoop_settings(), jvm_flags=flags) as cluster:
            yield server.environment | {"HADOOP_CONF_DIR": str(cluster.conf_dir)}


def test_the_ticket_names_the_user(logged_in, tmp_path):
    result = submit(script(tmp_path, ROUND_TRIP), env=logged_in | {"HADOOP_USER_NAME": "other"})

    assert result.stdout.startswith(f"499500 hdfs://mycluster/user/{USER}/out/part-")


def test_a_missing_ticket_is_reported(logged_in, tmp_path):
    environment = logged_in | {"KRB5CCNAME": str(tmp_path / "none")}

    result = submit(script(tmp_path, ROUND_TRIP), env=environment, check=False)

    assert "Get a ticket with kinit" in result.stderr
