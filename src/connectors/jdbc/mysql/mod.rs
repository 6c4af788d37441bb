//! What is particular to MySQL and MariaDB, with Connector/J's properties and types.

mod catalog;
mod client;
mod connect;
mod decode;
mod describe;
mod encode;
mod keys;
mod overwrite;
mod read;
mod repeated_hours;
mod snapshot;
mod statements;
mod write;
mod zone;

use async_trait::async_trait;

pub use decode::Form;

use super::clock::{Clock, ClockChange};
use super::column::Column;
use super::connection::Connection;
use super::dialect::{Dialect, Verdict};
use super::link::{Link, Linked, Refusal};
use super::relation::Relation;
use super::server::Server;
use crate::error::Result;
use crate::plan::DataType;

/// Tells one server from another at the same address.
const IDENTITY: &str = "CONCAT_WS(' ', @@hostname, @@port, @@server_id)";

pub struct MySql;

#[async_trait]
impl Dialect for MySql {
    fn name(&self) -> &'static str {
        "MySQL"
    }

    fn quote(&self, name: &str) -> String {
        format!("`{}`", name.replace('`', "``"))
    }

    fn marker(&self, _: usize) -> String {
        "?".to_owned()
    }

    fn native_sql(&self, text: &str, _: bool) -> String {
        text.to_owned()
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
        format!("SELECT {IDENTITY}, CONNECTION_ID()")
    }

    /// Inside a stored routine or a trigger, a connection is listed under the definer, hidden from
    /// those who lack PROCESS, and timed anew for each statement. A restart lowers the ids.
    fn activity_query(&self, server: &Server, seconds: u64) -> String {
        let id = server.connection_id.unwrap_or(0);
        format!(
            "SELECT {IDENTITY}, COUNT(CASE WHEN (id = {id} OR time >= {seconds} AND \
             BINARY user = LEFT(USER(), CHAR_LENGTH(USER()) - LOCATE('@', REVERSE(USER())))) \
             AND id <> CONNECTION_ID() AND command IN ('Query', 'Prepare', 'Execute') \
             AND COALESCE(state, '') NOT IN \
             ('Sending to client', 'Receiving from client', 'Writing to net', 'Reading from net') \
             THEN 1 END), \
             {id} BETWEEN 1 AND CONNECTION_ID() AND COUNT(CASE WHEN id = {id} THEN 1 END) = 0 \
             FROM information_schema.processlist"
        )
    }

    fn verdict(&self, refusal: &Refusal) -> Verdict {
        match refusal.number.unwrap_or_default() {
            // A shutdown, a killed connection or a timeout on the network.
            1053 | 1152 | 1158 | 1160 | 1161 | 1927 | 4031 => Verdict::Lost,
            // A deadlock, a table that was rebuilt under a snapshot, and a group's veto.
            1213 | 1412 | 3101 => Verdict::Conflict,
            1044 | 1142 => Verdict::Denied,
            1062 => Verdict::DuplicateKey,
            _ if refusal.state == "42S02" => Verdict::MissingTable,
            _ => Verdict::Final,
        }
    }

    async fn clock(&self, connection: &mut Connection) -> Result<Clock> {
        connect::clock(connection).await
    }

    async fn clock_changes(&self, connection: &mut Connection) -> Result<Vec<ClockChange>> {
        zone::clock_changes(connection).await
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
