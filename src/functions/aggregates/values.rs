//! The accumulators that keep values of any type, as bytes.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, ListArray, new_null_array};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::{DataType as Arrow, FieldRef};
use arrow::row::Rows;
use foldhash::HashSet;

use super::accumulators::{AccumulatorKind, Reduction};
use crate::error::{Error, Result};
use crate::functions::keys::Encoder;
use crate::values::sizes::check_bytes;

/// What an allocation costs beyond its bytes.
const OVERHEAD: usize = 32;

/// Keeps one row of each group.
pub(super) struct Pick {
    kind: AccumulatorKind,
    values: Encoder,
    output: Arrow,
}

impl Pick {
    pub fn new(kind: AccumulatorKind, output: &Arrow) -> Result<Self> {
        Ok(Self { kind, values: Encoder::new([output.clone()])?, output: output.clone() })
    }
}

impl Reduction for Pick {
    /// The key and then the value, with the length of the key. It is empty before any row.
    type State = (Vec<u8>, usize);
    type Input = (Option<Rows>, Rows);

    fn read(&self, values: &ArrayRef) -> Result<Self::Input> {
        let key = match self.kind {
            AccumulatorKind::First | AccumulatorKind::Last => None,
            AccumulatorKind::MinBy | AccumulatorKind::MaxBy => {
                Some(values.as_struct().column(0).clone())
            }
            _ => Some(values.clone()),
        };
        let keys = key.map(|key| Encoder::new([key.data_type().clone()])?.keys(&[key], 0));
        Ok((keys.transpose()?, self.values.values(std::slice::from_ref(values))?))
    }

    fn add(&self, state: &mut Self::State, input: &Self::Input, row: usize) -> Result<usize> {
        let key = input.0.as_ref().map_or(&[][..], |keys| keys.row(row).data());
        let (bytes, key_length) = state;
        let kept = &bytes[..*key_length];
        let replaces = match self.kind {
            _ if bytes.is_empty() => true,
            AccumulatorKind::Min => key < kept,
            AccumulatorKind::Max => key > kept,
            AccumulatorKind::MinBy => key <= kept,
            AccumulatorKind::MaxBy => key >= kept,
            other => other == AccumulatorKind::Last,
        };
        let before = bytes.capacity();
        if replaces {
            let value = input.1.row(row).data();
            bytes.clear();
            bytes.reserve_exact(key.len() + value.len());
            bytes.extend_from_slice(key);
            bytes.extend_from_slice(value);
            *key_length = key.len();
        }
        Ok(bytes.capacity() - before)
    }

    fn write(&self, states: Vec<Self::State>) -> Result<ArrayRef> {
        check_bytes(states.iter().map(|(bytes, key_length)| bytes.len() - key_length).sum())?;
        let null = self.values.values(&[new_null_array(&self.output, 1)])?;
        let rows = states.iter().map(|(bytes, key_length)| match bytes.is_empty() {
            true => null.row(0).data(),
            false => &bytes[*key_length..],
        });
        Ok(self.values.decode(rows)?.remove(0))
    }

    fn is_settled(&self, state: &Self::State) -> bool {
        self.kind == AccumulatorKind::First && !state.0.is_empty()
    }
}

/// Keeps every value of each group, in the order of the rows.
pub(super) struct Collect {
    element: FieldRef,
    encoder: Encoder,
    distinct: bool,
    reads_lists: bool,
}

#[derive(Clone, Default)]
pub(super) struct Collected {
    bytes: Vec<u8>,
    ends: Vec<usize>,
    seen: HashSet<Box<[u8]>>,
}

impl Collect {
    pub fn new(output: &Arrow, distinct: bool, reads_lists: bool) -> Result<Self> {
        let Arrow::List(element) = output else {
            return Err(Error::internal("values were collected into something other than a list"));
        };
        let encoder = Encoder::new([element.data_type().clone()])?;
        Ok(Self { element: element.clone(), encoder, distinct, reads_lists })
    }
}

impl Reduction for Collect {
    type State = Collected;
    type Input = (Rows, Option<OffsetBuffer<i32>>);

    fn read(&self, values: &ArrayRef) -> Result<Self::Input> {
        let lists = self.reads_lists.then(|| values.as_list::<i32>());
        let items = [lists.map_or(values, |lists| lists.values()).clone()];
        let rows =
            if self.distinct { self.encoder.keys(&items, 0) } else { self.encoder.values(&items) };
        Ok((rows?, lists.map(|lists| lists.offsets().clone())))
    }

    fn add(
        &self,
        state: &mut Collected,
        (rows, offsets): &Self::Input,
        row: usize,
    ) -> Result<usize> {
        let items = offsets
            .as_ref()
            .map_or(row..row + 1, |offsets| offsets[row] as usize..offsets[row + 1] as usize);
        let mut grown = 0;
        for item in items.map(|item| rows.row(item).data()) {
            if self.distinct {
                if state.seen.contains(item) {
                    continue;
                }
                state.seen.insert(item.into());
                grown += item.len() + OVERHEAD;
            }
            state.bytes.extend_from_slice(item);
            state.ends.push(state.bytes.len());
            grown += 2 * (item.len() + size_of::<usize>());
        }
        Ok(grown)
    }

    fn write(&self, states: Vec<Collected>) -> Result<ArrayRef> {
        let lengths = || states.iter().map(|state| state.ends.len());
        check_bytes(states.iter().map(|state| state.bytes.len()).sum())?;
        let items = states.iter().flat_map(|state| {
            let starts = std::iter::once(&0).chain(&state.ends);
            starts.zip(&state.ends).map(|(start, end)| &state.bytes[*start..*end])
        });
        let values = self.encoder.decode(items)?.remove(0);
        let offsets = OffsetBuffer::from_lengths(lengths());
        Ok(Arc::new(ListArray::try_new(self.element.clone(), offsets, values, None)?))
    }
}
