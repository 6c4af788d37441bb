"""Run the benchmarks, and print their tables."""

import argparse
import importlib
import os
import shutil
from pathlib import Path

SUITES = sorted(path.stem for path in Path(__file__).with_name("suites").glob("*.py"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=SUITES)
    parser.add_argument("--parts", nargs="+", choices=["speed", "scale"], default=["speed"])
    parser.add_argument("--documents", type=int, default=1_000_000)
    parser.add_argument("--crashes", type=int, default=2_000_000)
    parser.add_argument("--orders", type=int, default=3_000_000)
    parser.add_argument("--elements", type=int, default=10_000_000)
    parser.add_argument("--objects", type=int, default=300)
    parser.add_argument("--object-rows", type=int, default=20_000_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--skip", nargs="*", default=[], metavar="TOOL", help="such as Spark")
    options = parser.parse_args()
    if not shutil.which("java"):
        print("Spark is left out, since there is no java on the PATH.")
        options.skip.append("Spark")
    os.environ |= {"AWS_EC2_METADATA_DISABLED": "true", "TZ": "UTC"}
    for name in SUITES:
        if options.only in (None, name):
            importlib.import_module(f"benchmarks.suites.{name}").run(options)


if __name__ == "__main__":
    main()
