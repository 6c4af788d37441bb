//! One schema that holds the columns of several files.

use super::matching::{by_name, names};
use crate::functions::Rules;
use crate::plan::{DataType, Field, MAX_PRECISION};

#[derive(Clone, Copy)]
pub struct Union<'a> {
    pub rules: &'a Rules,
    /// Whether types may differ where one holds the other's values. Spark's `mergeSchema` allows
    /// that only in the precision of decimals.
    pub widens: bool,
}

/// What a file's column does to a schema.
pub enum Change {
    Added(Field),
    /// The position in the schema, and the type that it needs.
    Widened(usize, DataType),
    /// The position in the schema, and the file's type, which has none in common with it.
    Conflict(usize, DataType),
}

impl Union<'_> {
    pub fn changes(self, schema: &[Field], file: &[Field]) -> Vec<Change> {
        if schema == file {
            return Vec::new();
        }
        let change = |(field, places): (&Field, Vec<usize>)| {
            let Some(at) = places.into_iter().min() else {
                return Some(Change::Added(field.clone()));
            };
            match self.common_type(&schema[at].data_type, &field.data_type) {
                Some(same) if same == schema[at].data_type => None,
                Some(wider) => Some(Change::Widened(at, wider)),
                None => Some(Change::Conflict(at, field.data_type.clone())),
            }
        };
        let places = by_name(&names(file), &names(schema), self.rules);
        file.iter().zip(places).filter_map(change).collect()
    }

    #[recursive::recursive]
    fn common_type(self, a: &DataType, b: &DataType) -> Option<DataType> {
        use DataType::{Array, Decimal, Map, Null, Struct};
        Some(match (a, b) {
            _ if a == b => a.clone(),
            (Null, typed) | (typed, Null) => typed.clone(),
            (Struct(a), Struct(b)) => {
                let mut fields = a.to_vec();
                for change in self.changes(a, b) {
                    match change {
                        Change::Added(field) => fields.push(field),
                        Change::Widened(at, wider) => fields[at].data_type = wider,
                        Change::Conflict(..) => return None,
                    }
                }
                DataType::struct_of(fields)
            }
            (Array { element: a, .. }, Array { element: b, .. }) => {
                DataType::array(self.common_type(a, b)?, true)
            }
            (Map { key: k, value: a, .. }, Map { key: l, value: b, .. }) => {
                DataType::map(self.common_type(k, l)?, self.common_type(a, b)?, true)
            }
            (Decimal(p, s), Decimal(q, t)) if s == t => Decimal(*p.max(q), *s),
            _ if self.widens => self.wider(a, b)?,
            _ => return None,
        })
    }

    /// A long that a double cannot hold, or bytes that are no text, are an error as they are read.
    fn wider(self, a: &DataType, b: &DataType) -> Option<DataType> {
        use DataType::{Binary, Date, Double, String, Timestamp, TimestampNtz};
        let fits_double = |number: &DataType| number.is_integral() || number.is_floating();
        let is_utc = matches!(self.rules.zone.id(), "UTC" | "Etc/UTC" | "GMT" | "Z" | "+00:00");
        match (a, b) {
            _ if a.is_integral() && b.is_integral() => {
                Some(if a.bits() >= b.bits() { a } else { b }.clone())
            }
            _ if fits_double(a) && fits_double(b) => Some(Double),
            (Date, TimestampNtz) | (TimestampNtz, Date) => Some(TimestampNtz),
            (String, Binary) | (Binary, String) => Some(a.clone()),
            // In any other zone, one of the two would show another time than it does alone.
            (Timestamp, TimestampNtz) | (TimestampNtz, Timestamp) if is_utc => Some(a.clone()),
            _ => {
                let ((whole, scale), (other_whole, other_scale)) = (digits(a)?, digits(b)?);
                let (whole, scale) = (whole.max(other_whole), scale.max(other_scale));
                (whole + scale <= MAX_PRECISION).then_some(DataType::Decimal(whole + scale, scale))
            }
        }
    }
}

/// The most digits that a type has before the point, and after it.
fn digits(number: &DataType) -> Option<(u8, u8)> {
    match number {
        DataType::Decimal(precision, scale) => Some((precision.checked_sub(*scale)?, *scale)),
        DataType::Byte => Some((3, 0)),
        DataType::Short => Some((5, 0)),
        DataType::Integer => Some((10, 0)),
        DataType::Long => Some((19, 0)),
        _ => None,
    }
}
