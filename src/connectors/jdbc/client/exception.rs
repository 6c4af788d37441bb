//! Failures as the exceptions that a JDBC driver throws.

use serde::Deserialize;

use crate::connectors::jdbc::dialect::Dialect;
use crate::error::Error;

pub type Thrown<T> = Result<T, Fault>;

pub enum Fault {
    Sql(Box<Exception>),
    /// What has no likeness in a driver, such as a refusal of something that firesteel lacks.
    Engine(Error),
}

/// A `java.sql.SQLException`.
#[derive(Clone)]
pub struct Exception {
    pub class: &'static str,
    pub message: String,
    pub state: Option<String>,
    pub code: i32,
    /// The update counts of the batch that it ended.
    pub counts: Option<Vec<i64>>,
}

/// A failure that the server does not report.
#[derive(Clone, Copy, Deserialize)]
pub enum Misuse {
    CannotConnect,
    ConnectionLost,
    ConnectionClosed,
    StatementClosed,
    ResultClosed,
    ParameterUnset,
    /// An index or another argument that is out of its range.
    BadArgument,
    UnknownLabel,
    NotOnRow,
    ForwardOnly,
    /// A value cannot be read as the type that was asked for.
    BadValue,
    NoRows,
    UnexpectedRows,
    NoTransaction,
    InTransaction,
    SpoiledTransaction,
    UnknownIsolation,
}

impl Exception {
    pub fn new(class: &'static str, state: Option<&str>, message: impl Into<String>) -> Self {
        let state = state.map(str::to_owned);
        Self { class, message: message.into(), state, code: 0, counts: None }
    }
}

impl Misuse {
    pub fn exception(self, dialect: &dyn Dialect, message: impl Into<String>) -> Exception {
        let (class, state) = dialect.misuse(self);
        Exception::new(class, state, message)
    }
}

impl From<Exception> for Fault {
    fn from(exception: Exception) -> Self {
        Self::Sql(Box::new(exception))
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Engine(error)
    }
}
