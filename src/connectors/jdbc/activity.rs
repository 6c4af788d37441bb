//! Asking a silent server, on a new connection, whether it is still at work.
//!
//! Behind a pooler a connection has no lasting id, so any long statement of the same user counts.
//! One that waits for its client does not: this side is waiting too.

use std::time::Duration;

use sqlx::{AssertSqlSafe, Executor};
use tokio::time::timeout;

use super::connection::{Link, Record};
use super::server::{Dialect, Server};
use crate::connectors::network::Activity;

/// An expression that tells one server from another at the same address.
fn identity(dialect: Dialect) -> &'static str {
    match dialect {
        Dialect::MySql => "CONCAT_WS(' ', @@hostname, @@port, @@server_id)",
        Dialect::Postgres => "extract(epoch FROM pg_postmaster_start_time())",
    }
}

/// A query for the server's identity and, on MySQL, the connection's id.
pub fn introduction(dialect: Dialect) -> String {
    let id = if dialect == Dialect::MySql { "CONNECTION_ID()" } else { "NULL" };
    format!("SELECT {}, {id}", identity(dialect))
}

/// A query for the server's identity, the number of statements that may be the silent one, and
/// whether that one may be hidden.
fn question(server: &Server, seconds: u64) -> String {
    let (identity, id) = (identity(server.dialect), server.connection_id.unwrap_or(0));
    match server.dialect {
        // Inside a stored routine or a trigger, a connection is listed under the definer, hidden
        // from those who lack PROCESS, and timed anew for each statement. A restart lowers the ids.
        Dialect::MySql => format!(
            "SELECT {identity}, COUNT(CASE WHEN (id = {id} OR time >= {seconds} AND \
             BINARY user = LEFT(USER(), CHAR_LENGTH(USER()) - LOCATE('@', REVERSE(USER())))) \
             AND id <> CONNECTION_ID() AND command IN ('Query', 'Prepare', 'Execute') \
             AND COALESCE(state, '') NOT IN \
             ('Sending to client', 'Receiving from client', 'Writing to net', 'Reading from net') \
             THEN 1 END), \
             {id} BETWEEN 1 AND CONNECTION_ID() AND COUNT(CASE WHEN id = {id} THEN 1 END) = 0 \
             FROM information_schema.processlist"
        ),
        // A login's default role may not be allowed to see the login's own statements.
        Dialect::Postgres => format!(
            "SET LOCAL ROLE NONE; SELECT {identity}, count(*), 0 FROM pg_stat_activity \
             WHERE usename = session_user AND state IN ('active', 'disabled') \
             AND wait_event_type IS DISTINCT FROM 'Client' \
             AND coalesce(now() - query_start >= interval '{seconds} s', true)"
        ),
    }
}

pub async fn look(server: &Server, running_for: Duration) -> Activity {
    let sql = AssertSqlSafe(question(server, running_for.as_secs().max(1)));
    let ask = async |mut link: Link| {
        let row = match &mut link {
            Link::MySql(link) => Record::of(&link.fetch_one(sql).await?, false),
            Link::Postgres(link) => Record::of(&link.fetch_one(sql).await?, false),
        };
        link.close().await;
        Ok(row)
    };
    let answer = match Link::open(server).await {
        Ok(Ok(link)) => match timeout(running_for, ask(link)).await {
            Ok(answer) => answer,
            // A pooler logs a client in, and then keeps it waiting while its own connections work.
            Err(_) => return Activity::Unknown,
        },
        Ok(Err(cause)) => Err(cause),
        Err(_) => return Activity::Unknown,
    };
    match answer {
        Ok(row) if row.at(1) != "0" => Activity::Working,
        // A load balancer may have chosen another replica than the request's.
        Ok(row) if row.at(2) == "0" && server.has_met_only(row.at(0)) => Activity::Idle,
        Err(sqlx::Error::Io(_)) => Activity::Idle,
        _ => Activity::Unknown,
    }
}
