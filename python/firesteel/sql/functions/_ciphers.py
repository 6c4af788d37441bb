"""AES."""

from firesteel.sql.column import Column, ColumnOrName, _call, _reference

_Optional = Column | str | None


def _aes(name: str, input: ColumnOrName, key: ColumnOrName, *rest: _Optional) -> Column:
    defaults = ["GCM", "DEFAULT", "", ""]
    filled = [
        default if given is None else Column(_reference(given))
        for given, default in zip(rest, defaults, strict=False)
    ]
    return _call(name, Column(_reference(input)), Column(_reference(key)), *filled)


def aes_encrypt(
    input: ColumnOrName,
    key: ColumnOrName,
    mode: _Optional = None,
    padding: _Optional = None,
    iv: _Optional = None,
    aad: _Optional = None,
) -> Column:
    """With a key of 16, 24 or 32 bytes. The mode is GCM, with a random vector, unless given."""
    return _aes("aes_encrypt", input, key, mode, padding, iv, aad)


def aes_decrypt(
    input: ColumnOrName,
    key: ColumnOrName,
    mode: _Optional = None,
    padding: _Optional = None,
    aad: _Optional = None,
) -> Column:
    """The bytes that `aes_encrypt` was given."""
    return _aes("aes_decrypt", input, key, mode, padding, aad)


def try_aes_decrypt(
    input: ColumnOrName,
    key: ColumnOrName,
    mode: _Optional = None,
    padding: _Optional = None,
    aad: _Optional = None,
) -> Column:
    """Like `aes_decrypt`, with null in place of an error."""
    return _aes("try_aes_decrypt", input, key, mode, padding, aad)
