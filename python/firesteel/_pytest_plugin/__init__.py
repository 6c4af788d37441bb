"""The pytest plugin. Every run of pytest loads it, so it does nothing until it is asked."""

import pytest

from firesteel._alias import install
from firesteel.errors import PySparkImportError


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption(
        "--firesteel", action="store_true", help="make `import pyspark` give firesteel"
    )


def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """It runs after other plugins have loaded, and before any conftest.py."""
    if early_config.known_args_namespace.firesteel:
        try:
            install()
        except PySparkImportError:
            message = (
                "--firesteel: a plugin has imported PySpark already. Disable it with -p no:NAME."
            )
            raise pytest.UsageError(message) from None
    # Of two plugins' fixtures the later would win, and that must not be this one.
    plugins = early_config.pluginmanager
    if not any(hasattr(plugin, "spark") for plugin in plugins.get_plugins()):
        plugins.import_plugin(f"{__name__}.fixture")


def pytest_report_header(config: pytest.Config) -> str | None:
    return "pyspark: firesteel" if config.getoption("firesteel") else None
