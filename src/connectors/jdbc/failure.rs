//! A connection's failures, retold with their cause and the option to change.

use std::io::ErrorKind;

use super::dialect::Verdict;
use super::link::{LinkError, Refusal};
use super::server::Server;
use crate::error::{Class, Error};

const RETRIES: usize = 3;

pub type Outcome<T> = Result<T, Failure>;

pub struct Failure {
    pub error: Error,
    /// What the server said, if it refused something.
    pub refusal: Option<Box<Refusal>>,
    pub verdict: Verdict,
}

impl Failure {
    pub fn new(server: &Server, cause: LinkError) -> Self {
        let refusal = match cause {
            LinkError::Refused(refusal) => refusal,
            LinkError::Io(cause) => return lost(server, cause).into(),
            LinkError::Unusable(why) => {
                return Error::External(format!("{server} failed: {why}")).into();
            }
        };
        let code = refusal.number.map_or_else(|| refusal.state.clone(), |n| n.to_string());
        let message = format!("{server} answered: {} (error {code}).", refusal.message);
        let verdict = server.dialect().verdict(&refusal);
        let error = match verdict {
            Verdict::Lost => lost(server, &refusal.message),
            Verdict::Conflict => Error::Restart(message),
            Verdict::MissingTable => Class::Analysis.error("TABLE_OR_VIEW_NOT_FOUND", message),
            Verdict::DuplicateKey | Verdict::Denied | Verdict::Final => Error::External(message),
        };
        Self { error, refusal: Some(Box::new(refusal)), verdict }
    }

    pub fn number(&self) -> Option<u16> {
        self.refusal.as_ref()?.number
    }

    /// The SQLSTATE, or nothing.
    pub fn state(&self) -> &str {
        self.refusal.as_ref().map_or("", |refusal| &refusal.state)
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
pub fn is_away(server: &Server, cause: &LinkError) -> bool {
    match cause {
        LinkError::Io(cause) => cause.kind() != ErrorKind::InvalidData,
        LinkError::Refused(refusal) => server.dialect().verdict(refusal) == Verdict::Lost,
        LinkError::Unusable(_) => false,
    }
}

/// Whether something took the connection, and then dropped it.
pub fn was_cut(cause: &LinkError) -> bool {
    use ErrorKind::*;
    matches!(cause, LinkError::Io(cause)
        if matches!(cause.kind(), UnexpectedEof | ConnectionReset | ConnectionAborted | BrokenPipe))
}

pub fn cannot_connect(server: &Server, cause: LinkError) -> Error {
    let why = match cause {
        LinkError::Refused(Refusal { state, message, .. }) if state.starts_with("28") => {
            format!("{message}. Check the options user and password.")
        }
        LinkError::Refused(refusal) => format!("{}. Check the option url.", refusal.message),
        LinkError::Io(cause) => format!("{cause}. Check the host and port in the option url."),
        LinkError::Unusable(why) => why,
    };
    Error::External(format!("Cannot connect to {server}: {why}"))
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let is_lost = matches!(error, Error::Restart(_));
        Self { error, refusal: None, verdict: if is_lost { Verdict::Lost } else { Verdict::Final } }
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

    /// `None` if the server said no for this reason.
    fn unless(self, verdict: Verdict) -> Result<Option<T>, Error>;
}

impl<T> Refusable<T> for Outcome<T> {
    fn unless_refused(self) -> Result<Option<T>, Error> {
        match self {
            Err(Failure { refusal: Some(_), error, .. }) if !matches!(error, Error::Restart(_)) => {
                Ok(None)
            }
            other => Ok(Some(other?)),
        }
    }

    fn unless(self, verdict: Verdict) -> Result<Option<T>, Error> {
        match self {
            Err(failure) if failure.verdict == verdict => Ok(None),
            other => Ok(Some(other?)),
        }
    }
}
