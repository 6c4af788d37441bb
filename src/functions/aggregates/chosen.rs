//! The accumulator that keeps one row of each group, of any type.

use std::cmp::Ordering;

use arrow::array::{Array, ArrayRef, AsArray, BinaryArray, UInt32Array, new_null_array};
use arrow::compute::{interleave, take};
use arrow::datatypes::DataType as Arrow;

use super::accumulators::{Accumulator, AccumulatorKind, for_each_present};
use crate::error::Result;
use crate::functions::keys::Encoder;
use crate::values::sizes::{check_copies, sizer};

/// A chunk's number, and a row in it.
type Place = (u32, u32);

/// The first chunk is one null, which is what a group has before any row.
const NO_ROW: Place = (0, 0);

/// Copies the rows that each batch wins into a chunk, and so allocates nothing for a group.
pub(super) struct Chosen {
    kind: AccumulatorKind,
    chunks: Vec<ArrayRef>,
    /// For each chunk, bytes that compare as its rows do. First and last need none.
    keys: Vec<BinaryArray>,
    places: Vec<Place>,
    /// The size of the chunks, including the rows that have since lost.
    rows: usize,
    bytes: usize,
}

impl Chosen {
    pub fn new(kind: AccumulatorKind, output: &Arrow) -> Self {
        let (chunks, keys) = (vec![new_null_array(output, 1)], vec![BinaryArray::new_null(1)]);
        Self { kind, chunks, keys, places: Vec::new(), rows: 0, bytes: 0 }
    }

    fn keys_of(&self, values: &ArrayRef) -> Result<BinaryArray> {
        let keys = match self.kind {
            AccumulatorKind::First | AccumulatorKind::Last => return Ok(BinaryArray::new_null(0)),
            AccumulatorKind::MinBy | AccumulatorKind::MaxBy => values.as_struct().column(0),
            _ => values,
        };
        if let Some(texts) = keys.as_string_opt::<i32>() {
            return Ok(texts.clone().into());
        }
        let encoder = Encoder::new([keys.data_type().clone()])?;
        Ok(encoder.keys(std::slice::from_ref(keys), keys.len())?.try_into_binary()?)
    }

    fn push(&mut self, chunk: ArrayRef) -> Result<()> {
        let keys = self.keys_of(&chunk)?;
        self.rows += chunk.len();
        self.bytes += sizer(&chunk)(0..chunk.len()) + sizer(&keys)(0..keys.len());
        self.keys.push(keys);
        self.chunks.push(chunk);
        Ok(())
    }

    /// Points each group at its best row so far, taking the batch for the next chunk. Returns
    /// the groups that now point into it.
    fn choose(&mut self, values: &ArrayRef, groups: &[u32]) -> Result<Vec<u32>> {
        let (new_keys, batch) = (self.keys_of(values)?, self.chunks.len() as u32);
        let (Self { kind, keys, places, .. }, mut changed) = (self, Vec::new());
        let compare = |row: usize, (chunk, at): Place| {
            let kept = keys.get(chunk as usize).unwrap_or(&new_keys);
            compare_bytes(new_keys.value(row), kept.value(at as usize))
        };
        for_each_present(values, |row| {
            let place = &mut places[groups[row] as usize];
            let wins = match kind {
                _ if *place == NO_ROW => true,
                AccumulatorKind::First => false,
                AccumulatorKind::Last => true,
                AccumulatorKind::Min => compare(row, *place).is_lt(),
                AccumulatorKind::Max => compare(row, *place).is_gt(),
                AccumulatorKind::MinBy => compare(row, *place).is_le(),
                _ => compare(row, *place).is_ge(),
            };
            if wins {
                changed.extend((place.0 != batch).then_some(groups[row]));
                *place = (batch, row as u32);
            }
            Ok(())
        })?;
        Ok(changed)
    }
}

/// Most values differ within their first eight bytes, which need no call to the C library.
#[inline]
fn compare_bytes(a: &[u8], b: &[u8]) -> Ordering {
    match (a.first_chunk(), b.first_chunk()) {
        (Some(x), Some(y)) if x != y => u64::from_be_bytes(*x).cmp(&u64::from_be_bytes(*y)),
        _ => a.cmp(b),
    }
}

impl Accumulator for Chosen {
    fn update(&mut self, values: &ArrayRef, groups: &[u32], total: usize) -> Result<()> {
        self.places.resize(total, NO_ROW);
        let changed = self.choose(values, groups)?;
        if changed.is_empty() {
            return Ok(());
        }
        let renumber =
            |(group, at): (&u32, u32)| std::mem::replace(&mut self.places[*group as usize].1, at);
        let rows = UInt32Array::from(changed.iter().zip(0..).map(renumber).collect::<Vec<_>>());
        self.push(take(values, &rows, None)?)?;
        // Once most of the kept rows have lost, only the winners stay.
        if self.rows > 2 * total + 16 {
            let has_row: Vec<_> = self.places.iter().map(|place| *place != NO_ROW).collect();
            let winners = self.finish(total)?;
            let place = |(has_row, row)| if has_row { (1, row) } else { NO_ROW };
            self.places = has_row.into_iter().zip(0..).map(place).collect();
            self.push(winners)?;
        }
        Ok(())
    }

    fn finish(&mut self, total: usize) -> Result<ArrayRef> {
        let empty = Self::new(self.kind, self.chunks[0].data_type());
        let Self { chunks, mut places, .. } = std::mem::replace(self, empty);
        places.resize(total, NO_ROW);
        if let [_, only] = &chunks[..]
            && places.iter().copied().eq((0..only.len() as u32).map(|row| (1, row)))
        {
            return Ok(only.clone());
        }
        let places: Vec<_> = places.iter().map(|it| (it.0 as usize, it.1 as usize)).collect();
        let chunks: Vec<_> = chunks.iter().map(AsRef::as_ref).collect();
        check_copies(&chunks, places.iter().copied())?;
        Ok(interleave(&chunks, &places)?)
    }

    fn bytes(&self) -> usize {
        self.bytes + self.places.capacity() * size_of::<Place>()
    }
}
