"""Cells in a real Jupyter kernel."""

import os
import queue
from pathlib import Path

import nbclient
import nbformat
import pytest
from jupyter_client import KernelManager

EXAMPLE = Path(__file__).parents[2] / "examples/notebook.ipynb"
ENDLESS = "spark.range(10**15).selectExpr('sum(id % 7)').collect()"


def environment(folder):
    """A kernel that sees this variable of pytest's behaves differently."""
    variables = {key: value for key, value in os.environ.items() if key != "PYTEST_CURRENT_TEST"}
    return variables | {"IPYTHONDIR": str(folder)}


class Kernel:
    def __init__(self, manager, client):
        self.manager, self.client = manager, client

    def outputs(self, code):
        """What the cell shows, as it comes."""
        cell = self.client.execute(code, stop_on_error=False)
        while True:
            try:
                message = self.client.get_iopub_msg(timeout=120)
            except queue.Empty:
                pytest.fail("The kernel fell silent.")
            if message["parent_header"].get("msg_id") == cell:
                if message["content"].get("execution_state") == "idle":
                    return
                yield message["content"]

    def result(self, code):
        outputs = list(self.outputs(code))
        assert not [each["traceback"] for each in outputs if "ename" in each]
        return next((each["data"] for each in outputs if "data" in each), None)


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kernel")
    manager = KernelManager()
    manager.start_kernel(cwd=str(folder), env=environment(folder))
    client = manager.blocking_client()
    client.start_channels()
    try:
        client.wait_for_ready(120)
        kernel = Kernel(manager, client)
        kernel.result("import firesteel; firesteel.install()")
        kernel.result("from pyspark.sql import SparkSession")
        kernel.result("spark = SparkSession.builder.appName('<b>mine').getOrCreate()")
        yield kernel
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def test_progress_redraws_in_the_cell_and_an_interrupt_keeps_the_session(kernel):
    kernel.result("spark.range(5).createOrReplaceTempView('kept')")
    shown, errors, is_interrupted = "", [], False

    for output in kernel.outputs(ENDLESS):
        shown += output["text"] if output.get("name") == "stderr" else ""
        errors += [output["ename"]] if "ename" in output else []
        if shown.count("\rfiresteel: ") >= 2 and not is_interrupted:
            assert "\n" not in shown
            kernel.manager.interrupt_kernel()
            is_interrupted = True

    assert errors == ["KeyboardInterrupt"]
    assert shown.endswith((" \r", "\n"))
    assert kernel.result("spark.table('kept').count()") == {"text/plain": "5"}


def test_an_interrupt_stops_a_stream_to_another_library(kernel):
    code = """
import pyarrow
reader = pyarrow.RecordBatchReader.from_stream(spark.range(10**15).where("id % 5000 = 0"))
print(reader.read_next_batch().num_columns, flush=True)
reader.read_all()
"""
    errors = []

    for output in kernel.outputs(code):
        errors += [output["ename"] + output["evalue"]] if "ename" in output else []
        if output.get("name") == "stdout":
            kernel.manager.interrupt_kernel()

    assert ["KeyboardInterrupt" in error for error in errors] == [True]


def test_a_swallowed_loss_of_data_still_shows_in_the_cell(kernel):
    code = """
import pathlib
pathlib.Path("bad.csv").write_text("x")
try:
    spark.read.csv("bad.csv", "n int").collect()
except Exception:
    input()
"""
    # The cell waits at `input` until the notice has come.
    for output in kernel.outputs(code):
        if "so as not to lose data" in output.get("text", ""):
            kernel.client.get_stdin_msg(timeout=120)
            kernel.client.input("")


def test_tables_and_the_session_are_escaped_html(kernel):
    frame = "spark.sql(\"SELECT '<script>' AS `<a>`\")"
    assert kernel.result(frame) == {"text/plain": "DataFrame[<a>: string]"}

    kernel.result("spark.conf.set('spark.sql.repl.eagerEval.enabled', True)")

    assert "<th>&lt;a&gt;</th></tr>\n<tr><td>&lt;script&gt;<" in kernel.result(frame)["text/html"]
    assert "<code>&lt;b&gt;mine</code>" in kernel.result("spark")["text/html"]


def test_the_example_notebook_runs(tmp_path):
    notebook = nbformat.read(EXAMPLE, as_version=4)

    nbclient.NotebookClient(notebook).execute(cwd=str(tmp_path), env=environment(tmp_path))

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    tables = [each.data["text/html"] for each in outputs if "text/html" in each.get("data", {})]
    assert any("<tr><td>coffee</td><td>250000</td>" in table for table in tables)
    assert len(list(tmp_path.glob("sales/item=*"))) == 4


def test_functions_and_classes_of_a_cell_run_in_workers(kernel):
    kernel.result("class Box:\n    def __init__(self, n): self.n = n\ndef twice(n): return 2 * n")
    boxes = "spark.sparkContext.range(4).map(lambda n: Box(twice(n)))"
    assert kernel.result(f"[box.n for box in firesteel.rdd_iterate({boxes})]") == {
        "text/plain": "[0, 2, 4, 6]"
    }
    kernel.result("spark.udf.register('twice', twice, 'long');")
    assert kernel.result("spark.sql('SELECT twice(21)').first()[0]") == {"text/plain": "42"}

    outputs = kernel.outputs("def fail(n):\n    return n / 0\nspark.range(1).rdd.foreach(fail)")
    [error] = (output for output in outputs if "ename" in output)
    assert error["ename"] == "PythonException"
    assert "in fail" in error["evalue"]
