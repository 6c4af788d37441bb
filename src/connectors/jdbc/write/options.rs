//! Spark's options for a JDBC write.

use std::fmt;
use std::sync::Arc;

use regex::Regex;

use crate::connectors::jdbc::column::fields_option;
use crate::connectors::jdbc::relation::name_parts;
use crate::connectors::jdbc::server::Server;
use crate::error::{Error, Result};
use crate::functions::Rules;
use crate::plan::Field;
use crate::settings::{Options, Settings};

const ISOLATION_LEVELS: [&str; 5] =
    ["NONE", "READ_UNCOMMITTED", "READ_COMMITTED", "REPEATABLE_READ", "SERIALIZABLE"];

pub struct WriteOptions {
    pub server: Arc<Server>,
    pub table: String,
    /// The two halves of `table`: its database or schema with the dot, and its own name.
    pub qualifier: String,
    pub own_name: String,
    /// Whether an overwrite keeps the table's definition, if the user says.
    pub truncate: Option<bool>,
    pub cascades: bool,
    /// As SQL, if the user chose one.
    pub isolation: Option<String>,
    pub batch_rows: usize,
    pub max_connections: Option<usize>,
    pub column_types: Vec<ColumnType>,
    pub table_options: String,
    pub comment: Option<String>,
    pub rules: Rules,
}

pub struct ColumnType {
    pub field: Field,
    /// `VARCHAR(n)` or `CHAR(n)`, which to Spark's parser are plain strings.
    pub sized_text: Option<String>,
}

impl WriteOptions {
    pub fn new(options: &Options, settings: &Settings) -> Result<Self> {
        let server = Arc::new(Server::new(options, settings)?);
        if server.is_read_only {
            return Err(Error::argument("A write cannot use a connection with readOnly=true."));
        }
        let table = options.text("dbtable").filter(|_| options.text("query").is_none());
        let Some((table, own_name)) =
            table.and_then(|table| Some((table, name_parts(table)?.pop()?)))
        else {
            return Err(Error::argument(
                "A write needs a table's name in the option dbtable, and no option query.",
            ));
        };
        let isolation = options.text("isolationLevel");
        if let Some(level) = isolation.filter(|level| !ISOLATION_LEVELS.contains(level)) {
            let levels = ISOLATION_LEVELS.join(", ");
            return Err(Error::argument(format!(
                "isolationLevel must be one of {levels}, not '{level}'."
            )));
        }
        let positive = |key: &str| match options.number::<i32>(key)? {
            Some(..=0) => Err(Error::argument(format!("The option {key} must be at least 1."))),
            count => Ok(count.map(|count| count as usize)),
        };
        Ok(Self {
            server,
            table: table.to_owned(),
            qualifier: table[..table.len() - own_name.len()].to_owned(),
            own_name: own_name.to_owned(),
            truncate: options
                .get("truncate")
                .map(|_| options.flag("truncate", false))
                .transpose()?,
            // As in Spark, it belongs to a TRUNCATE that the user asked for.
            cascades: options.flag("cascadeTruncate", false)? && options.flag("truncate", false)?,
            isolation: isolation.filter(|level| *level != "NONE").map(|it| it.replace('_', " ")),
            batch_rows: positive("batchsize")?.unwrap_or(1000),
            max_connections: positive("numPartitions")?,
            column_types: column_types(options)?,
            table_options: options.text("createTableOptions").unwrap_or_default().to_owned(),
            comment: options.text("tableComment").map(str::to_owned),
            rules: Rules::new(settings)?,
        })
    }

    /// Whether the user said how to create the table.
    pub fn defines_table(&self) -> bool {
        !self.column_types.is_empty() || !self.table_options.is_empty()
    }

    pub fn cannot_overwrite(&self, obstacle: &str) -> Error {
        Error::argument(format!("{self} cannot be overwritten: {obstacle}."))
    }
}

impl fmt::Display for WriteOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} in {}", self.table, self.server)
    }
}

fn column_types(options: &Options) -> Result<Vec<ColumnType>> {
    const KEY: &str = "createTableColumnTypes";
    let text = options.get(KEY).unwrap_or_default();
    let column_type = |field: Field| {
        let name = regex::escape(&field.name.replace('`', "``"));
        let pattern =
            format!(r"(?:^|,)\s*`?{name}`?[\s:]*(?i:(var)?char(?:acter)?)\s*\(\s*(\d+)\s*\)");
        let sized_text = Regex::new(&pattern)
            .map_err(Error::internal)?
            .captures(text)
            .map(|found| format!("{}CHAR({})", found.get(1).map_or("", |_| "VAR"), &found[2]));
        Ok(ColumnType { field, sized_text })
    };
    fields_option(options, KEY)?.into_iter().map(column_type).collect()
}
