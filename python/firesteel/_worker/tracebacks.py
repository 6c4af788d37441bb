"""The error of a user's function, as text."""

import os
import traceback

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


def describe(error: BaseException) -> str:
    """The traceback, without firesteel's own frames if it has any of the user's."""
    report = traceback.TracebackException.from_exception(error)
    link: traceback.TracebackException | None = report
    while link:
        theirs = [frame for frame in link.stack if not frame.filename.startswith(_PACKAGE)]
        link.stack[:] = theirs or link.stack[-1:]
        link = link.__cause__ or link.__context__
    return "".join(report.format()).rstrip()
