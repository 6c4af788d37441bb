"""`char(n)` and `varchar(n)` outside tables, where nothing would hold values to the length."""

from firesteel import _native
from firesteel.errors import AnalysisException
from firesteel.sql.types import CharType, DataType, VarcharType

_AS_STRING = "spark.sql.legacy.charVarcharAsString"


def _has_length(data_type: DataType) -> bool:
    unseen = [data_type]
    while unseen:
        if isinstance(inner := unseen.pop(), CharType | VarcharType):
            return True
        unseen += [branch for _, branch, _ in inner._branches()]
    return False


def refuse_lengths(engine: _native.Session, schema: DataType) -> None:
    """As in Spark, such a schema is an error unless the setting makes its types plain strings."""
    if _has_length(schema) and (engine.setting(_AS_STRING) or "").strip().lower() != "true":
        raise AnalysisException(
            "Only a table's columns can be char(n) or varchar(n). Use string, or set "
            f"{_AS_STRING} to true to have them taken for strings of any length.",
            "UNSUPPORTED_CHAR_OR_VARCHAR_AS_STRING",
        )
