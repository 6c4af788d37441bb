//! What firesteel does with each setting and option that Spark, Hadoop or EMRFS knows.
//!
//! The table lies in `known/`, a file for each scope, and `make docs` makes `docs/settings.md` of
//! it. A line such as `[refused] The reason.` starts a group, and each line after it is a key and
//! perhaps values, with `|` between them. `*` in a key or a value stands for any text. A key that is
//! spelt out beats a pattern, and a longer pattern a shorter one. Case is ignored. If a reason has a
//! sentence that starts with "Instead", a refusal's error ends with it.
//!
//! A key that no row matches is accepted, as it is by Spark.

use std::collections::HashMap;
use std::sync::OnceLock;

use crate::error::{Error, Result};

/// A scope of keys.
#[derive(Clone, Copy, Debug)]
pub enum Known {
    Spark,
    /// Hadoop's keys, but for those of S3 and Parquet.
    Hadoop,
    S3,
    /// The options that every file format takes.
    Files,
    Csv,
    Json,
    Text,
    Parquet,
    Avro,
    Orc,
    Xml,
    /// The options of MongoDB's connectors.
    Mongo,
    MongoUri,
    Redis,
    /// Spark's own options for JDBC.
    Jdbc,
    /// The properties of Connector/J and of MariaDB's driver.
    MySql,
    Postgres,
    /// The settings and options of Delta Lake, which are checked where a table is used.
    Delta,
}

/// In the order of [`Known`].
const SOURCES: [&str; 18] = [
    include_str!("known/spark.txt"),
    include_str!("known/hadoop.txt"),
    include_str!("known/s3.txt"),
    include_str!("known/files.txt"),
    include_str!("known/csv.txt"),
    include_str!("known/json.txt"),
    include_str!("known/text.txt"),
    include_str!("known/parquet.txt"),
    include_str!("known/avro.txt"),
    include_str!("known/orc.txt"),
    include_str!("known/xml.txt"),
    include_str!("known/mongo.txt"),
    include_str!("known/mongo_uri.txt"),
    include_str!("known/redis.txt"),
    include_str!("known/jdbc.txt"),
    include_str!("known/mysql.txt"),
    include_str!("known/postgresql.txt"),
    include_str!("known/delta.txt"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Treatment {
    /// The code reads it. The row's value is its default.
    Honoured,
    /// Accepted, but its value may hold a secret, and is never shown.
    Secret,
    /// It changes no result, destination or protection.
    Harmless,
    /// An error, unless it has one of the row's values. The first of them is its default.
    Refused,
}

#[derive(Clone, Copy)]
pub struct Row {
    key: &'static str,
    values: &'static str,
    reason: &'static str,
    pub treatment: Treatment,
}

impl Row {
    /// Whether the row stands for a family of keys, which may hold some that nobody has looked at.
    pub fn is_pattern(&self) -> bool {
        self.key.contains('*')
    }

    /// Whether the row takes a name in any family, such as `*.owner`.
    pub fn is_label(&self) -> bool {
        self.key.starts_with('*')
    }

    fn values(&self) -> impl Iterator<Item = &'static str> {
        self.values.split('|').map(str::trim).filter(|value| !value.is_empty())
    }

    /// A blank value is no value. Of a list, each item must be accepted.
    pub fn accepts(&self, value: &str) -> bool {
        let is_listed = |item: &str| item.is_empty() || self.values().any(|it| matches(it, item));
        self.treatment != Treatment::Refused
            || self.values().any(|listed| listed.eq_ignore_ascii_case(value))
            || value.split(',').map(str::trim).all(is_listed)
    }

    /// Where no value would do, it may be a key or a password, and so is left out.
    fn refusal(&self, key: &str, value: &str) -> Error {
        let key = if self.is_pattern() { key } else { self.key };
        let advice = self.reason.find(". Instead").and_then(|at| self.reason.get(at..));
        let advice = advice.unwrap_or_default().trim_end_matches('.');
        match self.values().collect::<Vec<_>>().join(" or ") {
            accepted if accepted.is_empty() => Error::unsupported(format!("{key}{advice}")),
            accepted => Error::unsupported(format!("{key}={value}, only {accepted}{advice}")),
        }
    }
}

#[derive(Default)]
struct Table {
    /// By their keys in lower case.
    exact: HashMap<String, Row>,
    /// The longest first.
    patterns: Vec<Row>,
}

impl Table {
    fn parse(source: &'static str) -> Self {
        let mut table = Self::default();
        let (mut treatment, mut reason) = (Treatment::Refused, "");
        let lines = source.lines().map(str::trim);
        for line in lines.filter(|line| !line.is_empty() && !line.starts_with('#')) {
            match line.split_once(' ').unwrap_or((line, "")) {
                ("[honoured]", _) => treatment = Treatment::Honoured,
                ("[secret]", _) => treatment = Treatment::Secret,
                ("[harmless]", _) => treatment = Treatment::Harmless,
                ("[refused]", why) => (treatment, reason) = (Treatment::Refused, why),
                (key, values) => table.add(Row { key, values, reason, treatment }),
            }
        }
        table.patterns.sort_by_key(|row| std::cmp::Reverse(row.key.len()));
        table
    }

    fn add(&mut self, row: Row) {
        if row.is_pattern() {
            self.patterns.push(row);
        } else {
            self.exact.insert(row.key.to_lowercase(), row);
        }
    }
}

fn matches(pattern: &str, text: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else {
        return pattern.eq_ignore_ascii_case(text);
    };
    text.get(..start.len()).is_some_and(|head| head.eq_ignore_ascii_case(start))
        && (start.len()..=text.len()).any(|at| text.get(at..).is_some_and(|end| matches(rest, end)))
}

impl Known {
    fn table(self) -> &'static Table {
        static TABLES: [OnceLock<Table>; SOURCES.len()] =
            [const { OnceLock::new() }; SOURCES.len()];
        TABLES[self as usize].get_or_init(|| Table::parse(SOURCES[self as usize]))
    }

    /// The row of a session's setting, which may be one of Hadoop's.
    pub fn setting(key: &str) -> Option<&'static Row> {
        let of_hadoop = key.strip_prefix(super::HADOOP_PREFIX).unwrap_or(key);
        let scopes = [Self::S3, Self::Hadoop, Self::Parquet];
        scopes.iter().find_map(|scope| scope.row(of_hadoop)).or_else(|| Self::Spark.row(key))
    }

    fn row(self, key: &str) -> Option<&'static Row> {
        let table = self.table();
        let by_pattern = || table.patterns.iter().find(|row| matches(row.key, key));
        table.exact.get(&key.to_lowercase()).or_else(by_pattern)
    }

    /// `None` for a key that no row matches.
    pub fn treatment(self, key: &str) -> Option<Treatment> {
        self.row(key).map(|row| row.treatment)
    }

    pub fn default_of(self, key: &str) -> Option<&'static str> {
        let row = self.table().exact.get(&key.to_lowercase()).filter(|row| row.key == key)?;
        let is_pattern = |value: &&str| row.treatment == Treatment::Refused && value.contains('*');
        row.values().next().filter(|value| !is_pattern(value))
    }

    /// Refuses, by its name, the first pair that asks for what firesteel does not do.
    pub fn check<'a>(self, pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> Result<()> {
        pairs.into_iter().try_for_each(|(key, value)| match self.row(key) {
            Some(row) if !row.accepts(value) => Err(row.refusal(key, value)),
            _ => Ok(()),
        })
    }
}
