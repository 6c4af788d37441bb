//! A batch of arguments read as 64-bit integers, whichever integer, time or interval they are.

use arrow::array::{Array, ArrayRef, Int64Array};

use super::Args;
use crate::error::Result;
use crate::values::arrays::each_row;
use crate::values::cast::{from_longs, to_longs};

impl Args<'_> {
    pub fn longs(&self, index: usize) -> Result<Int64Array> {
        to_longs(&self.array(index)?)
    }

    /// The output of a function of the first argument alone.
    pub fn map_longs(&self, apply: impl Fn(i64) -> i64) -> Result<ArrayRef> {
        from_longs(self.longs(0)?.unary(apply), self.output)
    }

    /// The output of a function of the rows in which none of the `inputs` is null.
    pub fn long_rows(
        &self,
        inputs: &[&dyn Array],
        apply: impl FnMut(usize) -> Result<Option<i64>>,
    ) -> Result<ArrayRef> {
        let nulls = arrow::buffer::NullBuffer::union_many(inputs.iter().map(|input| input.nulls()));
        let (values, nulls) = each_row(self.rows, nulls.as_ref(), apply)?;
        from_longs(Int64Array::new(values.into(), nulls), self.output)
    }

    /// The output of a function of the first two arguments.
    pub fn long_pairs(&self, apply: impl Fn(i64, i64) -> Result<Option<i64>>) -> Result<ArrayRef> {
        let (left, right) = (self.longs(0)?, self.longs(1)?);
        self.long_rows(&[&left, &right], |row| apply(left.value(row), right.value(row)))
    }
}
