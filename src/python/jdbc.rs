//! A script's own connection to an SQL server, behind `java.sql`.

use std::sync::Arc;
use std::time::Duration;

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyDict, PyFloat, PyInt, PyString};
use serde::de::{DeserializeOwned, IntoDeserializer};

use super::run::{run, wait};
use super::session::PySession;
use crate::connectors::client::{
    self, Argument, Client, Execution, Fault, Limits, Listing, Produced, ResultColumn, ResultRows,
    Statement, Thrown, Value,
};
use crate::error::{Error, Result};
use crate::events::Job;
use crate::session::Session;
use crate::settings::Options;
use crate::values::time::Zone;

impl From<Fault> for PyErr {
    fn from(fault: Fault) -> Self {
        let thrown = match fault {
            Fault::Sql(thrown) => *thrown,
            Fault::Engine(error) => return error.into(),
        };
        let arguments = (thrown.class, thrown.message, thrown.state, thrown.code, thrown.counts);
        Python::attach(|py| {
            let module = py.import("firesteel._jvm.sql.exceptions");
            let raised = module.and_then(|module| module.call_method1("sql_error", arguments));
            raised.map_or_else(|failure| failure, PyErr::from_value)
        })
    }
}

/// The variant of an enum, by its name.
fn named<T: DeserializeOwned>(name: &str) -> Result<T> {
    T::deserialize(name.into_deserializer())
        .map_err(|it: serde::de::value::Error| Error::internal(it))
}

/// As in JDBC, 0 is no limit.
fn seconds(count: u32) -> Option<Duration> {
    (count > 0).then(|| Duration::from_secs(count.into()))
}

/// A plain value, or a tuple: an instant alone, or a type's number with a text or with elements.
fn argument(value: &Bound<PyAny>) -> PyResult<Argument> {
    Ok(match value {
        _ if value.is_none() => Argument::Null,
        _ if value.is_instance_of::<PyString>() => Argument::Text(value.extract()?),
        _ if value.is_instance_of::<PyBool>() => Argument::Boolean(value.extract()?),
        _ if value.is_instance_of::<PyInt>() => Argument::Integer(value.extract()?),
        _ if value.is_instance_of::<PyFloat>() => Argument::Double(value.extract()?),
        _ if value.is_instance_of::<PyBytes>() => {
            Argument::Bytes(value.extract::<&[u8]>()?.to_vec())
        }
        _ if value.len()? == 1 => Argument::Instant(value.get_item(0)?.extract()?),
        _ => match value.extract::<(u32, Bound<PyAny>)>()? {
            (id, text) if text.is_instance_of::<PyString>() => Argument::Typed(id, text.extract()?),
            (id, elements) => {
                let elements = elements.try_iter()?.map(|element| argument(&element?));
                Argument::Array(id, elements.collect::<PyResult<_>>()?)
            }
        },
    })
}

/// A plain value, or the name of a Java class with what makes one.
fn to_python(py: Python<'_>, value: Value) -> PyResult<Bound<'_, PyAny>> {
    let each = |values: Vec<Value>| -> PyResult<Vec<_>> {
        values.into_iter().map(|value| to_python(py, value)).collect()
    };
    match value {
        Value::Null => py.None().into_bound_py_any(py),
        Value::Boolean(flag) => flag.into_bound_py_any(py),
        Value::Integer(number) => number.into_bound_py_any(py),
        Value::Double(number) => number.into_bound_py_any(py),
        Value::Text(text) => text.into_bound_py_any(py),
        Value::Bytes(bytes) => PyBytes::new(py, &bytes).into_bound_py_any(py),
        Value::Decimal(text) => ("BigDecimal", text).into_bound_py_any(py),
        Value::BigInteger(text) => ("BigInteger", text).into_bound_py_any(py),
        Value::Date(instant) => ("Date", instant).into_bound_py_any(py),
        Value::Time(instant) => ("Time", instant).into_bound_py_any(py),
        Value::Timestamp(instant) => ("Timestamp", instant).into_bound_py_any(py),
        Value::LocalDateTime(text) => ("LocalDateTime", text).into_bound_py_any(py),
        Value::Uuid(text) => ("UUID", text).into_bound_py_any(py),
        Value::Other { type_name, text } => ("PGobject", type_name, text).into_bound_py_any(py),
        Value::Array { type_id, element_type, text, elements } => {
            ("Array", element_type, each(elements)?, (type_id, text)).into_bound_py_any(py)
        }
        Value::List(elements) => ("List", each(elements)?).into_bound_py_any(py),
    }
}

fn described<'py>(py: Python<'py>, columns: &[ResultColumn]) -> PyResult<Vec<Bound<'py, PyDict>>> {
    let describe = |column: &ResultColumn| -> PyResult<_> {
        let facts = PyDict::new(py);
        facts.set_item("label", &column.label)?;
        facts.set_item("name", &column.name)?;
        facts.set_item("table", &column.table)?;
        facts.set_item("sql_type", column.sql_type)?;
        facts.set_item("type_name", &column.type_name)?;
        facts.set_item("java_class", column.kind.java_class())?;
        facts.set_item("precision", column.precision)?;
        facts.set_item("scale", column.scale)?;
        facts.set_item("is_nullable", column.is_nullable)?;
        facts.set_item("is_auto_increment", column.is_auto_increment)?;
        Ok(facts)
    };
    columns.iter().map(describe).collect()
}

