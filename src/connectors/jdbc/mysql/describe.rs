//! Spark's type for each column of a MySQL table or query.

use serde::Deserialize;
use sqlx::mysql::MySqlColumn;
use sqlx::{AssertSqlSafe, Column as _, Executor, SqlSafeStr, Statement};

use super::Form;
use crate::connectors::jdbc::column::{Column, Order, Wire, check_distinct, decimal_type};
use crate::connectors::jdbc::connection::{Connection, Link, Record, answer};
use crate::connectors::jdbc::options::Relation;
use crate::connectors::jdbc::server::Dialect;
use crate::error::{Error, Result};
use crate::plan::DataType;

const BINARY_COLLATION: u16 = 63;

/// Sets in which a character has one code, so that a string converts to the bytes that are stored.
const SIMPLE_CHARSETS: [&str; 6] = ["utf8mb4", "utf8mb3", "utf8", "latin1", "ascii", "euckr"];

/// What the protocol says of a column. sqlx shows it only through serde.
#[derive(Deserialize)]
struct Definition {
    #[serde(rename = "type")]
    kind: String,
    flags: String,
    collation: u16,
    /// The length of the longest value's text.
    max_size: i64,
}

impl Definition {
    fn of(column: &MySqlColumn) -> Result<Self> {
        serde_json::to_value(column.type_info())
            .and_then(serde_json::from_value)
            .map_err(Error::internal)
    }

    fn has(&self, flag: &str) -> bool {
        self.flags.split(" | ").any(|set| set == flag)
    }

    fn is_decimal(&self) -> bool {
        self.kind.ends_with("Decimal")
    }

    fn is_characters(&self) -> bool {
        matches!(self.kind.as_str(), "String" | "VarString" | "VarChar")
            && self.collation != BINARY_COLLATION
            && !self.has("ENUM")
            && !self.has("SET")
    }

    /// SQL for what the protocol leaves out: a zero at a decimal's scale, or a string's collation.
    fn probe(&self, name: &str) -> String {
        match () {
            _ if self.is_decimal() => format!("CAST(COALESCE(t.{name}, 0) AS CHAR)"),
            _ if self.is_characters() => format!("COLLATION(t.{name})"),
            _ => "NULL".to_owned(),
        }
    }
}

pub fn as_text(column: &str) -> String {
    format!("CAST({column} AS CHAR CHARACTER SET utf8mb4)")
}

struct Mapping {
    tiny_is_flag: bool,
    year_is_date: bool,
    local_time: DataType,
}

impl Mapping {
    fn column(&self, name: &str, definition: &Definition, probed: &str) -> Column {
        use DataType::*;
        let quoted = Dialect::MySql.quote(name);
        let (unsigned, size) = (definition.has("UNSIGNED"), definition.max_size);
        let raw =
            |wire, data_type, order| Column::new(name, quoted.clone(), wire, data_type, order);
        let plain = |form, data_type, order| raw(Wire::MySql(form), data_type, order);
        let integer = |signed_type, unsigned_type| match unsigned {
            true => plain(Form::Unsigned, unsigned_type, Order::Number),
            false => plain(Form::Signed, signed_type, Order::Number),
        };
        // sqlx formats an error message for every binary date that it reads, a quarter of a scan.
        let spelt_out = |column| Column { selected: format!("CAST({quoted} AS BINARY)"), ..column };
        match definition.kind.as_str() {
            "Null" => raw(Wire::Null, Null, Order::Unknown),
            "Tiny" if size == 1 && !unsigned && self.tiny_is_flag => {
                plain(Form::Signed, Boolean, Order::Flag)
            }
            // An aggregate of a BIT may come as a digit, where a column comes as a bit.
            "Bit" if size == 1 => Column {
                selected: format!("CAST({quoted} AS SIGNED)"),
                ..plain(Form::Signed, Boolean, Order::Flag)
            },
            "Tiny" => integer(Byte, Short),
            "Short" => integer(Short, Integer),
            "Int24" => integer(Integer, Integer),
            "Long" => integer(Integer, Long),
            "LongLong" => integer(Long, Decimal(20, 0)),
            "Float" if unsigned => plain(Form::Float, Double, Order::Unknown),
            "Float" => plain(Form::Float, Float, Order::Number),
            "Double" => plain(Form::Float, Double, Order::Number),
            _ if definition.is_decimal() => {
                let scale = probed.split_once('.').map_or(0, |(_, zeros)| zeros.len() as i64);
                let precision = size - i64::from(!unsigned) - i64::from(scale > 0);
                plain(Form::Decimal, decimal_type(precision, scale), Order::Number)
            }
            "Year" if self.year_is_date => plain(Form::Year, Date, Order::Unknown),
            "Year" => plain(Form::Unsigned, Integer, Order::Unknown),
            "Date" => spelt_out(plain(Form::Date, Date, Order::Date)),
            "Datetime" => spelt_out(plain(Form::DateTime, self.local_time.clone(), Order::Local)),
            "Time" => plain(Form::Time, self.local_time.clone(), Order::Unknown),
            // This is the stored instant. The column's own text depends on the session's zone.
            "Timestamp" => Column {
                selected: format!("CAST(UNIX_TIMESTAMP({quoted}) * 1000000 AS SIGNED)"),
                ..plain(Form::Instant, Timestamp, Order::Instant)
            },
            "Json" => raw(Wire::Text, String, Order::Unknown),
            "Bit" | "Geometry" | "Vector" => raw(Wire::Bytes, Binary, Order::Unknown),
            _ if definition.collation == BINARY_COLLATION => {
                raw(Wire::Bytes, Binary, Order::Unknown)
            }
            _ => {
                raw(Wire::Text, String, Order::Text { equal: in_collation(probed, &as_text("{}")) })
            }
        }
    }
}

/// A text value in a column's collation, so that the two compare without a conflict.
pub fn in_collation(collation: &str, value: &str) -> Option<String> {
    let (charset, _) = collation.split_once('_')?;
    SIMPLE_CHARSETS
        .contains(&charset)
        .then(|| format!("CONVERT({value} USING {charset}) COLLATE {collation}"))
}

pub async fn describe(
    connection: &mut Connection,
    relation: &Relation,
    local_time: DataType,
) -> Result<Vec<Column>> {
    let properties = connection.server.properties();
    let mapping = Mapping {
        tiny_is_flag: properties.flag("tinyInt1isBit", true)?,
        year_is_date: properties.flag("yearIsDateType", true)?,
        local_time,
    };
    let Link::MySql(link) = &mut connection.link else {
        return Err(Error::internal("a MySQL table on another server"));
    };
    let request = link.prepare(AssertSqlSafe(relation.no_rows()).into_sql_str());
    let statement = answer(&connection.server, true, request).await?;
    let names: Vec<_> = statement.columns().iter().map(|column| column.name()).collect();
    check_distinct(names.iter().copied())?;
    let definitions = statement.columns().iter().map(Definition::of).collect::<Result<Vec<_>>>()?;
    let described = || names.iter().zip(&definitions);
    let probes: Vec<_> =
        described().map(|(name, each)| each.probe(&Dialect::MySql.quote(name))).collect();
    let probed = match probes.iter().all(|probe| probe == "NULL") {
        true => Record::default(),
        false => connection.first(&relation.over_nulls(&probes.join(", "))).await?,
    };
    let columns = described().enumerate();
    Ok(columns.map(|(at, (name, each))| mapping.column(name, each, probed.at(at))).collect())
}
