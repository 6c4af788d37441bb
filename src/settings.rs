//! Session settings and reader or writer options: text pairs with typed accessors.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::error::{Class, Error, Result};

pub const ANSI: &str = "spark.sql.ansi.enabled";
pub const ARROW_BATCH_ROWS: &str = "spark.sql.execution.arrow.maxRecordsPerBatch";
pub const CASE_SENSITIVE: &str = "spark.sql.caseSensitive";
pub const MAP_KEY_POLICY: &str = "spark.sql.mapKeyDedupPolicy";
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

const DEFAULTS: &[(&str, &str)] = &[
    (ANSI, "true"),
    (ARROW_BATCH_ROWS, "10000"),
    (CASE_SENSITIVE, "false"),
    (MAP_KEY_POLICY, "EXCEPTION"),
    (SHUFFLE_PARTITIONS, "200"),
    (DEFAULT_FORMAT, "parquet"),
    ("spark.sql.sources.partitionOverwriteMode", "STATIC"),
    (MAX_RECORDS_PER_FILE, "0"),
    (PARQUET_CODEC, "snappy"),
    (PARQUET_TIMESTAMPS, "TIMESTAMP_MICROS"),
    (SHOW_PROGRESS, "true"),
    (MASTER, "local[*]"),
];

/// Settings that change Spark's results, with the one value that firesteel implements.
const FIXED: &[(&str, &str)] = &[
    ("spark.sql.ansi.doubleQuotedIdentifiers", "false"),
    ("spark.sql.binaryOutputStyle", "HEX_DISCRETE"),
    ("spark.sql.chunkBase64String.enabled", "true"),
    ("spark.sql.decimalOperations.allowPrecisionLoss", "true"),
    ("spark.sql.function.concatBinaryAsString", "false"),
    ("spark.sql.function.eltOutputAsString", "false"),
    ("spark.sql.legacy.castComplexTypesToString.enabled", "false"),
    ("spark.sql.legacy.codingErrorAction", "false"),
    ("spark.sql.legacy.negativeIndexInArrayInsert", "false"),
    ("spark.sql.legacy.nullValueWrittenAsQuotedEmptyStringCsv", "false"),
    ("spark.sql.parquet.writeLegacyFormat", "false"),
    ("spark.sql.parser.escapedStringLiterals", "false"),
    ("spark.sql.parser.quotedRegexColumnNames", "false"),
    ("spark.sql.pyspark.inferNestedDictAsStruct.enabled", "false"),
    ("spark.sql.timestampType", "TIMESTAMP_LTZ"),
];

/// A snapshot of a session's settings. Keys keep their case.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Settings(BTreeMap<String, String>);

impl Settings {
    pub fn new(pairs: BTreeMap<String, String>) -> Result<Self> {
        let settings = Self(pairs);
        for (key, implemented) in FIXED {
            match settings.get(key) {
                Some(value) if !value.eq_ignore_ascii_case(implemented) => {
                    return Err(Error::unsupported(format!("{key}={value}")));
                }
                _ => {}
            }
        }
        Ok(settings)
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        let default = || DEFAULTS.iter().chain(FIXED).find(|(name, _)| *name == key);
        let value = self.0.get(key).map(String::as_str);
        value.or_else(|| default().map(|(_, value)| *value))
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

    /// Hadoop's configuration as a writer sees it: `spark.hadoop.*`, overridden by plain
    /// session settings, overridden by the writer's own options.
    pub fn hadoop(&self, options: &Options) -> Options {
        let prefixed =
            self.iter().filter_map(|(key, value)| Some((key.strip_prefix(HADOOP_PREFIX)?, value)));
        prefixed.chain(self.iter()).chain(options.iter()).collect()
    }
}

/// The options of one read or write. Keys ignore case, and a later pair wins.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Options(BTreeMap<String, String>);

impl Options {
    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.get(&key.to_lowercase()).map(String::as_str)
    }

    /// The value, trimmed, unless it is blank.
    pub fn text(&self, key: &str) -> Option<&str> {
        self.get(key).map(str::trim).filter(|value| !value.is_empty())
    }

    pub fn flag(&self, key: &str, default: bool) -> Result<bool> {
        Ok(self.parsed(key, "true or false")?.unwrap_or(default))
    }

    pub fn number<T: FromStr>(&self, key: &str) -> Result<Option<T>> {
        self.parsed(key, "a whole number")
    }

    fn parsed<T: FromStr>(&self, key: &str, expected: &str) -> Result<Option<T>> {
        let parse = |value: &str| {
            let invalid =
                |_| Error::argument(format!("The option {key} must be {expected}, not '{value}'."));
            value.trim().to_lowercase().parse().map_err(invalid)
        };
        self.get(key).map(parse).transpose()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(key, value)| (key.as_str(), value.as_str()))
    }

    /// The pairs whose key starts with `prefix`, without it.
    pub fn under<'a>(&'a self, prefix: &str) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
        let prefix = prefix.to_lowercase();
        self.iter().filter_map(move |(key, value)| Some((key.strip_prefix(&prefix)?, value)))
    }
}

impl<K: AsRef<str>, V: Into<String>> FromIterator<(K, V)> for Options {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        let mut options = BTreeMap::new();
        for (key, value) in pairs {
            options.insert(key.as_ref().to_lowercase(), value.into());
        }
        Self(options)
    }
}

/// Values may be secrets, so only the keys are shown.
impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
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
