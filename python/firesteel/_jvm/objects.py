"""What every stand-in for a Java class does: refuse, by name, the members that it lacks."""

from typing import Any, ClassVar, NoReturn

from firesteel import _missing


class Unknown:
    """A package, class or member that firesteel lacks. Naming one is harmless; a call raises."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self._member(f"{self._name}.{name}")

    def _member(self, name: str) -> Any:
        return Unknown(name)

    def __call__(self, *arguments: Any) -> NoReturn:
        _missing.refuse(f"the JVM call {self._name}")

    def __repr__(self) -> str:
        return f"<{self._name}, which needs a JVM>"


class _JavaClass(type):
    def __getattr__(cls, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return Unknown(f"{cls._java_name}.{name}")


class JavaObject(metaclass=_JavaClass):
    _java_name: ClassVar[str]

    def __getattr__(self, name: str) -> Any:
        return _JavaClass.__getattr__(type(self), name)

    def toString(self) -> str:
        return self._java_name

    def __repr__(self) -> str:
        return self.toString()


class JavaValue(JavaObject):
    """Equal to another of its class that has the same text."""

    def equals(self, other: object) -> bool:
        return type(other) is type(self) and str(other) == str(self)

    __eq__ = equals

    def __hash__(self) -> int:
        return hash(self.toString())
