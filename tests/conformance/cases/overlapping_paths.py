"""A read whose paths lead to one file twice."""

from run import put


def table(tmp):
    for name in "k=1/a", "k=2/b":
        put(tmp / name, name)
    return str(tmp)


def case_plain_folders_are_read_for_each_path(spark, tmp):
    folder = f"{table(tmp)}/k=1"
    return [spark.read.text([folder, folder]), spark.read.text([folder, f"{folder}/*"])]


def case_partitions_are_read_once(spark, tmp):
    path = table(tmp)
    based = spark.read.option("basePath", path).text([path, f"{path}/k=1"])
    return [spark.read.text([path, path]), based]


def case_a_recursive_lookup_reads_each_file_once(spark, tmp):
    path = table(tmp)
    return spark.read.text([path, f"{path}/k=1"], recursiveFileLookup=True)
