//! The driver's failures, retold with their cause and the option to change.

use std::io::ErrorKind;

use sqlx::mysql::MySqlDatabaseError;
use sqlx::postgres::PgDatabaseError;

use super::server::{Dialect, Server};
use crate::error::{Class, Error};

/// A shutdown, a killed connection or a timeout on the network.
const MYSQL_LOST: [u16; 7] = [1053, 1152, 1158, 1160, 1161, 1927, 4031];
const TABLE_WAS_REBUILT: u16 = 1412;
const POSTGRES_LOST: [&str; 4] = ["57P01", "57P02", "57P03", "25P03"];
const RETRIES: usize = 3;
const NO_TABLE: [&str; 2] = ["42S02", "42P01"];

pub type Outcome<T> = Result<T, Failure>;

pub struct Failure {
    pub error: Error,
    /// The SQLSTATE, if the server refused something.
    pub state: Option<String>,
    pub detail: String,
}

impl Failure {
    pub fn new(server: &Server, cause: &sqlx::Error) -> Self {
        let refusal = match cause {
            sqlx::Error::Database(refusal) => refusal,
            sqlx::Error::Io(cause) => return lost(server, cause).into(),
            other => return Error::External(format!("{server} failed: {other}")).into(),
        };
        let state = refusal.code().unwrap_or_default().into_owned();
        let number = refusal.try_downcast_ref().map(MySqlDatabaseError::number);
        let postgres = refusal.try_downcast_ref::<PgDatabaseError>();
        let detail = postgres.and_then(PgDatabaseError::detail).unwrap_or_default().to_owned();
        let context = postgres.and_then(PgDatabaseError::r#where).unwrap_or_default();
        let said = [refusal.message(), &detail, context].map(|part| part.trim_end_matches('.'));
        let said = said.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(". ");
        let code = number.map_or_else(|| state.clone(), |number| number.to_string());
        let message = format!("{server} answered: {said} (error {code}).");
        let error = match state.as_str() {
            _ if number.is_some_and(|number| MYSQL_LOST.contains(&number)) => lost(server, said),
            _ if number == Some(TABLE_WAS_REBUILT) => Error::Restart(message),
            state if POSTGRES_LOST.contains(&state) => lost(server, said),
            state if NO_TABLE.contains(&state) => {
                Class::Analysis.error("TABLE_OR_VIEW_NOT_FOUND", message)
            }
            _ => Error::External(message),
        };
        Self { error, state: Some(state), detail }
    }

    pub fn is_missing_table(&self) -> bool {
        self.state.as_deref().is_some_and(|state| NO_TABLE.contains(&state))
    }
}

pub fn lost(server: &Server, cause: impl std::fmt::Display) -> Error {
    Error::Restart(format!("The connection to {server} was lost: {cause}."))
}

/// Runs work that opens its own connection, and again if it loses that.
pub async fn despite_lost_connections<T, F: Future<Output = Result<T, Error>>>(
    work: impl Fn() -> F,
) -> Result<T, Error> {
    for _ in 0..RETRIES {
        match work().await {
            Err(Error::Restart(_)) => {}
            outcome => return outcome,
        }
    }
    work().await
}

/// Whether a server that could not be connected to may be back soon, as after a restart.
pub fn is_away(server: &Server, cause: &sqlx::Error) -> bool {
    match cause {
        // That is how a bad certificate is reported.
        sqlx::Error::Io(cause) => cause.kind() != ErrorKind::InvalidData,
        _ => matches!(Failure::new(server, cause).error, Error::Restart(_)),
    }
}

/// Whether something took the connection, and then dropped it.
pub fn was_cut(cause: &sqlx::Error) -> bool {
    use ErrorKind::*;
    matches!(cause, sqlx::Error::Io(cause)
        if matches!(cause.kind(), UnexpectedEof | ConnectionReset | ConnectionAborted | BrokenPipe))
}

pub fn cannot_connect(server: &Server, cause: &sqlx::Error) -> Error {
    let authority = match server.dialect {
        Dialect::MySql => "sslMode and serverSslCert",
        Dialect::Postgres => "sslmode and sslrootcert",
    };
    let (cause, advice) = match cause {
        sqlx::Error::Database(refusal) if refusal.code().is_some_and(|c| c.starts_with("28")) => {
            (refusal.message().to_owned(), "the options user and password")
        }
        sqlx::Error::Database(refusal) => (refusal.message().to_owned(), "the option url"),
        sqlx::Error::Tls(cause) => (cause.to_string(), authority),
        sqlx::Error::Io(cause) if cause.to_string().contains("certificate") => {
            (cause.to_string(), authority)
        }
        sqlx::Error::Io(cause) => (cause.to_string(), "the host and port in the option url"),
        other => (other.to_string(), "the option url"),
    };
    Error::External(format!("Cannot connect to {server}: {cause}. Check {advice}."))
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { error, state: None, detail: String::new() }
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        failure.error
    }
}

pub trait Refusable<T> {
    /// `None` if the server said no, as it does for want of a privilege.
    fn unless_refused(self) -> Result<Option<T>, Error>;
}

impl<T> Refusable<T> for Outcome<T> {
    fn unless_refused(self) -> Result<Option<T>, Error> {
        match self {
            Err(Failure { state: Some(_), error, .. }) if !matches!(error, Error::Restart(_)) => {
                Ok(None)
            }
            other => Ok(Some(other?)),
        }
    }
}
