//! The least and the greatest value of a page or a chunk.

use std::cmp::Ordering;

use parquet::basic::{ConvertedType, Type as Physical};
use parquet::data_type::{ByteArray, FixedLenByteArray, Int96};
use parquet::file::statistics::{Statistics, ValueStatistics};
use parquet::schema::types::ColumnDescriptor;

use super::plain::Plain;
use crate::values::bytes::load;

/// A longer value is cut, as in parquet-java's page index.
const MOST_BYTES: usize = 64;

#[derive(Clone)]
pub enum Bounds {
    /// There are only nulls.
    Empty,
    /// A reader would skip rows that match. To Spark NaN is the greatest number, which to Parquet it
    /// is not, and the order of an INT96's bytes is not that of time.
    Unknown,
    Known(Bound, Bound),
}

#[derive(Clone)]
pub struct Bound {
    /// In the plain encoding, without a length.
    pub bytes: Vec<u8>,
    is_exact: bool,
}

impl Bound {
    fn exact(bytes: impl Into<Vec<u8>>) -> Self {
        Self { bytes: bytes.into(), is_exact: true }
    }
}

impl Bounds {
    /// Those of the values at these positions.
    pub fn of(
        leaf: &ColumnDescriptor,
        values: &Plain,
        positions: impl ExactSizeIterator<Item = usize>,
    ) -> Self {
        let (fours, eights) = (values.bytes().as_chunks().0, values.bytes().as_chunks().0);
        let known = match leaf.physical_type() {
            _ if positions.len() == 0 => return Self::Empty,
            Physical::INT96 => None,
            Physical::INT32 => extremes(positions.map(|at| i32::from_le_bytes(fours[at])))
                .map(|ends| ends.map(|it| Bound::exact(it.to_le_bytes()))),
            Physical::INT64 => extremes(positions.map(|at| i64::from_le_bytes(eights[at])))
                .map(|ends| ends.map(|it| Bound::exact(it.to_le_bytes()))),
            Physical::FLOAT => of_floats(positions.map(|at| f32::from_le_bytes(fours[at]).into()))
                .map(|ends| ends.map(|it| Bound::exact((it as f32).to_le_bytes()))),
            Physical::DOUBLE => of_floats(positions.map(|at| f64::from_le_bytes(eights[at])))
                .map(|ends| ends.map(|it| Bound::exact(it.to_le_bytes()))),
            Physical::BOOLEAN | Physical::FIXED_LEN_BYTE_ARRAY => {
                let width = values.width.unwrap_or(1);
                let own_bytes = -1 << (128 - 8 * width);
                let number = |at| i128::from_be_bytes(load(values.bytes(), at * width)) & own_bytes;
                extremes(positions.map(number))
                    .map(|ends| ends.map(|it| Bound::exact(&it.to_be_bytes()[..width])))
            }
            Physical::BYTE_ARRAY => {
                let is_text = leaf.converted_type() == ConvertedType::UTF8;
                of_bytes(values, positions).and_then(|[least, greatest]| {
                    Some([lower_bound(least, is_text), upper_bound(greatest, is_text)?])
                })
            }
        };
        known.map_or(Self::Unknown, |[least, greatest]| Self::Known(least, greatest))
    }

    pub fn union(self, other: Self, physical: Physical) -> Self {
        let compare = |a: &Bound, b: &Bound| compare(physical, &a.bytes, &b.bytes);
        match (self, other) {
            (Self::Empty, only) | (only, Self::Empty) => only,
            (Self::Known(a, b), Self::Known(c, d)) => {
                Self::Known(std::cmp::min_by(a, c, compare), std::cmp::max_by(b, d, compare))
            }
            _ => Self::Unknown,
        }
    }

    pub fn statistics(&self, physical: Physical, nulls: u64) -> Statistics {
        fn of<T>(bounds: &Bounds, nulls: u64, read: fn(&[u8]) -> T) -> ValueStatistics<T> {
            let Bounds::Known(least, greatest) = bounds else {
                return ValueStatistics::new(None, None, None, Some(nulls), false);
            };
            let (min, max) = (Some(read(&least.bytes)), Some(read(&greatest.bytes)));
            ValueStatistics::new(min, max, None, Some(nulls), false)
                .with_min_is_exact(least.is_exact)
                .with_max_is_exact(greatest.is_exact)
        }
        // Old readers know only the fields that are in signed order.
        fn signed<T>(bounds: &Bounds, nulls: u64, read: fn(&[u8]) -> T) -> ValueStatistics<T> {
            of(bounds, nulls, read).with_backwards_compatible_min_max(true)
        }
        match physical {
            Physical::BOOLEAN => of(self, nulls, |it| it[0] != 0).into(),
            Physical::INT32 => signed(self, nulls, |it| i32::from_le_bytes(load(it, 0))).into(),
            Physical::INT64 => signed(self, nulls, |it| i64::from_le_bytes(load(it, 0))).into(),
            Physical::FLOAT => signed(self, nulls, |it| f32::from_le_bytes(load(it, 0))).into(),
            Physical::DOUBLE => signed(self, nulls, |it| f64::from_le_bytes(load(it, 0))).into(),
            Physical::INT96 => of(&Self::Unknown, nulls, |_| Int96::new()).into(),
            Physical::BYTE_ARRAY => of(self, nulls, |it| ByteArray::from(it.to_vec())).into(),
            Physical::FIXED_LEN_BYTE_ARRAY => {
                of(self, nulls, |it| FixedLenByteArray::from(it.to_vec())).into()
            }
        }
    }
}

