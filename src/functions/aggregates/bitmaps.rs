//! Bitmaps of a fixed size, made from positions or from other bitmaps.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BinaryArray};
use arrow::datatypes::Int64Type;

use super::accumulators::{AccumulatorKind, Reduction};
use super::{Aggregate, Aggregation};
use crate::error::{Class, Result};
use crate::functions::{Call, Typed};
use crate::plan::DataType::{self, Binary, Long};
use crate::values::sizes::check_bytes;

pub const FUNCTIONS: &[Aggregate] = &[
    ("bitmap_construct_agg", 1..=1, |call, aggregation| {
        Ok(bitmap(call.taking(&[Long])?, aggregation, AccumulatorKind::BitmapOr))
    }),
    ("bitmap_or_agg", 1..=1, |call, aggregation| {
        combine(call, aggregation, AccumulatorKind::BitmapOr)
    }),
    ("bitmap_and_agg", 1..=1, |call, aggregation| {
        combine(call, aggregation, AccumulatorKind::BitmapAnd)
    }),
];

const BYTES: usize = 4096;

fn combine(call: Call, aggregation: &mut Aggregation, kind: AccumulatorKind) -> Result<Typed> {
    match call.arg_type(0) {
        DataType::Binary => Ok(bitmap(call, aggregation, kind)),
        _ => Err(call.unexpected(0, "BINARY")),
    }
}

fn bitmap(mut call: Call, aggregation: &mut Aggregation, kind: AccumulatorKind) -> Typed {
    aggregation.add(kind, call.args.remove(0), Binary).named(call.name).with_nullable(false)
}

/// Reads bitmaps, or the positions of bits to set.
pub(super) struct Bitmap {
    pub intersects: bool,
}

impl Bitmap {
    fn untouched(&self) -> [u8; BYTES] {
        [if self.intersects { u8::MAX } else { 0 }; BYTES]
    }
}

impl Reduction for Bitmap {
    type State = Option<Box<[u8; BYTES]>>;
    type Input = ArrayRef;

    fn read(&self, values: &ArrayRef) -> Result<ArrayRef> {
        Ok(values.clone())
    }

    fn add(&self, state: &mut Self::State, input: &ArrayRef, row: usize) -> Result<usize> {
        let grown = if state.is_none() { BYTES } else { 0 };
        let bytes = state.get_or_insert_with(|| Box::new(self.untouched()));
        if let Some(positions) = input.as_primitive_opt::<Int64Type>() {
            let position = positions.value(row);
            let Some(byte) = usize::try_from(position).ok().and_then(|at| bytes.get_mut(at / 8))
            else {
                let message = format!("A bitmap of {} bits has no position {position}.", 8 * BYTES);
                return Err(Class::ArrayIndex.error("INVALID_BITMAP_POSITION", message));
            };
            *byte |= 1 << (position % 8);
            return Ok(grown);
        }
        let other = input.as_binary::<i32>().value(row);
        let (shared, beyond) = bytes.split_at_mut(other.len().min(BYTES));
        if self.intersects {
            shared.iter_mut().zip(other).for_each(|(byte, other)| *byte &= other);
            beyond.fill(0);
        } else {
            shared.iter_mut().zip(other).for_each(|(byte, other)| *byte |= other);
        }
        Ok(grown)
    }

    fn write(&self, states: Vec<Self::State>) -> Result<ArrayRef> {
        check_bytes(states.len() * BYTES)?;
        let untouched = self.untouched();
        let bitmaps = states.iter().map(|state| state.as_deref().unwrap_or(&untouched));
        Ok(Arc::new(BinaryArray::from_iter_values(bitmaps)))
    }
}
