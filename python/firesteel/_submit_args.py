"""spark-submit's flags, and the settings that they amount to."""

from pathlib import Path

from firesteel import _config_files
from firesteel._missing import refuse
from firesteel.errors import IllegalArgumentException

_SETTING_FLAGS = {
    "--master": "spark.master",
    "--deploy-mode": "spark.submit.deployMode",
    "--name": "spark.app.name",
    "--py-files": "spark.submit.pyFiles",
    "--files": "spark.files",
    "--archives": "spark.archives",
    "--jars": "spark.jars",
    "--packages": "spark.jars.packages",
    "--exclude-packages": "spark.jars.excludes",
    "--repositories": "spark.jars.repositories",
    "--driver-memory": "spark.driver.memory",
    "--driver-cores": "spark.driver.cores",
    "--driver-class-path": "spark.driver.extraClassPath",
    "--driver-java-options": "spark.driver.extraJavaOptions",
    "--driver-library-path": "spark.driver.extraLibraryPath",
    "--executor-memory": "spark.executor.memory",
    "--executor-cores": "spark.executor.cores",
    "--total-executor-cores": "spark.cores.max",
    "--num-executors": "spark.executor.instances",
    "--queue": "spark.yarn.queue",
    "--principal": "spark.kerberos.principal",
    "--keytab": "spark.kerberos.keytab",
}
_VALUE_FLAGS = {*_SETTING_FLAGS, "--conf", "--properties-file"}
_SWITCHES = {"--load-spark-defaults", "--verbose", "--supervise", "--version", "--help"}
_SHORT_FLAGS = {"-c": "--conf", "-v": "--verbose", "-h": "--help"}
_REFUSED_FLAGS = {"--class", "--remote", "--proxy-user", "--kill", "--status"}
_SHELL = "pyspark-shell"


class Command:
    def __init__(self) -> None:
        self.flags: list[tuple[str, str]] = []
        self.switches: set[str] = set()
        self.script_and_arguments: list[str] = []

    def values(self, flag: str) -> list[str]:
        return [value for name, value in self.flags if name == flag]


def parse(arguments: list[str]) -> Command:
    """argparse will not do: a value may start with a dash, as in `--driver-java-options -Dx`."""
    command, rest = Command(), iter(arguments)
    for argument in rest:
        if not argument.startswith("-"):
            command.script_and_arguments = [argument, *rest]
            break
        flag, has_value, attached = argument.partition("=")
        flag = _SHORT_FLAGS.get(flag, flag)
        if flag in _SWITCHES:
            command.switches.add(flag)
        elif flag in _REFUSED_FLAGS:
            refuse(f"the flag {flag}")
        elif flag not in _VALUE_FLAGS:
            raise IllegalArgumentException(f"There is no option {flag}. Try --help.")
        elif (value := attached if has_value else next(rest, None)) is None:
            raise IllegalArgumentException(f"{flag} needs a value.")
        else:
            command.flags.append((flag, value))
    return command


def settings_of(command: Command, script: Path) -> dict[str, str]:
    """Weakest first: the defaults, properties files, `--conf`, and then the named flags."""
    property_files = command.values("--properties-file")
    settings = {"spark.app.name": script.name}
    if not property_files or "--load-spark-defaults" in command.switches:
        settings |= _config_files.spark_defaults()
    for path in property_files:
        settings |= _config_files.read_properties(Path(path))
    for pair in command.values("--conf"):
        key, has_value, value = pair.partition("=")
        if not has_value:
            raise IllegalArgumentException("--conf needs KEY=VALUE.")
        settings[key] = value
    named = (pair for pair in command.flags if pair[0] in _SETTING_FLAGS)
    return settings | {_SETTING_FLAGS[flag]: value for flag, value in named}


def settings(arguments: list[str]) -> dict[str, str]:
    """Where no script follows the flags."""
    command = parse(arguments)
    if command.script_and_arguments not in ([], [_SHELL]):
        raise IllegalArgumentException(
            f"Only flags may be given here, not {command.script_and_arguments[0]!r}."
        )
    return settings_of(command, Path(_SHELL))


def from_variable(text: str, submitted: dict[str, str] | None) -> dict[str, str]:
    """The variable's flags win over `spark-defaults.conf`, and the command line's over them."""
    import shlex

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
