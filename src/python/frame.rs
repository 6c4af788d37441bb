//! The engine behind a `DataFrame`.

use std::sync::Arc;

use arrow::array::RecordBatch;
use pyo3::prelude::*;
use pyo3_arrow::{PyRecordBatch, PySchema, PyTable};

use super::expr::{PyExpr, unwrap_all};
use super::functions::PyFunction;
use super::run::{run, run_in};
use super::session::parse_fields;
use super::values::{RowMaker, to_arrow};
use crate::error::{Class, Error, Result};
use crate::events::Job;
use crate::execute::bytes_of;
use crate::plan::{
    DataType, Expr, Field, Grouping, JoinKind, JoinOn, Pivot, Query, SetOperation, Step,
    StorageLevel, SubqueryKind,
};
use crate::session::{Allowance, BatchIterator, Frame, Session, ShowOptions, Table};

#[pyclass(name = "Frame", module = "firesteel._native", frozen)]
pub struct PyFrame {
    frame: Frame,
    process: u32,
    pub is_command: bool,
}

impl From<Frame> for PyFrame {
    fn from(frame: Frame) -> Self {
        Self { frame, process: std::process::id(), is_command: false }
    }
}

/// A `Row` with its attributes takes at least this much, and a pointer to each value.
const ROW_BYTES: usize = 200;

fn bytes_as_rows(batch: &RecordBatch) -> usize {
    bytes_of(batch) + batch.num_rows() * (ROW_BYTES + size_of::<usize>() * batch.num_columns())
}

fn schema_json(fields: Vec<Field>) -> String {
    DataType::struct_of(fields).to_json().to_string()
}

impl PyFrame {
    pub fn run<T: Send>(
        &self,
        py: Python,
        work: impl AsyncFnOnce(&Frame, &Job) -> Result<T> + Send,
    ) -> PyResult<T> {
        // Its connections belong to threads that a fork left behind.
        if self.process != std::process::id() {
            return Err(Error::argument(
                "This DataFrame was made before the process forked. Create it again in the child.",
            )
            .into());
        }
        run(py, &self.frame.session, async |job| work(&self.frame, job).await)
    }

    pub fn allowance(&self) -> Result<Arc<Allowance>> {
        Allowance::new(&self.frame.session.configuration().settings).map(Arc::new)
    }

    pub fn frame(&self) -> &Frame {
        &self.frame
    }

    pub fn session(&self) -> &Session {
        &self.frame.session
    }

    pub fn then(&self, py: Python, step: Step) -> PyResult<Self> {
        Ok(self.run(py, async |frame, job| frame.then(step, job).await)?.into())
    }

    fn subquery(&self, kind: SubqueryKind) -> PyResult<PyExpr> {
        Ok(PyExpr(Expr::subquery(kind, self.frame.as_subquery()?)))
    }

    fn combine(&self, py: Python, step: Step, other: &Self) -> PyResult<Self> {
        Ok(self.run(py, async |frame, job| frame.combine(step, &other.frame, job).await)?.into())
    }
}

fn join_kind(name: &str) -> Result<JoinKind> {
    Ok(match name.to_lowercase().replace('_', "").as_str() {
        "inner" | "cross" => JoinKind::Inner,
        "outer" | "full" | "fullouter" => JoinKind::Full,
        "left" | "leftouter" => JoinKind::Left,
        "right" | "rightouter" => JoinKind::Right,
        "semi" | "leftsemi" => JoinKind::Semi,
        "anti" | "leftanti" => JoinKind::Anti,
        _ => {
            let message = format!(
                "'{name}' is not a join type. Use inner, cross, left, right, full, semi or anti."
            );
            return Err(Class::Analysis.error("UNSUPPORTED_JOIN_TYPE", message));
        }
    })
}

#[pymethods]
impl PyFrame {
    fn bind(&self, py: Python, column: PyExpr) -> PyResult<PyExpr> {
        Ok(self.run(py, async |frame, job| frame.bind(column.0, job).await)?.into())
    }

    fn schema(&self, py: Python) -> PyResult<String> {
        self.run(py, async |frame, job| frame.fields(job).await).map(schema_json)
    }

