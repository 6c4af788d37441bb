"""What lower modules know of the classes above them.

PySpark's API is circular: a session has a context, which makes RDDs, whose `toDF` needs a session.
The modules are not. They recognise a DataFrame or an RDD by its base class here, and reach a
session through a callback.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from firesteel._native import Frame
    from firesteel.context import SparkContext
    from firesteel.sql.session import SparkSession


class BaseDataFrame:
    """Only `DataFrame` derives from it."""

    _frame: "Frame"


class BaseRDD:
    """Only `RDD` and its parts derive from it. A test against it loads none of their modules."""


# A context's session, made if there is none. The package's `__init__` sets this, and so it is set
# before any other module loads.
session_of: "Callable[[SparkContext], SparkSession]"
