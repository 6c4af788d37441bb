//! The engine's one error type. Its variants say who is at fault.

use std::fmt::Display;

use arrow::error::ArrowError;
use datafusion::error::DataFusionError;
use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, thiserror::Error, Serialize, Deserialize)]
pub enum Error {
    /// A mistake in the program or its data, under Spark's class and condition.
    #[error("{message}")]
    User {
        class: Class,
        #[serde(deserialize_with = "condition")]
        condition: Condition,
        message: String,
    },
    /// Something that Spark does and firesteel does not.
    #[error("firesteel does not support {0}.")]
    Unsupported(String),
    /// A server, the network or the disk failed.
    #[error("{0}")]
    External(String),
    /// Carrying on would drop or change a value.
    #[error("{0}")]
    DataLoss(String),
    /// A record does not fit a sampled schema. The session widens it and reruns where it can.
    #[error("{0}")]
    SchemaMiss(String),
    /// A read broke off and cannot continue where it was. The session reruns it where it can.
    #[error("{0}")]
    Restart(String),
    #[error("The job was cancelled.")]
    Cancelled,
    #[error("Internal error in firesteel: {0}")]
    Internal(String),
}

type Condition = Option<&'static str>;

/// An executor's error. Its condition is a few bytes, once for each failed task.
fn condition<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Condition, D::Error> {
    Ok(Option::<String>::deserialize(from)?.map(|condition| &*condition.leak()))
}

/// The class of `pyspark.errors` that a user's mistake is raised as.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Class {
    Analysis,
    Parse,
    IllegalArgument,
    Arithmetic,
    ArrayIndex,
    DateTime,
    NumberFormat,
    Runtime,
    UnsupportedOperation,
    /// An exception in a user's function.
    Python,
    /// Something that only an older Spark took.
    Upgrade,
    /// Another writer's commit got in the way. The condition says how.
    Conflict,
    /// A Python value of the wrong type.
    Type,
    /// A Python value of the right type that cannot be used.
    Value,
}

impl Class {
    pub fn error(self, condition: &'static str, message: impl Display) -> Error {
        Error::User { class: self, condition: Some(condition), message: message.to_string() }
    }
}

impl Error {
    /// A bad option, setting or argument for which Spark has no condition.
    pub fn argument(message: impl Display) -> Self {
        Self::User { class: Class::IllegalArgument, condition: None, message: message.to_string() }
    }

    pub fn unsupported(what: impl Display) -> Self {
        Self::Unsupported(what.to_string())
    }

    pub fn internal(message: impl Display) -> Self {
        Self::Internal(message.to_string())
    }

    /// The same error, under another condition if it has this one.
    pub fn renamed(self, from: &str, to: &'static str) -> Self {
        match self {
            Self::User { class, condition, message } if condition == Some(from) => {
                class.error(to, message)
            }
            other => other,
        }
    }

    pub fn is_unresolved_column(&self) -> bool {
        self.condition().is_some_and(|condition| condition.starts_with("UNRESOLVED_COLUMN."))
    }

    pub fn condition(&self) -> Option<&'static str> {
        match self {
            Self::User { condition, .. } => *condition,
            _ => None,
        }
    }
}

impl From<DataFusionError> for Error {
    fn from(error: DataFusionError) -> Self {
        let first: &(dyn std::error::Error + 'static) = &error;
        let mut causes = std::iter::successors(Some(first), |cause| cause.source());
        if let Some(ours) = causes.find_map(|cause| cause.downcast_ref::<Self>()) {
            return ours.clone();
        }
        match error.find_root() {
            DataFusionError::ResourcesExhausted(detail) => Self::External(format!(
                "The job needs more memory than spark.firesteel.memory allows: {detail}"
            )),
            DataFusionError::IoError(cause) => Self::External(cause.to_string()),
            _ => Self::internal(error),
        }
    }
}

impl From<Error> for DataFusionError {
    fn from(error: Error) -> Self {
        Self::External(Box::new(error))
    }
}

impl From<ArrowError> for Error {
    fn from(error: ArrowError) -> Self {
        DataFusionError::from(error).into()
    }
}

impl From<tokio::task::JoinError> for Error {
    fn from(error: tokio::task::JoinError) -> Self {
        if error.is_cancelled() { Self::Cancelled } else { Self::internal(error) }
    }
}

/// The five candidates closest to a name that was not found, as `` `a`, `b` ``.
pub fn near_names<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    let name = name.to_lowercase();
    let mut candidates: Vec<_> = candidates.into_iter().collect();
    candidates
        .sort_by_cached_key(|other| (strsim::levenshtein(&name, &other.to_lowercase()), *other));
    let nearest = candidates.iter().take(5).map(|name| format!("`{name}`"));
    nearest.collect::<Vec<_>>().join(", ")
}
