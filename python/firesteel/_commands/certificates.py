"""Make the certificates that a cluster's members share."""

import argparse

from firesteel import _native


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder")


def run(options: argparse.Namespace) -> None:
    _native.create_certificates(options.folder)
    print(f"Copy {options.folder} to every machine. Whoever can read it can run code on them all.")
