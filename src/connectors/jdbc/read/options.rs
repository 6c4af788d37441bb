//! Spark's options for a JDBC read.

use crate::connectors::jdbc::column::fields_option;
use crate::connectors::jdbc::dialect::Dialect;
use crate::connectors::jdbc::relation::Relation;
use crate::connectors::jdbc::server::Server;
use crate::error::{Error, Result};
use crate::functions::Rules;
use crate::plan::{Field, ReadRequest};
use crate::settings::{Options, Settings};

/// How `read.jdbc` passes its list of predicates, as JSON.
const PREDICATES: &str = "firesteel.predicates";

/// Settings that give other types.
const REFUSED_SETTINGS: [&str; 4] = [
    "spark.sql.legacy.mysql.bitArrayMapping.enabled",
    "spark.sql.legacy.mysql.timestampNTZMapping.enabled",
    "spark.sql.legacy.postgres.datetimeMapping.enabled",
    "spark.sql.timeType.enabled",
];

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
        let server = Server::new(options, settings)?;
        let dialect = server.dialect();
        let native = |text: &str| dialect.native_sql(text, false);
        for key in REFUSED_SETTINGS {
            if settings.flag(key)? {
                return Err(Error::unsupported(format!("{key}=true")));
            }
        }
        let from = match (options.text("dbtable"), options.text("query")) {
            (Some(table), None) => native(table),
            (None, Some(_)) if options.get("partitionColumn").is_some() => {
                return Err(Error::argument(
                    "The option partitionColumn cannot go with query. Give the query as dbtable, \
                     in brackets and with an alias.",
                ));
            }
            (None, Some(query)) => {
                let query = query.trim_end_matches(|c: char| c == ';' || c.is_whitespace());
                format!("({}\n) given_query", native(query))
            }
            _ => return Err(Error::argument("Give exactly one of the options dbtable and query.")),
        };
        let prefix = options.text("prepareQuery").map(|text| native(text) + "\n");
        let hint = options.text("hint").unwrap_or_default();
        if !(hint.is_empty() || hint.starts_with("/*+") && hint.ends_with("*/")) {
            return Err(Error::argument("The option hint must have the form /*+ ... */."));
        }
        let init = options.text("sessionInitStatement").map(native);
        Ok(Self {
            server,
            relation: Relation { prefix: prefix.unwrap_or_default(), from, init },
            hint: hint.to_owned(),
            partitioning: partitioning(options, dialect)?,
            custom_schema: fields_option(options, "customSchema")?,
            prefers_ntz: options.flag("preferTimestampNTZ", false)?,
            pushes_filters: options.flag("pushDownPredicate", true)?,
            pushes_limit: options.flag("pushDownLimit", true)?,
            rules: Rules::new(settings)?,
        })
    }
}

fn partitioning(options: &Options, dialect: &dyn Dialect) -> Result<Partitioning> {
    if let Some(list) = options.get(PREDICATES) {
        let predicates: Vec<String> = serde_json::from_str(list)
            .map_err(|_| Error::argument("The predicates must be a list of strings."))?;
        let native = predicates.iter().map(|text| dialect.native_sql(text, false));
        return Ok(Partitioning::Predicates(native.collect()));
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