/// In the zone of the process, as `java.sql` has it.
#[pyfunction]
pub fn jdbc_local_text(instant: i64, sql_type: i32) -> PyResult<String> {
    Ok(client::local_text(instant, sql_type, &Zone::system())?)
}

#[pyfunction]
pub fn jdbc_instant(text: &str) -> Option<i64> {
    client::instant_of(text, &Zone::system())
}

fn call<T: Send>(
    py: Python,
    session: &Session,
    work: impl AsyncFnOnce(&Job) -> Thrown<T> + Send,
) -> PyResult<T> {
    Ok(run(py, session, async |job| Ok(work(job).await))??)
}

#[pyclass(name = "JdbcConnection", module = "firesteel._native", frozen)]
pub struct PyJdbcConnection {
    session: Arc<Session>,
    client: Arc<Client>,
}

#[pymethods]
impl PyJdbcConnection {
    #[new]
    fn new(
        py: Python,
        session: &PySession,
        options: Vec<(String, String)>,
        timeout: u32,
    ) -> PyResult<Self> {
        let options: Options = options.into_iter().collect();
        let configuration = session.0.configuration();
        let client = wait(py, async {
            Ok(Client::open(&options, &configuration.settings, seconds(timeout)).await)
        })??;
        Ok(Self { session: session.0.clone(), client: Arc::new(client) })
    }

    /// The error for a misuse of something that Python keeps.
    fn misuse(&self, name: &str, message: &str) -> PyResult<PyErr> {
        Ok(self.client.misuse(named(name)?, message).into())
    }

    fn is_closed(&self) -> bool {
        self.client.is_closed()
    }

    fn is_valid(&self, py: Python, timeout: u32) -> PyResult<bool> {
        call(py, &self.session, async |job| Ok(self.client.is_valid(job, seconds(timeout)).await))
    }

    fn close(&self, py: Python) -> PyResult<()> {
        Ok(wait(py, async { Ok(self.client.close().await) })??)
    }

    fn statement(&self, sql: Option<&str>, keys: Option<Vec<String>>) -> PyResult<PyJdbcStatement> {
        let statement = Statement::new(self.client.clone(), sql, keys.as_deref())?;
        Ok(PyJdbcStatement { session: self.session.clone(), statement })
    }

    fn auto_commit(&self) -> PyResult<bool> {
        Ok(self.client.mode()?.auto_commit)
    }

    fn set_auto_commit(&self, py: Python, is_on: bool) -> PyResult<()> {
        call(py, &self.session, async |job| {
            self.client.change_mode(job, |it| it.auto_commit = is_on).await
        })
    }

    fn read_only(&self) -> PyResult<bool> {
        Ok(self.client.mode()?.read_only)
    }

    fn set_read_only(&self, py: Python, is_on: bool) -> PyResult<()> {
        call(py, &self.session, async |job| {
            self.client.change_mode(job, |it| it.read_only = is_on).await
        })
    }

    fn set_catalog(&self, py: Python, name: String) -> PyResult<()> {
        call(py, &self.session, async move |job| {
            self.client.change_mode(job, |it| it.catalog = Some(name)).await
        })
    }

    fn set_schema(&self, py: Python, name: String) -> PyResult<()> {
        call(py, &self.session, async move |job| {
            self.client.change_mode(job, |it| it.schema = Some(name)).await
        })
    }

    fn isolation(&self, py: Python) -> PyResult<i32> {
        call(py, &self.session, async |job| self.client.isolation(job).await)
    }

    fn set_isolation(&self, py: Python, level: i32) -> PyResult<()> {
        call(py, &self.session, async |job| self.client.set_isolation(job, level).await)
    }

