//! Sessions, DataFrames and their actions: resolve, execute, commit, cancel.

mod allowance;
mod caches;
mod explain;
mod files;
mod frame;
mod iterate;
mod machine;
mod observations;
mod rdd;
pub mod resources;
mod show;
mod sql;
mod udfs;
mod write;

use std::sync::Arc;

use parking_lot::RwLock;

pub use allowance::Allowance;
pub use frame::{Frame, Table};
pub use iterate::BatchIterator;
pub use show::ShowOptions;
pub use sql::RowChange;

use crate::cluster::{Driver, on_cluster};
use crate::connectors::{self, PythonFormat, PythonSource, Range, delta};
use crate::error::{Error, Result};
use crate::events::Job;
use crate::execute::{Plan, plan_physical};
use crate::io::{Cluster, Resources, Task};
use crate::logical::Node;
use crate::plan::{LocalData, ReadRequest, SqlFunction, TableFunction, Udf};
use crate::resolve::{Context, Relation};
use crate::settings::{DEFAULT_FORMAT, DEFAULT_PARALLELISM, SHOW_PROGRESS, Settings};
use crate::workers::Pool;
use udfs::Registry;

pub struct Session {
    configuration: RwLock<Configuration>,
    resources: Arc<Resources>,
    driver: Option<Arc<Driver>>,
    cores: usize,
    pub names: sql::Names,
    pub udfs: Registry<Udf>,
    pub table_functions: Registry<Arc<TableFunction>>,
    sql_functions: Registry<Arc<SqlFunction>>,
    python_formats: Registry<Arc<dyn PythonFormat>>,
    pub caches: caches::Caches,
}

/// The settings, with what is derived from them.
#[derive(Clone)]
pub struct Configuration {
    pub settings: Arc<Settings>,
    pub context: Arc<Context>,
    pub shows_progress: bool,
}

impl Configuration {
    fn new(settings: Settings) -> Result<Self> {
        Ok(Self {
            context: Arc::new(Context::new(&settings)?),
            shows_progress: settings.flag(SHOW_PROGRESS)?,
            settings: Arc::new(settings),
        })
    }
}

impl Session {
    pub fn new(settings: Settings, driver: Option<Arc<Driver>>) -> Result<Self> {
        let cores = resources::cores(&settings)?;
        let cluster = driver.clone().map(|driver| driver as _);
        let resources = Arc::new(resources::allot(&settings, cores, cluster)?);
        let cores = driver.as_ref().map_or(cores, |cluster| cluster.slots().max(2));
        Ok(Self {
            configuration: RwLock::new(Configuration::new(settings)?),
            resources,
            driver,
            cores,
            names: Default::default(),
            udfs: Default::default(),
            table_functions: Default::default(),
            sql_functions: Default::default(),
            python_formats: Default::default(),
            caches: Default::default(),
        })
    }

    /// Another session of the application. It shares the cores, the memory, the catalog, the global
    /// views and the caches.
    pub fn new_session(&self, settings: Settings) -> Result<Self> {
        Ok(Self {
            configuration: RwLock::new(Configuration::new(settings)?),
            resources: self.resources.clone(),
            driver: self.driver.clone(),
            cores: self.cores,
            names: self.names.for_new_session(),
            udfs: Default::default(),
            table_functions: Default::default(),
            sql_functions: Default::default(),
            python_formats: Default::default(),
            caches: self.caches.for_new_session(),
        })
    }

    /// Cores and memory stay as they were when the session began.
    pub fn configure(&self, settings: Settings) -> Result<()> {
        let (mut new, mut old) = (Configuration::new(settings)?, self.configuration.write());
        Arc::make_mut(&mut new.context).variables = old.context.variables.clone();
        *old = new;
        Ok(())
    }

    pub fn configuration(&self) -> Configuration {
        let configuration = self.configuration.read().clone();
        let context = Arc::new(configuration.context.in_database(&self.names.current_database()));
        Configuration { context, ..configuration }
    }

    pub fn default_parallelism(&self) -> Result<usize> {
        Ok(self.configuration().settings.parsed(DEFAULT_PARALLELISM)?.unwrap_or(self.cores).max(1))
    }

    /// How many partitions run at once.
    pub fn concurrency(&self) -> usize {
        self.resources.slots()
    }

    pub fn pace_allocator(&self) {
        self.resources.pace_allocator();
    }

    pub fn workers(&self) -> &Pool {
        &self.resources.workers
    }

    fn task(&self, job: &Job) -> Task {
        Task { job: job.clone(), resources: self.resources.clone() }
    }

    async fn optimized_plan(&self, relation: &Relation, task: &Task) -> Result<Arc<Node>> {
        relation.optimized_plan(&self.configuration().context, &self.caches.plans(), task).await
    }

    /// The plan that gives a relation's rows, in this process or from the cluster.
    async fn plan(&self, relation: &Relation, task: &Task) -> Result<Plan> {
        let optimized = self.optimized_plan(relation, task).await?;
        let physical = plan_physical(&optimized, task).await?;
        match &self.driver {
            Some(driver) => on_cluster(&physical, driver, task),
            None => Ok(physical.in_process(task)),
        }
    }

    pub fn range(
        self: &Arc<Self>,
        start: i64,
        end: i64,
        step: i64,
        partitions: Option<i64>,
    ) -> Result<Frame> {
        let partitions = match partitions {
            None => self.default_parallelism()?,
            Some(count @ 1..) => count as usize,
            Some(count) => {
                return Err(Error::argument(format!(
                    "The number of partitions must be positive, not {count}."
                )));
            }
        };
        Ok(Frame::new(
            self.clone(),
            Relation::of_source(Arc::new(Range::new(start, end, step, partitions)?))?,
        ))
    }

    pub fn local(self: &Arc<Self>, data: &LocalData) -> Result<Frame> {
        Ok(Frame::new(self.clone(), Relation::of_local(data, self.default_parallelism()?)?))
    }

    pub async fn read(self: &Arc<Self>, request: &ReadRequest, job: &Job) -> Result<Frame> {
        if let Some((name, format)) = self.python_format(request.format.as_deref()) {
            let source = job.unless_cancelled(PythonSource::open(&name, format, request.clone()));
            return Ok(Frame::new(self.clone(), Relation::of_source(Arc::new(source.await?))?));
        }
        let (settings, task) = (self.configuration().settings, self.task(job));
        if request.format.as_deref().or(settings.get(DEFAULT_FORMAT)).is_some_and(delta::is_format)
        {
            return Box::pin(self.read_delta(request, job)).await;
        }
        let mut source = job.unless_cancelled(connectors::open(request, &settings, &task)).await?;
        if source.reads_files() {
            source = Arc::new(files::PathSource::new(source, request, settings)?);
        }
        Ok(Frame::new(self.clone(), Relation::of_source(source)?))
    }
}
