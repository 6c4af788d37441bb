//! A script's connection: one call at a time, each of which can be stopped.

use std::future::pending;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::thread::{self, ThreadId};
use std::time::Duration;

use serde::Deserialize;
use tokio::sync::Mutex;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::exception::{Fault, Misuse, Thrown};
use super::results::{ResultColumn, ResultRows};
use super::session::{Context, Fact, Isolation, Mode, Savepoint, Session};
use crate::connectors::jdbc::connection::{Connection, open_link};
use crate::connectors::jdbc::failure::cannot_connect;
use crate::connectors::jdbc::link::{CancelKey, LinkError, Parameter};
use crate::connectors::jdbc::server::Server;
use crate::error::{Error, Result};
use crate::events::Job;
use crate::settings::{Options, Settings};

/// How long a statement gets to stop, before its connection is closed.
const GRACE: Duration = Duration::from_secs(10);
/// A cancellation that arrives between two statements stops neither, so it is repeated.
const CANCEL_AGAIN: Duration = Duration::from_millis(250);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stop {
    Timeout,
    Request,
}

#[derive(Clone, Copy, Deserialize)]
pub enum Listed {
    Catalogs,
    Schemas,
    Tables,
    Columns,
    PrimaryKeys,
}

/// A question of `DatabaseMetaData`. `None` matches everything.
pub struct Listing {
    pub of: Listed,
    pub catalog: Option<String>,
    pub schema: Option<String>,
    pub table: Option<String>,
    /// The pattern of a column's name, or the types of table with commas between them.
    pub detail: Option<String>,
}

pub struct Client {
    pub(super) context: Arc<Context>,
    /// `None` once it is closed or lost. A call takes it out, so one that is dropped halfway
    /// closes it.
    session: Mutex<Option<Session>>,
    mode: parking_lot::Mutex<Mode>,
    /// The thread whose call has the session.
    caller: parking_lot::Mutex<Option<ThreadId>>,
    process: u32,
}

/// `None` if the work did not end in time.
async fn wind_down<T>(key: CancelKey, mut work: Pin<&mut impl Future<Output = T>>) -> Option<T> {
    let insist = async {
        loop {
            // The work waits meanwhile, so that the cancellation cannot hit a later statement.
            let _may_have_ended = key.cancel().await;
            if let Ok(outcome) = timeout(CANCEL_AGAIN, work.as_mut()).await {
                return outcome;
            }
        }
    };
    timeout(GRACE, insist).await.ok()
}

impl Client {
    /// The options are the URL and the driver's properties.
    pub async fn open(
        options: &Options,
        settings: &Settings,
        login_timeout: Option<Duration>,
    ) -> Thrown<Self> {
        let mut server = Server::new(options, settings)?;
        server.connect_timeout = login_timeout.unwrap_or(server.connect_timeout);
        let server = Arc::new(server);
        let (dialect, properties) = (server.dialect(), server.properties());
        let habits = dialect.habits(&server)?;
        let unreachable = |error: Error| match error {
            Error::External(why) | Error::Restart(why) => {
                Misuse::CannotConnect.exception(dialect, why).into()
            }
            other => Fault::Engine(other),
        };
        let link = open_link(&server).await?.map_err(|cause| match cause {
            LinkError::Refused(refusal) => dialect.exception(&refusal).into(),
            other => unreachable(cannot_connect(&server, other)),
        })?;
        let mut connection = Connection::start(&server, link).await.map_err(unreachable)?;
        let zones = dialect.clock(&mut connection).await.map_err(unreachable)?.zones()?;
        let (auto_commit, read_only) = (habits.starts_in_auto_commit, habits.starts_read_only);
        let mode = Mode { auto_commit, read_only, ..Mode::default() };
        let context = Arc::new(Context { dialect, habits, properties, zones });
        let mut session = Session::new(connection, context.clone());
        session.set_mode(mode.clone()).await?;
        let session = Mutex::new(Some(session));
        Ok(Self {
            context,
            session,
            mode: mode.into(),
            caller: None.into(),
            process: std::process::id(),
        })
    }

