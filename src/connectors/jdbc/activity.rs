//! Asking a silent server, on a new connection, whether it is still at work.
//!
//! Behind a pooler a connection has no lasting id, so any long statement of the same user counts.
//! One that waits for its client does not: this side is waiting too.

use std::time::Duration;

use tokio::time::timeout;

use super::connection::{Answer, exchange, open_link};
use super::link::{Link, LinkError, Request};
use super::server::Server;
use crate::connectors::network::Activity;

pub async fn look(server: &Server, running_for: Duration) -> Activity {
    let sql = server.dialect().activity_query(server, running_for.as_secs().max(1));
    let ask = async |mut link: Box<dyn Link>| {
        let answers = exchange(&mut *link, Request::Script(&sql)).await?;
        link.close().await;
        Ok(answers.iter().flat_map(Answer::records).next().unwrap_or_default())
    };
    let answer = match open_link(server).await {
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
        Err(LinkError::Io(_)) => Activity::Idle,
        _ => Activity::Unknown,
    }
}
