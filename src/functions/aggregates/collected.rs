//! The accumulator that keeps every value of each group, or every distinct one, in the order of the
//! rows. Values stay in arrays beside their groups' numbers, and are sorted into lists at the end.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, ListArray, UInt32Array, new_empty_array,
};
use arrow::buffer::OffsetBuffer;
use arrow::compute::{concat, filter, take};
use arrow::datatypes::{DataType as Arrow, FieldRef, UInt32Type};

use super::accumulators::Accumulator;
use crate::error::{Error, Result};
use crate::functions::group_table::GroupTable;
use crate::values::arrays::with_own_items;
use crate::values::sizes::{check_bytes, sizer};

pub(super) struct Collected {
    element: FieldRef,
    reads_lists: bool,
    items: Items,
}

enum Items {
    All {
        arrays: Vec<ArrayRef>,
        groups: Vec<u32>,
        bytes: usize,
    },
    /// Its keys are a group's number and a value.
    Distinct(GroupTable),
}

impl Items {
    fn new(element: &Arrow, distinct: bool) -> Result<Self> {
        Ok(match distinct {
            true => Self::Distinct(GroupTable::new([Arrow::UInt32, element.clone()])?),
            false => Self::All { arrays: Vec::new(), groups: Vec::new(), bytes: 0 },
        })
    }
}

/// Each list's number, once for each of its items.
pub(super) fn owners(lists: &ListArray, numbers: impl IntoIterator<Item = u32>) -> Vec<u32> {
    let mut owners = Vec::with_capacity(lists.values().len());
    for (number, length) in numbers.into_iter().zip(lists.offsets().lengths()) {
        owners.extend(std::iter::repeat_n(number, length));
    }
    owners
}

impl Collected {
    pub fn new(output: &Arrow, distinct: bool, reads_lists: bool) -> Result<Self> {
        let Arrow::List(element) = output else {
            return Err(Error::internal("values were collected into something other than a list"));
        };
        let items = Items::new(element.data_type(), distinct)?;
        Ok(Self { element: element.clone(), reads_lists, items })
    }

    /// The items that some rows add, with the group of each.
    fn items_of(&self, values: &ArrayRef, groups: &[u32]) -> Result<(ArrayRef, Vec<u32>)> {
        let (values, groups) = match values.logical_nulls().filter(|it| it.null_count() > 0) {
            None => (values.clone(), groups.to_vec()),
            Some(nulls) => {
                let groups = nulls.valid_indices().map(|row| groups[row]).collect();
                (filter(values, &BooleanArray::new(nulls.into_inner(), None))?, groups)
            }
        };
        if !self.reads_lists {
            return Ok((values, groups));
        }
        let lists = with_own_items(values.as_list());
        Ok((lists.values().clone(), owners(&lists, groups)))
    }

    /// A counting sort, which keeps the order within a group.
    fn lists(&self, items: ArrayRef, groups: &[u32], total: usize) -> Result<ArrayRef> {
        check_bytes(groups.len())?;
        let mut next = vec![0u32; total];
        groups.iter().for_each(|group| next[*group as usize] += 1);
        let offsets = OffsetBuffer::<i32>::from_lengths(next.iter().map(|count| *count as usize));
        let items = if groups.is_sorted() {
            items
        } else {
            next.iter_mut().zip(offsets.iter()).for_each(|(next, start)| *next = *start as u32);
            let mut order = vec![0u32; groups.len()];
            for (group, item) in groups.iter().zip(0..) {
                let place = &mut next[*group as usize];
                order[*place as usize] = item;
                *place += 1;
            }
            take(&items, &UInt32Array::from(order), None)?
        };
        Ok(Arc::new(ListArray::try_new(self.element.clone(), offsets, items, None)?))
    }
}

impl Accumulator for Collected {
    fn update(&mut self, values: &ArrayRef, groups: &[u32], _: usize) -> Result<()> {
        let (items, owners) = self.items_of(values, groups)?;
        match &mut self.items {
            _ if owners.is_empty() => {}
            Items::Distinct(table) => {
                let count = owners.len();
                table.assign(&[Arc::new(UInt32Array::from(owners)), items], count)?;
            }
            Items::All { arrays, groups, bytes } => {
                *bytes += sizer(&items)(0..items.len());
                groups.extend(owners);
                arrays.push(items);
            }
        }
        Ok(())
    }

    fn finish(&mut self, total: usize) -> Result<ArrayRef> {
        let element = self.element.data_type();
        let empty = Items::new(element, matches!(self.items, Items::Distinct(_)))?;
        match std::mem::replace(&mut self.items, empty) {
            Items::Distinct(table) => {
                let count = table.len();
                let keys = table.into_keys().arrays(0..count)?;
                self.lists(keys[1].clone(), keys[0].as_primitive::<UInt32Type>().values(), total)
            }
            Items::All { arrays, groups, bytes } => {
                check_bytes(bytes)?;
                let items = match arrays.is_empty() {
                    true => new_empty_array(element),
                    false => concat(&arrays.iter().map(AsRef::as_ref).collect::<Vec<_>>())?,
                };
                drop(arrays);
                self.lists(items, &groups, total)
            }
        }
    }

    fn bytes(&self) -> usize {
        match &self.items {
            Items::Distinct(table) => table.bytes(),
            // Making the lists takes a copy of both.
            Items::All { groups, bytes, .. } => 2 * (bytes + size_of_val(&groups[..])),
        }
    }
}