    fn end_transaction(&self, py: Python, commits: bool) -> PyResult<()> {
        call(py, &self.session, async |job| self.client.end_transaction(job, commits).await)
    }

    fn savepoint(&self, py: Python, action: &str, name: &str) -> PyResult<()> {
        let action: client::Savepoint = named(action)?;
        call(py, &self.session, async |job| self.client.savepoint(job, action, name).await)
    }

    fn fact(&self, py: Python, name: &str) -> PyResult<Option<String>> {
        let fact: client::Fact = named(name)?;
        call(py, &self.session, async |job| self.client.fact(job, fact).await)
    }

    fn quoted(&self, name: &str) -> String {
        self.client.quoted(name)
    }

    fn type_id(&self, py: Python, name: &str) -> PyResult<u32> {
        call(py, &self.session, async |job| self.client.type_id(job, name).await)
    }

    fn listing(&self, py: Python, of: &str, filters: [Option<String>; 4]) -> PyResult<PyJdbcRows> {
        let [catalog, schema, table, detail] = filters;
        let listing = Listing { of: named(of)?, catalog, schema, table, detail };
        call(py, &self.session, async |job| self.client.list(job, &listing).await).map(PyJdbcRows)
    }

    fn describe<'py>(
        &self,
        py: Python<'py>,
        rows: &PyJdbcRows,
    ) -> PyResult<Vec<Bound<'py, PyDict>>> {
        described(
            py,
            &call(py, &self.session, async |job| self.client.describe(job, &rows.0).await)?,
        )
    }
}

#[derive(IntoPyObject)]
enum PyProduced {
    Count(i64),
    Rows(PyJdbcRows),
}

/// The results, the generated keys, and the values of `OUT` parameters.
type Executed = (Vec<PyProduced>, Option<PyJdbcRows>, Option<PyJdbcRows>);

fn executed(Execution { results, keys, outputs }: Execution) -> Executed {
    let results = results.into_iter().map(|result| match result {
        Produced::Count(count) => PyProduced::Count(count),
        Produced::Rows(rows) => PyProduced::Rows(PyJdbcRows(rows)),
    });
    (results.collect(), keys.map(PyJdbcRows), outputs.map(PyJdbcRows))
}

#[pyclass(name = "JdbcStatement", module = "firesteel._native", frozen)]
pub struct PyJdbcStatement {
    session: Arc<Session>,
    statement: Statement,
}

#[pymethods]
impl PyJdbcStatement {
    fn set(&self, index: i64, sql_type: i32, value: &Bound<PyAny>) -> PyResult<()> {
        Ok(self.statement.set(index, sql_type, argument(value)?)?)
    }

    fn register_output(&self, index: i64) -> PyResult<()> {
        Ok(self.statement.register_output(index)?)
    }

    fn clear_parameters(&self) {
        self.statement.clear_parameters();
    }

    fn add_batch(&self, sql: Option<&str>) -> PyResult<()> {
        Ok(self.statement.add_batch(sql)?)
    }

    fn clear_batch(&self) {
        self.statement.clear_batch();
    }

    fn cancel(&self) {
        self.statement.cancel();
    }

    fn execute(
        &self,
        py: Python,
        sql: Option<&str>,
        keys: Option<Vec<String>>,
        expected: &str,
        timeout: u32,
        max_rows: usize,
    ) -> PyResult<Executed> {
        let expected: client::Expected = named(expected)?;
        let limits = Limits { timeout: seconds(timeout), rows: (max_rows > 0).then_some(max_rows) };
        let keys = keys.as_deref();
        call(py, &self.session, async |job| {
            self.statement.execute(job, sql, keys, expected, limits).await
        })
        .map(executed)
    }

    fn execute_batch(&self, py: Python, timeout: u32) -> PyResult<Executed> {
        let limits = Limits { timeout: seconds(timeout), rows: None };
        call(py, &self.session, async |job| self.statement.execute_batch(job, limits).await)
            .map(executed)
    }
}

#[pyclass(name = "JdbcRows", module = "firesteel._native", frozen)]
pub struct PyJdbcRows(ResultRows);

#[pymethods]
impl PyJdbcRows {
    fn count(&self) -> usize {
        self.0.count
    }

    fn columns<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyDict>>> {
        described(py, &self.0.columns)
    }

    fn find(&self, label: &str) -> PyResult<usize> {
        Ok(self.0.find(label)?)
    }

    fn get<'py>(
        &self,
        py: Python<'py>,
        row: usize,
        index: i64,
        getter: &str,
    ) -> PyResult<Bound<'py, PyAny>> {
        to_python(py, self.0.get(row, index, named(getter)?)?)
    }
}
