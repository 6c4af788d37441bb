//! Evaluating an operand for just some of the rows.

use std::cell::RefCell;

use arrow::array::{ArrayRef, BooleanArray};
use arrow::buffer::{BooleanBuffer, Buffer};
use arrow::compute::{FilterBuilder, FilterPredicate};
use datafusion::logical_expr::ColumnarValue;
use foldhash::HashMap;

use super::{Evaluator, Operation};
use crate::error::Result;

/// A cheap operand is evaluated for all the rows, unless it is wanted for fewer than one in so many.
const SPARSE: usize = 8;

/// The rows for which an expression is evaluated.
pub enum Selection<'a> {
    Batch(&'a [ArrayRef], usize),
    /// Only the columns that are asked for are filtered.
    Part {
        whole: &'a Self,
        filter: FilterPredicate,
        filtered: RefCell<HashMap<usize, ArrayRef>>,
    },
}

impl Selection<'_> {
    pub fn count(&self) -> usize {
        match self {
            Self::Batch(_, count) => *count,
            Self::Part { filter, .. } => filter.count(),
        }
    }

    #[recursive::recursive]
    pub(super) fn column(&self, position: usize) -> Result<ArrayRef> {
        match self {
            Self::Batch(columns, _) => Ok(columns[position].clone()),
            Self::Part { whole, filter, filtered } => {
                if let Some(column) = filtered.borrow().get(&position) {
                    return Ok(column.clone());
                }
                let column = filter.filter(&whole.column(position)?)?;
                filtered.borrow_mut().insert(position, column.clone());
                Ok(column)
            }
        }
    }
}

/// An operand's values for some rows.
pub(super) struct Partial {
    pub values: ColumnarValue,
    /// The rows that an array has a value for, unless it has one for all.
    pub rows: Option<BooleanBuffer>,
}

impl Partial {
    /// A bit for each row, from one for each value. It is unset for a row without a value.
    pub fn spread(&self, bits: &BooleanBuffer) -> BooleanBuffer {
        let Some(rows) = &self.rows else { return bits.clone() };
        let mut words = vec![0_u64; rows.len().div_ceil(64)];
        for (row, bit) in rows.set_indices().zip(bits) {
            words[row / 64] |= u64::from(bit) << (row % 64);
        }
        BooleanBuffer::new(Buffer::from_vec(words), 0, rows.len())
    }
}

impl Evaluator {
    /// It fails only if it does on one of the `wanted` rows, of which there is at least one.
    pub(super) fn evaluate_for(&self, rows: &Selection, wanted: &BooleanBuffer) -> Result<Partial> {
        let count = wanted.count_set_bits();
        let is_free = matches!(self.operation, Operation::Column(_) | Operation::Constant(_));
        if count == rows.count() || is_free {
            return Ok(Partial { values: self.evaluate(rows)?, rows: None });
        }
        if self.is_cheap
            && count * SPARSE >= rows.count()
            && let Ok(values) = self.evaluate(rows)
        {
            return Ok(Partial { values, rows: None });
        }
        let filter = FilterBuilder::new(&BooleanArray::from(wanted.clone())).optimize().build();
        let values =
            self.evaluate(&Selection::Part { whole: rows, filter, filtered: RefCell::default() })?;
        let rows = matches!(values, ColumnarValue::Array(_)).then(|| wanted.clone());
        Ok(Partial { values, rows })
    }
}
