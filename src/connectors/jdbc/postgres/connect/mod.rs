//! pgJDBC's properties, as a connection to the right kind of server.

mod login;
mod passwords;
mod settings;
mod tls;

use std::io;
use std::sync::Arc;

pub use self::settings::start_session;
use super::client::{Client, Login};
use crate::connectors::jdbc::connection::exchange;
use crate::connectors::jdbc::link::{Link, Linked, Request};
use crate::connectors::jdbc::server::Server;
use crate::error::{Error, Result};

/// What `targetServerType` asks for.
#[derive(Clone, Copy)]
struct Target {
    is_primary: bool,
    is_required: bool,
}

impl Target {
    /// `None` for any server.
    fn named(name: &str) -> Result<Option<Self>> {
        let (is_primary, is_required) = match name.to_lowercase().as_str() {
            "any" => return Ok(None),
            "primary" | "master" => (true, true),
            "secondary" | "slave" => (false, true),
            "preferprimary" => (true, false),
            "prefersecondary" | "preferslave" => (false, false),
            _ => {
                return Err(Error::argument(format!(
                    "targetServerType must be any, primary, secondary, preferPrimary or preferSecondary, not '{name}'."
                )));
            }
        };
        Ok(Some(Self { is_primary, is_required }))
    }

    async fn is_met_by(self, client: &mut Client) -> Linked<bool> {
        let answers = exchange(client, Request::Script("SHOW transaction_read_only")).await?;
        let is_primary = answers.iter().flat_map(|it| it.records()).any(|row| row.at(0) == "off");
        Ok(is_primary == self.is_primary)
    }
}

pub async fn connect(server: &Server, host: &str, port: u16) -> Result<Linked<Box<dyn Link>>> {
    let target = Target::named(server.properties().text("targetServerType").unwrap_or("any"))?;
    Ok(open(login::login(server, host, port)?, target).await)
}

async fn open(login: Login, target: Option<Target>) -> Linked<Box<dyn Link>> {
    let mut client = Box::new(Client::open(Arc::new(login)).await?);
    if let Some(target) = target
        && !target.is_met_by(&mut client).await?
    {
        if target.is_required {
            client.close().await;
            // Like a host that is down, it may be right after a failover.
            return Err(io::Error::other("no host is of the kind in targetServerType").into());
        }
        client.is_second_choice = true;
    }
    // An older server rounds the floats that it prints. A pooler would refuse this at startup.
    if client.major_version.is_some_and(|version| version < 12) {
        exchange(&mut *client, Request::Script("SET extra_float_digits = 3")).await?;
    }
    Ok(client)
}
