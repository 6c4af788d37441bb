"""Java's `URI`. Its text is escaped, unlike that of Hadoop's `Path`."""

import re
from urllib.parse import unquote

from firesteel._jvm.objects import JavaValue

_PARTS = re.compile(r"(?:([A-Za-z][\w+.-]*):(?=/))?(?://([^/]*))?(.*)", re.DOTALL)


def split_uri(text: str) -> tuple[str | None, str | None, str]:
    """The scheme, the authority and the path. The authority of `file:///a` is empty."""
    [(scheme, authority, path)] = [match.groups() for match in [_PARTS.match(text)] if match]
    return scheme, authority, path


def join_uri(scheme: str | None, authority: str | None, path: str) -> str:
    return (f"{scheme}:" if scheme else "") + ("" if authority is None else f"//{authority}") + path


class URI(JavaValue):
    _java_name = "java.net.URI"

    def __init__(self, text: str) -> None:
        self._text = text
        self._scheme, self._authority, self._path = split_uri(text)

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
