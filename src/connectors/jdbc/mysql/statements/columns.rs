//! A result's columns and their text, as Connector/J gives them.

use std::borrow::Cow;

use mysql_common::constants::ColumnFlags;
use mysql_common::constants::ColumnType::*;

use crate::connectors::jdbc::client::sql_type::*;
use crate::connectors::jdbc::client::{Kind, ResultColumn};
use crate::connectors::jdbc::link::Heading;
use crate::connectors::jdbc::mysql::describe::{BINARY_COLLATION, has, kind};
use crate::error::Result;
use crate::settings::Options;
use crate::values::text::{push_decimal, push_float};

/// Text travels as utf8mb4.
const CHARACTER_BYTES: i64 = 4;
const MOST_BYTES: i64 = i32::MAX as i64;

pub fn generated_key() -> Heading {
    Heading {
        name: "GENERATED_KEY".to_owned(),
        type_id: MYSQL_TYPE_LONGLONG as u32,
        flags: ColumnFlags::UNSIGNED_FLAG.bits(),
        ..Heading::default()
    }
}

/// The properties that choose between two types.
struct Choices {
    tiny_is_flag: bool,
    year_is_date: bool,
    date_time: Kind,
}

pub fn of(headings: &[Heading], properties: &Options) -> Result<Vec<ResultColumn>> {
    let is_instant = properties.flag("treatMysqlDatetimeAsTimestamp", false)?;
    let choices = Choices {
        tiny_is_flag: properties.flag("tinyInt1isBit", true)?,
        year_is_date: properties.flag("yearIsDateType", true)?,
        date_time: if is_instant { Kind::Timestamp } else { Kind::LocalDateTime },
    };
    Ok(headings.iter().map(|heading| column(heading, &choices)).collect())
}

