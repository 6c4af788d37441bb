//! The values that a script binds and reads, and the clock of `java.sql`'s dates and times.

use crate::connectors::jdbc::clock::literal;
use crate::error::{Error, Result};
use crate::values::time::{MICROS_PER_DAY, MICROS_PER_SECOND, Zone, parse_timestamp};

/// The numbers of `java.sql.Types`.
pub mod sql_type {
    pub const BIT: i32 = -7;
    pub const TINYINT: i32 = -6;
    pub const BIGINT: i32 = -5;
    pub const LONGVARBINARY: i32 = -4;
    pub const VARBINARY: i32 = -3;
    pub const BINARY: i32 = -2;
    pub const LONGVARCHAR: i32 = -1;
    pub const NULL: i32 = 0;
    pub const CHAR: i32 = 1;
    pub const NUMERIC: i32 = 2;
    pub const DECIMAL: i32 = 3;
    pub const INTEGER: i32 = 4;
    pub const SMALLINT: i32 = 5;
    pub const FLOAT: i32 = 6;
    pub const REAL: i32 = 7;
    pub const DOUBLE: i32 = 8;
    pub const VARCHAR: i32 = 12;
    pub const BOOLEAN: i32 = 16;
    pub const DATE: i32 = 91;
    pub const TIME: i32 = 92;
    pub const TIMESTAMP: i32 = 93;
    pub const OTHER: i32 = 1111;
    pub const DISTINCT: i32 = 2001;
    pub const STRUCT: i32 = 2002;
    pub const ARRAY: i32 = 2003;
}

/// What a setter was given. An SQL type goes with it.
pub enum Argument {
    Null,
    Boolean(bool),
    Integer(i64),
    Double(f64),
    /// Also a decimal, or a date or time without a zone.
    Text(String),
    Bytes(Vec<u8>),
    /// Microseconds since 1970.
    Instant(i64),
    /// The server's number for a type, and a value's text.
    Typed(u32, String),
    /// The server's number for the array's type, and the elements.
    Array(u32, Vec<Argument>),
}

/// What a getter gives. As in Java, a date and a time of day are instants too.
pub enum Value {
    Null,
    Boolean(bool),
    Integer(i64),
    Double(f64),
    Text(String),
    Bytes(Vec<u8>),
    Decimal(String),
    BigInteger(String),
    Date(i64),
    Time(i64),
    Timestamp(i64),
    LocalDateTime(String),
    Uuid(String),
    Other {
        type_name: String,
        text: String,
    },
    Array {
        type_id: u32,
        element_type: String,
        text: String,
        elements: Vec<Value>,
    },
    /// An inner dimension of an array.
    List(Vec<Value>),
}

/// What a zone's clocks show at an instant: the date, the time or both, as the SQL type says.
pub fn local_text(instant: i64, of_type: i32, zone: &Zone) -> Result<String> {
    let text = literal(zone.to_local(instant), true)
        .ok_or_else(|| Error::unsupported("JDBC dates outside the years 1 to 9999"))?;
    Ok(match (of_type, text.split_once(' ')) {
        (sql_type::DATE, Some((date, _))) => date.to_owned(),
        (sql_type::TIME, Some((_, time))) => time.to_owned(),
        _ => text,
    })
}

/// The instant of a date, a time on 1970-01-01, or both.
pub fn instant_of(text: &str, zone: &Zone) -> Option<i64> {
    let text = match text.trim() {
        time if time.bytes().take(3).any(|byte| byte == b':') => format!("1970-01-01 {time}"),
        date if date.matches('-').count() >= 2 => date.to_owned(),
        _ => return None,
    };
    let (instant, local) = (parse_timestamp(&text, Some(zone))?, parse_timestamp(&text, None)?);
    let names_no_offset = parse_timestamp(&text, Some(&Zone::utc())) == Some(local)
        && zone.to_instant(local) == instant;
    Some(if names_no_offset { later_instant(local, zone) } else { instant })
}

/// Of a local time that comes twice, Java takes the second.
pub(super) fn later_instant(local: i64, zone: &Zone) -> i64 {
    let first = zone.to_instant(local);
    let offset_after = zone.offset_at(first.saturating_add(MICROS_PER_DAY));
    let second = local.saturating_sub(i64::from(offset_after) * MICROS_PER_SECOND);
    if zone.to_local(second) == local { second } else { first }
}
