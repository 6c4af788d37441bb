"""Hadoop's sequence files and text pairs, and the pickle files that Spark keeps in the former."""

import io
import pickle
import struct
import zlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any, BinaryIO

from firesteel._missing import refuse
from firesteel._worker import chunks, coercion

_PACKAGE = "org.apache.hadoop.io."
_MAGIC = b"SEQ\x06"
_SYNC_BYTES, _SYNC_EVERY = 16, 100 << 10
_INT = struct.Struct(">i")
_NUMBERS = {
    "BooleanWritable": struct.Struct(">?"),
    "ByteWritable": struct.Struct(">b"),
    "ShortWritable": struct.Struct(">h"),
    "IntWritable": _INT,
    "LongWritable": struct.Struct(">q"),
    "FloatWritable": struct.Struct(">f"),
    "DoubleWritable": struct.Struct(">d"),
}
# How a MapWritable marks the class of a key or a value.
_MAP_IDS = {
    "BooleanWritable": -126,
    "BytesWritable": -125,
    "FloatWritable": -124,
    "IntWritable": -123,
    "LongWritable": -122,
    "MapWritable": -121,
    "NullWritable": -119,
    "Text": -116,
}
_DOUBLE_ID = 1
# Java's serialized form of a byte[][], up to its length, and of the first and a later byte[] in it.
_JAVA_OUTER = bytes.fromhex("aced0005757200035b5b424bfd19156767db370200007870")
_JAVA_FIRST = bytes.fromhex("757200025b42acf317f8060854e00200007870")
_JAVA_LATER = bytes.fromhex("7571007e0002")


def _name_of(value: Any) -> str:
    if isinstance(value, int) and not isinstance(value, bool):
        return "IntWritable" if -(2**31) <= value < 2**31 else "LongWritable"
    names = {bool: "Boolean", float: "Double", bytes: "Bytes", bytearray: "Bytes", dict: "Map"}
    name = "Null" if value is None else names.get(type(value))
    if name is None and not isinstance(value, str):
        raise TypeError(f"A sequence file cannot hold a value of type {type(value).__name__}.")
    return f"{name}Writable" if name else "Text"


def class_of(value: Any) -> str:
    return _PACKAGE + _name_of(value)


def _text(text: str) -> bytes:
    data = text.encode()
    if len(data) < 128:
        return bytes([len(data)]) + data
    width = (len(data).bit_length() + 7) // 8
    return bytes([144 - width]) + len(data).to_bytes(width, "big") + data


def _write(name: str, value: Any) -> bytes:
    own = _name_of(value)
    if own != name and not (name in _NUMBERS and own in ("IntWritable", "DoubleWritable")):
        raise TypeError(f"The sequence file holds {name}, and so cannot take a value of {own}.")
    if name in _NUMBERS:
        return _NUMBERS[name].pack(value)
    if name == "MapWritable":
        double = f"{_PACKAGE}DoubleWritable".encode()
        parts = [struct.pack(">bbH", 1, _DOUBLE_ID, len(double)), double, _INT.pack(len(value))]
        for item in (item for pair in value.items() for item in pair):
            kind = _name_of(item)
            parts += [struct.pack("b", _MAP_IDS.get(kind, _DOUBLE_ID)), _write(kind, item)]
        return b"".join(parts)
    if name == "BytesWritable":
        return _INT.pack(len(value)) + bytes(value)
    return _text(value) if name == "Text" else b""


def encode_pairs(key_class: str, value_class: str, pairs: Iterable[Any]) -> Iterator[bytes]:
    # It is not random, so that a partition that runs again gives the same bytes.
    sync, unsynced = bytes.fromhex("9f3c51e07ab84d26c1d5e8730b6a92f4"), 0
    yield _MAGIC + _text(key_class) + _text(value_class) + bytes(2) + _INT.pack(0) + sync
    key_name, value_name = key_class.removeprefix(_PACKAGE), value_class.removeprefix(_PACKAGE)
    for pair in pairs:
        key, value = _write(key_name, pair[0]), _write(value_name, pair[1])
        if unsynced >= _SYNC_EVERY:
            unsynced = 0
            yield _INT.pack(-1) + sync
        unsynced += len(key) + len(value) + 8
        yield _INT.pack(len(key) + len(value)) + _INT.pack(len(key)) + key + value