fn compare(physical: Physical, a: &[u8], b: &[u8]) -> Ordering {
    match physical {
        Physical::INT32 => i32::from_le_bytes(load(a, 0)).cmp(&i32::from_le_bytes(load(b, 0))),
        Physical::INT64 => i64::from_le_bytes(load(a, 0)).cmp(&i64::from_le_bytes(load(b, 0))),
        Physical::FLOAT => {
            f32::from_le_bytes(load(a, 0)).total_cmp(&f32::from_le_bytes(load(b, 0)))
        }
        Physical::DOUBLE => {
            f64::from_le_bytes(load(a, 0)).total_cmp(&f64::from_le_bytes(load(b, 0)))
        }
        Physical::FIXED_LEN_BYTE_ARRAY => {
            i128::from_be_bytes(load(a, 0)).cmp(&i128::from_be_bytes(load(b, 0)))
        }
        _ => a.cmp(b),
    }
}

fn extremes<T: Ord + Copy>(mut values: impl Iterator<Item = T>) -> Option<[T; 2]> {
    let first = values.next()?;
    Some(values.fold([first; 2], |[least, greatest], it| [least.min(it), greatest.max(it)]))
}

/// `None` if one is NaN. A bound of zero covers both zeros.
fn of_floats(values: impl Iterator<Item = f64>) -> Option<[f64; 2]> {
    let (mut least, mut greatest, mut has_nan) = (f64::INFINITY, f64::NEG_INFINITY, false);
    for value in values {
        least = if value < least { value } else { least };
        greatest = if value > greatest { value } else { greatest };
        has_nan |= value.is_nan();
    }
    (!has_nan).then_some([if least == 0.0 { -0.0 } else { least }, greatest + 0.0])
}

/// Most values are ruled out by their first bytes, which are compared as a number.
fn of_bytes(values: &Plain, mut positions: impl Iterator<Item = usize>) -> Option<[&[u8]; 2]> {
    let with_head = |at: usize| {
        let span = values.span(at);
        let others = u128::MAX.checked_shr(8 * span.len().min(16) as u32).unwrap_or(0);
        (u128::from_be_bytes(load(values.bytes(), span.start)) & !others, &values.bytes()[span])
    };
    let first = with_head(positions.next()?);
    let (mut least, mut greatest) = (first, first);
    for value in positions.map(with_head) {
        if value.0 <= least.0 || value.0 >= greatest.0 {
            (least, greatest) = (least.min(value), greatest.max(value));
        }
    }
    Some([least.1, greatest.1])
}

/// The whole characters among a long text's first bytes.
fn start_of_text(value: &[u8]) -> &str {
    value[..MOST_BYTES].utf8_chunks().next().map_or("", |chunk| chunk.valid())
}

fn lower_bound(value: &[u8], is_text: bool) -> Bound {
    let kept = match value.len() {
        length @ ..=MOST_BYTES => length,
        _ if is_text => start_of_text(value).len(),
        _ => MOST_BYTES,
    };
    Bound { bytes: value[..kept].to_vec(), is_exact: kept == value.len() }
}

/// A long value is cut, and its last character or byte raised. `None` if none can be.
fn upper_bound(value: &[u8], is_text: bool) -> Option<Bound> {
    let bytes = match value.len() {
        ..=MOST_BYTES => return Some(Bound::exact(value)),
        _ if is_text => {
            let start = start_of_text(value);
            let raised = |(at, last): (usize, char)| Some((at, (last..=char::MAX).nth(1)?));
            let (at, next) = start.char_indices().rev().find_map(raised)?;
            format!("{}{next}", &start[..at]).into_bytes()
        }
        _ => {
            let at = value[..MOST_BYTES].iter().rposition(|byte| *byte < u8::MAX)?;
            [&value[..at], &[value[at] + 1]].concat()
        }
    };
    Some(Bound { bytes, is_exact: false })
}
