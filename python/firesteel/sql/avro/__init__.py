"""Avro values inside columns."""

from firesteel.sql.avro import functions

__all__ = ["functions"]