    pub fn misuse(&self, misuse: Misuse, message: &str) -> Fault {
        self.context.misuse(misuse, message)
    }

    /// A forked child shares the socket with its parent, and must leave it alone.
    pub fn is_closed(&self) -> bool {
        self.process != std::process::id()
            || self.session.try_lock().is_ok_and(|session| session.is_none())
    }

    pub fn check_open(&self) -> Thrown<()> {
        if self.is_closed() { Err(self.closed()) } else { Ok(()) }
    }

    fn closed(&self) -> Fault {
        let message = "The connection is closed, or was lost. Open another with getConnection.";
        self.misuse(Misuse::ConnectionClosed, message)
    }

    /// A signal's handler runs inside the call that it interrupts, and would wait for it for ever.
    fn check_not_reentered(&self) -> Thrown<()> {
        let message = "The connection is busy with the call that this signal interrupted. \
                       Raise an exception from the handler, which stops that call.";
        match *self.caller.lock() == Some(thread::current().id()) {
            true => Err(self.misuse(Misuse::InTransaction, message)),
            false => Ok(()),
        }
    }

    /// Runs work on the session, and has the server stop it when the job is cancelled or `stop`
    /// resolves.
    pub(super) async fn until<T>(
        &self,
        job: &Job,
        stop: impl Future<Output = Stop>,
        work: impl AsyncFnOnce(&mut Session) -> Thrown<T>,
    ) -> Thrown<T> {
        self.check_open()?;
        self.check_not_reentered()?;
        let mut slot = job.unless_cancelled(async { Ok(self.session.lock().await) }).await?;
        let mut session = slot.take().ok_or_else(|| self.closed())?;
        let (key, stopping) = (session.connection.link.cancel_key(), CancellationToken::new());
        session.stopping = stopping.clone();
        *self.caller.lock() = Some(thread::current().id());
        let outcome = {
            let mut work = pin!(work(&mut session));
            tokio::select! {
                biased;
                outcome = &mut work => outcome,
                stop = job.unless_cancelled(async { Ok(stop.await) }) => {
                    stopping.cancel();
                    let message = "The statement did not stop, so its connection was closed.";
                    let outcome = wind_down(key, work).await;
                    let outcome = outcome.ok_or_else(|| self.misuse(Misuse::ConnectionLost, message))?;
                    self.stopped(stop, outcome)
                }
            }
        };
        *self.caller.lock() = None;
        self.mode.lock().clone_from(&session.mode);
        *slot = Some(session).filter(|session| !session.is_broken);
        outcome
    }

    fn stopped<T>(&self, stop: Result<Stop>, outcome: Thrown<T>) -> Thrown<T> {
        let Some(mut exception) = self.context.dialect.stopped(stop?) else { return outcome };
        if let Err(Fault::Sql(cause)) = outcome {
            exception.counts = cause.counts;
        }
        Err(exception.into())
    }

    async fn with<T>(
        &self,
        job: &Job,
        work: impl AsyncFnOnce(&mut Session) -> Thrown<T>,
    ) -> Thrown<T> {
        self.until(job, pending(), work).await
    }

    /// Undoes the open transaction, and has released its locks when it returns.
    pub async fn close(&self) -> Thrown<()> {
        if self.is_closed() {
            return Ok(());
        }
        self.check_not_reentered()?;
        let Some(mut session) = self.session.lock().await.take() else { return Ok(()) };
        if session.is_in_transaction() {
            session.roll_back().await;
        }
        session.connection.close().await;
        Ok(())
    }

    /// A connection that does not answer in time is closed.
    pub async fn is_valid(&self, job: &Job, limit: Option<Duration>) -> bool {
        let ping = self.with(job, async |session| {
            let _spoiled_transactions_refuse = session.run("SELECT 1").await;
            Ok(!session.is_broken)
        });
        tokio::select! {
            answer = ping => answer.unwrap_or(false),
            () = after(limit) => false,
        }
    }

