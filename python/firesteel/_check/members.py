"""Looks names up in firesteel's own modules and classes, and follows their annotations."""

import difflib
import functools
import inspect
import re
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from firesteel import _missing, sql
from firesteel._jvm import file_system, log4j, view
from firesteel._jvm.objects import JavaObject, Unknown
from firesteel._jvm.sql import connection, drivers, results
from firesteel.conf import SparkConf
from firesteel.context import SparkContext, _HadoopConfiguration, _JavaContext
from firesteel.rdd import RDD

CLASSES: dict[str, type] = {
    name: each
    for module in (sql, file_system, log4j, view, connection, drivers, results)
    for name, each in vars(module).items()
    if isinstance(each, type) and each.__module__.startswith("firesteel")
}
CLASSES |= {
    each.__name__: each
    for each in (RDD, SparkConf, SparkContext, sql.SparkSession.Builder, _HadoopConfiguration)
}
# What constructors set, and so no annotation tells.
_ATTRIBUTES = {
    "_jsc": _JavaContext,
    "_sc": SparkContext,
    "jvm": view.View,
    "sparkContext": SparkContext,
    "sparkSession": sql.SparkSession,
}
_CHAINED = (sql.DataFrame, sql.DataFrameReader, sql.DataFrameWriter)


@dataclass(frozen=True)
class Instance:
    """Some object of a class."""

    of: type


@dataclass(frozen=True)
class Method:
    owner: type
    name: str
    function: Any


@dataclass(frozen=True)
class Refused:
    message: str


def annotated(annotation: object) -> Instance | None:
    text = annotation.__name__ if isinstance(annotation, type) else str(annotation)
    name = re.sub(r".*\.| \| None$", "", text.strip("'\""))
    return Instance(CLASSES[name]) if name in CLASSES and not text.startswith("list") else None


def result(callee: Any) -> Instance | None:
    """What a call gives."""
    if isinstance(callee, type):
        return Instance(callee)
    function = callee.function if isinstance(callee, Method) else callee
    annotations = getattr(function, "__annotations__", {})
    return annotated(annotations.get("return"))


def member(owner: Any, name: str) -> Any:
    """`None` where nothing can be told."""
    if isinstance(owner, ModuleType):
        return _of_module(owner, name)
    if isinstance(owner, view.View | Unknown):
        return getattr(owner, name, None)
    if isinstance(owner, Instance):
        return _of_class(owner.of, name)
    if isinstance(owner, type):
        return _of_class(owner, name)
    return _of_anything(name) if owner is None else None


def _of_module(module: ModuleType, name: str) -> Any:
    title = module.__name__.replace("firesteel._", "").replace("firesteel", "pyspark")
    try:
        found = getattr(module, name)
    except AttributeError:
        return Refused(f"firesteel has no {title}.{name}.{nearest(module, name)}")
    if isinstance(found, _missing._Missing):
        return Refused(_missing.refusal(found.__name__) + nearest(module, name))
    return Instance(type(found)) if type(found) in CLASSES.values() else found


def nearest(module: ModuleType, name: str) -> str:
    public = [each for each in vars(module) if not each.startswith("_")]
    near = difflib.get_close_matches(name, public, cutoff=0.7)
    return f" The nearest names are {', '.join(near)}." if near else ""


def _of_class(owner: type, name: str) -> Any:
    found = inspect.getattr_static(owner, name, None)
    if isinstance(found, _missing._Member):
        return Refused(_missing.refusal(found._name))
    if name in _ATTRIBUTES:
        return Instance(_ATTRIBUTES[name])
    if found is None:
        return getattr(owner, name, None) if issubclass(owner, JavaObject) else None
    if isinstance(found, property):
        forwards = issubclass(owner, sql.SQLContext)
        return _of_class(sql.SparkSession, name) if forwards else result(found.fget)
    if isinstance(found, functools.cached_property):
        return result(found.func)
    if isinstance(found, Unknown):
        return found
    found = getattr(owner, name)
    return Method(owner, name, found) if inspect.isroutine(found) else Instance(type(found))


def _of_anything(name: str) -> Any:
    """The object is unknown, such as a parameter. Some names can only be Spark's."""
    if name in ("_jvm", "_gateway"):
        return _of_class(SparkContext, name)
    if name in ("read", "write"):
        return Instance(sql.DataFrameReader if name == "read" else sql.DataFrameWriter)
    if not re.match("[a-z]+[A-Z]", name) or hasattr(RDD, name):
        return None
    return next((_of_class(owner, name) for owner in _CHAINED if name in vars(owner)), None)
