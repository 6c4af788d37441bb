"""Asks the engine about formats and SQL. It reads no data of the user's, and opens no connection."""

import contextlib
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from firesteel import _native, conf
from firesteel._alias import install
from firesteel._native import Expr
from firesteel.errors import ParseException, PySparkException
from firesteel.sql import DataFrameWriter, SparkSession, _set_statements


class Engine(contextlib.ExitStack):
    """`own_functions` are those that the scripts register, and their formats."""

    def __init__(self, own_functions: set[str]) -> None:
        super().__init__()
        install()
        # None of the user's settings, which may name a cluster.
        conf._submitted = {"spark.ui.enabled": "false", "spark.ui.showConsoleProgress": "false"}
        self.session = self.enter_context(SparkSession.builder.master("local[1]").getOrCreate())
        self._folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self._own_functions = own_functions

    def format(self, name: str, writes: bool) -> Iterator[str]:
        if refusal := self._try_format(name, writes):
            methods = (each for each in vars(DataFrameWriter) if not each.startswith("_"))
            formats = sorted([*methods, "avro", "delta"])
            known = [each for each in formats if not self._try_format(each, writes)]
            yield f"{refusal} Use one of {', '.join(known)}."

    def _try_format(self, name: str, writes: bool) -> str | None:
        if _native.is_connector(name) or name.lower() in self._own_functions:
            return None
        folder = f"file://{tempfile.mkdtemp(dir=self._folder)}"
        try:
            if writes:
                empty = self.session.createDataFrame([], "value string")
                empty.write.save(folder, name, "append")
            else:
                self.session.read.load(folder, name, "value string")
        except NotImplementedError as error:
            return str(error)
        except PySparkException:
            pass
        return None

    def sql(self, text: str, is_statement: bool, is_whole: bool) -> Iterator[str]:
        """Text that is not whole has had its holes filled with a name, which may not parse."""
        try:
            if not is_statement:
                calls = _native.expression_calls(text)
            elif _set_statements.is_one(text):
                return
            else:
                names = [*re.findall(r":(\w+)", text), *map(str, range(1, text.count("?") + 1))]
                calls, format = _native.statement_needs(text, dict.fromkeys(names, Expr.literal(1)))
                yield from self.format(format, False) if format else ()
        except PySparkException as error:
            if is_whole and isinstance(error, ParseException | NotImplementedError):
                yield str(error).partition("\n")[0]
            return
        for name in sorted(calls - self._own_functions):
            try:
                _native.check_function(name)
            except PySparkException as error:
                yield error.args[0]
