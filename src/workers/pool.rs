//! Worker processes, started on demand and reused.

use std::ffi::OsString;
use std::io::{self, PipeWriter};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::Arc;

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process_group};

use crate::error::{Error, Result};

/// The module path must be set before firesteel can be found.
const BOOTSTRAP: &str = "import sys; sys.path[:] = sys.argv[3:]; \
    from firesteel._worker.main import serve; serve(sys.argv[1], sys.argv[2] == 'true')";

/// How a machine starts its workers. The environment may hold secrets.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct WorkerSetup {
    pub interpreter: PathBuf,
    /// `sys.path`. It must lead to firesteel.
    pub module_path: Vec<PathBuf>,
    /// The whole environment, apart from the hash seed.
    pub environment: Vec<(OsString, OsString)>,
    pub working_dir: PathBuf,
    /// Where `SparkFiles` looks.
    pub files_dir: PathBuf,
    /// On an executor, the folder with copies of the broadcasts, each named by its id.
    pub broadcasts_dir: Option<PathBuf>,
    /// Whether `import pyspark` gives firesteel.
    pub stands_for_pyspark: bool,
}

#[derive(Default)]
pub struct Pool(Mutex<State>);

#[derive(Default)]
struct State {
    setup: Option<Arc<WorkerSetup>>,
    idle: Vec<Worker>,
}

impl std::fmt::Debug for Pool {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Pool")
    }
}

impl Pool {
    /// Workers of another setup end as soon as they are idle.
    pub fn configure(&self, setup: WorkerSetup) {
        let mut state = self.0.lock();
        if state.setup.as_deref() != Some(&setup) {
            *state = State { setup: Some(Arc::new(setup)), idle: Vec::new() };
        }
    }

    pub fn setup(&self) -> Option<Arc<WorkerSetup>> {
        self.0.lock().setup.clone()
    }

    pub fn end_idle_workers(&self) {
        self.0.lock().idle.clear();
    }

    /// It never waits for a busy worker, since that one may be waiting for this one's output.
    pub fn lease(&self) -> Result<Worker> {
        let mut state = self.0.lock();
        while let Some(mut worker) = state.idle.pop() {
            if worker.is_ours() && matches!(worker.process.try_wait(), Ok(None)) {
                return Ok(worker);
            }
        }
        let setup = state.setup.clone().ok_or_else(|| Error::internal("no setup for workers"))?;
        drop(state);
        Worker::start(setup.clone()).map_err(|error| {
            let interpreter = setup.interpreter.display();
            Error::External(format!("Cannot start a Python worker with {interpreter}: {error}."))
        })
    }

    /// Takes back a worker that has completed its task, unless `most_idle` are waiting already.
    pub fn release(&self, worker: Worker, most_idle: usize) {
        let mut state = self.0.lock();
        if state.setup.as_ref() == Some(&worker.setup) && state.idle.len() < most_idle {
            state.idle.push(worker);
        }
    }
}

/// Dropping it ends the process.
pub struct Worker {
    process: Child,
    socket: UnixStream,
    /// When this closes, even because the driver was killed, the system ends the worker and its
    /// children, whatever they are doing.
    _lifeline: PipeWriter,
    setup: Arc<WorkerSetup>,
    parent: u32,
    ending: Option<String>,
}

impl Worker {
    /// The worker finds its socket as stdin and its lifeline as stdout, and moves both away.
    fn start(setup: Arc<WorkerSetup>) -> io::Result<Self> {
        let ((socket, their_socket), (their_lifeline, lifeline)) =
            (UnixStream::pair()?, io::pipe()?);
        socket.set_nonblocking(true)?;
        let process = Command::new(&setup.interpreter)
            .args(["-c", BOOTSTRAP])
            .arg(&setup.files_dir)
            .arg(setup.stands_for_pyspark.to_string())
            .args(&setup.module_path)
            .current_dir(&setup.working_dir)
            .env_clear()
            .envs(setup.environment.iter().cloned())
            // Every worker must send a key to the same partition.
            .env("PYTHONHASHSEED", "0")
            .stdin(OwnedFd::from(their_socket))
            .stdout(their_lifeline)
            // Ctrl-C is the driver's to handle.
            .process_group(0)
            .spawn()?;
        Ok(Self {
            process,
            socket,
            _lifeline: lifeline,
            setup,
            parent: std::process::id(),
            ending: None,
        })
    }

    /// A forked child inherits its parent's pool.
    fn is_ours(&self) -> bool {
        self.parent == std::process::id()
    }

    pub fn connect(&self) -> Result<tokio::net::UnixStream> {
        let stream = self.socket.try_clone().and_then(tokio::net::UnixStream::from_std);
        stream.map_err(|error| Error::External(format!("Cannot reach a Python worker: {error}.")))
    }

    /// Ends the process and its children if they still run, and says how it ended.
    pub fn end(&mut self) -> String {
        let stop = || {
            // It fails only if the worker and its children have all gone.
            let _ = kill_process_group(Pid::from_child(&self.process), Signal::KILL);
            let status = self.process.kill().and_then(|()| self.process.wait());
            status.map_or_else(|error| error.to_string(), |status| status.to_string())
        };
        self.ending.get_or_insert_with(stop).clone()
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        if self.is_ours() {
            self.end();
        }
    }
}
