"""Hadoop's `FileSystem` over firesteel's storage, and its `Path`. Each can make the other."""

import atexit
import os
import posixpath
import re
from collections.abc import Callable, Iterator
from typing import Any, NoReturn, TypeVar
from urllib.parse import quote

from firesteel import _missing, _native
from firesteel._jvm.configuration import Configuration
from firesteel._jvm.objects import JavaObject, JavaValue
from firesteel._jvm.uri import URI, join_uri, split_uri
from firesteel._py4j.protocol import Py4JJavaError, Throwable
from firesteel.errors import IllegalArgumentException, PySparkException

T = TypeVar("T")

_IO_ERROR = "java.io.IOException"
_THROWN = {
    "PATH_NOT_FOUND": "java.io.FileNotFoundException",
    "PATH_ALREADY_EXISTS": "org.apache.hadoop.fs.FileAlreadyExistsException",
}


def _throw(class_name: str, message: str) -> NoReturn:
    raise Py4JJavaError("A call of FileSystem failed", Throwable(class_name, message)) from None


def _call(method: Callable[..., T], *arguments: Any) -> T:
    try:
        return method(*arguments)
    except NotImplementedError:
        raise
    except PySparkException as error:
        _throw(_THROWN.get(error.getCondition() or "", _IO_ERROR), error.args[0])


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
        return split_uri(path)

    def _with(self, path: str) -> "Path":
        return Path(join_uri(self._scheme, self._authority, path) or ".")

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
        return URI(join_uri(self._scheme, self._authority, quote(self._path, "/:@!$&'()*+,;=")))

    def getFileSystem(self, conf: Configuration) -> "FileSystem":
        return FileSystem.get(self.toUri(), conf)

    def toString(self) -> str:
        return join_uri(self._scheme, self._authority or None, self._path)


class FileStatus(JavaObject):
    _java_name = "org.apache.hadoop.fs.FileStatus"

    def __init__(self, url: str, is_folder: bool, size: int, modified: int) -> None:
        self._url, self._is_folder, self._size, self._modified = url, is_folder, size, modified

    def getPath(self) -> Path:
        return Path(self._url)

    def getLen(self) -> int:
        return self._size

    def getModificationTime(self) -> int:
        return self._modified

    def isDirectory(self) -> bool:
        return self._is_folder

    isDir = isDirectory

    def isFile(self) -> bool:
        return not self._is_folder

    def toString(self) -> str:
        return f"FileStatus{{path={self.getPath()}; length={self._size}}}"


class ContentSummary(JavaObject):
    _java_name = "org.apache.hadoop.fs.ContentSummary"

    def __init__(self, statuses: list[FileStatus]) -> None:
        self._statuses = statuses

    def getLength(self) -> int:
        return sum(status.getLen() for status in self._statuses)

    def getFileCount(self) -> int:
        return sum(status.isFile() for status in self._statuses)

    def getDirectoryCount(self) -> int:
        return len(self._statuses) - self.getFileCount()


class RemoteIterator(JavaObject):
    _java_name = "org.apache.hadoop.fs.RemoteIterator"

    def __init__(self, statuses: Iterator[FileStatus]) -> None:
        self._statuses, self._next = statuses, next(statuses, None)

    def hasNext(self) -> bool:
        return self._next is not None

    def next(self) -> FileStatus:
        status, self._next = self._next, next(self._statuses, None)
        return status or _throw("java.util.NoSuchElementException", "No file is left.")


class OutputStream(JavaObject):
    """Holds its bytes in memory. Each flush, and the close, writes the whole file."""

    _java_name = "org.apache.hadoop.fs.FSDataOutputStream"

    def __init__(self, files: _native.FileSystem, url: str, overwrite: bool) -> None:
        _call(files.write, url, b"", overwrite)
        self._files, self._url = files, url
        self._content, self._written = bytearray(), 0
        # Hadoop closes a forgotten stream when the JVM ends.
        atexit.register(self.flush)

    def write(self, data: bytes | int, offset: int = 0, length: int | None = None) -> None:
        self._content += bytes([data & 0xFF]) if isinstance(data, int) else data[offset:][:length]

    def writeBytes(self, text: str) -> None:
        """As in Java, the low byte of each UTF-16 unit."""
        self.write(text.encode("utf-16-le")[::2])

    def flush(self) -> None:
        if self._written < len(self._content):
            _call(self._files.write, self._url, bytes(self._content), True)
            self._written = len(self._content)

    hflush = hsync = flush

    def close(self) -> None:
        atexit.unregister(self.flush)
        self.flush()