/// The type's name, its number in `java.sql.Types`, its kind and its precision.
type Mapped = (&'static str, i32, Kind, i64);

fn string_type(heading: &Heading) -> Mapped {
    let is_binary = heading.collation == BINARY_COLLATION;
    let length = heading.size.min(MOST_BYTES) / if is_binary { 1 } else { CHARACTER_BYTES };
    let (text, binary) = match kind(heading) {
        MYSQL_TYPE_STRING | MYSQL_TYPE_ENUM | MYSQL_TYPE_SET => {
            (("CHAR", CHAR), ("BINARY", BINARY))
        }
        MYSQL_TYPE_VAR_STRING | MYSQL_TYPE_VARCHAR => {
            (("VARCHAR", VARCHAR), ("VARBINARY", VARBINARY))
        }
        _ if length < 1 << 8 => (("TINYTEXT", VARCHAR), ("TINYBLOB", VARBINARY)),
        _ if length < 1 << 16 => (("TEXT", LONGVARCHAR), ("BLOB", LONGVARBINARY)),
        _ if length < 1 << 24 => (("MEDIUMTEXT", LONGVARCHAR), ("MEDIUMBLOB", LONGVARBINARY)),
        _ => (("LONGTEXT", LONGVARCHAR), ("LONGBLOB", LONGVARBINARY)),
    };
    let ((name, number), kind) = if is_binary { (binary, Kind::Bytes) } else { (text, Kind::Text) };
    // These are limited in bytes, and not in characters.
    let is_short_text = matches!(name, "TINYTEXT" | "TEXT" | "MEDIUMTEXT");
    (name, number, kind, if is_short_text { length / CHARACTER_BYTES } else { length })
}

fn column(heading: &Heading, choices: &Choices) -> ResultColumn {
    let Choices { tiny_is_flag, year_is_date, date_time } = *choices;
    let (unsigned, size) = (has(heading, ColumnFlags::UNSIGNED_FLAG), heading.size);
    let is_decimal = matches!(kind(heading), MYSQL_TYPE_DECIMAL | MYSQL_TYPE_NEWDECIMAL);
    let scale = if is_decimal { i64::from(heading.scale) } else { 0 };
    let (name, sql_type, kind, precision): Mapped = match kind(heading) {
        MYSQL_TYPE_NULL => ("NULL", NULL, Kind::Text, 0),
        MYSQL_TYPE_TINY if size == 1 && !unsigned && tiny_is_flag => ("BIT", BIT, Kind::Boolean, 1),
        MYSQL_TYPE_BIT => ("BIT", BIT, if size == 1 { Kind::Boolean } else { Kind::Bytes }, size),
        MYSQL_TYPE_TINY => ("TINYINT", TINYINT, Kind::Integer, 3),
        MYSQL_TYPE_SHORT => ("SMALLINT", SMALLINT, Kind::Integer, 5),
        MYSQL_TYPE_INT24 => ("MEDIUMINT", INTEGER, Kind::Integer, 7 + i64::from(unsigned)),
        MYSQL_TYPE_LONG => ("INT", INTEGER, if unsigned { Kind::Long } else { Kind::Integer }, 10),
        MYSQL_TYPE_LONGLONG if unsigned => ("BIGINT", BIGINT, Kind::BigInteger, 20),
        MYSQL_TYPE_LONGLONG => ("BIGINT", BIGINT, Kind::Long, 19),
        MYSQL_TYPE_FLOAT => ("FLOAT", REAL, Kind::Float, size),
        MYSQL_TYPE_DOUBLE => ("DOUBLE", DOUBLE, Kind::Double, size),
        MYSQL_TYPE_DECIMAL | MYSQL_TYPE_NEWDECIMAL => {
            ("DECIMAL", DECIMAL, Kind::Decimal, size - i64::from(!unsigned) - i64::from(scale > 0))
        }
        MYSQL_TYPE_YEAR if year_is_date => ("YEAR", DATE, Kind::Date, 4),
        MYSQL_TYPE_YEAR => ("YEAR", SMALLINT, Kind::Integer, 4),
        MYSQL_TYPE_DATE | MYSQL_TYPE_NEWDATE => ("DATE", DATE, Kind::Date, 10),
        MYSQL_TYPE_DATETIME => ("DATETIME", TIMESTAMP, date_time, size),
        MYSQL_TYPE_TIMESTAMP => ("TIMESTAMP", TIMESTAMP, Kind::Timestamp, size),
        MYSQL_TYPE_TIME => ("TIME", TIME, Kind::Time, size),
        MYSQL_TYPE_JSON => ("JSON", LONGVARCHAR, Kind::Text, MOST_BYTES),
        MYSQL_TYPE_GEOMETRY => ("GEOMETRY", BINARY, Kind::Bytes, MOST_BYTES),
        _ => string_type(heading),
    };
    let has_sign =
        matches!(sql_type, TINYINT | SMALLINT | INTEGER | BIGINT | REAL | DOUBLE | DECIMAL);
    let [_, table, own_name] = &heading.origin_names;
    ResultColumn {
        label: heading.name.clone(),
        name: if own_name.is_empty() { &heading.name } else { own_name }.clone(),
        table: table.clone(),
        sql_type,
        type_name: format!(
            "{name}{}",
            if unsigned && has_sign && name != "YEAR" { " UNSIGNED" } else { "" }
        ),
        type_id: heading.type_id,
        kind,
        precision,
        scale,
        is_nullable: Some(!has(heading, ColumnFlags::NOT_NULL_FLAG)),
        is_auto_increment: has(heading, ColumnFlags::AUTO_INCREMENT_FLAG),
        is_zero_filled: has(heading, ColumnFlags::ZEROFILL_FLAG),
        element: None,
    }
}

/// Connector/J decodes a value, and prints it again as Java does.
pub fn text<'a>(column: &ResultColumn, cell: &'a [u8]) -> Cow<'a, str> {
    let (text, mut out) = (String::from_utf8_lossy(cell), Vec::new());
    match column.kind {
        // An aggregate of a BIT(1) may come as a digit.
        Kind::Boolean if !matches!(cell, [0 | 1]) => {}
        Kind::Boolean | Kind::Bytes if column.type_id == MYSQL_TYPE_BIT as u32 => {
            let bits = cell.iter().fold(0_u64, |bits, byte| bits << 8 | u64::from(*byte));
            return bits.to_string().into();
        }
        Kind::Integer | Kind::Long | Kind::BigInteger if column.is_zero_filled => {
            return format!("{text:0>width$}", width = column.precision as usize).into();
        }
        Kind::Float => text.parse::<f32>().into_iter().for_each(|it| push_float(&mut out, it)),
        Kind::Double => text.parse::<f64>().into_iter().for_each(|it| push_float(&mut out, it)),
        Kind::Decimal if text.contains("0.000000") => {
            let scale = text.split_once('.').map_or(0, |(_, fraction)| fraction.len() as u8);
            if let Ok(unscaled) = text.replace('.', "").parse() {
                push_decimal(&mut out, unscaled, scale, true);
            }
        }
        Kind::Date if column.type_id == MYSQL_TYPE_YEAR as u32 => {
            return format!("{text}-01-01").into();
        }
        Kind::LocalDateTime | Kind::Timestamp | Kind::Time => {
            if let Some(whole) = text.trim_end_matches('0').strip_suffix('.') {
                return whole.to_owned().into();
            }
        }
        _ => {}
    }
    if out.is_empty() { text } else { String::from_utf8_lossy(&out).into_owned().into() }
}
