"""Finds, without running a script, what in it will not work on firesteel."""

import tokenize
from collections.abc import Iterator, Sequence
from pathlib import Path

from firesteel._check import python2
from firesteel._check.engine import Engine
from firesteel._check.usage import Usage, registered_functions
from firesteel.errors import IllegalArgumentException


def _read(path: Path) -> str:
    try:
        with tokenize.open(path) as file:
            return file.read()
    except OSError as error:
        raise IllegalArgumentException(f"Cannot read {path}: {error.strerror}.") from None
    except (SyntaxError, UnicodeDecodeError):
        # Python 2 was laxer about encodings, and only the code matters here.
        return path.read_text("latin-1")


def findings(paths: Sequence[Path]) -> Iterator[tuple[Path, int, str]]:
    """Each with its file and line, in order."""
    parsed = {path: python2.parse(_read(path)) for path in paths}
    trees = [tree for tree, _ in parsed.values()]
    with Engine({name for tree in trees for name in registered_functions(tree)}) as engine:
        for path, (tree, found) in parsed.items():
            try:
                found += [*python2.names(tree), *Usage(engine, tree).findings]
            except RecursionError:
                found.append((1, "The code nests too deeply to be checked."))
            yield from ((path, line, message) for line, message in sorted(set(found)))
