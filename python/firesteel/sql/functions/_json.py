"""JSON and CSV text inside columns."""
