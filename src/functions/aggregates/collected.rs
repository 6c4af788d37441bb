//! The accumulator that keeps every value of each group, or every distinct one, in the order of the
//! rows. Values stay in arrays beside their groups' numbers, and are sorted into lists at the end.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, ListArray, UInt32Array};
use arrow::compute::filter;
use arrow::datatypes::{DataType as Arrow, FieldRef, UInt32Type};

use super::accumulators::Accumulator;
use super::runs::Runs;
use crate::error::{Error, Result};
use crate::functions::group_table::GroupTable;
use crate::values::arrays::with_own_items;

pub(super) struct Collected {
    element: FieldRef,
    reads_lists: bool,
    items: Items,
}

enum Items {
    All(Runs),
    /// Its keys are a group's number and a value.
    Distinct(GroupTable),
}

impl Items {
    fn new(element: &Arrow, distinct: bool) -> Result<Self> {
        Ok(match distinct {
            true => Self::Distinct(GroupTable::new([Arrow::UInt32, element.clone()])?),
            false => Self::All(Runs::default()),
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

    /// The rows that are not null, with their groups.
    fn present(values: &ArrayRef, groups: &[u32]) -> Result<(ArrayRef, Vec<u32>)> {
        Ok(match values.logical_nulls().filter(|it| it.null_count() > 0) {
            None => (values.clone(), groups.to_vec()),
            Some(nulls) => {
                let mut kept = Vec::with_capacity(groups.len());
                nulls
                    .valid_slices()
                    .for_each(|(start, end)| kept.extend_from_slice(&groups[start..end]));
                (filter(values, &BooleanArray::new(nulls.into_inner(), None))?, kept)
            }
        })
    }
}

impl Accumulator for Collected {
    fn update(&mut self, values: &ArrayRef, groups: &[u32], _: usize) -> Result<()> {
        let (rows, groups) = Self::present(values, groups)?;
        let lists = self.reads_lists.then(|| with_own_items(rows.as_list()));
        let items = lists.as_ref().map_or(&rows, ListArray::values).clone();
        match &mut self.items {
            _ if items.is_empty() => {}
            Items::Distinct(table) => {
                let owners = match &lists {
                    Some(lists) => owners(lists, groups),
                    None => groups,
                };
                let count = owners.len();
                table.assign(&[Arc::new(UInt32Array::from(owners)), items], count)?;
            }
            Items::All(runs) => runs.push(items, groups, lists.map(|it| it.offsets().clone())),
        }
        Ok(())
    }

    fn finish(&mut self, total: usize) -> Result<ArrayRef> {
        let element = self.element.data_type();
        let empty = Items::new(element, matches!(self.items, Items::Distinct(_)))?;
        let runs = match std::mem::replace(&mut self.items, empty) {
            Items::All(runs) => runs,
            Items::Distinct(table) => {
                let (count, mut runs) = (table.len(), Runs::default());
                let keys = table.into_keys().arrays(0..count)?;
                runs.push(
                    keys[1].clone(),
                    keys[0].as_primitive::<UInt32Type>().values().to_vec(),
                    None,
                );
                runs
            }
        };
        let (offsets, items) = runs.by_group(element, total)?;
        Ok(Arc::new(ListArray::try_new(self.element.clone(), offsets, items, None)?))
    }

    fn bytes(&self) -> usize {
        match &self.items {
            Items::Distinct(table) => table.bytes(),
            // Making the lists takes a copy.
            Items::All(runs) => 2 * runs.bytes,
        }
    }
}
