"""Record the names and defaults of real Spark's settings, internal ones too. Needs Java."""

import json
from pathlib import Path

from pyspark.sql import SparkSession

# A setting is registered when the object that declares it is loaded.
DECLARING = [
    "sql.hive.HiveUtils",
    "sql.internal.StaticSQLConf",
    *(f"internal.config.{name}" for name in "package History Network Python Status UI".split()),
]


def main():
    with SparkSession.builder.config("spark.ui.enabled", "false").getOrCreate() as session:
        spark = session._jvm.org.apache.spark
        for name in DECLARING:
            spark.util.Utils.classForName(f"org.apache.spark.{name}$", True, False)
        entries = spark.internal.config.ConfigEntry.listAllEntries().toArray()
        defaults = {entry.key(): entry.defaultValueString() for entry in entries}
    # Other defaults may depend on the machine, and no test needs them.
    plain = {
        key: text if text.replace("_", "").isalnum() else None for key, text in defaults.items()
    }
    kept = {key: text if key.startswith("spark.sql.") else None for key, text in plain.items()}
    kept["spark.sql.session.timeZone"] = None
    text = json.dumps(kept, indent=0, sort_keys=True)
    Path(__file__).with_name("spark_settings.json").write_text(text + "\n")


if __name__ == "__main__":
    main()