    fn known_schema(&self) -> PyResult<String> {
        Ok(schema_json(self.frame.known_fields()?))
    }

    fn select(&self, py: Python, columns: Vec<PyExpr>) -> PyResult<Self> {
        self.then(py, Step::Select(unwrap_all(columns)))
    }

    fn with_columns(&self, py: Python, columns: Vec<(String, PyExpr)>) -> PyResult<Self> {
        self.then(
            py,
            Step::WithColumns(columns.into_iter().map(|(name, expr)| (name, expr.0)).collect()),
        )
    }

    fn rename(&self, py: Python, pairs: Vec<(String, String)>) -> PyResult<Self> {
        self.then(py, Step::Rename(pairs))
    }

    fn rename_all(&self, py: Python, names: Vec<String>) -> PyResult<Self> {
        self.then(py, Step::RenameAll(names))
    }

    fn drop(&self, py: Python, columns: Vec<PyExpr>) -> PyResult<Self> {
        self.then(py, Step::Drop(unwrap_all(columns)))
    }

    fn drop_named(&self, py: Python, names: Vec<String>) -> PyResult<Self> {
        self.then(py, Step::DropNamed(names))
    }

    fn filter(&self, py: Python, condition: PyExpr) -> PyResult<Self> {
        self.then(py, Step::Filter(condition.0))
    }

    fn limit(&self, py: Python, rows: i64) -> PyResult<Self> {
        self.then(py, Step::Limit(rows))
    }

    fn coalesce(&self, py: Python, partitions: i64) -> PyResult<Self> {
        self.then(py, Step::Coalesce(partitions))
    }

    fn repartition(
        &self,
        py: Python,
        partitions: Option<i64>,
        keys: Vec<PyExpr>,
    ) -> PyResult<Self> {
        self.then(py, Step::Repartition { partitions, keys: unwrap_all(keys) })
    }

    fn repartition_by_range(
        &self,
        py: Python,
        partitions: Option<i64>,
        keys: Vec<PyExpr>,
    ) -> PyResult<Self> {
        self.then(py, Step::RepartitionByRange { partitions, keys: unwrap_all(keys) })
    }

    fn repartition_by_id(&self, py: Python, partitions: i64, id: PyExpr) -> PyResult<Self> {
        self.then(py, Step::RepartitionById { partitions, id: id.0 })
    }

    fn offset(&self, py: Python, rows: i64) -> PyResult<Self> {
        self.then(py, Step::Offset(rows))
    }

    fn tail(&self, py: Python, rows: i64) -> PyResult<Self> {
        self.then(py, Step::Tail(rows))
    }

    fn sort(&self, py: Python, keys: Vec<PyExpr>, within_partitions: bool) -> PyResult<Self> {
        self.then(py, Step::Sort { keys: unwrap_all(keys), within_partitions })
    }

    fn alias(&self, py: Python, name: String) -> PyResult<Self> {
        self.then(py, Step::Alias(vec![name]))
    }

    fn distinct(&self, py: Python, names: Option<Vec<String>>) -> PyResult<Self> {
        self.then(py, Step::Distinct(names))
    }

    fn aggregate(
        &self,
        py: Python,
        keys: Vec<PyExpr>,
        sets: Option<Vec<Vec<usize>>>,
        pivot: Option<(PyExpr, Vec<PyExpr>)>,
        outputs: Vec<PyExpr>,
    ) -> PyResult<Self> {
        let pivot =
            pivot.map(|(column, values)| Pivot { column: column.0, values: unwrap_all(values) });
        let grouping = Some(Grouping { keys: unwrap_all(keys), sets, shows_keys: true, pivot });
        self.then(
            py,
            Step::Query(Query { outputs: unwrap_all(outputs), grouping, ..Query::default() }),
        )
    }

    fn unpivot(
        &self,
        py: Python,
        ids: Vec<PyExpr>,
        values: Option<Vec<PyExpr>>,
        variable_name: String,
        value_name: String,
    ) -> PyResult<Self> {
        self.then(
            py,
            Step::Unpivot {
                ids: unwrap_all(ids),
                values: values.map(unwrap_all),
                variable_name,
                value_name,
            },
        )
    }