    pub fn mode(&self) -> Thrown<Mode> {
        self.check_open().map(|()| self.mode.lock().clone())
    }

    pub async fn change_mode(&self, job: &Job, change: impl FnOnce(&mut Mode)) -> Thrown<()> {
        self.with(job, async |session| {
            let mut mode = session.mode.clone();
            change(&mut mode);
            session.set_mode(mode).await
        })
        .await
    }

    /// The level is one of `java.sql.Connection`'s numbers.
    pub async fn set_isolation(&self, job: &Job, level: i32) -> Thrown<()> {
        let Some(isolation) = Isolation::ALL.into_iter().find(|each| *each as i32 == level) else {
            let message = format!("The isolation level must be 1, 2, 4 or 8, not {level}.");
            return Err(self.misuse(Misuse::UnknownIsolation, &message));
        };
        self.change_mode(job, |mode| mode.isolation = Some(isolation)).await
    }

    pub async fn isolation(&self, job: &Job) -> Thrown<i32> {
        if let Some(isolation) = self.mode()?.isolation {
            return Ok(isolation as i32);
        }
        let name = self.fact(job, Fact::Isolation).await?.unwrap_or_default().replace('-', " ");
        let found = Isolation::ALL.into_iter().find(|each| each.sql().eq_ignore_ascii_case(&name));
        let message = format!("The server's isolation level is unknown: {name}.");
        found.map(|each| each as i32).ok_or_else(|| self.misuse(Misuse::UnknownIsolation, &message))
    }

    pub async fn end_transaction(&self, job: &Job, commits: bool) -> Thrown<()> {
        self.with(job, async |session| session.end_transaction(commits).await).await
    }

    pub async fn savepoint(&self, job: &Job, action: Savepoint, name: &str) -> Thrown<()> {
        self.with(job, async |session| session.savepoint(action, name).await).await
    }

    async fn value(
        &self,
        job: &Job,
        query: &str,
        parameters: &[Parameter],
    ) -> Thrown<Option<String>> {
        let answer = self.with(job, async |session| session.ask(query, parameters).await).await?;
        let (row, last) = (answer.records().next(), answer.headings.last());
        Ok(row.zip(last).and_then(|(row, last)| row.get(&last.name).map(str::to_owned)))
    }

    pub async fn fact(&self, job: &Job, fact: Fact) -> Thrown<Option<String>> {
        self.value(job, self.context.dialect.fact_query(fact), &[]).await
    }

    pub fn quoted(&self, name: &str) -> String {
        self.context.dialect.quote(name)
    }

    /// The server's number for a type.
    pub async fn type_id(&self, job: &Job, name: &str) -> Thrown<u32> {
        let id = self.value(job, self.context.dialect.type_query()?, &[name.into()]).await?;
        let message = format!("The server has no type {name}.");
        id.and_then(|id| id.parse().ok()).ok_or_else(|| self.misuse(Misuse::BadArgument, &message))
    }

    pub async fn list(&self, job: &Job, listing: &Listing) -> Thrown<ResultRows> {
        let (query, parameters) =
            self.context.dialect.listing_query(listing, &self.context.properties)?;
        self.with(job, async |session| {
            let answer = session.ask(&query, &parameters).await?;
            session.rows(answer).await
        })
        .await
    }

    /// A result's columns, with what their tables say of them.
    pub async fn describe(&self, job: &Job, rows: &ResultRows) -> Thrown<Vec<ResultColumn>> {
        self.with(job, async |session| {
            let dialect = self.context.dialect;
            let columns =
                dialect.result_columns(&mut session.connection, rows.headings(), true).await;
            session.checked(columns)
        })
        .await
    }
}

impl Drop for Client {
    /// In a forked child, closing the socket would also take it from the parent's poller.
    fn drop(&mut self) {
        if self.process != std::process::id() {
            std::mem::forget(self.session.get_mut().take());
        }
    }
}

/// Without a limit it never resolves.
pub(super) async fn after(limit: Option<Duration>) {
    match limit {
        Some(limit) => sleep(limit).await,
        None => pending().await,
    }
}
