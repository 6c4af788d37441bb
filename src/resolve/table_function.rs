//! Calls of Python table functions.
