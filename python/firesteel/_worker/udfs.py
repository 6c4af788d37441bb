"""Calls of UDFs, and the kind that takes one row at a time."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from firesteel import _native
from firesteel._worker import coercion
from firesteel._worker.channel import DATA, TAKEN, Channel, Message
from firesteel.errors import PySparkException


@dataclass
class Call:
    function: Callable[..., Any]
    # The names of the last arguments.
    keywords: Sequence[str]
    # Schema JSON with one field, for the result.
    schema: str

    def evaluate(self, batches: Iterator[Message]) -> Iterator[bytes]:
        """Arrow streams that have a value for each row."""
        raise NotImplementedError

    def by_position(self) -> Callable[..., Any]:
        function, keywords = self.function, self.keywords
        if not keywords:
            return function
        at = -len(keywords)
        return lambda *args: function(*args[:at], **dict(zip(keywords, args[at:], strict=True)))


def run(channel: Channel, *calls: Call) -> None:
    """Each batch comes as a message for each call. A call that needs all the batches is alone."""

    def taken() -> Iterator[Message]:
        for message in channel.data():
            if message.target == 0:
                channel.send(TAKEN)
            yield message

    def answer(position: int, batches: Iterable[Message]) -> None:
        for stream in calls[position].evaluate(iter(batches)):
            channel.send(DATA, stream, position)

    if len(calls) == 1:
        return answer(0, taken())
    for message in taken():
        answer(message.target, [message])


@dataclass
class RowCall(Call):
    # Which of Spark's two sets of rules applies to a result of the wrong type.
    follows_arrow: bool

    def evaluate(self, batches: Iterator[Message]) -> Iterator[bytes]:
        function, (output,) = self.by_position(), json.loads(self.schema)["fields"]
        for batch in batches:
            columns = _native.decode_columns(batch.payload)
            rows = zip(*columns, strict=True) if columns else [()] * batch.rows
            results = [function(*row) for row in rows]
            with coercion.naming(output["name"]):
                streams = self._encode(results, output["type"])
            yield from streams

    def _encode(self, values: list[Any], output: Any) -> list[bytes]:
        if not self.follows_arrow:
            return _native.encode_column(coercion.as_pickled(values, output), self.schema)
        # Decimals round differently from those of createDataFrame.
        if '"decimal(' not in self.schema:
            try:
                return _native.encode_column(values, self.schema)
            except PySparkException:
                pass
        return _native.encode_column(coercion.converted(values, output), self.schema)
