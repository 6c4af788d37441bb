//! Spark's options for a JDBC read.

use std::fmt;

use super::server::Server;
use crate::error::{Error, Result};
use crate::functions::Rules;
use crate::plan::{DataType, Field, ReadRequest};
use crate::settings::{Options, Settings};
use crate::sql::parse_schema;

/// How `read.jdbc` passes its list of predicates, as JSON.
const PREDICATES: &str = "firesteel.predicates";

/// Settings that give other types.
const REFUSED_SETTINGS: [&str; 4] = [
    "spark.sql.legacy.mysql.bitArrayMapping.enabled",
    "spark.sql.legacy.mysql.timestampNTZMapping.enabled",
    "spark.sql.legacy.postgres.datetimeMapping.enabled",
    "spark.sql.timeType.enabled",
];

/// What is read, in the database's own SQL.
#[derive(Clone)]
pub struct Relation {
    /// What goes before `SELECT`, such as a `WITH` clause.
    pub prefix: String,
    /// What goes after `FROM`.
    pub from: String,
}

impl Relation {
    pub fn table(name: &str) -> Self {
        Self { prefix: String::new(), from: name.to_owned() }
    }

    /// The name, if this is no more than one.
    pub fn name(&self) -> Option<&str> {
        Some(self.from.as_str()).filter(|from| self.prefix.is_empty() && name_parts(from).is_some())
    }

    /// A query for the columns, and none of the rows.
    pub fn no_rows(&self) -> String {
        format!("{}SELECT * FROM {}\nWHERE 1 = 0", self.prefix, self.from)
    }

    /// A query for one row of expressions, in which each column of `t` is a null of its own type.
    pub fn over_nulls(&self, expressions: &str) -> String {
        let Self { prefix, from } = self;
        format!(
            "{prefix}SELECT {expressions} FROM (SELECT 1) one \
             LEFT JOIN (SELECT * FROM {from}\nWHERE 1 = 0 LIMIT 0) t ON TRUE"
        )
    }
}

/// A query is left out, since it may hold secrets.
impl fmt::Display for Relation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name().unwrap_or("a query"))
    }
}

/// The parts of `a."b c"`, with their quotes. `None` if the text is not a name.
pub fn name_parts(text: &str) -> Option<Vec<&str>> {
    let (mut parts, mut start, mut quote) = (Vec::new(), 0, None);
    for (at, c) in text.char_indices() {
        match (quote, c) {
            (Some(open), _) => quote = quote.filter(|_| open != c),
            (None, '`' | '"') => quote = Some(c),
            (None, '.') => parts.push(&text[std::mem::replace(&mut start, at + 1)..at]),
            (None, _) if c.is_alphanumeric() || "_$".contains(c) => {}
            (None, _) => return None,
        }
    }
    parts.push(&text[start..]);
    (quote.is_none() && !parts.contains(&"")).then_some(parts)
}

pub enum Partitioning {
    Automatic,
    Strides { column: String, lower: String, upper: String, count: i64 },
    Predicates(Vec<String>),
}

pub struct ReadOptions {
    pub server: Server,
    pub relation: Relation,
    pub hint: String,
    pub partitioning: Partitioning,
    pub custom_schema: Vec<Field>,
    pub prefers_ntz: bool,
    pub pushes_filters: bool,
    pub pushes_limit: bool,
    pub rules: Rules,
}

impl ReadOptions {
    pub fn new(request: &ReadRequest, settings: &Settings) -> Result<Self> {
        let options = &request.options;
        let mut server = Server::new(options)?;
        server.init = options.text("sessionInitStatement").map(str::to_owned);
        server.refuse(&[("preferTimestampNanos", "false")])?;
        for key in REFUSED_SETTINGS {
            if settings.flag(key)? {
                return Err(Error::unsupported(format!("{key}=true")));
            }
        }
        let from = match (options.text("dbtable"), options.text("query")) {
            (Some(table), None) => table.to_owned(),
            (None, Some(_)) if options.get("partitionColumn").is_some() => {
                return Err(Error::argument(
                    "The option partitionColumn cannot go with query. Give the query as dbtable, \
                     in brackets and with an alias.",
                ));
            }
            (None, Some(query)) => {
                let query = query.trim_end_matches(|c: char| c == ';' || c.is_whitespace());
                format!("({query}\n) given_query")
            }
            _ => return Err(Error::argument("Give exactly one of the options dbtable and query.")),
        };
        let prefix = options.text("prepareQuery").map(|text| format!("{text}\n"));
        let hint = options.text("hint").unwrap_or_default();
        if !(hint.is_empty() || hint.starts_with("/*+") && hint.ends_with("*/")) {
            return Err(Error::argument("The option hint must have the form /*+ ... */."));
        }
        Ok(Self {
            server,
            relation: Relation { prefix: prefix.unwrap_or_default(), from },
            hint: hint.to_owned(),
            partitioning: partitioning(options)?,
            custom_schema: fields_option(options, "customSchema")?,
            prefers_ntz: options.flag("preferTimestampNTZ", false)?,
            pushes_filters: options.flag("pushDownPredicate", true)?,
            pushes_limit: options.flag("pushDownLimit", true)?,
            rules: Rules::new(settings)?,
        })
    }
}

/// An option that lists columns with their types.
pub fn fields_option(options: &Options, key: &str) -> Result<Vec<Field>> {
    match options.text(key).map(parse_schema).transpose()? {
        None => Ok(Vec::new()),
        Some(DataType::Struct(fields)) => Ok(fields.to_vec()),
        Some(_) => {
            Err(Error::argument(format!("The option {key} must look like 'a INT, b DATE'.")))
        }
    }
}

fn partitioning(options: &Options) -> Result<Partitioning> {
    if let Some(list) = options.get(PREDICATES) {
        let predicates: Vec<String> = serde_json::from_str(list)
            .map_err(|_| Error::argument("The predicates must be a list of strings."))?;
        return Ok(Partitioning::Predicates(predicates));
    }
    let given = ["partitionColumn", "lowerBound", "upperBound"]
        .map(|key| options.text(key).map(str::to_owned));
    match (given, options.number::<i32>("numPartitions")?) {
        ([None, None, None], _) => Ok(Partitioning::Automatic),
        ([Some(column), Some(lower), Some(upper)], Some(count)) => {
            Ok(Partitioning::Strides { column, lower, upper, count: count.into() })
        }
        _ => Err(Error::argument(
            "Give all of the options partitionColumn, lowerBound, upperBound and numPartitions, \
             or none: a table is split without them.",
        )),
    }
}
