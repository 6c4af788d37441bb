"""A value of the type VARIANT, for the driver and for workers."""

from typing import Any

from firesteel import _native


class VariantVal:
    """A variant in its binary encoding.

    >>> VariantVal.parseJson('{"sizes": [1, 2]}').toPython()
    {'sizes': [1, 2]}
    """

    def __init__(self, value: bytes, metadata: bytes) -> None:
        self.value = value
        self.metadata = metadata

    def __repr__(self) -> str:
        return f"VariantVal({self.value!r}, {self.metadata!r})"

    def __str__(self) -> str:
        return self.toJson()

    def toPython(self) -> Any:
        """Dicts, lists and plain values."""
        return _native.variant_to_python(bytes(self.value), bytes(self.metadata))

    def toJson(self, zone_id: str = "UTC") -> str:
        """JSON text, with timestamps in this zone."""
        return _native.variant_to_json(bytes(self.value), bytes(self.metadata), zone_id)

    @classmethod
    def parseJson(cls, json_str: str) -> "VariantVal":
        """The variant that a JSON text describes."""
        return cls(*_native.variant_from_json(json_str))
