"""DataFrames as plain values."""


def rows(df):
    return [tuple(row) for row in df.collect()]


def cut_files_into(spark, size):
    """Make reads cut files into pieces of about this many bytes."""
    spark.conf.set("spark.sql.files.maxPartitionBytes", size)
    spark.conf.set("spark.sql.files.openCostInBytes", 0)
