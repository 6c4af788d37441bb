"""Record the public names of the installed PySpark in pyspark_names.json. It needs no Java."""

import json
import pkgutil
from pathlib import Path

SCOPES = """
    pyspark pyspark.sql pyspark.sql:SparkSession pyspark.sql:SparkSession.Builder
    pyspark.sql:DataFrame pyspark.sql:DataFrameNaFunctions pyspark.sql:DataFrameStatFunctions
    pyspark.sql:Column pyspark.sql:GroupedData pyspark.sql:Window pyspark.sql:WindowSpec
    pyspark.sql:DataFrameReader pyspark.sql:DataFrameWriter pyspark.sql:Catalog
    pyspark.sql.functions pyspark.sql.types pyspark.sql.conf:RuntimeConfig pyspark.errors
    pyspark:SparkConf pyspark:SparkContext pyspark:RDD pyspark:TaskContext pyspark.sql:SQLContext
""".split()


def public_names(scope: object) -> list[str]:
    names = dir(scope) if isinstance(scope, type) else vars(scope)["__all__"]
    return sorted({name for name in names if not name.startswith("_")})


def main() -> None:
    names = {scope: " ".join(public_names(pkgutil.resolve_name(scope))) for scope in SCOPES}
    Path(__file__).with_name("pyspark_names.json").write_text(json.dumps(names, indent=2) + "\n")


if __name__ == "__main__":
    main()
