//! All that differs between the kinds of server. No code outside a server's folder asks which kind
//! it talks to.

mod reading;
mod statements;
mod writing;

use async_trait::async_trait;

pub use reading::{Correction, Reading, SharedSnapshot, Sharing, SplitQuery};
pub use statements::{BatchFailure, Habits, Statements};
pub use writing::{StagingLock, Writing};

use super::clock::{Clock, ClockChange};
use super::column::Column;
use super::connection::Connection;
use super::link::{Link, Linked, Refusal};
use super::relation::Relation;
use super::server::Server;
use crate::error::Result;
use crate::plan::DataType;

/// What a refusal means for the work in hand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    /// The server ended the session.
    Lost,
    /// The transaction was undone for another's sake, and may succeed if it runs again.
    Conflict,
    MissingTable,
    DuplicateKey,
    /// The account lacks a right.
    Denied,
    Final,
}

#[async_trait]
pub trait Dialect: Reading + Writing + Statements + Send + Sync {
    fn name(&self) -> &'static str;

    fn quote(&self, name: &str) -> String;

    /// The marker of a statement's parameter, counted from 1.
    fn marker(&self, number: usize) -> String;

    /// SQL that was written for the JDBC driver, as the server takes it. With `has_markers`, a
    /// lone `?` is a parameter.
    fn native_sql(&self, text: &str, has_markers: bool) -> String;

    /// Logs in. The outer error is a fault in the properties.
    async fn connect(
        &self,
        server: &Server,
        host: &str,
        port: u16,
    ) -> Result<Linked<Box<dyn Link>>>;

    /// Applies the properties that a login cannot carry.
    async fn start_session(&self, connection: &mut Connection) -> Result<()>;

    /// A query for a text that tells this server from others at the same address, and for the
    /// connection's id if it has a lasting one.
    fn introduction(&self) -> String;

    /// A query for the server's identity, the number of statements that may be the one that has
    /// been silent for so long, and whether that one may be hidden.
    fn activity_query(&self, server: &Server, seconds: u64) -> String;

    fn verdict(&self, refusal: &Refusal) -> Verdict;

    async fn clock(&self, connection: &mut Connection) -> Result<Clock>;

    /// The changes of the session's zone, in order, if the server passes instants through its
    /// local time.
    async fn clock_changes(&self, _: &mut Connection) -> Result<Vec<ClockChange>> {
        Ok(Vec::new())
    }

    /// `local_time` is the type for a time without a zone.
    async fn describe(
        &self,
        connection: &mut Connection,
        relation: &Relation,
        local_time: DataType,
    ) -> Result<Vec<Column>>;
}
