"""Serve the web UI of the runs in a folder of event logs."""

import argparse
import contextlib
import signal

from firesteel import _config_files, _native
from firesteel.errors import IllegalArgumentException


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="a path, or a URL on S3 or HDFS")
    parser.add_argument("--port", help="default: the first free one from 18080")
    parser.add_argument("--host", help="the address to listen on (default: 127.0.0.1)")
    parser.add_argument(
        "--conf", action="append", default=[], metavar="KEY=VALUE", help="a setting"
    )


def _settings(options: argparse.Namespace) -> dict[str, str]:
    hadoop = _config_files.hadoop_defaults().items()
    settings = {f"spark.hadoop.{key}": value for key, value in hadoop}
    settings |= _config_files.spark_defaults()
    for pair in options.conf:
        key, equals, value = pair.partition("=")
        if not equals:
            raise IllegalArgumentException("--conf needs KEY=VALUE.")
        settings[key] = value
    flags = {"spark.history.ui.port": options.port, "spark.firesteel.ui.bindAddress": options.host}
    return settings | {key: value for key, value in flags.items() if value}


def run(options: argparse.Namespace) -> None:
    server = _native.HistoryServer(options.folder, _settings(options))
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt):
        print(f"History at {server.url}", flush=True)
        while True:
            signal.pause()
