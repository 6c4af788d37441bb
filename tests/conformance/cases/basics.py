"""DataFrame basics, name resolution and generated column names."""

from datetime import date, datetime
from decimal import Decimal
from functools import reduce

from pyspark.sql import DataFrame, Row
from pyspark.sql import functions as F
from pyspark.sql import types as T
from run import ordered


def people(spark):
    rows = [
        (1, "Ann", 34, "Oslo"),
        (2, "bob", None, "Rome"),
        (3, "Cy", 28, None),
        (4, "Di", 34, "Oslo"),
    ]
    return spark.createDataFrame(rows, "id int, name string, age int, city string")


def case_infer_types_from_tuples(spark):
    return spark.createDataFrame(
        [(1, 1.5, "a", True, date(2024, 1, 2), datetime(2024, 1, 2, 3, 4), Decimal("1.50"), b"x")]
    )


def case_infer_from_dicts_sorts_keys(spark):
    return spark.createDataFrame([{"z": 1, "a": "x"}, {"z": 2, "m": 0.5}])


def case_infer_nested_rows(spark):
    return spark.createDataFrame(
        [Row(id=1, tags=["a"], at=Row(y=1.0, x=2), kv={"k": 1}), Row(id=2, tags=[], at=None, kv={})]
    )


def case_empty_frame_with_struct_type(spark):
    schema = T.StructType(
        [T.StructField("a", T.ShortType()), T.StructField("b", T.ArrayType(T.StringType()))]
    )
    df = spark.createDataFrame([], schema)
    return [df, df.isEmpty(), df.first(), df.head(2), df.count()]


def case_names_of_operators(spark):
    age = F.col("age")
    return people(spark).select(
        age + 1, 2 * age, -age, age / 2, age > 30, age != 28, age.isNull(), (age > 1) & (age < 30)
    )


def case_names_of_functions(spark):
    return people(spark).select(
        F.upper("name"),
        F.substring("name", 1, 2),
        F.concat_ws("-", "name", "city"),
        F.coalesce("age", F.lit(0)),
        F.round("age", 1),
    )


def case_names_of_literals_casts_and_case(spark):
    columns = [
        F.lit(1),
        F.lit("x"),
        F.lit(None),
        F.col("age").cast("string"),
        (F.col("id") + 1).cast("long"),
        F.when(F.col("id") > 1, "a").otherwise("b"),
    ]
    return people(spark).select(columns).columns


def case_names_are_case_insensitive(spark):
    return people(spark).select("ID", F.col("Name")).where("AGE = 34")


def case_with_column_replaces_in_place_ignoring_case(spark):
    return people(spark).withColumn("NAME", F.upper("name")).withColumn("next", F.col("id") + 1)


def case_with_columns_and_renames(spark):
    df = people(spark).withColumns({"age": F.col("age") + 1, "one": F.lit(1)})
    return df.withColumnsRenamed({"city": "town", "id": "pk"}).withColumnRenamed("missing", "x")


def case_drop_ignores_missing_and_case(spark):
    return people(spark).drop("missing", "CITY").drop(F.col("age"))


def case_names_with_spaces_and_dots(spark):
    df = spark.createDataFrame([(1, 2, 3)], ["CRASH DATE", "a.b", "부서"])
    return df.select(F.col("CRASH DATE"), F.col("`a.b`") + 1, df["부서"]).withColumnRenamed(
        "CRASH DATE", "x.y"
    )


def case_duplicate_output_names(spark):
    return people(spark).select("id", "id", F.col("age").alias("id"), F.lit(1), F.lit(1))


@ordered
def case_filter_and_sort_on_dropped_columns(spark):
    return people(spark).select("name").filter(F.col("age") > 20).orderBy(F.col("id").desc())


@ordered
def case_sort_with_ascending_list(spark):
    return people(spark).sort(["age", "name"], ascending=[False, True])


@ordered
def case_offset_and_limit(spark):
    return people(spark).orderBy("id").offset(1).limit(2)


def case_union_is_positional_and_keeps_duplicates(spark):
    df = people(spark)
    return reduce(
        DataFrame.unionAll,
        [df.select("name", "city"), df.select("city", "name"), df.select("name", "city")],
    )


def case_union_by_name_with_missing_columns(spark):
    extra = spark.createDataFrame([("Ed", 5, True)], "NAME string, id long, vip boolean")
    return people(spark).unionByName(extra, allowMissingColumns=True)


def case_set_operations(spark):
    a = spark.createDataFrame([(1,), (1,), (1,), (2,), (2,), (None,)], "v int")
    b = spark.createDataFrame([(1,), (1,), (None,), (3,)], "w int")
    return [a.subtract(b), a.exceptAll(b), a.intersect(b), a.intersectAll(b)]


def case_distinct_and_drop_duplicates(spark):
    df = people(spark)
    return [df.select("age", "city").distinct(), df.dropDuplicates(["AGE"]).select("age")]


def case_row_access(spark):
    row = people(spark).orderBy("id").first()
    return [row, row.name, row["age"], row[-1], row.asDict(), "city" in row, repr(row), len(row)]


def case_actions(spark):
    df = people(spark).orderBy("id").cache()
    result = [
        df.head(),
        df.take(2),
        df.tail(1),
        [r.id for r in df.toLocalIterator()],
        df.repartition(3).coalesce(1).count(),
    ]
    df.unpersist()
    return result


def case_schema_introspection(spark):
    df = spark.createDataFrame([], "a decimal(10,2), m map<string,array<int>>, s struct<x:date>")
    return [df.dtypes, df.schema.json(), repr(df.schema["a"]), df.schema.fieldNames(), repr(df)]


def case_unpivot(spark):
    df = spark.createDataFrame([(1, 10, 1.5), (2, None, 2.5)], "id int, q1 int, q2 double")
    return df.unpivot("id", ["q1", "q2"], "quarter", "amount")


def case_range_to_df_and_transform(spark):
    return (
        spark.range(10, 0, -3)
        .toDF("n")
        .transform(lambda df, k: df.where(F.col("n").between(k, 7)), 4)
    )