def encode_pickles(size: int, elements: Iterator[Any]) -> Iterator[bytes]:
    pickles = (pickled for _, pickled in chunks.chunked(elements, size or chunks.MOST_ELEMENTS))
    arrays = (_JAVA_OUTER + _INT.pack(1) + _JAVA_FIRST + _INT.pack(len(p)) + p for p in pickles)
    return encode_pairs(class_of(None), class_of(b""), ((None, array) for array in arrays))


def encode_text_pairs(pairs: Iterable[Any]) -> Iterator[bytes]:
    for pair in pairs:
        if texts := [coercion.java_text(item) for item in pair if item is not None]:
            yield "\t".join(texts).encode() + b"\n"


class _Input:
    def __init__(self, data: bytes) -> None:
        self._file: BinaryIO = io.BytesIO(data)
        self._size = len(data)

    def has_more(self) -> bool:
        return self._file.tell() < self._size

    def take(self, size: int) -> bytes:
        if size < 0 or len(data := self._file.read(size)) < size:
            raise ValueError("The sequence file is cut short or damaged.")
        return data

    def number(self, name: str = "IntWritable") -> Any:
        return _NUMBERS[name].unpack(self.take(_NUMBERS[name].size))[0]

    def varint(self) -> int:
        first: int = self.number("ByteWritable")
        if first >= -112:
            return first
        magnitude = int.from_bytes(self.take((-113 - first) % 8 + 1), "big")
        return ~magnitude if first < -120 else magnitude

    def value(self, name: str) -> Any:
        name = name.removeprefix(_PACKAGE)
        if name in _NUMBERS:
            return self.number(name)
        if name == "Text":
            return self.take(self.varint()).decode()
        if name == "BytesWritable":
            return bytearray(self.take(self.number()))
        if name == "MapWritable":
            return self._map()
        return None if name == "NullWritable" else refuse(f"reading the Java class {name}")

    def _map(self) -> dict[Any, Any]:
        names = {number: name for name, number in _MAP_IDS.items()}
        for _ in range(self.number("ByteWritable")):
            number = self.number("ByteWritable")
            names[number] = self.take(self.number("ShortWritable")).decode()

        def item() -> Any:
            number = self.number("ByteWritable")
            return self.value(names.get(number, f"number {number} of a MapWritable"))

        return {item(): item() for _ in range(self.number())}


def _decompressor(codec: str) -> Callable[[bytes], bytes]:
    import bz2

    name = codec.removeprefix(f"{_PACKAGE}compress.")
    if name in ("DefaultCodec", "DeflateCodec", "GzipCodec"):
        return lambda data: zlib.decompress(data, zlib.MAX_WBITS | 32)
    return bz2.decompress if name == "BZip2Codec" else refuse(f"sequence files with {codec}")


def decode_pairs(data: bytes) -> Iterator[tuple[Any, Any]]:
    if not data.startswith(_MAGIC):
        raise ValueError("The file is not a sequence file.")
    file = _Input(data)
    file.take(len(_MAGIC))
    key_class, value_class = file.value("Text"), file.value("Text")
    is_compressed, has_blocks = file.take(2)
    expand = _decompressor(file.value("Text")) if is_compressed else bytes
    for _ in range(2 * file.number()):
        file.value("Text")
    file.take(_SYNC_BYTES)
    while file.has_more():
        size = file.number()
        if size >= 0:
            key_size = file.number()
            key, value = file.take(key_size), expand(file.take(size - key_size))
            yield _Input(key).value(key_class), _Input(value).value(value_class)
            continue
        file.take(_SYNC_BYTES)
        if has_blocks:
            count = file.varint()
            _, keys, _, values = (_Input(expand(file.take(file.varint()))) for _ in range(4))
            yield from ((keys.value(key_class), values.value(value_class)) for _ in range(count))


def decode_pickles(data: bytes) -> Iterator[Any]:
    for _, value in decode_pairs(data):
        if not (isinstance(value, bytearray) and value.startswith(_JAVA_OUTER)):
            raise ValueError("The file was not written by saveAsPickleFile.")
        arrays = _Input(bytes(value))
        arrays.take(len(_JAVA_OUTER))
        for index in range(arrays.number()):
            arrays.take(len(_JAVA_LATER if index else _JAVA_FIRST))
            yield from pickle.loads(arrays.take(arrays.number()))


def decode_text_pairs(data: bytes) -> Iterator[tuple[int, str]]:
    """Each line with its offset in the file."""
    offset = 0
    for line in data.splitlines(keepends=True):
        yield offset, line.rstrip(b"\r\n").decode()
        offset += len(line)
