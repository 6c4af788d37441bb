"""A worker's end of its conversation with the engine. `src/workers/message.rs` has the other."""

import os
import struct
import threading
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

START, FUNCTION, DATA, END, TAKEN, PROGRESS, SPILL, FETCH, DONE, FAILED = range(10)

_HEADER = struct.Struct("<BQQQ")
_MOST_BYTES = 2**31 - 1


class Message(NamedTuple):
    tag: int
    # A chunk's partition, or a call's position.
    target: int
    rows: int
    payload: bytes


class Wire:
    """If the engine hangs up, nobody is left to serve or to tell, so the process ends."""

    def __init__(self, reader: BinaryIO, writer: BinaryIO) -> None:
        self._reader, self._writer = reader, writer
        # `pipe` reads its input on another thread, and reading may send too.
        self._sending = threading.Lock()

    def _read(self, size: int) -> bytes:
        try:
            if len(found := self._reader.read(size)) == size:
                return found
        except ConnectionError:
            pass
        os._exit(0)

    def receive(self) -> Message:
        tag, target, rows, size = _HEADER.unpack(self._read(_HEADER.size))
        return Message(tag, target, rows, self._read(size))

    def send(self, tag: int, payload: bytes = b"", target: int = 0, rows: int = 0) -> None:
        if len(payload) > _MOST_BYTES:
            raise ValueError("An element or a batch cannot be larger than 2 GB.")
        try:
            with self._sending:
                self._writer.write(_HEADER.pack(tag, target, rows, len(payload)))
                self._writer.write(payload)
                self._writer.flush()
        except ConnectionError:
            os._exit(0)


class Channel:
    """One task's input and output, and the engine's spool."""

    def __init__(self, wire: Wire, partition: int) -> None:
        self.partition = partition
        self.send = wire.send
        self._wire = wire
        self._has_ended = False
        self._spilled = 0

    def data(self) -> Iterator[Message]:
        while not self._has_ended:
            message = self._wire.receive()
            self._has_ended = message.tag == END
            if not self._has_ended:
                yield message

    def skip_data(self) -> None:
        for _ in self.data():
            pass

    def advance(self, rows: int, expected: int = 0) -> None:
        self.send(PROGRESS, b"", rows, expected)

    def spill(self, payload: bytes) -> int:
        self.send(SPILL, payload)
        self._spilled += 1
        return self._spilled - 1

    def fetch(self, block: int) -> bytes:
        """It ends the input."""
        self.send(FETCH, b"", block)
        self.skip_data()
        return self._wire.receive().payload
