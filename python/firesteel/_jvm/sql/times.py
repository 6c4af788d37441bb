"""Java's dates and times. Those of `java.sql` are instants, shown in the zone of the process."""

import datetime
import re
from typing import ClassVar, TypeVar

from firesteel import _native
from firesteel._jvm.objects import JavaValue
from firesteel._jvm.sql.types import Types
from firesteel.errors import IllegalArgumentException

M = TypeVar("M", bound="Moment")

_DATE, _TIME = r"\d{4}-\d\d?-\d\d?", r"\d\d?:\d\d?:\d\d?"
_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.timezone.utc)


class LocalDate(JavaValue):
    _java_name = "java.time.LocalDate"

    def __init__(self, text: str) -> None:
        self._text = text

    def toString(self) -> str:
        return self._text


class LocalDateTime(JavaValue):
    _java_name = "java.time.LocalDateTime"

    def __init__(self, text: str) -> None:
        """The text is as SQL has it."""
        self._text = text

    def toLocalDate(self) -> LocalDate:
        return LocalDate(self._text[:10])

    def toString(self) -> str:
        whole, _, fraction = self._text.replace(" ", "T").partition(".")
        if digits := fraction.rstrip("0"):
            return f"{whole}.{digits}{'0' * (-len(digits) % 3)}"
        return whole.removesuffix(":00")


class Moment(JavaValue):
    _sql_type: ClassVar[int]
    _form: ClassVar[str]

    def __init__(self, milliseconds: int) -> None:
        self._nanos = milliseconds * 10**6

    @classmethod
    def _at(cls: type[M], micros: int) -> M:
        moment = cls(0)
        moment._nanos = micros * 1000
        return moment

    @classmethod
    def valueOf(cls: type[M], text: str | LocalDate | LocalDateTime) -> M:
        given = text.strip() if isinstance(text, str) else text._text
        whole, _, fraction = given.partition(".")
        micros = _native.jdbc_instant(whole) if re.fullmatch(cls._form, given) else None
        if micros is None:
            raise IllegalArgumentException(f"'{given}' is not a {cls._java_name}.")
        moment = cls._at(micros)
        moment._nanos += int(fraction.ljust(9, "0"))
        return moment

    def _micros(self) -> int:
        """Rounded, since no server keeps more."""
        return (self._nanos + 500) // 1000

    def getTime(self) -> int:
        return self._nanos // 10**6

    def before(self, other: "Moment") -> bool:
        return self._nanos < other._nanos

    def after(self, other: "Moment") -> bool:
        return other.before(self)

    def compareTo(self, other: "Moment") -> int:
        return self.after(other) - self.before(other)

    def toString(self) -> str:
        return _native.jdbc_local_text(self._nanos // 10**9 * 10**6, self._sql_type)


class Date(Moment):
    _java_name, _sql_type, _form = "java.sql.Date", Types.DATE, _DATE

    def toLocalDate(self) -> LocalDate:
        return LocalDate(self.toString())


class Time(Moment):
    _java_name, _sql_type, _form = "java.sql.Time", Types.TIME, _TIME


class Timestamp(Moment):
    _java_name, _sql_type = "java.sql.Timestamp", Types.TIMESTAMP
    _form = rf"{_DATE} {_TIME}(\.\d{{1,9}})?"

    @staticmethod
    def _of(moment: datetime.datetime) -> "Timestamp":
        if moment.utcoffset() is None:
            return Timestamp.valueOf(datetime.datetime.isoformat(moment, " "))
        return Timestamp._at((moment - _EPOCH) // datetime.timedelta(microseconds=1))

    def getNanos(self) -> int:
        return self._nanos % 10**9

    def setNanos(self, nanos: int) -> None:
        self._nanos += nanos - self.getNanos()

    def toLocalDateTime(self) -> LocalDateTime:
        return LocalDateTime(self.toString())

    def toString(self) -> str:
        fraction = f"{self.getNanos():09}".rstrip("0")
        return f"{super().toString()}.{fraction or 0}"
