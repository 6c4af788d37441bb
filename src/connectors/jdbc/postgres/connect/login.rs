//! Who logs in, and by which methods.

use super::{passwords, settings, tls};
use crate::connectors::jdbc::postgres::client::{Binding, Login, Method};
use crate::connectors::jdbc::server::Server;
use crate::error::{Error, Result};
use crate::settings::Options;

pub fn login(server: &Server, host: &str, port: u16) -> Result<Login> {
    let properties = server.properties();
    let user = properties.get("user").map(str::to_owned).or_else(|| std::env::var("USER").ok());
    let user = user.ok_or_else(|| Error::argument("The option user is needed."))?;
    let database = server.database.clone().unwrap_or_else(|| user.clone());
    let password = match properties.get("password") {
        Some(password) => Some(password.to_owned()),
        None => passwords::find([host, &port.to_string(), &database, &user]),
    };
    Ok(Login {
        host: host.to_owned(),
        port,
        encryption: tls::encryption(server, &properties)?,
        user,
        password,
        database,
        settings: settings::at_startup(&properties),
        binding: binding(&properties)?,
        methods: properties.text("requireAuth").map_or(Ok(Method::ALL.to_vec()), methods)?,
        shows_detail: properties.flag("logServerErrorDetail", true)?,
    })
}

fn binding(properties: &Options) -> Result<Binding> {
    match properties.text("channelBinding").unwrap_or("prefer").to_lowercase().as_str() {
        "disable" => Ok(Binding::Disable),
        "prefer" => Ok(Binding::Prefer),
        "require" => Ok(Binding::Require),
        other => Err(Error::argument(format!(
            "channelBinding must be disable, prefer or require, not '{other}'."
        ))),
    }
}

/// The methods that a list such as `md5,scram-sha-256` or `!password,!none` allows.
fn methods(list: &str) -> Result<Vec<Method>> {
    let excludes = list.starts_with('!');
    let is_known = |name: &&str| {
        ["gss", "sspi"].contains(name) || Method::ALL.iter().any(|method| method.name() == *name)
    };
    let items = list.split(',').map(str::trim);
    let names = items.map(|item| if excludes { item.strip_prefix('!') } else { Some(item) });
    let names: Option<Vec<&str>> = names.map(|name| name.filter(is_known)).collect();
    let names = names.ok_or_else(|| {
        Error::argument(format!(
            "requireAuth must list some of none, password, md5 and scram-sha-256, \
             all or none of them after a '!', not '{list}'."
        ))
    })?;
    Ok(Method::ALL.into_iter().filter(|it| names.contains(&it.name()) != excludes).collect())
}
