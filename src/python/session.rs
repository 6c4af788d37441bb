//! The engine behind a `SparkSession`.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use pyo3::prelude::*;
use pyo3_arrow::PyTable;

use super::cluster::PyDriver;
use super::frame::PyFrame;
use super::{monitor, values};
use crate::error::{Error, Result};
use crate::plan::{DataType, Field};
use crate::session::Session;
use crate::settings::{Settings, TIME_ZONE};
use crate::values::time::Zone;
use crate::workers::WorkerSetup;

#[pyclass(name = "Session", module = "firesteel._native", frozen)]
pub struct PySession(pub Arc<Session>);

pub fn parse_fields(schema: Option<&str>) -> Result<Option<Vec<Field>>> {
    match schema.map(DataType::from_json).transpose()? {
        Some(DataType::Struct(fields)) => Ok(Some(fields.to_vec())),
        Some(other) => Err(Error::argument(format!("A schema must be a struct, not {other}."))),
        None => Ok(None),
    }
}

#[pymethods]
impl PySession {
    #[new]
    fn new(settings: BTreeMap<String, String>, driver: Option<&PyDriver>) -> PyResult<Self> {
        let driver = driver.map(|driver| driver.0.clone());
        Ok(Self(Arc::new(Session::new(Settings::new(settings)?, driver)?)))
    }

    fn new_session(&self, settings: BTreeMap<String, String>) -> PyResult<Self> {
        Ok(Self(Arc::new(self.0.new_session(Settings::new(settings)?)?)))
    }

    fn configure(&self, settings: BTreeMap<String, String>) -> PyResult<()> {
        self.0.configure(Settings::new(settings)?)?;
        if let Some(monitor) = monitor::current() {
            monitor.application.configure(self.0.configuration().settings);
        }
        Ok(())
    }

    /// A setting's value, or its default.
    fn setting(&self, key: &str) -> Option<String> {
        let configuration = self.0.configuration();
        let zone = (key == TIME_ZONE).then(|| configuration.context.rules.zone.id());
        zone.or(configuration.settings.get(key)).map(str::to_owned)
    }

    #[staticmethod]
    fn system_zone() -> String {
        Zone::system().id().to_owned()
    }

    fn configure_workers(
        &self,
        interpreter: PathBuf,
        module_path: Vec<PathBuf>,
        environment: BTreeMap<OsString, OsString>,
        working_dir: PathBuf,
        files_dir: PathBuf,
        stands_for_pyspark: bool,
    ) {
        let environment = environment.into_iter().collect();
        self.0.workers().configure(WorkerSetup {
            interpreter,
            module_path,
            environment,
            working_dir,
            files_dir,
            broadcasts_dir: None,
            stands_for_pyspark,
        });
    }

    fn end_idle_workers(&self) {
        self.0.workers().end_idle_workers();
    }

    fn concurrency(&self) -> usize {
        self.0.concurrency()
    }

    fn default_parallelism(&self) -> PyResult<usize> {
        Ok(self.0.default_parallelism()?)
    }

    fn range(&self, start: i64, end: i64, step: i64, partitions: Option<i64>) -> PyResult<PyFrame> {
        Ok(self.0.range(start, end, step, partitions)?.into())
    }

    /// With no schema, the types are inferred, and `names` replace the first inferred ones.
    fn local_rows(
        &self,
        rows: Vec<Bound<PyAny>>,
        schema: Option<&str>,
        names: Vec<String>,
    ) -> PyResult<PyFrame> {
        Ok(self.0.local(&values::from_rows(&rows, parse_fields(schema)?, names)?)?.into())
    }

    fn local_arrow(&self, table: PyTable, schema: Option<&str>) -> PyResult<PyFrame> {
        let (batches, arrow_schema) = table.into_inner();
        let zone = &self.0.configuration().context.rules.zone;
        Ok(self
            .0
            .local(&values::from_arrow(&batches, &arrow_schema, parse_fields(schema)?, zone)?)?
            .into())
    }
}
