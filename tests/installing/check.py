"""Check that each way of installing gives a firesteel that runs the main job.

Each goes into a fresh environment, and exports MongoDB to S3 from outside the checkout, with
nothing but that environment on the PATH.
"""

import argparse
import csv
import io
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import generate
from tests.support import servers
from tests.support.stores import S3Store

ROOT = Path(__file__).resolve().parents[2]
DOCUMENTS = 2_000
# What only an installed package has: its place, its plugin, and workers that can import it.
PROBE = """
import importlib.metadata, sys, firesteel
assert firesteel.__file__.startswith(sys.prefix), firesteel.__file__
assert importlib.metadata.entry_points(group="pytest11", name="firesteel")
assert firesteel.SparkContext().parallelize([1, 2]).map(lambda n: -n).sum() == -3
"""


def install(requirement: str, folder: Path) -> Path:
    """The folder of a new environment's programs."""
    env = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    python = env.get("PYO3_PYTHON", sys.executable)
    # Built for the same interpreter each time, the dependencies in CARGO_TARGET_DIR stay valid.
    env["MATURIN_PEP517_ARGS"] = shlex.join(["--locked", "--interpreter", python])
    subprocess.run([python, "-m", "venv", folder / "venv"], env=env, check=True)
    programs = folder / "venv/bin"
    command = [programs / "pip", "install", "--quiet", "--disable-pip-version-check", requirement]
    subprocess.run(command, cwd=folder, env=env, check=True)
    return programs


def check(requirement: str, name: str, mongo: servers.Mongo, minio: servers.Minio) -> None:
    output = S3Store(minio, name)
    with tempfile.TemporaryDirectory(prefix="firesteel-install-") as temporary:
        folder = Path(temporary).resolve()
        env = {
            "PATH": str(install(requirement, folder)),
            "HOME": str(folder),
            "S3_ENDPOINT": minio.endpoint,
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_ACCESS_KEY_ID": output.hadoop["fs.s3a.access.key"],
            "AWS_SECRET_ACCESS_KEY": output.hadoop["fs.s3a.secret.key"],
            "AWS_SESSION_TOKEN": output.hadoop["fs.s3a.session.token"],
        }
        job = shutil.copy(ROOT / "examples/mongo_to_s3.py", folder)
        for command in (
            ["python", "-c", PROBE],
            ["firesteel", "check", job],
            ["firesteel-submit", job, mongo.uri("shop.items"), output.path],
        ):
            if subprocess.run(command, cwd=folder, env=env, stdout=subprocess.DEVNULL).returncode:
                sys.exit(f"{name}: {command[0]} failed")

    dialect = {"escapechar": "\\", "doublequote": False}
    texts = (io.StringIO(output.read(file).decode(), newline="") for file in output.data_files())
    exported = sorted(row["_id"] for text in texts for row in csv.DictReader(text, **dialect))
    stored = mongo.client.shop.items.find({"start_day": "20200919"})
    if not exported or exported != sorted(str(document["_id"]) for document in stored):
        sys.exit(f"{name}: the {len(exported):,} rows on S3 are not the documents in MongoDB")
    print(f"{name}: exported {len(exported):,} documents to S3", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--wheel", type=Path, help="install this wheel")
    parser.add_argument("--git", action="store_true", help="build and install the last commit")
    options = parser.parse_args()
    requirements = {}
    if options.wheel:
        print(f"{options.wheel.name}: {options.wheel.stat().st_size / 1e6:.1f} MB", flush=True)
        requirements["wheel"] = str(options.wheel.resolve())
    if options.git:
        requirements["git"] = f"git+{ROOT.as_uri()}"
    if not requirements:
        parser.error("give --wheel, --git or both")
    with servers.mongo() as mongo, servers.minio() as minio:
        generate.load_mongo(mongo.uri("shop.items"), DOCUMENTS)
        for name, requirement in requirements.items():
            check(requirement, name, mongo, minio)


if __name__ == "__main__":
    main()
