"""Write docs/settings.md from the table of known keys."""

import textwrap

from tests.settings import table

PAGE = table.ROOT / "docs/settings.md"
SCOPES = {
    "spark": "Spark's settings",
    "hadoop": "Hadoop's settings",
    "s3": "S3A and EMRFS",
    "files": "Options of every file format",
    "csv": "CSV options",
    "json": "JSON options",
    "text": "Text options",
    "parquet": "Parquet options",
    "avro": "Avro options",
    "orc": "ORC options",
    "xml": "XML options",
    "mongo": "MongoDB options",
    "mongo_uri": "MongoDB connection strings",
    "redis": "Redis options",
    "jdbc": "JDBC options",
    "mysql": "MySQL and MariaDB properties",
    "postgresql": "PostgreSQL properties",
    "delta": "Delta Lake's settings and options",
}
LABELS = {"honoured": "Honoured", "secret": "Secret", "harmless": "Harmless", "refused": "Refused"}

INTRODUCTION = """\
# Settings and options

<!-- `make docs` generates this page from src/settings/known/. -->

What firesteel does with each key that Spark, Hadoop or EMRFS knows. None that changes a result, a
destination or a protection is ignored.

- **Honoured** keys mean what they do in Spark, unless a page of this manual says otherwise. A value
  in brackets is the default.
- **Harmless** keys are accepted, and have no effect.
- **Refused** keys raise an error that names them, unless they have a value in the brackets. Remove
  such a key once you know that the job does not rely on it.
- **Secret** keys are accepted, and their values are [never shown](ui.md#access-and-secrets).

`*` stands for any text, and a key that is spelt out beats a pattern. A key that is not listed is
accepted, as it is by Spark.
"""


def entry(key, values):
    return f"`{key}`" + (f" ({', '.join(f'`{value}`' for value in values)})" if values else "")


def render():
    parts = [INTRODUCTION.rstrip()]
    for scope, title in SCOPES.items():
        parts.append(f"## {title}")
        for group in table.groups(scope):
            keys = ", ".join(entry(*row) for row in group.rows.items())
            parts.append(textwrap.fill(f"**{LABELS[group.treatment]}.** {group.reason}", 100))
            parts.append(
                textwrap.fill(
                    keys,
                    100,
                    initial_indent="- ",
                    subsequent_indent="  ",
                    break_long_words=False,
                    break_on_hyphens=False,
                )
            )
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(render())
