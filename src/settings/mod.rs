//! Session settings and reader or writer options: text pairs with typed accessors.

mod known;
mod options;

use std::collections::BTreeMap;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

pub use known::{Known, Treatment};
pub use options::Options;

use crate::error::{Class, Error, Result};

pub const ANSI: &str = "spark.sql.ansi.enabled";
pub const ARROW_BATCH_ROWS: &str = "spark.sql.execution.arrow.maxRecordsPerBatch";
pub const CASE_SENSITIVE: &str = "spark.sql.caseSensitive";
pub const MAP_KEY_POLICY: &str = "spark.sql.mapKeyDedupPolicy";
/// The Spark whose behaviour firesteel has. Readers of files and of metastores go by it.
pub const SPARK_VERSION: &str = "4.3.0";

pub const TIME_ZONE: &str = "spark.sql.session.timeZone";
pub const SHUFFLE_PARTITIONS: &str = "spark.sql.shuffle.partitions";
pub const DEFAULT_PARALLELISM: &str = "spark.default.parallelism";
pub const DEFAULT_FORMAT: &str = "spark.sql.sources.default";
pub const MAX_RECORDS_PER_FILE: &str = "spark.sql.files.maxRecordsPerFile";
pub const PARQUET_CODEC: &str = "spark.sql.parquet.compression.codec";
pub const PARQUET_TIMESTAMPS: &str = "spark.sql.parquet.outputTimestampType";
pub const SHOW_PROGRESS: &str = "spark.ui.showConsoleProgress";
pub const LOCAL_DIR: &str = "spark.local.dir";
pub const MASTER: &str = "spark.master";
pub const MEMORY: &str = "spark.firesteel.memory";
pub const RESULT_MEMORY: &str = "spark.firesteel.resultMemory";
pub const HADOOP_PREFIX: &str = "spark.hadoop.";

/// A snapshot of a session's settings. Keys keep their case.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Settings(BTreeMap<String, String>);

impl Settings {
    pub fn new(pairs: BTreeMap<String, String>) -> Result<Self> {
        let settings = Self::unchecked(pairs);
        Known::Spark.check(settings.iter())?;
        Known::Hadoop.check(settings.hadoop(&Options::default()).iter())?;
        Ok(settings)
    }

    pub fn unchecked(pairs: BTreeMap<String, String>) -> Self {
        Self(pairs)
    }

    /// The value, or else the default that [`Known::Spark`] states.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str).or_else(|| Known::Spark.default_of(key))
    }

    pub fn with(&self, key: &str, value: &str) -> Self {
        let mut pairs = self.0.clone();
        pairs.insert(key.to_owned(), value.to_owned());
        Self(pairs)
    }

    pub fn parsed<T: FromStr>(&self, key: &str) -> Result<Option<T>> {
        let parse = |value: &str| {
            value.trim().to_lowercase().parse().map_err(|_| {
                let message = format!("'{value}' is not a valid value for the setting {key}.");
                Class::IllegalArgument.error("INVALID_CONF_VALUE.TYPE_MISMATCH", message)
            })
        };
        self.get(key).map(parse).transpose()
    }

    pub fn flag(&self, key: &str) -> Result<bool> {
        Ok(self.parsed(key)?.unwrap_or(false))
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(key, value)| (key.as_str(), value.as_str()))
    }

    /// The key of any Java options that would have set this property of the JVM.
    pub fn java_options_with(&self, property: &str) -> Option<&str> {
        let definition = format!("-D{property}=");
        let sets =
            |key: &str, flags: &str| key.ends_with("JavaOptions") && flags.contains(&definition);
        self.iter().find(|(key, flags)| sets(key, flags)).map(|(key, _)| key)
    }

    /// Hadoop's configuration as a writer sees it: `spark.hadoop.*`, overridden by plain
    /// session settings, overridden by the writer's own options.
    pub fn hadoop(&self, options: &Options) -> Options {
        let prefixed =
            self.iter().filter_map(|(key, value)| Some((key.strip_prefix(HADOOP_PREFIX)?, value)));
        prefixed.chain(self.iter()).chain(options.iter()).collect()
    }
}

/// Reads a size as Spark and Hadoop write it: `512m`, `2g`, `64MB`, or plain bytes.
pub fn parse_size(key: &str, text: &str) -> Result<usize> {
    let lower = text.trim().to_lowercase();
    let (digits, unit) =
        lower.split_at(lower.find(|c: char| !c.is_ascii_digit()).unwrap_or(lower.len()));
    let power =
        ["", "k", "m", "g", "t"].iter().position(|known| *known == unit.trim_end_matches('b'));
    let size = power.and_then(|power| digits.parse::<usize>().ok()?.checked_mul(1 << (10 * power)));
    size.ok_or_else(|| {
        Error::argument(format!("{key} must be a size such as 512m or 2g, not '{text}'."))
    })
}
