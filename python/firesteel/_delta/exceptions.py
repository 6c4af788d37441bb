"""The ways in which another writer's commit can get in the way. Nothing was committed then."""

from firesteel.errors import SparkRuntimeException


class DeltaConcurrentModificationException(SparkRuntimeException):
    """Any of the conflicts below. Running the same step again may succeed."""


class ConcurrentWriteException(DeltaConcurrentModificationException):
    """Delta's name for a conflict of no other kind, which firesteel never has."""


class MetadataChangedException(DeltaConcurrentModificationException):
    """The other writer changed the table's columns or properties."""


class ProtocolChangedException(DeltaConcurrentModificationException):
    """The other writer created the table, or changed its protocol."""


class ConcurrentAppendException(DeltaConcurrentModificationException):
    """The other writer added rows that this step would have read."""


class ConcurrentDeleteReadException(DeltaConcurrentModificationException):
    """The other writer removed a file that this step read."""


class ConcurrentDeleteDeleteException(DeltaConcurrentModificationException):
    """Both writers removed the same file."""


class ConcurrentTransactionException(DeltaConcurrentModificationException):
    """Both writers used the same `txnAppId`."""


_BY_CONDITION = {
    "DELTA_METADATA_CHANGED": MetadataChangedException,
    "DELTA_PROTOCOL_CHANGED": ProtocolChangedException,
    "DELTA_CONCURRENT_APPEND": ConcurrentAppendException,
    "DELTA_CONCURRENT_DELETE_READ": ConcurrentDeleteReadException,
    "DELTA_CONCURRENT_DELETE_DELETE": ConcurrentDeleteDeleteException,
    "DELTA_CONCURRENT_TRANSACTION": ConcurrentTransactionException,
}


def _of_conflict(message: str, condition: str) -> DeltaConcurrentModificationException:
    return _BY_CONDITION[condition](message, condition)
