//! The text that the server would print for a value of the binary protocol.

use std::borrow::Cow;
use std::fmt::{Display, LowerExp};

use mysql_common::constants::{ColumnFlags, ColumnType};

use super::rows::{column_type, little_endian};
use crate::connectors::jdbc::link::Heading;

/// The scale of a float that was declared without one.
const ANY_SCALE: u8 = 31;
const WIDEST_NUMBER: i64 = 255;

/// `None` if the bytes are no value of the column's type.
pub fn of<'a>(bytes: &'a [u8], heading: &Heading) -> Option<Cow<'a, [u8]>> {
    use ColumnType::*;
    let flags = ColumnFlags::from_bits_truncate(heading.flags);
    let width = heading.size.clamp(0, WIDEST_NUMBER) as usize;
    let padded = |number: String| match flags.contains(ColumnFlags::ZEROFILL_FLAG) {
        true => format!("{number:0>width$}"),
        false => number,
    };
    let text = match column_type(heading)? {
        MYSQL_TYPE_TINY | MYSQL_TYPE_SHORT | MYSQL_TYPE_INT24 | MYSQL_TYPE_LONG
        | MYSQL_TYPE_LONGLONG | MYSQL_TYPE_YEAR => {
            padded(integer(bytes, flags.contains(ColumnFlags::UNSIGNED_FLAG)))
        }
        MYSQL_TYPE_FLOAT => {
            padded(float(f32::from_le_bytes(bytes.try_into().ok()?), heading.scale))
        }
        MYSQL_TYPE_DOUBLE => {
            padded(float(f64::from_le_bytes(bytes.try_into().ok()?), heading.scale))
        }
        MYSQL_TYPE_DATE => date(&filled(bytes)?),
        MYSQL_TYPE_DATETIME | MYSQL_TYPE_TIMESTAMP => {
            let bytes: [u8; 11] = filled(bytes)?;
            format!("{} {}", date(&bytes), time(0, &bytes[4..], heading.scale)?)
        }
        MYSQL_TYPE_TIME => {
            let bytes: [u8; 12] = filled(bytes)?;
            let sign = if bytes[0] == 0 { "" } else { "-" };
            format!("{sign}{}", time(little_endian(&bytes[1..5]), &bytes[5..], heading.scale)?)
        }
        _ => return Some(bytes.into()),
    };
    Some(text.into_bytes().into())
}

fn integer(bytes: &[u8], is_unsigned: bool) -> String {
    let (number, unused_bits) = (little_endian(bytes), 64 - 8 * bytes.len().clamp(1, 8));
    match is_unsigned {
        true => number.to_string(),
        false => ((number << unused_bits) as i64 >> unused_bits).to_string(),
    }
}

/// A `FLOAT` keeps all its digits, where the server would print six.
fn float(number: impl Display + LowerExp, scale: u8) -> String {
    if scale < ANY_SCALE {
        return format!("{number:.places$}", places = usize::from(scale));
    }
    let scientific = format!("{number:e}");
    match scientific.split_once('e').and_then(|(_, exponent)| exponent.parse::<i32>().ok()) {
        Some(-15..15) => number.to_string(),
        _ => scientific,
    }
}

/// The server leaves out the last fields of a date or a time if they are zero.
fn filled<const N: usize>(bytes: &[u8]) -> Option<[u8; N]> {
    let mut all = [0; N];
    all.get_mut(..bytes.len())?.copy_from_slice(bytes);
    Some(all)
}

fn date(bytes: &[u8; 11]) -> String {
    format!("{:04}-{:02}-{:02}", little_endian(&bytes[..2]), bytes[2], bytes[3])
}

fn time(days: u64, bytes: &[u8], scale: u8) -> Option<String> {
    let [hour, minute, second, micros @ ..] = bytes else { return None };
    let (hours, micros) = (24 * days + u64::from(*hour), little_endian(micros));
    let places = match scale {
        0..=6 => usize::from(scale),
        _ if micros == 0 => 0,
        _ => 6,
    };
    let fraction = format!(".{micros:06}");
    let fraction = if places == 0 { "" } else { fraction.get(..=places)? };
    Some(format!("{hours:02}:{minute:02}:{second:02}{fraction}"))
}
