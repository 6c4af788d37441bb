//! The values of MySQL's binary protocol.

use arrow::array::{ArrayRef, AsArray, BooleanArray};
use arrow::datatypes::{Date32Type, Float32Type, Float64Type, TimestampMicrosecondType};
use serde::{Deserialize, Serialize};

use crate::connectors::jdbc::clock::ZeroDates;
use crate::connectors::jdbc::decode::{
    Decoded, Decoding, Problem, READ_AS_TEXT, Scaled, fixed, malformed,
};
use crate::plan::DataType;
use crate::values::time::{MICROS_PER_DAY, MICROS_PER_SECOND, days_from_civil};

/// 0001-01-01, which `ROUND` makes of a zero date.
const FIRST_DAY: i64 = -719_162;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Form {
    Signed,
    Unsigned,
    Float,
    /// As text.
    Decimal,
    Year,
    Date,
    DateTime,
    Time,
    /// Microseconds since 1970.
    Instant,
}

impl Form {
    pub fn decode(self, decoding: &Decoding) -> Decoded<ArrayRef> {
        let has_dates = matches!(self, Self::Year | Self::Date | Self::DateTime | Self::Instant);
        if !has_dates || decoding.zones.zero_dates != ZeroDates::Null {
            return self.values(decoding);
        }
        let zeros: BooleanArray = decoding.cells.iter().map(|cell| cell.map(is_zero)).collect();
        let cells = arrow::compute::nullif(decoding.cells, &zeros).map_err(|_| (0, malformed()))?;
        self.values(&Decoding { cells: cells.as_binary(), ..*decoding })
    }

    fn values(self, decoding: &Decoding) -> Decoded<ArrayRef> {
        let zones = decoding.zones;
        let zero_date = || match zones.zero_dates {
            ZeroDates::Round => Ok(FIRST_DAY * MICROS_PER_DAY),
            _ => {
                Err("a zero date. Set zeroDateTimeBehavior=CONVERT_TO_NULL to read it as null"
                    .into())
            }
        };
        let local = |bytes: &[u8]| if is_zero(bytes) { zero_date() } else { date_time(bytes) };
        let days = |micros: i64| micros.div_euclid(MICROS_PER_DAY) as i32;
        match (self, decoding.to) {
            (Self::Signed, DataType::Boolean) => decoding.booleans(|bytes| match signed(bytes)? {
                number @ (0 | 1) => Ok(number == 1),
                other => Err(format!(
                    "{other}, but a TINYINT(1) is read as a boolean. Set tinyInt1isBit=false to read it as a number"
                )),
            }),
            (Self::Signed, _) => decoding.integers(|bytes| Ok(signed(bytes)?.into())),
            (Self::Unsigned, _) => decoding.integers(|bytes| {
                let unused = 64 - 8 * bytes.len().min(8);
                Ok(((signed(bytes)? as u64) << unused >> unused).into())
            }),
            (Self::Float, DataType::Float) => {
                decoding.primitives::<Float32Type>(|bytes| Ok(f32::from_le_bytes(fixed(bytes)?)))
            }
            (Self::Float, _) => decoding.primitives::<Float64Type>(double),
            (Self::Decimal, _) => decoding.decimals(decimal),
            (Self::Year, _) => decoding.primitives::<Date32Type>(|bytes| match signed(bytes)? {
                0 => zero_date().map(days),
                year => Ok(days_from_civil(year, 1, 1).ok_or_else(malformed)? as i32),
            }),
            (Self::Date, _) => decoding.primitives::<Date32Type>(|bytes| local(bytes).map(days)),
            (Self::DateTime, _) => decoding.local_times(&zones.connection, local),
            (Self::Time, _) => decoding.local_times(&zones.process, time),
            (Self::Instant, _) => {
                decoding.primitives::<TimestampMicrosecondType>(|bytes| match signed(bytes)? {
                    0 => zero_date().map(|local| zones.connection.to_instant(local)),
                    micros => Ok(micros),
                })
            }
        }
    }
}

#[inline]
fn is_zero(bytes: &[u8]) -> bool {
    bytes.iter().all(|byte| *byte == 0)
}

#[inline]
fn signed(bytes: &[u8]) -> Result<i64, Problem> {
    Ok(match *bytes {
        [byte] => (byte as i8).into(),
        [low, high] => i16::from_le_bytes([low, high]).into(),
        [a, b, c, d] => i32::from_le_bytes([a, b, c, d]).into(),
        _ => i64::from_le_bytes(fixed(bytes)?),
    })
}

/// A float is widened by its digits, so that 0.1 stays 0.1.
#[inline]
fn double(bytes: &[u8]) -> Result<f64, Problem> {
    match bytes.try_into().map(f32::from_le_bytes) {
        Ok(float) => zmij::Buffer::new().format(float).parse().map_err(|_| malformed()),
        Err(_) => Ok(f64::from_le_bytes(fixed(bytes)?)),
    }
}

#[inline]
fn decimal(text: &[u8], scale: u8) -> Result<Option<Scaled>, Problem> {
    let unsigned = text.strip_prefix(b"-").unwrap_or(text);
    let (whole, fraction) =
        unsigned.split_at(unsigned.iter().take_while(|byte| byte.is_ascii_digit()).count());
    let fraction = fraction.strip_prefix(b".").unwrap_or(fraction);
    if !fraction.iter().all(u8::is_ascii_digit) {
        return Err(malformed());
    }
    let digits = whole.iter().chain(fraction).map(|digit| digit - b'0');
    Ok(Scaled::new(unsigned.len() < text.len(), digits, whole.len() as i32 + i32::from(scale)))
}

/// Hours, minutes, seconds and microseconds, of which the last or all may be left out.
#[inline]
fn time_of_day(bytes: &[u8]) -> Result<i64, Problem> {
    let [hour, minute, second, fraction @ ..] = bytes else { return Ok(0) };
    let micros = if fraction.is_empty() { 0 } else { u32::from_le_bytes(fixed(fraction)?) };
    let seconds = i64::from(*hour) * 3600 + i64::from(*minute) * 60 + i64::from(*second);
    Ok(seconds * MICROS_PER_SECOND + i64::from(micros))
}

/// A year of two bytes, a month, a day, and perhaps a time.
#[inline]
fn date_time(bytes: &[u8]) -> Result<i64, Problem> {
    let &[low, high, month, day, ref time @ ..] = bytes else { return Err(malformed()) };
    let year = u16::from_le_bytes([low, high]);
    let Some(days) = days_from_civil(year.into(), month.into(), day.into()) else {
        return Err(format!("{year:04}-{month:02}-{day:02}, which is not a date. {READ_AS_TEXT}"));
    };
    Ok(days * MICROS_PER_DAY + time_of_day(time)?)
}

/// A TIME may be negative, or longer than a day.
fn time(bytes: &[u8]) -> Result<i64, Problem> {
    let &[is_negative, a, b, _, _, ref time @ ..] = bytes else { return Ok(0) };
    let size = i64::from(u16::from_le_bytes([a, b])) * MICROS_PER_DAY + time_of_day(time)?;
    Ok(if is_negative == 0 { size } else { -size })
}
