"""The `firesteel` command. Each module here is a subcommand, with `configure` and `run`."""

import argparse
import importlib
import pkgutil
import sys

from firesteel._native import VERSION
from firesteel.errors import PySparkException


def main() -> int:
    parser = argparse.ArgumentParser(prog="firesteel")
    parser.add_argument("--version", action="version", version=f"firesteel {VERSION}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for found in pkgutil.iter_modules(__path__):
        if not found.name.startswith("_"):
            module = importlib.import_module(f"{__name__}.{found.name}")
            command = commands.add_parser(
                found.name, help=module.__doc__, description=module.__doc__
            )
            module.configure(command)
            command.set_defaults(run=module.run)
    options = parser.parse_args()
    try:
        return options.run(options) or 0
    except PySparkException as error:
        print(f"firesteel: {error}", file=sys.stderr)
        return 1
