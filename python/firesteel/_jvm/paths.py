"""Java's `URI` and Hadoop's `Path`. A URI's text is escaped, and a path's is not."""

import posixpath
import re
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote

from firesteel._jvm.configuration import Configuration
from firesteel._jvm.objects import JavaValue
from firesteel.errors import IllegalArgumentException

if TYPE_CHECKING:
    from firesteel._jvm.file_system import FileSystem

_PARTS = re.compile(r"(?:([A-Za-z][\w+.-]*):(?=/))?(?://([^/]*))?(.*)", re.DOTALL)


def _split(text: str) -> tuple[str | None, str | None, str]:
    """The scheme, the authority and the path. The authority of `file:///a` is empty."""
    [(scheme, authority, path)] = [match.groups() for match in [_PARTS.match(text)] if match]
    return scheme, authority, path


def _join(scheme: str | None, authority: str | None, path: str) -> str:
    return (f"{scheme}:" if scheme else "") + ("" if authority is None else f"//{authority}") + path


class URI(JavaValue):
    _java_name = "java.net.URI"

    def __init__(self, text: str) -> None:
        self._text = text
        self._scheme, self._authority, self._path = _split(text)

    @staticmethod
    def create(text: str) -> "URI":
        return URI(text)

    def getScheme(self) -> str | None:
        return self._scheme

    def getAuthority(self) -> str | None:
        return self._authority or None

    def getHost(self) -> str | None:
        return re.sub(r".*@|:\d*$", "", self._authority or "") or None

    def getRawPath(self) -> str:
        return re.split("[?#]", self._path)[0]

    def getPath(self) -> str:
        return unquote(self.getRawPath())

    def toString(self) -> str:
        return self._text


class Path(JavaValue):
    """Made from text, a URI or another path, and perhaps a child to resolve against it."""

    _java_name = "org.apache.hadoop.fs.Path"
    SEPARATOR = "/"

    def __init__(self, path: "str | URI | Path", child: "str | Path | None" = None) -> None:
        scheme, authority, text = self._parts(path)
        if child is not None:
            inner = self._parts(child)
            if inner[0] or inner[1]:
                scheme, authority = inner[0] or scheme, inner[1]
            text = posixpath.join(text or ("/" if authority else ""), inner[2])
        self._scheme, self._authority = scheme, authority
        normal = posixpath.normpath(re.sub("/+", "/", text))
        self._path: str = "" if normal == "." else normal

    @staticmethod
    def _parts(path: "str | URI | Path") -> tuple[str | None, str | None, str]:
        if isinstance(path, Path):
            return path._scheme, path._authority, path._path
        if isinstance(path, URI):
            return path._scheme, path._authority, path.getPath()
        if not isinstance(path, str) or not path:
            raise IllegalArgumentException(f"A Path cannot be made from {path!r}.")
        return _split(path)

    def _with(self, path: str) -> "Path":
        return Path(_join(self._scheme, self._authority, path) or ".")

    def getName(self) -> str:
        return posixpath.basename(self._path)

    def getParent(self) -> "Path | None":
        return None if self._path in ("", "/") else self._with(posixpath.dirname(self._path))

    def suffix(self, suffix: str) -> "Path":
        return self._with(self._path + suffix)

    def isAbsolute(self) -> bool:
        return self._path.startswith("/")

    def isRoot(self) -> bool:
        return self.getParent() is None

    def depth(self) -> int:
        return 0 if self._path == "/" else self._path.removeprefix("/").count("/") + 1

    def toUri(self) -> URI:
        return URI(_join(self._scheme, self._authority, quote(self._path, "/:@!$&'()*+,;=")))

    def getFileSystem(self, conf: Configuration) -> "FileSystem":
        from firesteel._jvm.file_system import FileSystem

        return FileSystem.get(self.toUri(), conf)

    def toString(self) -> str:
        return _join(self._scheme, self._authority or None, self._path)
