"""NumPy's numbers keep their types as literals."""

import numpy as np
from pyspark.sql import functions as F

TYPES = ["int8", "int16", "int32", "int64", "float32", "float64", "bool"]


def case_scalars(spark):
    return spark.range(1).select(*[F.lit(np.dtype(name).type(1)) for name in TYPES])


def case_arrays(spark):
    arrays = [F.lit(np.array([1, 0], name)).alias(name) for name in TYPES]
    return spark.range(1).select(*arrays, F.lit(np.array([], "int64")).alias("empty"))
