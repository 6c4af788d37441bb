"""Functions of groups and windows of rows."""
