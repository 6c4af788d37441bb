"""The types that hold no other."""

import datetime
import re
from typing import Any

from firesteel import _missing
from firesteel.errors import PySparkRuntimeError
from firesteel.sql.types._base import _JSON_READERS, DataType, _checked

_EPOCH = datetime.datetime(1970, 1, 1)
_MICROSECOND = datetime.timedelta(microseconds=1)


class NullType(DataType):
    @classmethod
    def typeName(cls) -> str:
        return "void"


class AtomicType(DataType):
    pass


class NumericType(AtomicType):
    pass


class IntegralType(NumericType):
    pass


class FractionalType(NumericType):
    pass


class StringType(AtomicType):
    def __init__(self, collation: str = "UTF8_BINARY") -> None:
        if collation != "UTF8_BINARY":
            _missing.refuse(f"the collation {collation}")
        self.collation = collation


class BinaryType(AtomicType):
    pass


class BooleanType(AtomicType):
    pass


class DatetimeType(AtomicType):
    def needConversion(self) -> bool:
        return True


class DateType(DatetimeType):
    def _store(self, value: datetime.date) -> int:
        return value.toordinal() - _EPOCH.toordinal()

    def _load(self, stored: int) -> datetime.date:
        return datetime.date.fromordinal(stored + _EPOCH.toordinal())


class TimeType(DatetimeType):
    """A time of day, with up to six digits of a second."""

    def __init__(self, precision: int = 6) -> None:
        self.precision = precision

    def simpleString(self) -> str:
        return f"time({self.precision})"

    def jsonValue(self) -> str:
        return self.simpleString()

    def __repr__(self) -> str:
        return f"TimeType({self.precision})"

    def _store(self, value: datetime.time) -> int:
        since_midnight = datetime.datetime.combine(_EPOCH, value, None) - _EPOCH
        return since_midnight // _MICROSECOND * 1000

    def _load(self, stored: int) -> datetime.time:
        return (_EPOCH + stored // 1000 * _MICROSECOND).time()


class TimestampType(DatetimeType):
    def _store(self, value: datetime.datetime) -> int:
        return int(value.replace(microsecond=0).timestamp()) * 10**6 + value.microsecond

    def _load(self, stored: int) -> datetime.datetime:
        return datetime.datetime.fromtimestamp(stored // 10**6).replace(microsecond=stored % 10**6)


class TimestampNTZType(DatetimeType):
    @classmethod
    def typeName(cls) -> str:
        return "timestamp_ntz"

    def _store(self, value: datetime.datetime) -> int:
        return (value.replace(tzinfo=None) - _EPOCH) // _MICROSECOND

    def _load(self, stored: int) -> datetime.datetime:
        return _EPOCH + stored * _MICROSECOND


class ByteType(IntegralType):
    pass


class ShortType(IntegralType):
    pass


class IntegerType(IntegralType):
    pass


class LongType(IntegralType):
    pass


class FloatType(FractionalType):
    pass


class DoubleType(FractionalType):
    pass


class DecimalType(FractionalType):
    def __init__(self, precision: int = 10, scale: int = 0) -> None:
        self.precision, self.scale = precision, scale

    def simpleString(self) -> str:
        return f"decimal({self.precision},{self.scale})"

    def __repr__(self) -> str:
        return f"DecimalType({self.precision},{self.scale})"


class _BoundedText(AtomicType):
    def __init__(self, length: int) -> None:
        self.length = length

    def simpleString(self) -> str:
        return f"{self.typeName()}({self.length})"

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.length})"


class CharType(_BoundedText):
    pass


class VarcharType(_BoundedText):
    pass


class AnsiIntervalType(AtomicType):
    _units: tuple[str, ...]

    def __init__(self, startField: int | None = None, endField: int | None = None) -> None:
        if startField is None and endField is None:
            startField, endField = 0, len(self._units) - 1
        endField = startField if endField is None else endField
        if (
            startField is None
            or endField is None
            or not 0 <= startField <= endField < len(self._units)
        ):
            message = f"No interval runs from field {startField} to field {endField}."
            raise PySparkRuntimeError(message, "INVALID_INTERVAL_CASTING")
        self.startField, self.endField = startField, endField

    def simpleString(self) -> str:
        start, end = self._units[self.startField], self._units[self.endField]
        return f"interval {start}" if start == end else f"interval {start} to {end}"

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.startField}, {self.endField})"


class DayTimeIntervalType(AnsiIntervalType):
    DAY, HOUR, MINUTE, SECOND = range(4)
    _units = ("day", "hour", "minute", "second")

    def needConversion(self) -> bool:
        return True

    def _store(self, value: datetime.timedelta) -> int:
        return value // _MICROSECOND

    def _load(self, stored: int) -> datetime.timedelta:
        return stored * _MICROSECOND


class YearMonthIntervalType(AnsiIntervalType):
    YEAR, MONTH = range(2)
    _units = ("year", "month")


class CalendarIntervalType(DataType):
    @classmethod
    def typeName(cls) -> str:
        return "interval"


class VariantType(AtomicType):
    pass


_SIMPLE_TYPES = {
    cls.typeName(): cls
    for cls in (
        *(NullType, StringType, BinaryType, BooleanType, DateType, TimestampType, TimestampNTZType),
        *(ByteType, ShortType, IntegerType, LongType, FloatType, DoubleType, CalendarIntervalType),
        VariantType,
    )
}


def _from_json_name(value: Any) -> DataType:
    match value:
        case str() if value in _SIMPLE_TYPES:
            return _SIMPLE_TYPES[value]()
        case str() if sized := re.fullmatch(r"(decimal|char|varchar)\(([\d, ]+)\)", value):
            kind: Any = {"decimal": DecimalType, "char": CharType, "varchar": VarcharType}[sized[1]]
            return _checked(kind(*map(int, sized[2].split(","))))
        case str() if time := re.fullmatch(r"time\((\d)\)", value):
            return _checked(TimeType(int(time[1])))
        case str() if value.startswith("interval "):
            units = value.split()[1::2]
            kind = (
                DayTimeIntervalType
                if units[0] in DayTimeIntervalType._units
                else YearMonthIntervalType
            )
            return _checked(kind(*map(kind._units.index, units)))
    _missing.refuse(f"the data type {value}")


_JSON_READERS[None] = _from_json_name
