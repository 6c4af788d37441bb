"""What a shell or a notebook shows for a DataFrame."""

import contextlib

ROWS = [
    ("<b>&\"'é한", None, [1]),
    ("a | b\n" + "long " * 9 + ".", 1.5, []),
    ("", 2.0, None),
]


@contextlib.contextmanager
def eager(spark, **settings):
    settings = {f"spark.sql.repl.eagerEval.{key}": value for key, value in settings.items()}
    for key, value in settings.items():
        spark.conf.set(key, value)
    yield lambda: spark.createDataFrame(ROWS, "`<i>` string, x double, xs array<int>")
    for key in settings:
        spark.conf.unset(key)


def case_off_by_default(spark):
    with eager(spark) as df:
        return [repr(df()), df()._repr_html_()]


def case_a_table(spark):
    with eager(spark, enabled="true") as df:
        return [repr(df()), df()._repr_html_(), df().limit(0)._repr_html_()]


def case_limits(spark):
    shown = []
    for rows, truncate in [(1, 5), (2, 0), (0, 2), (3, 20)]:
        with eager(spark, enabled="true", maxNumRows=rows, truncate=truncate) as df:
            shown += [repr(df()), df()._repr_html_()]
    return shown


def case_text_gives_way_to_html(spark):
    with eager(spark, enabled="true") as make:
        df = make()
        df._repr_html_()
        return repr(df)


def case_cells_keep_their_spaces_and_names_are_escaped(spark):
    with eager(spark, enabled="true"):
        frame = spark.createDataFrame([("a  ", " b")])
        return frame.toDF("x\ny", "a name that is longer | than a cell")._repr_html_()
