//! A user's Python function, as the engine carries it: pickled, with all that it needs to run.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::types::DataType;

#[derive(Clone, Serialize, Deserialize)]
pub struct PythonFunction {
    /// Unique among the driver's functions.
    pub id: u64,
    pub name: String,
    #[serde(with = "serde_bytes")]
    pub pickled: Vec<u8>,
    pub batching: Batching,
    pub broadcasts: Vec<Broadcast>,
    pub files: Vec<AddedFile>,
}

/// The session's settings for the batches that a function is given.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Batching {
    /// The most in one batch.
    pub rows: Option<NonZero<usize>>,
    /// The time zone in which pandas sees timestamps.
    pub zone: String,
}

impl PythonFunction {
    pub fn set_batching(self: &mut Arc<Self>, batching: &Batching) {
        if self.batching != *batching {
            Arc::make_mut(self).batching = batching.clone();
        }
    }
}

/// A pickled value in a file, which a worker loads once and keeps.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Broadcast {
    pub id: u64,
    pub path: PathBuf,
}

/// A file or folder that a worker expects under the same name in its folder of added files.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AddedFile {
    pub path: PathBuf,
    pub is_importable: bool,
}

/// A closure may hold a password.
impl fmt::Debug for PythonFunction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

impl PartialEq for PythonFunction {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Eq for PythonFunction {}

impl Hash for PythonFunction {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.id.hash(state);
    }
}

/// A function that expressions call.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Udf {
    pub function: Arc<PythonFunction>,
    pub kind: UdfKind,
    pub output: DataType,
    /// The names under which the last arguments are passed.
    pub keywords: Arc<[String]>,
    pub is_deterministic: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum UdfKind {
    /// Answers each batch before it takes the next.
    Scalar,
    /// Takes all of a partition's batches, at its own pace.
    Iterator,
    /// Its one argument is the list of a group's rows.
    Aggregate,
    /// An aggregate over window frames. It takes each row's number in its window partition, the
    /// numbers of its frame's first and last row, and the row.
    Window,
}
