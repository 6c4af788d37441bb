//! What drivers, executors and the scheduler say to each other beside Ballista's own calls.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::cluster::fragment::{Fragment, Route};
use crate::error::{Error, Result};
use crate::events::Event;
use crate::portable::layout_of_build;

/// What must be the same on every member. It is always the first thing sent, as plain text.
#[derive(Clone, Debug)]
pub struct Build(String);

impl Build {
    /// `description` tells apart the extension's files and the versions of Python.
    pub fn new(description: &str) -> Self {
        Self(format!("{description}, layout {:x}", layout_of_build()))
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        self.0.clone().into_bytes()
    }

    pub fn check(&self, own_role: &str, theirs: &[u8], their_role: &str) -> Result<()> {
        if self.0.as_bytes() == theirs {
            return Ok(());
        }
        let theirs = String::from_utf8_lossy(theirs);
        Err(Error::External(format!(
            "Version mismatch: this {own_role} runs {self}, but the {their_role} runs {theirs}. \
             Install the same wheel, on the same version of Python, on every machine."
        )))
    }
}

impl fmt::Display for Build {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ExecutorInfo {
    pub address: String,
    pub cores: usize,
}

/// Where an executor finds a fragment. It is all that the scheduler knows of one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ticket {
    pub driver: String,
    /// Tells apart the drivers that have had one address.
    pub application: String,
    pub job: u64,
    pub fragment: usize,
}

#[derive(Serialize, Deserialize)]
pub struct Description {
    /// The last one gives the job's result, and has no route.
    pub fragments: Vec<(Fragment, Option<Route>)>,
    pub files: Vec<SharedFile>,
    pub python: PythonSettings,
}

/// A file of the driver's that Python functions need.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SharedFile {
    pub on_driver: PathBuf,
    /// Relative to the application's folder on an executor.
    pub name: PathBuf,
}

/// The driver's share in how workers start.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct PythonSettings {
    pub module_path: Vec<PathBuf>,
    pub environment: Vec<(String, String)>,
    pub stands_for_pyspark: bool,
}

/// What a task tells its driver, at its start, its end and often in between. The answer is whether
/// the driver still wants it.
#[derive(Serialize, Deserialize)]
pub struct Report {
    pub attempt: u128,
    pub fragment: usize,
    pub partition: usize,
    pub events: Vec<Event>,
    pub state: State,
}

#[derive(Serialize, Deserialize)]
pub enum State {
    Running,
    Finished,
    Failed(Error),
    /// It was not wanted, or Ballista will run it again.
    Stopped,
}
