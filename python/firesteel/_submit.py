"""Runs a PySpark script on firesteel, with spark-submit's flags."""

import runpy
import sys
from pathlib import Path

from firesteel import _native, _submit_args, conf, files
from firesteel._alias import SPARK_VERSION, install
from firesteel._missing import refuse
from firesteel.errors import IllegalArgumentException, PySparkException

USAGE = """\
Usage: firesteel-submit [options] script.py [arguments]

  --master URL            local[n] uses n cores. yarn, firesteel://HOST:PORT and local-cluster[n,c,mb]
                          are clusters. A JVM cluster's URL runs the job in this process.
  --name NAME             The application's name.
  --conf, -c KEY=VALUE    A setting. The script's own settings win over these.
  --properties-file FILE  Settings to read instead of spark-defaults.conf.
  --load-spark-defaults   Read spark-defaults.conf too.
  --py-files A,B          .py files and archives to put on the module path.
  --files A,B             Files for SparkFiles.get.
  --verbose, -v           Print the settings, with secrets hidden.
  --version, --help

On YARN:
  --deploy-mode MODE      Where the script runs: client (here, the default) or cluster.
  --num-executors N       Default: 2.
  --executor-cores N, --executor-memory SIZE, --driver-cores N, --driver-memory SIZE
                          Default: 1 core and 1g.
  --queue NAME

Elsewhere those flags, like spark-submit's flags for jars, are accepted and have no effect.
"""

_YARN_CLUSTER = ("yarn", "cluster")


def _script(command: _submit_args.Command) -> Path:
    if not command.script_and_arguments:
        raise IllegalArgumentException(f"No script is given.\n\n{USAGE}")
    script = Path(command.script_and_arguments[0].removeprefix("file://"))
    if script.suffix == ".jar":
        refuse("running a jar")
    if not script.is_file():
        raise IllegalArgumentException(f"The script {script} does not exist.")
    return script


def _run_on_yarn(settings: dict[str, str], script: Path, arguments: list[str]) -> int | None:
    """The script's exit code, or `None` if it is to run in this process."""
    if (settings.get("spark.master"), settings.get("spark.submit.deployMode")) != _YARN_CLUSTER:
        return None
    from firesteel._cluster.yarn import launch

    try:
        hadoop = launch.hadoop_settings(settings)
        return launch.run_in_cluster(settings, hadoop, script, arguments) if hadoop else None
    except KeyboardInterrupt:
        return 130


def _enter(settings: dict[str, str], script: Path, arguments: list[str]) -> None:
    """Makes this process what the script expects to find."""
    conf._submitted = settings
    sys.path[0] = str(script.resolve().parent)
    sys.argv = [str(script), *arguments]
    files._add_from_settings(settings)
    install()


def main() -> int:
    try:
        command = _submit_args.parse(sys.argv[1:])
        if command.switches & {"--help", "--version"}:
            version = f"firesteel {_native.VERSION}, with the API of PySpark {SPARK_VERSION}"
            print(USAGE.rstrip() if "--help" in command.switches else version)
            return 0
        script, arguments = _script(command), command.script_and_arguments[1:]
        settings = _submit_args.settings_of(command, script)
        if "--verbose" in command.switches:
            print(conf.SparkConf(False).setAll(settings.items()).toDebugString(), file=sys.stderr)
        if (code := _run_on_yarn(settings, script, arguments)) is not None:
            return code
        _enter(settings, script, arguments)
    except PySparkException as error:
        print(f"firesteel-submit: {error}", file=sys.stderr)
        return 1
    return _run(script)


def _run(script: Path) -> int:
    try:
        runpy.run_path(str(script), run_name="__main__")
    except Exception as error:
        # The traceback starts in the script, as it would under `python script.py`.
        frames = error.__traceback__
        while frames and frames.tb_frame.f_code.co_filename != str(script):
            frames = frames.tb_next
        sys.excepthook(type(error), error.with_traceback(frames), frames)
        return 1
    return 0
