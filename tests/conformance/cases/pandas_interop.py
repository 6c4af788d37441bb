"""createDataFrame from pandas, and toPandas."""

from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
from run import timezone


def case_from_pandas_types(spark):
    pdf = pd.DataFrame(
        {
            "i": [1, 2],
            "small": np.array([1, 2], "int32"),
            "f": [0.5, 1.5],
            "s": ["a", "b"],
            "b": [True, False],
        },
        index=[7, 8],
    )
    return spark.createDataFrame(pdf)


def case_from_pandas_missing_values(spark):
    return spark.createDataFrame(
        pd.DataFrame(
            {
                "f": [1.0, np.nan],
                "s": ["a", None],
                "n": pd.array([1, None], "Int64"),
                "t": pd.to_datetime(["2024-03-09", None]),
            }
        )
    )


def case_from_pandas_with_schema(spark):
    pdf = pd.DataFrame({"a": [1], "b": [date(2024, 3, 9)], "c": [[1, 2]]})
    return [
        spark.createDataFrame(pdf, "x int, y date, z array<int>"),
        spark.createDataFrame(pdf, ["p", "q", "r"]),
    ]


@timezone("Asia/Seoul")
def case_naive_timestamps_use_session_zone(spark):
    df = spark.createDataFrame(pd.DataFrame({"t": [datetime(2024, 3, 9, 9)]}))
    return [df, str(df.toPandas()["t"][0])]


def case_to_pandas_numeric_dtypes(spark):
    pdf = (
        spark.createDataFrame(
            [(1, 1, 1, 0.5, True), (2, 2, None, 1.5, False)],
            "i int, l long, holes int, f float, b boolean",
        )
        .orderBy("i")
        .toPandas()
    )
    return [[str(t) for t in pdf.dtypes], pdf.to_dict("list"), pdf.index.tolist()]


def case_to_pandas_objects(spark):
    pdf = spark.createDataFrame(
        [(date(2024, 3, 9), Decimal("1.50"), {"k": 1}, (1, "x"), [1, 2])],
        "d date, m decimal(5,2), kv map<string,int>, s struct<a:int,b:string>, l array<int>",
    ).toPandas()
    return [pdf["d"][0], pdf["m"][0], pdf["kv"][0], pdf["s"][0], [int(v) for v in pdf["l"][0]]]


def case_to_pandas_to_csv(spark):
    df = spark.createDataFrame(
        [(1, "a,b", datetime(2024, 3, 9, 1)), (2, None, None)], "id int, s string, t timestamp"
    )
    return df.orderBy("id").toPandas().to_csv(index=False)


def case_to_pandas_empty_with_duplicate_names(spark):
    pdf = spark.range(0).select("id", "id").toPandas()
    return [list(pdf.columns), [str(t) for t in pdf.dtypes], len(pdf)]
