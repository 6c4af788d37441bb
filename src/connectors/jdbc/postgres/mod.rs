//! What is particular to PostgreSQL, with pgjdbc's properties and types.

mod binary_copy;
mod catalog;
mod client;
mod computed;
mod connect;
mod decode;
mod describe;
mod encode;
mod markers;
mod read;
mod statements;
mod types;
mod write;

use async_trait::async_trait;

pub use decode::Form;

use super::clock::Clock;
use super::column::Column;
use super::connection::Connection;
use super::dialect::{Dialect, Verdict};
use super::link::{Link, Linked, Refusal};
use super::relation::Relation;
use super::server::Server;
use crate::error::Result;
use crate::plan::DataType;

/// Tells one server from another at the same address.
const IDENTITY: &str = "extract(epoch FROM pg_postmaster_start_time())";

/// Lets a transaction idle while its client works. By default the server takes two hours to notice
/// a lost connection, and all that time holds the locks that the next try waits for.
///
/// Nothing is ever set for the session, which a pooler would hand on to other clients.
const STAY_ALIVE: &str = "SET LOCAL idle_in_transaction_session_timeout = 0; \
    SELECT set_config('tcp_keepalives_idle', '60', true), \
           set_config('tcp_keepalives_interval', '10', true) \
    WHERE current_setting('tcp_keepalives_idle', true)::int NOT BETWEEN 1 AND 7199";

pub struct Postgres;

#[async_trait]
impl Dialect for Postgres {
    fn name(&self) -> &'static str {
        "PostgreSQL"
    }

    fn quote(&self, name: &str) -> String {
        format!("\"{}\"", name.replace('"', "\"\""))
    }

    fn marker(&self, number: usize) -> String {
        format!("${number}")
    }

    fn native_sql(&self, text: &str, has_markers: bool) -> String {
        markers::translate(text, has_markers)
    }

    async fn connect(
        &self,
        server: &Server,
        host: &str,
        port: u16,
    ) -> Result<Linked<Box<dyn Link>>> {
        connect::connect(server, host, port).await
    }

    async fn start_session(&self, connection: &mut Connection) -> Result<()> {
        connect::start_session(connection).await
    }

    fn introduction(&self) -> String {
        format!("SELECT {IDENTITY}, NULL")
    }

    /// A login's default role may not be allowed to see the login's own statements.
    fn activity_query(&self, _: &Server, seconds: u64) -> String {
        format!(
            "SET LOCAL ROLE NONE; SELECT {IDENTITY}, count(*), 0 FROM pg_stat_activity \
             WHERE usename = session_user AND state IN ('active', 'disabled') \
             AND wait_event_type IS DISTINCT FROM 'Client' \
             AND coalesce(now() - query_start >= interval '{seconds} s', true)"
        )
    }

    fn verdict(&self, refusal: &Refusal) -> Verdict {
        match refusal.state.as_str() {
            // A shutdown, a crash, a start, and a session that idled too long.
            "57P01" | "57P02" | "57P03" | "57P05" | "25P03" => Verdict::Lost,
            // PgBouncer reports a server that it has lost as a violation of the protocol.
            "08P01" if refusal.message.starts_with("server conn crashed") => Verdict::Lost,
            // A standby also reports a conflict with its recovery in these two ways.
            "40001" | "40P01" => Verdict::Conflict,
            "42P01" => Verdict::MissingTable,
            "42501" => Verdict::Denied,
            "23505" => Verdict::DuplicateKey,
            _ => Verdict::Final,
        }
    }

    async fn clock(&self, _: &mut Connection) -> Result<Clock> {
        Ok(Clock::local())
    }

    async fn describe(
        &self,
        connection: &mut Connection,
        relation: &Relation,
        local_time: DataType,
    ) -> Result<Vec<Column>> {
        describe::describe(connection, relation, local_time).await
    }
}
