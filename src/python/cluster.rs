//! A cluster's members.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use pyo3::prelude::*;

use super::run::wait;
use crate::cluster::{
    Build, Certificates, Driver, DriverOptions, Executor, ExecutorOptions, Scheduler,
    SchedulerOptions,
};
use crate::session::resources;
use crate::settings::Settings;
use crate::workers::WorkerSetup;

#[pyfunction]
pub fn create_certificates(folder: PathBuf) -> PyResult<()> {
    Ok(Certificates::create(&folder)?)
}

#[pyclass(name = "Scheduler", module = "firesteel._native", frozen)]
pub struct PyScheduler(Scheduler);

#[pymethods]
impl PyScheduler {
    #[new]
    fn new(
        py: Python,
        host: String,
        port: u16,
        executor_timeout: u64,
        certificates: PathBuf,
        build: &str,
    ) -> PyResult<Self> {
        let options = SchedulerOptions {
            host,
            port,
            executor_timeout: Duration::from_secs(executor_timeout),
        };
        let tls = Certificates::load(&certificates)?;
        wait(py, Scheduler::start(options, &tls, Build::new(build))).map(Self)
    }

    #[getter]
    fn address(&self) -> &str {
        &self.0.address
    }
}

/// The interpreter, its module path, the environment and the working folder.
type Interpreter = (PathBuf, Vec<PathBuf>, BTreeMap<OsString, OsString>, PathBuf);

#[pyclass(name = "Executor", module = "firesteel._native", frozen)]
pub struct PyExecutor(Executor);

#[pymethods]
impl PyExecutor {
    #[new]
    #[expect(clippy::too_many_arguments, reason = "they are a command's options")]
    fn new(
        py: Python,
        scheduler: String,
        host: Option<String>,
        port: u16,
        settings: BTreeMap<String, String>,
        python: Interpreter,
        certificates: PathBuf,
        build: &str,
    ) -> PyResult<Self> {
        let settings = Settings::new(settings)?;
        let resources = resources::allot(&settings, resources::cores(&settings)?, None)?;
        let (interpreter, module_path, environment, working_dir) = python;
        let environment = environment.into_iter().collect();
        let workers = WorkerSetup {
            interpreter,
            module_path,
            environment,
            working_dir,
            ..WorkerSetup::default()
        };
        let options = ExecutorOptions { scheduler, host, port, resources, workers };
        wait(py, Executor::start(options, Certificates::load(&certificates)?, Build::new(build)))
            .map(Self)
    }

    #[getter]
    fn address(&self) -> &str {
        &self.0.address
    }

    fn reaches_scheduler(&self, py: Python) -> PyResult<bool> {
        wait(py, async { Ok(self.0.reaches_scheduler().await) })
    }

    fn stop(&self, py: Python) -> PyResult<()> {
        wait(py, self.0.stop().map(Ok))
    }
}

#[pyclass(name = "Driver", module = "firesteel._native", frozen)]
pub struct PyDriver(pub Arc<Driver>);

#[pymethods]
impl PyDriver {
    #[new]
    #[expect(clippy::too_many_arguments, reason = "they are a session's settings")]
    fn new(
        py: Python,
        scheduler: String,
        host: Option<String>,
        bind_host: Option<String>,
        port: u16,
        environment: Vec<(String, String)>,
        certificates: PathBuf,
        build: &str,
    ) -> PyResult<Self> {
        let options = DriverOptions { scheduler, host, bind_host, port, environment };
        let tls = Certificates::load(&certificates)?;
        Ok(Self(wait(py, Driver::connect(options, &tls, Build::new(build)))?.into()))
    }

    #[getter]
    fn address(&self) -> &str {
        self.0.address()
    }

    /// The address and the cores of each.
    fn executors(&self, py: Python) -> PyResult<Vec<(String, usize)>> {
        let executors = wait(py, self.0.executors())?;
        Ok(executors.into_iter().map(|executor| (executor.address, executor.cores)).collect())
    }

    fn close(&self) {
        self.0.close();
    }
}
