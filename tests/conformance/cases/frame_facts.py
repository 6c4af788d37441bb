"""What a DataFrame tells about itself."""

from run import put


def case_only_a_commands_result_is_local(spark):
    frames = [spark.sql("SHOW TABLES"), spark.sql("SELECT 1"), spark.range(1)]
    return [df.isLocal() for df in [*frames, frames[0].select("tableName")]]


def case_input_files(spark, tmp):
    put(tmp / "in/a b.txt", "1\n")
    put(tmp / "in/c.txt", "2\n")
    df = spark.read.text(str(tmp / "in"))
    files = df.union(df).inputFiles()
    return [sorted(file.replace(str(tmp), "") for file in files), spark.range(1).inputFiles()]


def case_all_columns_as_a_struct(spark):
    return spark.range(1).selectExpr("id", "id + 1 AS next").selectExpr("struct(*) AS row")
