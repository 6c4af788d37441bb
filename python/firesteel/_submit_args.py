"""Settings from spark-submit's flags, where no script follows them."""

import shlex
from pathlib import Path

from firesteel import _config_files, _submit
from firesteel.errors import IllegalArgumentException

_SHELL = "pyspark-shell"


def settings(arguments: list[str]) -> dict[str, str]:
    command = _submit._parse(arguments)
    if command.script_and_arguments not in ([], [_SHELL]):
        raise IllegalArgumentException(
            f"Only flags may be given here, not {command.script_and_arguments[0]!r}."
        )
    return _submit._settings(command, Path(_SHELL))


def from_variable(text: str, submitted: dict[str, str] | None) -> dict[str, str]:
    """The variable's flags win over `spark-defaults.conf`, and the command line's over them."""
    try:
        own = settings(shlex.split(text))
    except (ValueError, IllegalArgumentException) as error:
        raise IllegalArgumentException(f"PYSPARK_SUBMIT_ARGS is malformed: {error}") from None
    if submitted is None:
        return own
    defaults = _config_files.spark_defaults()

    def flags(given: dict[str, str]) -> dict[str, str]:
        return {key: value for key, value in given.items() if defaults.get(key) != value}

    return submitted | flags(own) | flags(submitted)
