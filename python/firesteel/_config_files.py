"""Reads Spark's properties files and Hadoop's site files."""

import os
import re
from pathlib import Path

from firesteel.errors import IllegalArgumentException

_PROPERTY = re.compile(r"((?:\\.|[^\\=:\s])*)\s*[=:]?\s*(.*)")
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)")
_JAVA_FLAG = re.compile(r"""(?<!\S)["']?-D([^\s=]+)=("[^"]*"|'[^']*'|\S*)""")
_CONTROLS = {"t": "\t", "n": "\n", "r": "\r", "f": "\f"}


def _folder(variable: str, home: str, inside: str) -> Path | None:
    if folder := os.environ.get(variable):
        return Path(folder)
    return Path(os.environ[home], inside) if os.environ.get(home) else None


def spark_defaults() -> dict[str, str]:
    """The settings in `spark-defaults.conf`, under SPARK_CONF_DIR or else SPARK_HOME/conf."""
    folder = _folder("SPARK_CONF_DIR", "SPARK_HOME", "conf")
    path = folder and folder / "spark-defaults.conf"
    return read_properties(path) if path and path.is_file() else {}


def read_properties(path: Path) -> dict[str, str]:
    """The `spark.*` settings of a file in Java's properties format."""
    try:
        text = path.read_text("utf-8-sig")
    except OSError as error:
        raise IllegalArgumentException(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise IllegalArgumentException(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    if "\0" in text:
        raise IllegalArgumentException(f"{path} is not UTF-8 text. Save it as UTF-8.")
    settings, pending = {}, ""
    for line in map(str.lstrip, [*text.split("\n"), ""]):
        if not pending and line.startswith(("#", "!")):
            continue
        if (len(line) - len(line.rstrip("\\"))) % 2:
            pending += line[:-1]
            continue
        if match := _PROPERTY.match(pending + line):
            key, value = (_ESCAPE.sub(_unescape, part) for part in match.groups())
            if key.startswith("spark."):
                settings[key] = value.strip(" \t")
        pending = ""
    return settings


def _unescape(match: re.Match[str]) -> str:
    code = match[1]
    return chr(int(code[1:], 16)) if len(code) > 1 else _CONTROLS.get(code, code)


def java_properties(settings: dict[str, str]) -> dict[str, str]:
    """What the `-Dname=value` flags of the driver's JVM would have set."""
    keys = ("spark.driver.defaultJavaOptions", "spark.driver.extraJavaOptions")
    flags = " ".join(settings.get(key, "") for key in keys)
    return {name: value.strip("\"'") for name, value in _JAVA_FLAG.findall(flags)}


def hadoop_defaults() -> dict[str, str]:
    """The properties in `core-site.xml` and `hdfs-site.xml`."""
    return _site("core-site.xml") | _site("hdfs-site.xml")


def yarn_defaults(overrides: dict[str, str]) -> dict[str, str]:
    """Those and the properties in `yarn-site.xml`, or none if that has none."""
    if not (yarn := _site("yarn-site.xml")):
        return {}
    properties = hadoop_defaults() | yarn | overrides
    # Addresses often refer to `yarn.resourcemanager.hostname`.
    return {
        name: re.sub(r"\$\{([^}]+)\}", lambda match: properties.get(match[1], match[0]), value)
        for name, value in properties.items()
    }


def _site(file_name: str) -> dict[str, str]:
    """The properties in that file, from Spark's folder or else Hadoop's."""
    folders = (
        _folder("SPARK_CONF_DIR", "SPARK_HOME", "conf"),
        _folder("HADOOP_CONF_DIR", "HADOOP_HOME", "etc/hadoop"),
        _folder("YARN_CONF_DIR", "HADOOP_YARN_HOME", "etc/hadoop"),
    )
    paths = (folder / file_name for folder in folders if folder)
    path = next((path for path in paths if path.is_file()), None)
    if path is None:
        return {}

    from xml.etree import ElementTree

    try:
        properties = ElementTree.parse(path).iter("property")
    except (ElementTree.ParseError, OSError) as error:
        raise IllegalArgumentException(f"Cannot read {path}: {error}.") from None
    pairs = ((item.findtext("name", ""), item.findtext("value", "")) for item in properties)
    return {name.strip(): _expand(value.strip()) for name, value in pairs}


def _expand(value: str) -> str:
    return re.sub(r"\$\{env\.(\w+)\}", lambda match: os.environ.get(match[1], match[0]), value)
