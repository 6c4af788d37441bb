//! Asking a silent server, on a new connection, whether it is still at work.
//!
//! Behind a pooler a connection has no lasting id, so any long statement of the same user counts.
//! One that waits for its client does not: this side is waiting too.

use std::time::Duration;

use sqlx::{AssertSqlSafe, Executor};

use super::connection::{Link, Record};
use super::server::{Dialect, Server};
use crate::connectors::network::Activity;

/// An expression that tells one server from another at the same address.
pub fn identity(dialect: Dialect) -> &'static str {
    match dialect {
        Dialect::MySql => "CONCAT_WS(' ', @@hostname, @@port, @@server_id)",
        Dialect::Postgres => "extract(epoch FROM pg_postmaster_start_time())",
    }
}

fn long_statements(dialect: Dialect, seconds: u64) -> String {
    match dialect {
        Dialect::MySql => format!(
            "SELECT COUNT(*) FROM information_schema.processlist \
             WHERE BINARY user = LEFT(USER(), CHAR_LENGTH(USER()) - LOCATE('@', REVERSE(USER()))) \
             AND id <> CONNECTION_ID() AND command IN ('Query', 'Prepare', 'Execute') \
             AND time >= {seconds} AND COALESCE(state, '') NOT IN \
             ('Sending to client', 'Receiving from client', 'Writing to net', 'Reading from net')"
        ),
        Dialect::Postgres => format!(
            "SELECT count(*) FROM pg_stat_activity WHERE usename = session_user \
             AND state IN ('active', 'disabled') AND wait_event_type IS DISTINCT FROM 'Client' \
             AND coalesce(now() - query_start >= interval '{seconds} s', true)"
        ),
    }
}

pub async fn look(server: &Server, running_for: Duration) -> Activity {
    let statements = long_statements(server.dialect, running_for.as_secs().max(1));
    let sql = AssertSqlSafe(format!("SELECT {}, ({statements})", identity(server.dialect)));
    let ask = async |mut link: Link| {
        let row = match &mut link {
            Link::MySql(link) => Record::of(&link.fetch_one(sql).await?, false),
            Link::Postgres(link) => Record::of(&link.fetch_one(sql).await?, false),
        };
        link.close().await;
        Ok(row)
    };
    let answer = match Link::open(server).await {
        Ok(Ok(link)) => ask(link).await,
        Ok(Err(cause)) => Err(cause),
        Err(_) => return Activity::Unknown,
    };
    match answer {
        Ok(row) if row.at(1) != "0" => Activity::Working,
        // A load balancer may have chosen another replica than the request's.
        Ok(row) if server.has_met_only(row.at(0)) => Activity::Idle,
        Err(sqlx::Error::Io(_)) => Activity::Idle,
        _ => Activity::Unknown,
    }
}