class FileSystem(JavaObject):
    """One store: the local disk, a bucket or an HDFS name service."""

    _java_name = "org.apache.hadoop.fs.FileSystem"

    def __init__(self, uri: URI, conf: Configuration) -> None:
        default = URI(conf.get("fs.defaultFS") or "file:///")
        if not uri.getScheme() or (uri.getScheme() == default.getScheme() and not uri._authority):
            uri = default
        self._root = f"{uri.getScheme() or 'file'}://{uri.getAuthority() or ''}"
        self._conf = conf

    @staticmethod
    def get(uri: URI | Configuration, conf: Configuration | None = None) -> "FileSystem":
        if isinstance(uri, Configuration):
            return FileSystem(URI(""), uri)
        if not isinstance(uri, URI) or not isinstance(conf, Configuration):
            raise IllegalArgumentException("FileSystem.get takes a Configuration, after any URI.")
        return FileSystem(uri, conf)

    newInstance = get

    @staticmethod
    def getLocal(conf: Configuration) -> "FileSystem":
        return FileSystem(URI("file:///"), conf)

    @property
    def _files(self) -> _native.FileSystem:
        options = self._conf._properties() | {"fs.defaultFS": f"{self._root}/"}
        return _native.FileSystem(self._conf._engine, list(options.items()))

    def _url(self, path: Path) -> str:
        if not isinstance(path, Path):
            _missing.refuse(f"a call of FileSystem with a {type(path).__name__} for its Path")
        own, given = self.getUri(), path.toUri()
        scheme, host = given.getScheme() or own.getScheme(), given.getHost() or own.getHost()
        if (scheme, host) != (own.getScheme(), own.getHost()):
            raise IllegalArgumentException(
                f"Wrong FS: the path is on {scheme}://{host or ''}, and this FileSystem is"
                f" {own.getScheme()}://{own.getHost() or ''}. Use path.getFileSystem(conf)."
            )
        if given.getAuthority() and "@" not in self._root:
            return str(path) if path.isAbsolute() else f"{path}/"
        return self._root + path._path if path.isAbsolute() else f"./{path._path}"

    def _status(self, path: Path) -> FileStatus | None:
        found = _call(self._files.status, self._url(path))
        return None if found is None else FileStatus(*found)

    def _walk(self, path: Path) -> Iterator[FileStatus]:
        for status in self.listStatus(path):
            yield status
            if status.isDirectory():
                yield from self._walk(status.getPath())

    def getUri(self) -> URI:
        return URI(self._root + "/" if self._root.endswith("//") else self._root)

    def getScheme(self) -> str | None:
        return self.getUri().getScheme()

    def getConf(self) -> Configuration:
        return self._conf

    def makeQualified(self, path: Path) -> Path:
        return Path(_call(self._files.qualify, self._url(path)))

    def getWorkingDirectory(self) -> Path:
        return self.makeQualified(Path("."))

    def exists(self, path: Path) -> bool:
        return self._status(path) is not None

    def isDirectory(self, path: Path) -> bool:
        return (status := self._status(path)) is not None and status.isDirectory()

    def isFile(self, path: Path) -> bool:
        return (status := self._status(path)) is not None and status.isFile()

    def getFileStatus(self, path: Path) -> FileStatus:
        return self._status(path) or _throw(
            _THROWN["PATH_NOT_FOUND"], f"{self.makeQualified(path)} does not exist."
        )

    def listStatus(self, path: Path) -> list[FileStatus]:
        return [FileStatus(*found) for found in _call(self._files.list, self._url(path))]

    def listFiles(self, path: Path, recursive: bool) -> RemoteIterator:
        statuses = self._walk(path) if recursive else self.listStatus(path)
        return RemoteIterator(status for status in statuses if status.isFile())

    def globStatus(self, pattern: Path) -> list[FileStatus] | None:
        """`None` for a missing path that has no wildcard."""
        matches = [FileStatus(*found) for found in _call(self._files.glob, self._url(pattern))]
        return matches if matches or re.search(r"[*?\[{]", pattern._path) else None

    def getContentSummary(self, path: Path) -> ContentSummary:
        top = self.getFileStatus(path)
        return ContentSummary([top, *self._walk(path)] if top.isDirectory() else [top])

    def mkdirs(self, path: Path) -> bool:
        _call(self._files.mkdirs, self._url(path))
        return True

    def rename(self, source: Path, target: Path) -> bool:
        if self.getScheme() == "file":
            # Only Hadoop's local file system throws for a missing source.
            self.getFileStatus(source)
        return _call(self._files.rename, self._url(source), self._url(target))

    def delete(self, path: Path, recursive: bool = True) -> bool:
        return _call(self._files.delete, self._url(path), recursive)

    def create(self, path: Path, overwrite: bool = True) -> OutputStream:
        return OutputStream(self._files, self._url(path), overwrite)

    def createNewFile(self, path: Path) -> bool:
        if is_new := not self.exists(path):
            self.create(path, False)
        return is_new

    def copyFromLocalFile(self, *arguments: Any) -> None:
        """Takes `[delete_source, [overwrite,]] source, target`, where the source is one file."""
        *flags, source, target = arguments
        delete_source, overwrite = flags + [False, True][len(flags) :]
        local = FileSystem.getLocal(self._conf)
        if local.getFileStatus(source).isDirectory():
            _missing.refuse("FileSystem.copyFromLocalFile of a folder")
        if self.isDirectory(target):
            target = Path(target, source.getName())
        is_on_disk = self.getScheme() == "file" and self.exists(target)
        if is_on_disk and os.path.samefile(source._path, target._path):
            _throw(_IO_ERROR, f"{source} cannot be copied to itself.")
        _call(self._files.copy_from_local, source._path, self._url(target), overwrite)
        if delete_source:
            local.delete(source, False)

    def close(self) -> None:
        """Nothing is held open between calls."""
