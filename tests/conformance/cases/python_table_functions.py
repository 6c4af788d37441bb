"""Table functions written in Python."""

from datetime import date, datetime
from decimal import Decimal

import pyarrow as pa
from pyspark.sql import Row
from pyspark.sql import functions as F
from pyspark.sql import types as T
from pyspark.sql.udtf import (
    AnalyzeResult,
    OrderingColumn,
    PartitioningColumn,
    SelectedColumn,
    SkipRestOfInputTableException,
)
from run import condition, on_sales


class Letters:
    def eval(self, text, start=0):
        yield from enumerate(text or "", start)


class Total:
    def __init__(self):
        self.prices = []

    def eval(self, row):
        self.prices.append(row["price"])

    def terminate(self):
        yield sum(self.prices), self.prices


def letters(spark):
    function = F.udtf(Letters, returnType="at int, letter string")
    return spark.udtf.register("letters", function)


def yielding(schema, *rows, **options):
    class Constant:
        def eval(self):
            yield from rows

    return F.udtf(Constant, returnType=schema, **options)


def failure(build):
    """The condition of an error in the plan, or else the class of one in the function."""
    try:
        build().collect()
    except Exception as error:
        return error.getCondition() if "Python" not in type(error).__name__ else "PythonException"
    return None


def case_called_directly(spark):
    function = letters(spark)
    return [function(F.lit("ab")), function(start=F.lit(5), text=F.lit("c")), function(F.lit(""))]


def case_as_a_decorator(spark):
    @F.udtf(returnType=T.StructType().add("n", "long", False))
    class Upto:
        def eval(self, n):
            return [(i,) for i in range(n)]

    return Upto(F.lit(1) + 2).where("n > 0")


def case_in_from(spark):
    letters(spark)
    return on_sales(
        spark,
        "SELECT * FROM letters('ab')",
        "SELECT t.b FROM LETTERS('ab', 1) AS t(a, b)",
        "SELECT t.at FROM letters(start => 3, text => 'ab') t",
        "SELECT * FROM letters('a', start => 3) JOIN shops ON shop < at",
    )


def case_lateral_in_sql(spark):
    letters(spark)
    return on_sales(
        spark,
        "SELECT * FROM sales, LATERAL letters(item, shop)",
        "SELECT s.shop, t.* FROM sales s JOIN LATERAL letters(s.item) t ON at = shop",
        "SELECT * FROM sales LEFT JOIN LATERAL letters(item) ON letter = 'j'",
        "SELECT * FROM shops, LATERAL letters('xy') AS t(a, b)",
        "SELECT town, u.letter FROM shops, LATERAL letters(town) t, LATERAL letters(t.letter) u",
    )


def case_lateral_join(spark):
    function, df = letters(spark), on_sales(spark, "SELECT * FROM sales")
    call = function(F.col("item").outer())
    return [
        df.lateralJoin(call),
        df.lateralJoin(call.alias("t")).select("shop", "t.letter"),
        df.lateralJoin(call, F.col("at") == F.col("shop")),
    ]


def case_terminate_and_cleanup(spark):
    class Count:
        def __init__(self):
            self.seen = 0

        def eval(self, n):
            self.seen += 1
            yield (f"row {n}",)

        def terminate(self):
            yield (f"{self.seen} in all",)

        def cleanup(self):
            self.seen = None

    count = spark.udtf.register("counted", F.udtf(Count, returnType="note string"))
    lateral = spark.sql("SELECT * FROM range(0, 4, 1, 2), LATERAL counted(id)")
    return [count(F.lit(7)), lateral]


def case_types_of_arguments_and_results(spark):
    class Show:
        def eval(self, *values):
            yield ([repr(value) for value in values],)

    values = "date'2024-03-09', timestamp'2024-03-09 01:00', 1.50, array(1), map('k', 1), struct(1)"
    spark.udtf.register("shown", F.udtf(Show, returnType="text array<string>"))
    schema = "d date, t timestamp, m decimal(5,2), s struct<x:int>, kv map<string,int>"
    row = (date(2024, 3, 9), datetime(2024, 3, 9, 1), Decimal("1.5"), (1,), {"k": 1})
    return [spark.sql(f"SELECT * FROM shown({values}, NULL)"), yielding(schema, row)()]


def case_shapes_of_rows(spark):
    rows = [[1, "a"], Row(b=2, a="b"), (None, None)]
    return [yielding("a int, b string", *rows, useArrow=arrow)() for arrow in (None, False, True)]


def case_values_of_another_type(spark):
    def outcome(schema, row, arrow):
        try:
            return yielding(schema, row, useArrow=arrow)().collect()
        except Exception:
            return "error"

    rows = [
        ("a string", (1,)),
        ("a double", (1,)),
        ("a int", (1.0,)),
        ("a int", 1),
        ("a int", None),
    ]
    rows += [("a int", {"a": 1}), ("a int", (1, 2)), ("a int", ()), ("a string", "x")]
    return [outcome(*row, None) for row in rows]


