//! Spark's type for each column of a MySQL table or query.

use mysql_common::constants::ColumnFlags;
use mysql_common::constants::ColumnType::{self, *};

use super::{Form, MySql};
use crate::connectors::jdbc::column::{
    Collation, Column, Order, TextIndex, TextOrder, Wire, check_distinct, decimal_type,
};
use crate::connectors::jdbc::connection::{Connection, Record};
use crate::connectors::jdbc::dialect::Dialect;
use crate::connectors::jdbc::link::{Heading, Request};
use crate::connectors::jdbc::relation::Relation;
use crate::error::Result;
use crate::plan::DataType;

pub const BINARY_COLLATION: u16 = 63;

/// Sets in which a character has one code, so that a string converts to the bytes that are stored.
const SIMPLE_CHARSETS: [&str; 6] = ["utf8mb4", "utf8mb3", "utf8", "latin1", "ascii", "euckr"];

pub fn kind(heading: &Heading) -> ColumnType {
    ColumnType::try_from(heading.type_id as u8).unwrap_or(MYSQL_TYPE_BLOB)
}

pub fn has(heading: &Heading, flags: ColumnFlags) -> bool {
    heading.flags & flags.bits() != 0
}

/// Whether it is text that an index can hold whole, and that compares as text.
fn is_characters(heading: &Heading) -> bool {
    matches!(kind(heading), MYSQL_TYPE_STRING | MYSQL_TYPE_VAR_STRING | MYSQL_TYPE_VARCHAR)
        && heading.collation != BINARY_COLLATION
        && !has(heading, ColumnFlags::ENUM_FLAG | ColumnFlags::SET_FLAG)
}

fn text_order(heading: &Heading, collation: &str) -> TextOrder {
    let quoted = MySql.quote(&heading.name);
    // An index may hold a CHAR with its padding, whatever the collation says.
    let is_padded = kind(heading) == MYSQL_TYPE_STRING;
    let order = match collation {
        "utf8mb4_0900_bin" | "utf8mb4_nopad_bin" if !is_padded => Collation::Binary,
        "utf8mb4_0900_bin" | "utf8mb4_nopad_bin" | "utf8mb4_bin" => Collation::PaddedBinary,
        _ => Collation::Other,
    };
    let constant = in_collation(collation, &as_text("{}"));
    TextOrder {
        bytes: format!("CAST(CONVERT({quoted} USING utf8mb4) AS BINARY)"),
        as_bytes: "CAST({} AS BINARY)".to_owned(),
        index: constant.map(|constant| TextIndex { constant, collation: order }),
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
    fn column(&self, heading: &Heading, collation: &str) -> Column {
        use DataType::*;
        let (name, quoted) = (&heading.name, MySql.quote(&heading.name));
        let (unsigned, size) = (has(heading, ColumnFlags::UNSIGNED_FLAG), heading.size);
        let raw =
            |wire, data_type, order| Column::new(name, quoted.clone(), wire, data_type, order);
        let plain = |form, data_type, order| raw(Wire::MySql(form), data_type, order);
        let integer = |signed_type, unsigned_type| match unsigned {
            true => plain(Form::Unsigned, unsigned_type, Order::Number),
            false => plain(Form::Signed, signed_type, Order::Number),
        };
        match kind(heading) {
            MYSQL_TYPE_NULL => raw(Wire::Null, Null, Order::Unknown),
            MYSQL_TYPE_TINY if size == 1 && !unsigned && self.tiny_is_flag => {
                plain(Form::Signed, Boolean, Order::Flag)
            }
            // An aggregate of a BIT may come as a digit, where a column comes as a bit.
            MYSQL_TYPE_BIT if size == 1 => Column {
                selected: format!("CAST({quoted} AS SIGNED)"),
                ..plain(Form::Signed, Boolean, Order::Flag)
            },
            MYSQL_TYPE_TINY => integer(Byte, Short),
            MYSQL_TYPE_SHORT => integer(Short, Integer),
            MYSQL_TYPE_INT24 => integer(Integer, Integer),
            MYSQL_TYPE_LONG => integer(Integer, Long),
            MYSQL_TYPE_LONGLONG => integer(Long, Decimal(20, 0)),
            MYSQL_TYPE_FLOAT if unsigned => plain(Form::Float, Double, Order::Unknown),
            MYSQL_TYPE_FLOAT => plain(Form::Float, Float, Order::Number),
            MYSQL_TYPE_DOUBLE => plain(Form::Float, Double, Order::Number),
            MYSQL_TYPE_DECIMAL | MYSQL_TYPE_NEWDECIMAL => {
                let scale = i64::from(heading.scale);
                let precision = size - i64::from(!unsigned) - i64::from(scale > 0);
                plain(Form::Decimal, decimal_type(precision, scale), Order::Number)
            }
            MYSQL_TYPE_YEAR if self.year_is_date => plain(Form::Year, Date, Order::Unknown),
            MYSQL_TYPE_YEAR => plain(Form::Unsigned, Integer, Order::Unknown),
            MYSQL_TYPE_DATE | MYSQL_TYPE_NEWDATE => plain(Form::Date, Date, Order::Date),
            MYSQL_TYPE_DATETIME => plain(Form::DateTime, self.local_time.clone(), Order::Local),
            MYSQL_TYPE_TIME => plain(Form::Time, self.local_time.clone(), Order::Unknown),
            // This is the stored instant. The column's own text depends on the session's zone.
            MYSQL_TYPE_TIMESTAMP => Column {
                selected: format!("CAST(UNIX_TIMESTAMP({quoted}) * 1000000 AS SIGNED)"),
                ..plain(Form::Instant, Timestamp, Order::SessionInstant)
            },
            MYSQL_TYPE_JSON => raw(Wire::Text, String, Order::Unknown),
            MYSQL_TYPE_BIT | MYSQL_TYPE_GEOMETRY | MYSQL_TYPE_VECTOR => {
                raw(Wire::Bytes, Binary, Order::Unknown)
            }
            _ if heading.collation == BINARY_COLLATION => raw(Wire::Bytes, Binary, Order::Unknown),
            _ => raw(Wire::Text, String, Order::Text(text_order(heading, collation))),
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
    let headings = connection.headings(Request::Describe(&relation.no_rows())).await?;
    check_distinct(headings.iter().map(|heading| heading.name.as_str()))?;
    // The protocol gives the collation in which text is sent, not the column's own.
    let collation = |heading: &Heading| match is_characters(heading) {
        true => format!("COLLATION(t.{})", MySql.quote(&heading.name)),
        false => "NULL".to_owned(),
    };
    let collations = match headings.iter().any(is_characters) {
        true => {
            let expressions: Vec<_> = headings.iter().map(collation).collect();
            connection.first(&relation.over_nulls(&expressions.join(", "))).await?
        }
        false => Record::default(),
    };
    let columns = headings.iter().enumerate();
    Ok(columns.map(|(at, heading)| mapping.column(heading, collations.at(at))).collect())
}
