//! Spark's rules for bringing two types together.

use super::{Rules, Typed};
use crate::plan::DataType::{self, *};
use crate::plan::{Field, MAX_PRECISION};
use crate::values::decimal::as_decimal;

const NUMBERS: [DataType; 6] = [Byte, Short, Integer, Long, Float, Double];
const DATETIMES: [DataType; 3] = [Date, TimestampNtz, Timestamp];

/// Like [`as_decimal`], but a bare integer literal counts only its own digits.
pub fn operand_as_decimal(operand: &Typed, rules: &Rules) -> Option<(u8, u8)> {
    match operand.integer_literal() {
        Some(whole) if operand.data_type != Byte && !rules.legacy.wide_literals => {
            Some((whole.unsigned_abs().checked_ilog10().unwrap_or(0) as u8 + 1, 0))
        }
        _ => as_decimal(&operand.data_type),
    }
}

/// The decimal that a function of decimals takes another type as.
pub fn decimal_for(data_type: &DataType) -> DataType {
    let (precision, scale) = match data_type {
        Float => (14, 7),
        Double => (30, 15),
        other => as_decimal(other).unwrap_or((MAX_PRECISION, 18)),
    };
    Decimal(precision, scale)
}

/// Past 38 digits, the fraction gives way.
pub fn wider_decimal((p1, s1): (u8, u8), (p2, s2): (u8, u8)) -> DataType {
    let whole = (p1 - s1).max(p2 - s2);
    let scale = s1.max(s2).min(MAX_PRECISION - whole);
    Decimal(whole + scale, scale)
}

fn later_of(ladder: &[DataType], a: &DataType, b: &DataType) -> Option<DataType> {
    let rung = |data_type| ladder.iter().position(|other| other == data_type);
    Some(ladder[rung(a)?.max(rung(b)?)].clone())
}

/// The type of a CASE, an IN list or an array that holds both types.
pub fn wider_type(a: &DataType, b: &DataType, rules: &Rules) -> Option<DataType> {
    match (a, b) {
        _ if a == b => Some(a.clone()),
        (Null, other) | (other, Null) => Some(other.clone()),
        (String, other) | (other, String) => with_text(other, rules),
        (Decimal(..), other) | (other, Decimal(..)) if other.is_floating() => Some(Double),
        (Decimal(..), _) | (_, Decimal(..)) => Some(wider_decimal(as_decimal(a)?, as_decimal(b)?)),
        (Float, other) | (other, Float) if rules.ansi && other.is_integral() => Some(Double),
        (Time(a), Time(b)) => Some(Time(*a.max(b))),
        (DayTime(a, b), DayTime(c, d)) | (YearMonth(a, b), YearMonth(c, d)) => {
            DataType::interval(*a.min(c), *b.max(d))
        }
        (Array { element: a, contains_null: m }, Array { element: b, contains_null: n }) => {
            Some(DataType::array(wider_type(a, b, rules)?, *m || *n || a != b))
        }
        (
            Map { key: k, value: a, contains_null: m },
            Map { key: l, value: b, contains_null: n },
        ) => Some(DataType::map(
            wider_type(k, l, rules)?,
            wider_type(a, b, rules)?,
            *m || *n || a != b,
        )),
        (Struct(a), Struct(b)) if a.len() == b.len() => {
            let fields = a.iter().zip(b.iter()).map(|(a, b)| {
                let data_type = wider_type(&a.data_type, &b.data_type, rules)?;
                let field = Field::new(&a.name, data_type).with_nullable(a.nullable || b.nullable);
                rules.same_name(&a.name, &b.name).then_some(field)
            });
            Some(Struct(fields.collect::<Option<_>>()?))
        }
        _ => later_of(&NUMBERS, a, b).or_else(|| later_of(&DATETIMES, a, b)),
    }
}

/// Under ANSI text yields to the other type; without it, the other type becomes text.
fn with_text(other: &DataType, rules: &Rules) -> Option<DataType> {
    match other {
        Variant => Some(if rules.ansi { Variant } else { String }),
        _ if other.is_nested() => None,
        Boolean | Binary if !rules.ansi => None,
        _ if !rules.ansi => Some(String),
        _ if other.is_interval() => None,
        _ if other.is_integral() => Some(Long),
        _ if other.is_numeric() => Some(Double),
        _ => Some(other.clone()),
    }
}

/// The type in which two operands are compared.
pub fn comparison_type(left: &Typed, right: &Typed, rules: &Rules) -> Option<DataType> {
    match (&left.data_type, &right.data_type) {
        (CalendarInterval, _) | (_, CalendarInterval) => None,
        (String, other) | (other, String) if other.is_interval() => None,
        (String, Decimal(..)) | (Decimal(..), String) => Some(Double),
        (String, Date | Timestamp) | (Date | Timestamp, String)
            if !rules.ansi && rules.legacy.compares_times_as_text =>
        {
            Some(String)
        }
        (String, other) | (other, String)
            if !rules.ansi && *other != Null && !other.is_nested() =>
        {
            Some(other.clone())
        }
        (Boolean, other) | (other, Boolean) if !rules.ansi && other.is_numeric() => {
            Some(other.clone())
        }
        (Decimal(..), other) | (other, Decimal(..)) if other.is_integral() => {
            Some(wider_decimal(operand_as_decimal(left, rules)?, operand_as_decimal(right, rules)?))
        }
        (a, b) if differ_only_in_names(a, b) => Some(a.nullable()),
        (a, b) => wider_type(a, b, rules),
    }
}

/// Structs compare by the positions of their fields, whatever those are called.
pub fn differ_only_in_names(a: &DataType, b: &DataType) -> bool {
    let alike = |a: &DataType, b: &DataType| a == b || differ_only_in_names(a, b);
    match (a, b) {
        (Array { element: a, .. }, Array { element: b, .. }) => differ_only_in_names(a, b),
        (Struct(a), Struct(b)) if a.len() == b.len() => {
            a.iter().zip(b.iter()).all(|(a, b)| alike(&a.data_type, &b.data_type))
        }
        _ => false,
    }
}

/// Whether a function that wants `to` accepts `from`.
pub fn converts_implicitly(from: &DataType, to: &DataType) -> bool {
    from == to
        || *from == Null
        || (*from == String && !to.is_nested())
        || (*to == String && !from.is_nested())
        || (from.is_time() && to.is_time())
        || (from.is_numeric() && to.is_numeric())
        || (from.is_datetime() && to.is_datetime())
}
