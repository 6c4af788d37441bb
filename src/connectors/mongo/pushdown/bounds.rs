//! Which stored values may read as a value of a column.

use datafusion::common::ScalarValue;
use mongodb::bson::{Bson, DateTime};

use crate::plan::DataType;
use crate::values::decimal::Exact;

const MILLIS_PER_DAY: i64 = 86_400_000;
/// No zone is further from UTC.
const WIDEST_OFFSET: i64 = 18 * 3_600_000;

/// The least and the greatest stored value that may read as a constant. They differ where reading
/// rounds, or depends on a zone.
pub struct Bounds {
    pub least: Bson,
    pub greatest: Bson,
}

impl Bounds {
    pub fn of(constant: &ScalarValue, column: &DataType) -> Option<Self> {
        let dates = |least: i64, greatest: i64| Self {
            least: DateTime::from_millis(least).into(),
            greatest: DateTime::from_millis(greatest).into(),
        };
        Some(match (constant, column) {
            (ScalarValue::Boolean(flag), DataType::Boolean) => Self::exactly((*flag)?),
            (ScalarValue::Utf8(text), DataType::String) => Self::exactly(text.clone()?),
            (ScalarValue::TimestampMicrosecond(micros, Some(_)), DataType::Timestamp) => {
                let millis = (*micros)?.div_euclid(1000);
                dates(millis, millis + i64::from((*micros)? % 1000 != 0))
            }
            (ScalarValue::TimestampMicrosecond(micros, None), DataType::TimestampNtz) => {
                let millis = (*micros)?.div_euclid(1000);
                dates(millis - WIDEST_OFFSET, millis + 1 + WIDEST_OFFSET)
            }
            (ScalarValue::Date32(day), DataType::Date) => {
                let midnight = i64::from((*day)?) * MILLIS_PER_DAY;
                dates(midnight - WIDEST_OFFSET, midnight + MILLIS_PER_DAY + WIDEST_OFFSET)
            }
            (_, DataType::Byte | DataType::Short | DataType::Integer | DataType::Long)
                if let Some(whole) = integer(constant) =>
            {
                Self::exactly(whole)
            }
            (_, DataType::Float) => {
                let nearest = double(constant)? as f32;
                let (least, greatest) = (nearest.next_down(), nearest.next_up());
                Self { least: f64::from(least).into(), greatest: f64::from(greatest).into() }
            }
            _ if column.is_numeric() => {
                let nearest = double(constant)?;
                Self { least: nearest.next_down().into(), greatest: nearest.next_up().into() }
            }
            _ => return None,
        })
    }

    fn exactly(value: impl Into<Bson>) -> Self {
        let least = value.into();
        Self { greatest: least.clone(), least }
    }

    pub fn is_exact(&self) -> bool {
        self.least == self.greatest
    }
}

fn integer(constant: &ScalarValue) -> Option<i64> {
    match constant {
        ScalarValue::Int8(number) => number.map(i64::from),
        ScalarValue::Int16(number) => number.map(i64::from),
        ScalarValue::Int32(number) => number.map(i64::from),
        ScalarValue::Int64(number) => *number,
        _ => None,
    }
}

/// The nearest one. NaN is nowhere in the server's order.
pub fn double(constant: &ScalarValue) -> Option<f64> {
    let double = match constant {
        ScalarValue::Float32(number) => number.map(f64::from),
        ScalarValue::Float64(number) => *number,
        ScalarValue::Decimal128(unscaled, _, scale) => {
            unscaled.map(|unscaled| Exact::new(unscaled, *scale).to_double())
        }
        other => integer(other).map(|whole| whole as f64),
    };
    double.filter(|double| !double.is_nan())
}
