//! What an executor keeps for each driver: its jobs' plans, its files and its Python workers.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use datafusion::physical_plan::ExecutionPlan;
use foldhash::HashMap;
use futures::TryStreamExt;
use parking_lot::Mutex;
use tempfile::TempDir;
use tokio::io::AsyncWriteExt;
use tokio::runtime::Handle;
use tokio::sync::{Notify, OnceCell};

use super::files::{ADDED_FILES, BROADCASTS};
use super::messages::{Description, PythonSettings, SharedFile, Ticket};
use super::transport::Peer;
use super::{Build, Certificates};
use crate::cluster::fragment::{Fragment, Route};
use crate::error::{Error, Result};
use crate::io::{Resources, Task};
use crate::portable::from_bytes;
use crate::workers::WorkerSetup;

const ROLL_CALL: Duration = Duration::from_secs(1);

pub struct Host {
    pub tls: Certificates,
    /// The runtime that computes.
    pub engine: Handle,
    /// Notified when a task starts or ends.
    pub stirred: Notify,
    last_stir: Mutex<Instant>,
    resources: Resources,
    workers: WorkerSetup,
    build: Build,
    folder: TempDir,
    applications: Mutex<HashMap<String, Arc<Application>>>,
}

impl Host {
    pub fn new(
        resources: Resources,
        workers: WorkerSetup,
        tls: Certificates,
        build: Build,
        engine: Handle,
    ) -> Result<Self> {
        Ok(Self {
            folder: private_folder(&resources.spill_dir)?,
            last_stir: Mutex::new(Instant::now()),
            stirred: Notify::new(),
            applications: Mutex::default(),
            tls,
            engine,
            resources,
            workers,
            build,
        })
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn stir(&self) {
        *self.last_stir.lock() = Instant::now();
        self.stirred.notify_one();
    }

    pub fn quiet_for(&self) -> Duration {
        self.last_stir.lock().elapsed()
    }

    /// Tasks may still hold this, and the process is about to end under them.
    pub fn close(&self) {
        self.applications.lock().clear();
        let _ = std::fs::remove_dir_all(self.folder());
    }

    pub fn application(self: &Arc<Self>, ticket: &Ticket) -> Result<Arc<Application>> {
        let mut applications = self.applications.lock();
        if let Some(known) = applications.get(&ticket.application) {
            return Ok(known.clone());
        }
        let application = Arc::new(Application {
            driver: Peer::new("driver", &ticket.driver, &self.tls)?,
            resources: Arc::new(self.resources.with_own_workers()),
            folder: private_folder(self.folder())?,
            id: ticket.application.clone(),
            jobs: Mutex::default(),
            files: tokio::sync::Mutex::default(),
        });
        applications.insert(ticket.application.clone(), application.clone());
        tokio::spawn(self.clone().forget_what_has_ended(application.clone()));
        Ok(application)
    }

    async fn forget_what_has_ended(self: Arc<Self>, application: Arc<Application>) {
        loop {
            tokio::time::sleep(ROLL_CALL).await;
            let known: Vec<_> = application.jobs.lock().keys().copied().collect();
            let path = format!("/{}/ended", application.id);
            let Ok(ended) = application.driver.ask::<Vec<u64>>(&path, &known).await else { break };
            application.jobs.lock().retain(|job, _| !ended.contains(job));
        }
        self.applications.lock().remove(&application.id);
    }
}

fn private_folder(parent: &Path) -> Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    builder.prefix("firesteel-").permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    let folder = std::fs::create_dir_all(parent).and_then(|()| builder.tempdir_in(parent));
    folder
        .map_err(|error| Error::External(format!("Cannot write in {}: {error}.", parent.display())))
}

pub struct Application {
    pub driver: Peer,
    pub resources: Arc<Resources>,
    id: String,
    folder: TempDir,
    jobs: Mutex<HashMap<u64, Arc<OnceCell<Fragments>>>>,
    /// Those that have been fetched.
    files: tokio::sync::Mutex<Vec<SharedFile>>,
}

type Fragments = Vec<Arc<Loaded>>;

/// A fragment, and its plan once a task has needed it.
pub struct Loaded {
    fragment: Fragment,
    pub route: Option<Route>,
    plan: OnceCell<Arc<dyn ExecutionPlan>>,
}

impl Loaded {
    pub async fn plan(&self, task: &Task) -> Result<Arc<dyn ExecutionPlan>> {
        self.plan.get_or_try_init(|| self.fragment.load(task)).await.cloned()
    }
}

impl Application {
    pub fn path(&self, job: u64, rest: &str) -> String {
        format!("/{}/jobs/{job}/{rest}", self.id)
    }

    pub async fn fragment(&self, ticket: &Ticket, host: &Host) -> Result<Arc<Loaded>> {
        let job = self.jobs.lock().entry(ticket.job).or_default().clone();
        let fragments = job.get_or_try_init(|| self.fetch_job(ticket.job, host)).await?;
        fragments.get(ticket.fragment).cloned().ok_or_else(|| Error::internal("no such fragment"))
    }

    async fn fetch_job(&self, job: u64, host: &Host) -> Result<Fragments> {
        // The driver describes a job only to the same build.
        let path = self.path(job, "plan");
        let bytes = self.driver.send(&path, host.build.to_bytes());
        let Description { fragments, files, python } = from_bytes(&bytes.await?)?;
        let mut fetched = self.files.lock().await;
        for (number, file) in files.into_iter().enumerate() {
            if !fetched.contains(&file) {
                self.fetch_file(&self.path(job, &format!("files/{number}")), &file).await?;
                fetched.push(file);
            }
        }
        self.resources.workers.configure(self.worker_setup(python, &host.workers));
        let loaded =
            |(fragment, route)| Arc::new(Loaded { fragment, route, plan: OnceCell::new() });
        Ok(fragments.into_iter().map(loaded).collect())
    }

    async fn fetch_file(&self, path: &str, file: &SharedFile) -> Result<()> {
        let copy = self.folder.path().join(&file.name);
        let failed = |error| Error::External(format!("Cannot write {}: {error}.", copy.display()));
        tokio::fs::create_dir_all(copy.parent().unwrap_or(&copy)).await.map_err(failed)?;
        let mut options = tokio::fs::OpenOptions::new();
        // A script that a job pipes through must stay executable.
        let out = options.write(true).create(true).truncate(true).mode(0o700).open(&copy);
        let mut out = out.await.map_err(failed)?;
        let mut body = self.driver.stream(path, Vec::new()).await?.into_data_stream();
        while let Some(bytes) =
            body.try_next().await.map_err(|error| self.driver.unreachable(&error))?
        {
            out.write_all(&bytes).await.map_err(failed)?;
        }
        out.flush().await.map_err(failed)
    }

    fn worker_setup(&self, driver: PythonSettings, own: &WorkerSetup) -> WorkerSetup {
        let mut setup = own.clone();
        // On a shared disk, the driver's modules can be found where they are.
        setup.module_path.extend(
            driver.module_path.into_iter().filter(|entry| !own.module_path.contains(entry)),
        );
        setup.environment.extend(
            driver.environment.into_iter().map(|(name, value)| (name.into(), value.into())),
        );
        setup.files_dir = self.folder.path().join(ADDED_FILES);
        setup.broadcasts_dir = Some(self.folder.path().join(BROADCASTS));
        setup.stands_for_pyspark = driver.stands_for_pyspark;
        setup
    }
}
