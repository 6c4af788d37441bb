"""`java_import`. The rest of py4j's gateway needs a JVM."""

from firesteel import _missing
from firesteel._jvm.objects import JavaObject
from firesteel._jvm.view import View
from firesteel._py4j.protocol import Py4JError, Py4JJavaError, Py4JNetworkError

__all__ = ["JavaObject", "Py4JError", "Py4JJavaError", "Py4JNetworkError", "java_import"]


def java_import(jvm_view: View, import_str: str) -> None:
    """Give a class, or with `.*` every class of a package, its short name in the view."""
    jvm_view._imports.append(import_str)


__getattr__ = _missing.names("py4j.java_gateway")