def case_table_arguments(spark):
    spark.udtf.register("total", F.udtf(Total, returnType="total int, prices array<int>"))
    return on_sales(
        spark,
        "SELECT total FROM total(TABLE(sales) WITH SINGLE PARTITION)",
        "SELECT * FROM total(TABLE(sales) PARTITION BY item ORDER BY price DESC)",
        "SELECT * FROM total(row => TABLE(SELECT * FROM sales) PARTITION BY (shop % 2) ORDER BY item)",
        "SELECT sum(total) FROM total(TABLE(sales))",
    )


def case_a_dataframe_as_a_table(spark):
    total = F.udtf(Total, returnType="total int, prices array<int>")
    df = on_sales(spark, "SELECT * FROM sales")
    return [
        total(df.asTable().partitionBy("shop").orderBy(F.desc("price"))),
        total(row=df.asTable().withSinglePartition().orderBy("price")),
        total(df.asTable()).agg(F.sum("total")),
    ]


def case_skipping_the_rest_of_a_partition(spark):
    class First:
        def eval(self, row, tag):
            yield row.item, row.price, tag
            raise SkipRestOfInputTableException()

    first = F.udtf(First, returnType="item string, price int, tag string")
    df = on_sales(spark, "SELECT * FROM sales")
    return first(df.asTable().partitionBy("item").orderBy("price"), F.lit("x"))


def case_analyze_gives_the_schema(spark):
    class Echo:
        @staticmethod
        def analyze(*args, **named):
            every = {f"a{i}": arg for i, arg in enumerate(args)} | named
            fields = [T.StructField(name, arg.dataType) for name, arg in every.items()]
            facts = [(arg.value, arg.isTable, arg.isConstantExpression) for arg in every.values()]
            return AnalyzeResult(T.StructType(fields).add(str(facts), T.IntegerType()))

        def eval(self, *args, **named):
            yield *args, *named.values(), 0

    spark.udtf.register("echo", F.udtf(Echo))
    return on_sales(
        spark,
        "SELECT * FROM echo(1 + 1, array('a'), day => date'2024-03-09')",
        "SELECT * FROM shops, LATERAL echo(town, NULL)",
        "SELECT * FROM echo(TABLE(shops))",
    )


def case_analyze_arranges_the_table(spark):
    class Joined:
        def __init__(self):
            self.rows = []

        @staticmethod
        def analyze(table, separator):
            return AnalyzeResult(
                T.StructType().add("text", T.StringType()),
                partitionBy=[PartitioningColumn("shop")],
                orderBy=[OrderingColumn("price", ascending=False)],
                select=[SelectedColumn("item"), SelectedColumn("price * 2", "twice")],
            )

        def eval(self, row, separator):
            self.separator = separator
            self.rows.append(f"{row.item}:{row.twice}")

        def terminate(self):
            yield (self.separator.join(self.rows),)

    spark.udtf.register("joined", F.udtf(Joined))
    clash = "SELECT * FROM joined(TABLE(sales) PARTITION BY item, '+')"
    return [on_sales(spark, "SELECT * FROM joined(TABLE(sales), '+')"), condition(spark.sql, clash)]


def case_arrow_batches(spark):
    @F.arrow_udtf(returnType="n long")
    class Doubled:
        def eval(self, batch):
            yield pa.table({"n": [2 * n for n in batch.column("id").to_pylist()]})

    @F.arrow_udtf(returnType="a int, b string")
    class Pair:
        def eval(self, a, b):
            yield pa.record_batch({"a": a, "b": b})

    return [Doubled(spark.range(3).asTable()), Pair(F.lit(1), b=F.lit("x"))]


def case_bad_definitions(spark):
    class Both(Letters):
        @staticmethod
        def analyze(): ...

    return [
        condition(F.udtf, lambda: 1, returnType="a int"),
        condition(F.udtf, type("Empty", (), {}), returnType="a int"),
        condition(F.udtf, Letters),
        condition(F.udtf, Both, returnType="a int"),
        condition(lambda: F.udtf(Letters, returnType="int")(F.lit("a"))),
        condition(spark.udtf.register, "f", Letters),
        condition(spark.udtf.register, "f", F.udf(len)),
    ]


def case_bad_calls(spark):
    letters(spark)
    on_sales(spark, "SELECT 1")
    calls = [
        "letters(text => 'a', text => 'b')",
        "letters(text => 'a', 1)",
        "letters(TABLE(sales), TABLE(shops))",
        "letters(nothing)",
        "letters()",
        "letters(1)",
        "letters('a', other => 1)",
    ]
    return [failure(lambda call=call: spark.sql(f"SELECT * FROM {call}")) for call in calls]
