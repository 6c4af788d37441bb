"""The package `delta`, which `import delta` gives wherever `import pyspark` gives firesteel."""

from firesteel._delta.pip_utils import configure_spark_with_delta_pip
from firesteel._delta.tables import DeltaTable

# The release of Delta Lake whose behaviour firesteel has.
__version__ = "4.4.1"
__all__ = ["DeltaTable", "__version__", "configure_spark_with_delta_pip"]
