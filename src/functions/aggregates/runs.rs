//! Values beside the numbers of their groups, and the counting sort that makes lists of them.

use std::ops::Range;

use arrow::array::{Array, ArrayData, ArrayRef, UInt32Array, make_array, new_empty_array};
use arrow::buffer::{Buffer, OffsetBuffer};
use arrow::compute::concat;
use arrow::datatypes::{ArrowNativeType, DataType as Arrow};

use crate::error::Result;
use crate::values::arrays::span;
use crate::values::copy::take;
use crate::values::sizes::{check_bytes, sizer};

#[derive(Default)]
pub(super) struct Runs {
    parts: Vec<Part>,
    pub bytes: usize,
}

struct Part {
    items: ArrayRef,
    /// One for each run of items.
    groups: Vec<u32>,
    /// Where the runs start. `None` if each item is one.
    offsets: Option<OffsetBuffer<i32>>,
}

impl Part {
    #[inline(always)]
    fn for_each_run(&self, mut visit: impl FnMut(usize, Range<usize>)) {
        let groups = self.groups.iter().map(|group| *group as usize).enumerate();
        match &self.offsets {
            None => groups.for_each(|(at, group)| visit(group, at..at + 1)),
            Some(offsets) => groups.for_each(|(at, group)| visit(group, span(offsets, at))),
        }
    }

    /// Writes what stands for each item at the `next` place of its group.
    fn scatter<T: Copy>(&self, values: &[T], next: &mut [u32], out: &mut [T]) {
        self.for_each_run(|group, run| {
            let place = next[group] as usize;
            next[group] += run.len() as u32;
            out[place..place + run.len()].copy_from_slice(&values[run]);
        });
    }
}

impl Runs {
    pub fn push(&mut self, items: ArrayRef, groups: Vec<u32>, offsets: Option<OffsetBuffer<i32>>) {
        self.bytes += sizer(&items)(0..items.len()) + size_of::<u32>() * items.len();
        self.parts.push(Part { items, groups, offsets });
    }

    /// The lists of so many groups, each with its items in the order in which they came.
    pub fn by_group(self, element: &Arrow, total: usize) -> Result<(OffsetBuffer<i32>, ArrayRef)> {
        let count: usize = self.parts.iter().map(|part| part.items.len()).sum();
        check_bytes(self.bytes - size_of::<u32>() * count)?;
        check_bytes(count)?;
        let mut next = vec![0u32; total];
        for part in &self.parts {
            part.for_each_run(|group, run| next[group] += run.len() as u32);
        }
        let offsets = OffsetBuffer::<i32>::from_lengths(next.iter().map(|count| *count as usize));
        next.iter_mut().zip(offsets.iter()).for_each(|(next, start)| *next = *start as u32);
        let is_sorted = self.parts.iter().flat_map(|part| &part.groups).is_sorted();
        let has_nulls = self.parts.iter().any(|part| part.items.null_count() > 0);
        let items = match element.primitive_width().filter(|_| !has_nulls) {
            _ if count == 0 => new_empty_array(element),
            _ if is_sorted => self.concatenated()?,
            Some(4) => self.numbers::<i32>(element, count, &mut next)?,
            Some(8) => self.numbers::<i64>(element, count, &mut next)?,
            _ => {
                let (mut order, mut first) = (vec![0; count], 0);
                for part in &self.parts {
                    let positions = Vec::from_iter(first..first + part.items.len() as u32);
                    part.scatter(&positions, &mut next, &mut order);
                    first += positions.len() as u32;
                }
                take(&self.concatenated()?, &UInt32Array::from(order))?
            }
        };
        Ok((offsets, items))
    }

    fn concatenated(self) -> Result<ArrayRef> {
        Ok(concat(&Vec::from_iter(self.parts.iter().map(|part| &*part.items)))?)
    }

    fn numbers<T: ArrowNativeType>(
        self,
        of: &Arrow,
        count: usize,
        next: &mut [u32],
    ) -> Result<ArrayRef> {
        let mut values = vec![T::default(); count];
        for part in self.parts {
            part.scatter(part.items.to_data().buffer(0), next, &mut values);
        }
        let data = ArrayData::builder(of.clone()).len(count).add_buffer(Buffer::from_vec(values));
        Ok(make_array(data.build()?))
    }
}
