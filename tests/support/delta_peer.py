"""The package `deltalake`, as another implementation to check tables with."""

import deltalake
import pyarrow


def storage_options(store):
    """What `deltalake` needs to reach a store."""
    names = {
        "fs.s3a.endpoint": "AWS_ENDPOINT_URL",
        "fs.s3a.access.key": "AWS_ACCESS_KEY_ID",
        "fs.s3a.secret.key": "AWS_SECRET_ACCESS_KEY",
        "fs.s3a.session.token": "AWS_SESSION_TOKEN",
    }
    options = {names[key]: value for key, value in store.hadoop.items()}
    return options and options | {"AWS_ALLOW_HTTP": "true", "AWS_REGION": "us-east-1"}


def peers_rows(path, query="SELECT * FROM t", version=None, options=None):
    """What the package `deltalake` reads."""
    table = deltalake.DeltaTable(str(path), version, options or None)
    return pyarrow.table(deltalake.QueryBuilder().register("t", table).execute(query)).to_pylist()
