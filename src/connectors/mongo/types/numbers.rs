//! The narrowest type that holds a mix of BSON numbers without changing one. It is the
//! connector's type wherever that loses nothing.

use super::Shape;
use crate::connectors::mongo::Generation;
use crate::connectors::mongo::raw::{Value, tag};
use crate::plan::DataType;
use crate::values::decimal::Exact;

/// Any decimal with this many digits reads back from a double.
const DOUBLE_DIGITS: u32 = 15;

pub fn long_is_a_double(value: i64) -> bool {
    value as f64 as i128 == i128::from(value)
}

pub fn decimal_is_a_double(value: Exact) -> bool {
    value.precision() <= DOUBLE_DIGITS && value.scale.abs() < 290
}

#[derive(Clone, Default)]
pub struct Numbers {
    /// The most digits before and after the point.
    whole: u32,
    scale: u32,
    /// A long or a decimal that a double would round.
    beyond_double: bool,
    not_finite: bool,
}

impl Numbers {
    pub fn observe(&mut self, value: Value) {
        match value.tag {
            tag::INT32 => self.whole = self.whole.max(10),
            tag::INT64 => {
                self.whole = self.whole.max(20);
                self.beyond_double |= !long_is_a_double(value.int64());
            }
            tag::DOUBLE => self.observe_double(value.double()),
            _ => {
                self.beyond_double |=
                    value.decimal().is_ok_and(|exact| !decimal_is_a_double(exact));
                self.observe_exact(value.decimal().ok());
            }
        }
    }

    fn observe_double(&mut self, value: f64) {
        let mut buffer = zmij::Buffer::new();
        let text = buffer.format(value.abs());
        match text.split_once('.').filter(|_| !text.contains('e')) {
            Some((whole, fraction)) => self.widen(whole.len() as u32, fraction.len() as u32),
            None => self.observe_exact(Exact::parse(text)),
        }
    }

    fn observe_exact(&mut self, value: Option<Exact>) {
        match value {
            Some(exact) => self.widen(
                exact.precision().saturating_add_signed(-exact.scale),
                exact.scale.max(0) as u32,
            ),
            None => self.not_finite = true,
        }
    }

    fn widen(&mut self, whole: u32, scale: u32) {
        (self.whole, self.scale) = (self.whole.max(whole), self.scale.max(scale));
    }

    pub fn merge(&mut self, other: &Self) {
        self.widen(other.whole, other.scale);
        self.beyond_double |= other.beyond_double;
        self.not_finite |= other.not_finite;
    }
}

pub fn number_type(shape: &Shape, generation: Generation) -> DataType {
    let Numbers { whole, scale, beyond_double, not_finite } = shape.numbers;
    let (doubles, decimals) = (shape.has(tag::DOUBLE), shape.has(tag::DECIMAL));
    let decimal =
        DataType::decimal((whole + scale).max(1).into(), scale.into()).ok().filter(|_| !not_finite);
    match decimal {
        _ if shape.only(&[tag::INT32]) => DataType::Integer,
        _ if !doubles && !decimals => DataType::Long,
        _ if doubles && !beyond_double && (!decimals || generation == Generation::Three) => {
            DataType::Double
        }
        Some(_)
            if doubles && decimals && generation == Generation::Ten && whole.max(scale) <= 15 =>
        {
            DataType::Decimal(30, 15)
        }
        Some(decimal) => decimal,
        None if beyond_double => DataType::String,
        None => DataType::Double,
    }
}
