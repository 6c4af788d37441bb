//! The settings by which a program names a catalog that it shares with others. One that firesteel
//! has no client for is refused, since a table that it kept to itself would never reach those others.

use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::settings::{Options, Settings};

pub const SESSION_CATALOG: &str = "spark_catalog";
pub const SITE_FILE: &str = "hive-site.xml";
/// Where Spark looks for that file.
const SITE_FOLDERS: [(&str, &str); 5] = [
    ("SPARK_CONF_DIR", ""),
    ("SPARK_HOME", "conf"),
    ("HADOOP_CONF_DIR", ""),
    ("YARN_CONF_DIR", ""),
    ("HIVE_CONF_DIR", ""),
];

/// Spark's own settings, and the one value of each that means the built-in catalog.
const PLUGINS: [(&str, &str); 3] = [
    ("spark.sql.defaultCatalog", SESSION_CATALOG),
    ("spark.sql.catalog.spark_catalog", "builtin"),
    ("spark.sql.catalog.spark_catalog.defaultDatabase", super::DEFAULT_DATABASE),
];

/// It adds Delta tables to the built-in catalog, which has them here anyway.
const DELTA_CATALOG: &str = "org.apache.spark.sql.delta.catalog.DeltaCatalog";

/// Only the key is shown, since a value may hold a password.
pub fn refusal(key: &str) -> Error {
    Error::unsupported(format!(
        "the metastore or catalog that {key} names. Files and temporary views work under that \
         setting. To keep tables in the warehouse's own catalog, remove it"
    ))
}

/// A setting that the program gave, as opposed to its default.
pub fn given<'a>(settings: &'a Settings, key: &str) -> Option<&'a str> {
    settings.iter().find(|(other, _)| *other == key).map(|(_, value)| value)
}

/// The keys and values that end like this: those of the settings, or else those of the site file.
pub fn hive_setting<'a>(
    ending: &str,
    settings: &'a Settings,
    site: &'a Options,
) -> Vec<(&'a str, &'a str)> {
    let is_wanted = |(key, _): &(&str, &str)| {
        // A plugin's settings concern only the names that start with the plugin's.
        key.to_lowercase().ends_with(ending) && !key.starts_with("spark.sql.catalog.")
    };
    let mut found: Vec<_> = settings.iter().filter(is_wanted).collect();
    if found.is_empty() {
        found.extend(site.iter().filter(is_wanted));
    }
    found.retain(|(_, value)| !value.trim().is_empty());
    found
}

pub fn refuse_other_default(settings: &Settings) -> Result<()> {
    let is_changed = |(key, built_in): &(&str, &str)| {
        let value = given(settings, key).map(str::trim).filter(|value| *value != DELTA_CATALOG);
        value.is_some_and(|value| !value.eq_ignore_ascii_case(built_in))
    };
    PLUGINS.into_iter().find(is_changed).map_or(Ok(()), |(key, _)| Err(refusal(key)))
}

/// For the first part of a name, which is a plugin's if the settings have one of that name.
pub fn refuse_plugin(name: &str, settings: &Settings) -> Result<()> {
    let key = format!("spark.sql.catalog.{name}");
    let is_plugin = settings.iter().any(|(other, _)| other.eq_ignore_ascii_case(&key));
    match is_plugin && !name.eq_ignore_ascii_case(SESSION_CATALOG) {
        true => Err(refusal(&key)),
        false => Ok(()),
    }
}

/// The properties of the first `hive-site.xml` that the job was given or that Spark would find.
pub fn read_site_file(settings: &Settings) -> Result<Options> {
    let sent = settings.get("spark.files").unwrap_or_default().split(',');
    let sent = sent.map(|file| PathBuf::from(file.trim().trim_start_matches("file:")));
    let installed = SITE_FOLDERS.iter().filter_map(|(variable, folder)| {
        Some(Path::new(&std::env::var_os(variable)?).join(folder).join(SITE_FILE))
    });
    let mut files =
        sent.filter(|file| file.ends_with(SITE_FILE)).chain(installed.filter(|file| file.exists()));
    let Some(file) = files.next() else { return Ok(Options::default()) };
    let unreadable = |why: &dyn std::fmt::Display| {
        Error::External(format!("Cannot read {}: {why}.", file.display()))
    };
    let text = std::fs::read_to_string(&file).map_err(|error| unreadable(&error))?;
    let document = roxmltree::Document::parse(&text).map_err(|error| unreadable(&error))?;
    let properties = document.descendants().filter(|node| node.has_tag_name("property"));
    let pairs = properties.filter_map(|property| {
        let part = |tag| property.children().find(|node| node.has_tag_name(tag))?.text();
        Some((part("name")?.trim(), part("value")?))
    });
    Ok(pairs.collect())
}