    fn join(
        &self,
        py: Python,
        other: &Self,
        kind: &str,
        using: Vec<String>,
        condition: Option<PyExpr>,
    ) -> PyResult<Self> {
        let on = match condition {
            Some(condition) => JoinOn::Condition(condition.0),
            None if using.is_empty() => JoinOn::Nothing,
            None => JoinOn::Using(using),
        };
        self.combine(py, Step::Join { kind: join_kind(kind)?, on }, other)
    }

    fn lateral_join(
        &self,
        py: Python,
        other: &Self,
        kind: &str,
        condition: Option<PyExpr>,
    ) -> PyResult<Self> {
        let on = condition.map_or(JoinOn::Nothing, |condition| JoinOn::Condition(condition.0));
        self.combine(py, Step::LateralJoin { kind: join_kind(kind)?, on }, other)
    }

    fn scalar(&self) -> PyResult<PyExpr> {
        self.subquery(SubqueryKind::Scalar)
    }

    fn exists(&self) -> PyResult<PyExpr> {
        self.subquery(SubqueryKind::Exists)
    }

    fn has_row(&self, value: PyExpr) -> PyResult<PyExpr> {
        self.subquery(SubqueryKind::In { value: value.0, is_negated: false })
    }

    fn union(&self, py: Python, other: &Self) -> PyResult<Self> {
        self.combine(py, Step::Set { operation: SetOperation::Union, all: true }, other)
    }

    fn union_by_name(&self, py: Python, other: &Self, allow_missing: bool) -> PyResult<Self> {
        self.combine(py, Step::UnionByName { allow_missing }, other)
    }

    fn intersect(&self, py: Python, other: &Self, all: bool) -> PyResult<Self> {
        self.combine(py, Step::Set { operation: SetOperation::Intersect, all }, other)
    }

    fn subtract(&self, py: Python, other: &Self, all: bool) -> PyResult<Self> {
        self.combine(py, Step::Set { operation: SetOperation::Except, all }, other)
    }

    /// Without a schema for its `output`, the function gives an RDD's chunks.
    fn map_python(
        &self,
        py: Python,
        function: &PyFunction,
        takes_chunks: bool,
        output: Option<&str>,
    ) -> PyResult<Self> {
        let (function, output) = (function.0.clone(), parse_fields(output)?);
        self.then(py, Step::MapPython { function, takes_chunks, output })
    }

    fn observe(&self, py: Python, metrics: Vec<PyExpr>) -> PyResult<Self> {
        self.then(py, Step::Observe { observer: Arc::default(), metrics: unwrap_all(metrics) })
    }

    /// For what `observe` gave. `None` until an action has ended.
    fn metrics(&self, py: Python) -> PyResult<Option<Self>> {
        Ok(self.run(py, async |frame, _| frame.metrics())?.map(Self::from))
    }

    fn partitions(&self, py: Python) -> PyResult<usize> {
        self.run(py, async |frame, job| frame.partitions(job).await)
    }

    fn persist(&self, py: Python, level: (bool, bool, bool, bool, u32)) -> PyResult<()> {
        self.run(py, async |frame, _| frame.persist(StorageLevel(level)))
    }

    fn unpersist(&self, py: Python) -> PyResult<()> {
        self.run(py, async |frame, _| frame.unpersist())
    }

    fn storage_level(&self, py: Python) -> PyResult<(bool, bool, bool, bool, u32)> {
        Ok(self.run(py, async |frame, _| frame.storage_level())?.0)
    }

    fn checkpoint(&self, py: Python, is_eager: bool) -> PyResult<Self> {
        Ok(self.run(py, async |frame, job| frame.checkpoint(is_eager, job).await)?.into())
    }

    fn keep_rows(&self) -> PyResult<()> {
        Ok(self.frame.keep_rows()?)
    }

    fn is_local(&self) -> bool {
        self.is_command
    }

    fn input_files(&self, py: Python) -> PyResult<Vec<String>> {
        self.run(py, async |frame, job| frame.input_files(job).await)
    }

