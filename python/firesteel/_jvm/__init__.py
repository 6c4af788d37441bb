"""The Java classes that scripts reach through `_jvm`, written in Python."""
