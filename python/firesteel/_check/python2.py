"""Python 2's syntax and names."""

import ast
import re
import warnings
from collections.abc import Iterator

from firesteel._check.scope import Finding, defined_names

# The old form, something that parses in its place, and what to write.
_SYNTAX = [
    (r"(^\s*|[:;]\s*)print\s+(?![\s(=])", r"\1_ = ", "print(...)"),
    (r"(^\s*|[:;]\s*)exec\s+(?![\s(=])", r"\1_ = ", "exec(...)"),
    (r"\b(except\s+(?:[\w.]+|\(.*\)))\s*,\s*(\w+\s*:)", r"\1 as \2", "except Error as name"),
    (r"\braise\s+([\w.]+)\s*,", r"_ = \1,", "raise Error(message)"),
    (r"\blambda\s*[\w\s,]*\([\w\s,()]*:", "lambda _:", "a lambda that indexes its tuple"),
    (r"\b(def\s+\w+)\([\w\s,]*\([\w\s,()]*:", r"\1(_):", "one parameter, unpacked in the body"),
    (r"""\b[uU][rR](?=["'])""", "r", 'r"..."'),
    (r"\b(\d+|0[xX][\da-fA-F]+)[lL]\b", r"\1", "the number without its L"),
    (r"(?<![\w.])0([0-7]+)\b", r"0o\1", "0o before an octal number"),
    (r"<>", "!=", "!="),
    (r"`([^`]+)`", r"(\1)", "repr(...)"),
]
_BUILTINS = {
    "basestring": "str",
    "cmp": "(a > b) - (a < b)",
    "execfile": "runpy.run_path",
    "long": "int",
    "raw_input": "input",
    "reduce": "functools.reduce",
    "reload": "importlib.reload, or nothing for reload(sys)",
    "unichr": "chr",
    "unicode": "str",
    "xrange": "range",
}
_MODULES = {
    "ConfigParser": "configparser",
    "Queue": "queue",
    "StringIO": "io",
    "cPickle": "pickle",
    "cStringIO": "io",
    "httplib": "http.client",
    "urllib2": "urllib.request",
    "urlparse": "urllib.parse",
}
# By name and number of arguments.
_METHODS = {
    ("has_key", 1): "key in mapping",
    ("iteritems", 0): "items()",
    ("iterkeys", 0): "keys()",
    ("itervalues", 0): "values()",
    ("setdefaultencoding", 1): "nothing: text is Unicode already",
}


def _advice(what: str, instead: str) -> str:
    return f"{what} is Python 2. Write {instead}."


def parse(source: str) -> tuple[ast.Module, list[Finding]]:
    """Each line that Python rejects is patched in turn, so that the rest is still checked."""
    lines = source.split("\n")
    found: list[Finding] = []
    while True:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                return ast.parse("\n".join(lines)), found
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            number = min(getattr(error, "lineno", None) or 1, len(lines))
            if isinstance(error, TabError) and "\t" in "".join(lines):
                lines = [line.expandtabs() for line in lines]
                found.append((number, _advice("Mixing tabs and spaces", "spaces")))
            elif instead := _patch(lines, number - 1):
                found.append((number, _advice("This syntax", instead)))
            else:
                reason = getattr(error, "msg", error)
                found.append((number, f"Python cannot parse this, so the check stops: {reason}."))
                return ast.Module([], []), found


def _patch(lines: list[str], index: int) -> str | None:
    # Strings and comments are blanked, so that only code can match.
    code = re.sub(
        r"""(["'])(?:\\.|(?!\1).)*\1|#.*""",
        lambda text: text[0][0] + "~" * (len(text[0]) - 1),
        line := lines[index],
    )
    for pattern, replacement, instead in _SYNTAX:
        if match := re.search(pattern, code):
            lines[index] = line[: match.start()] + match.expand(replacement) + line[match.end() :]
            return instead
    return None


def names(tree: ast.Module) -> Iterator[Finding]:
    """What parses in Python 3, and then fails."""
    defined = defined_names(tree)
    if "*" in defined:
        # It may be the one from `pyspark.sql.functions`.
        defined.add("reduce")
    # A script that tries an import knows that it may fail.
    tried = {each for node in ast.walk(tree) if isinstance(node, ast.Try) for each in node.body}
    for node in ast.walk(tree):
        match node:
            case ast.Name(id=name) if name in _BUILTINS and name not in defined:
                yield node.lineno, _advice(name, _BUILTINS[name])
            case ast.Call(ast.Attribute(attr=name), args) if (name, len(args)) in _METHODS:
                yield node.lineno, _advice(name, _METHODS[name, len(args)])
            case ast.BinOp(left=ast.Name(id="print")):
                yield node.lineno, _advice("print >>", "print(..., file=...)")
            case ast.Import(names=aliases) if node not in tried:
                for name in _MODULES.keys() & {alias.name for alias in aliases}:
                    yield node.lineno, _advice(name, _MODULES[name])
            case ast.ImportFrom(module=str(name), level=0) if node not in tried:
                if name in _MODULES:
                    yield node.lineno, _advice(name, _MODULES[name])
