//! The settings of a session.
//!
//! They travel in the startup message. A pooler keeps those apart for each client, while it would
//! pass the effect of a `SET` on to the next.

use std::collections::BTreeMap;

use crate::connectors::jdbc::connection::Connection;
use crate::error::{Error, Result};
use crate::settings::Options;
use crate::values::time::{Zone, now};

/// Whether a setting has a value. A pooler may have set it in another spelling, so the server
/// normalises the wanted one, for this statement only.
const HAS_VALUE: &str = "SELECT CASE WHEN EXISTS (SELECT FROM pg_catalog.pg_settings \
    WHERE lower(name) = $1 AND source = 'client') THEN true \
    ELSE lower(translate(current_setting($1, true), ' \"', '')) \
    = lower(translate(set_config($1, $2, true), ' \"', '')) END";

/// As with pgJDBC, a user's SQL runs in the zone of the process.
fn time_zone() -> String {
    let zone = Zone::system();
    match (zone.abbreviation_at(0), zone.offset_at(now())) {
        (Some(_), _) => zone.id().to_owned(),
        (None, 0) => "UTC".to_owned(),
        // A bare number counts hours east of UTC.
        (None, seconds) => (f64::from(seconds) / 3600.0).to_string(),
    }
}

/// Every pooler keeps these, and the server applies them after those in `options`.
fn always_sent(properties: &Options) -> Vec<(&'static str, String)> {
    let name = properties.text("ApplicationName").unwrap_or("firesteel");
    vec![
        ("client_encoding", "UTF8".to_owned()),
        ("DateStyle", "ISO".to_owned()),
        ("TimeZone", time_zone()),
        ("application_name", name.to_owned()),
    ]
}

pub fn at_startup(properties: &Options) -> Vec<(&'static str, String)> {
    let given = [("search_path", "currentSchema"), ("options", "options")].into_iter();
    let given = given.filter_map(|(name, key)| Some((name, properties.text(key)?.to_owned())));
    always_sent(properties).into_iter().chain(given).collect()
}

/// The words of `options`, in which a backslash keeps the next character.
fn words(options: &str) -> Vec<String> {
    let (mut words, mut word, mut rest) = (Vec::new(), String::new(), options.chars());
    while let Some(next) = rest.next() {
        match next {
            '\\' => word.extend(rest.next()),
            _ if next.is_whitespace() => words.push(std::mem::take(&mut word)),
            _ => word.push(next),
        }
    }
    words.push(word);
    words.retain(|word| !word.is_empty());
    words
}

/// The pairs of `-c name=value --name=value`. Any other word, such as `endpoint=name`, is for a
/// proxy.
fn settings_in(options: &str) -> BTreeMap<String, String> {
    let (mut settings, mut words) = (BTreeMap::new(), words(options).into_iter());
    while let Some(word) = words.next() {
        let setting = match word.as_str() {
            "-c" => words.next(),
            _ => word.strip_prefix("--").or(word.strip_prefix("-c")).map(str::to_owned),
        };
        if let Some((name, value)) = setting.as_ref().and_then(|it| it.split_once('=')) {
            settings.insert(name.to_lowercase().replace('-', "_"), value.to_owned());
        }
    }
    settings
}

/// A pooler can be set to drop what it does not know from the startup message.
pub async fn start_session(connection: &mut Connection) -> Result<()> {
    let properties = connection.server.properties();
    let mut settings = settings_in(properties.text("options").unwrap_or_default());
    for (name, _) in always_sent(&properties) {
        settings.remove(&name.to_lowercase());
    }
    if let Some(schemas) = properties.text("currentSchema") {
        settings.insert("search_path".to_owned(), schemas.to_owned());
    }
    for (name, value) in &settings {
        let parameters = [name.as_str().into(), value.as_str().into()];
        let rows = connection.run_with(HAS_VALUE, &parameters).await?;
        if rows.first().is_none_or(|row| row.at(0) != "t") {
            return Err(Error::External(format!(
                "{} did not apply {name}, which the property currentSchema or options sets. \
                 A pooler may have dropped it: have the pooler track it, set it for the role, \
                 or connect directly.",
                connection.server
            )));
        }
    }
    Ok(())
}
