"""Functions that take a Python function over columns."""
