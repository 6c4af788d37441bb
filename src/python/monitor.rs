//! The web UI, the history server and the status of jobs.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use pyo3::prelude::*;

use super::cluster::PyDriver;
use super::run::{runtime, wait};
use super::session::PySession;
use crate::error::Error;
use crate::events::{Job, Phase, Status};
use crate::monitor::{Address, History, Monitor, Origin, Server, Site};
use crate::settings::Settings;

/// That of the running `SparkContext`, with its process. A forked child has none of its threads.
static CURRENT: Mutex<Option<(u32, Arc<Monitor>)>> = Mutex::new(None);

pub fn current() -> Option<Arc<Monitor>> {
    let current = CURRENT.lock().clone();
    current.filter(|(pid, _)| *pid == std::process::id()).map(|(_, monitor)| monitor)
}

/// Follows one call into the engine. Most only resolve a step, and never become a job.
pub struct Call<'a> {
    job: &'a Job,
    began: Instant,
}

impl<'a> Call<'a> {
    pub fn new(job: &'a Job) -> Self {
        Self { job, began: Instant::now() }
    }

    pub fn goes_on(&self, py: Python) {
        if !self.job.phases().is_empty() {
            self.register(py);
        }
    }

    pub fn end(self, py: Python, error: Option<&Error>) {
        // Printing a plan, or counting its partitions, runs nothing.
        let is_work = |phase| phase != Phase::Running || error.is_some();
        if self.job.has_run_a_plan() || self.job.phases().iter().any(|tally| is_work(tally.phase)) {
            self.register(py);
        }
        if let Some(monitor) = self.job.number().get().and_then(|_| current()) {
            monitor.application.end(self.job, error);
        }
    }

    /// The thread's Python stack is still that of the call.
    fn register(&self, py: Python) {
        if self.job.number().get().is_none()
            && let Some(monitor) = current()
        {
            monitor.application.begin(self.job, origin(py).unwrap_or_default(), self.began);
        }
    }
}

/// No Python code runs here, so a signal's handler cannot either, whose exception would be lost.
/// Even `str` checks for signals, so values are extracted and never displayed.
fn origin(py: Python) -> PyResult<Origin> {
    let text = |value: Bound<PyAny>| value.extract::<String>().ok();
    let modules = py.import("sys")?.getattr("modules")?;
    let mut frame = py.import("sys")?.call_method0("_getframe")?;
    let mut origin = Origin::default();
    while !frame.is_none() {
        let (code, globals) = (frame.getattr("f_code")?, frame.getattr("f_globals")?);
        let module = text(globals.call_method1("get", ("__name__",))?).unwrap_or_default();
        if !module.starts_with("firesteel.") {
            let file = code.getattr("co_filename")?.extract::<String>()?;
            let file = file.rsplit('/').next().unwrap_or_default();
            origin.line = format!("{file}:{}", frame.getattr("f_lineno")?.extract::<u32>()?);
            break;
        }
        let name = code.getattr("co_name")?.extract::<String>()?;
        let is_public = !name.starts_with(['_', '<']) && !module.starts_with("firesteel._missing");
        if is_public || origin.action.is_empty() {
            origin.action = name;
        }
        frame = frame.getattr("f_back")?;
    }
    let class = modules.get_item("firesteel.context")?.getattr("SparkContext")?;
    let workers = class.getattr("_active_spark_context")?.getattr("_workers")?;
    if let Some(properties) = workers.getattr("_thread")?.getattr_opt("properties")? {
        let property = |key| properties.get_item(key).ok().and_then(text);
        origin.description = property("spark.job.description");
        origin.group = property("spark.jobGroup.id");
    }
    Ok(origin)
}

#[pyfunction]
pub fn hide_secrets(settings: BTreeMap<String, String>) -> BTreeMap<String, String> {
    crate::monitor::hide_secrets(settings)
}

#[pyfunction]
pub fn hide_if_secret(settings: BTreeMap<String, String>, key: &str) -> Option<String> {
    crate::monitor::hide_if_secret(&settings, key)
}

#[pyclass(name = "Monitor", module = "firesteel._native", frozen)]
pub struct PyMonitor(Arc<Monitor>, u32);

#[pymethods]
impl PyMonitor {
    #[new]
    fn new(session: &PySession, driver: Option<&PyDriver>) -> PyResult<Self> {
        let engine = || Ok(runtime()?.handle().clone());
        let monitor = Monitor::start(&session.0, driver.map(|driver| driver.0.clone()), engine)?;
        let (monitor, pid) = (Arc::new(monitor), std::process::id());
        // Any earlier one is that of a parent process, whose server cannot be stopped from here.
        std::mem::forget(CURRENT.lock().replace((pid, monitor.clone())));
        Ok(Self(monitor, pid))
    }

    #[getter]
    fn url(&self) -> Option<&str> {
        self.0.url.as_deref()
    }

    fn cancel(&self, group: Option<&str>) {
        self.0.application.cancel(group);
    }

    fn jobs_in(&self, group: Option<&str>) -> Vec<u64> {
        self.0.application.jobs_in(group)
    }

    /// For each retained job, its status in Spark's words and its stages.
    fn jobs(&self) -> BTreeMap<u64, (&'static str, Vec<StageStatus>)> {
        let jobs = self.0.application.run().jobs.into_values().map(|job| {
            let status = match job.status {
                Status::Running => "RUNNING",
                Status::Succeeded => "SUCCEEDED",
                _ => "FAILED",
            };
            let name = format!("{} at {}", job.origin.action, job.origin.line);
            let stages = job.profile.stages.iter().map(|stage| {
                let partitions = job.profile.operator(stage.operator).map_or(0, |it| it.partitions);
                let tasks = stage.tasks;
                (stage.id, name.clone(), partitions, tasks.running, tasks.succeeded, tasks.failed)
            });
            (job.id, (status, stages.collect()))
        });
        jobs.collect()
    }

    fn stop(&self, py: Python) -> PyResult<()> {
        if self.1 != std::process::id() {
            return Ok(());
        }
        CURRENT.lock().take_if(|(_, current)| Arc::ptr_eq(current, &self.0));
        match py.detach(|| self.0.stop()) {
            Some(log) => wait(py, futures::FutureExt::map(log, Ok)),
            None => Ok(()),
        }
    }
}

/// Its id, its name, and its tasks: all, running, succeeded and failed.
type StageStatus = (u64, String, usize, u64, u64, u64);

#[pyclass(name = "HistoryServer", module = "firesteel._native", frozen)]
pub struct PyHistoryServer(Server);

#[pymethods]
impl PyHistoryServer {
    #[new]
    fn new(py: Python, folder: &str, settings: BTreeMap<String, String>) -> PyResult<Self> {
        let settings = Settings::new(settings)?;
        let address = Address::new(&settings, "spark.history.ui.port", 18080)?;
        let history = wait(py, History::open(folder, &settings))?;
        Ok(Self(Server::start(Site::History(history), address)?))
    }

    #[getter]
    fn url(&self) -> &str {
        &self.0.url
    }
}
