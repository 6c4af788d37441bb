"""XML text in a column."""