    fn is_filled(&self) -> bool {
        self.frame.is_filled()
    }

    fn release_rows(&self) {
        self.frame.release_rows();
    }

    fn count(&self, py: Python) -> PyResult<usize> {
        self.run(py, async |frame, job| frame.count(job).await)
    }

    fn explain(&self, py: Python, mode: &str) -> PyResult<String> {
        let mode = mode.parse()?;
        self.run(py, async |frame, job| frame.explain(mode, job).await)
    }

    fn show(&self, py: Python, rows: usize, truncate: usize, vertical: bool) -> PyResult<String> {
        self.run(py, async |frame, job| {
            frame.show(&ShowOptions { rows, truncate, vertical }, job).await
        })
    }

    /// What `show` would print: the header, the rows, and whether there are more.
    fn cells(
        &self,
        py: Python,
        rows: usize,
        truncate: usize,
    ) -> PyResult<(Vec<String>, Vec<Vec<String>>, bool)> {
        let cells = self.run(py, async |frame, job| frame.cells(rows, truncate, job).await)?;
        Ok((cells.header, cells.rows, cells.has_more))
    }

    fn collect<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        let allowance = self.allowance()?;
        let table = self.run(py, async |frame, job| {
            frame.collect_within(&allowance, bytes_as_rows, job).await
        })?;
        let (maker, mut rows) = (RowMaker::new(py)?, Vec::new());
        for batch in table.batches {
            py.check_signals()?;
            allowance.check()?;
            rows.extend(maker.rows(&batch, &table.fields)?);
        }
        Ok(rows)
    }

    /// A `pyarrow.Table`.
    fn to_arrow<'py>(&self, py: Python<'py>, local_times: bool) -> PyResult<Bound<'py, PyAny>> {
        let allowance = self.allowance()?;
        let table =
            self.run(py, async |frame, job| frame.collect_within(&allowance, bytes_of, job).await)?;
        let context = self.frame.session.configuration().context;
        let (batches, schema) = to_arrow(&table, local_times.then_some(&context.rules.zone))?;
        PyTable::try_new(batches, schema)?.into_pyarrow(py)
    }

    /// The `pyarrow.Schema` of its batches.
    fn arrow_schema<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let fields = self.run(py, async |frame, job| frame.fields(job).await)?;
        PySchema::new(to_arrow(&Table { fields, batches: Vec::new() }, None)?.1).into_pyarrow(py)
    }

    #[pyo3(signature = (as_arrow = false))]
    fn iterate(&self, py: Python, as_arrow: bool) -> PyResult<PyRowBatches> {
        let (batches, job) =
            self.run(py, async |frame, job| Ok((frame.iterate(job).await?, job.clone())))?;
        Ok(PyRowBatches {
            batches: Some(batches),
            as_arrow,
            job,
            session: self.frame.session.clone(),
        })
    }
}

/// An iterator over lists of rows, or over lists of Arrow batches.
#[pyclass(name = "RowBatches", module = "firesteel._native")]
pub struct PyRowBatches {
    batches: Option<BatchIterator>,
    as_arrow: bool,
    job: Job,
    session: Arc<Session>,
}

#[pymethods]
impl PyRowBatches {
    fn __iter__(this: PyRef<Self>) -> PyRef<Self> {
        this
    }

    fn __next__<'py>(&mut self, py: Python<'py>) -> PyResult<Option<Vec<Bound<'py, PyAny>>>> {
        let Some(mut batches) = self.batches.take() else {
            return Ok(None);
        };
        let Some(batch) =
            run_in(py, &self.session, &self.job, async |job| batches.next(job).await)?
        else {
            return Ok(None);
        };
        let fields = &self.batches.insert(batches).fields;
        if !self.as_arrow {
            return RowMaker::new(py)?.rows(&batch, fields).map(Some);
        }
        let (batches, _) = to_arrow(&Table { fields: fields.clone(), batches: vec![batch] }, None)?;
        let exported = batches.into_iter().map(|batch| PyRecordBatch::new(batch).into_pyarrow(py));
        exported.collect::<PyResult<_>>().map(Some)
    }
}
