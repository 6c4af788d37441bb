"""The names that PySpark 4 gives to these modules."""
