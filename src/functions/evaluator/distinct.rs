//! A costly function of one column of text is evaluated once for each value that a batch has, if
//! it has few. Codes, names and dates in text mostly do.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use arrow::array::{Array, ArrayRef, AsArray, StringArray};
use datafusion::logical_expr::ColumnarValue;
use foldhash::{HashMap, HashMapExt};

use super::{Evaluator, Operation, Selection};
use crate::error::Result;
use crate::values::copy::repeated;

/// The values must repeat this often on average.
const LEAST_REPEATS: usize = 4;
/// It gives up early unless so many of the first rows repeat an earlier one.
const FIRST_ROWS: usize = 256;
const FIRST_REPEATS: usize = 4;
/// After a batch with too many values, so many are not tried.
const RESTING_BATCHES: usize = 15;

/// The columns that an expression reads.
#[derive(Clone, Copy, PartialEq)]
pub enum Reads {
    Nothing,
    Text(usize),
    More,
}

impl Reads {
    pub fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Nothing, only) | (only, Self::Nothing) => only,
            _ if self == other => self,
            _ => Self::More,
        }
    }
}

impl Evaluator {
    /// Finds the largest parts that are worth it. A single call that cannot fail, such as `length`,
    /// costs no more than looking its argument up would.
    #[recursive::recursive]
    pub fn once_for_each_text(mut self) -> Self {
        match self.reads {
            Reads::Text(column) if self.costly_calls > usize::from(!self.can_fail) => {
                let data_type = self.data_type.clone();
                Self::of(
                    Operation::ForEachText(ForEachText { column, resting: 0.into() }),
                    vec![self],
                    data_type,
                )
            }
            _ => {
                self.operands = self.operands.into_iter().map(Self::once_for_each_text).collect();
                self
            }
        }
    }
}

pub struct ForEachText {
    column: usize,
    resting: AtomicUsize,
}

impl ForEachText {
    pub fn evaluate(&self, function: &Evaluator, rows: &Selection) -> Result<ColumnarValue> {
        let rests =
            || self.resting.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_ok();
        if rows.count() < FIRST_ROWS || rests() {
            return function.evaluate(rows);
        }
        let texts = rows.column(self.column)?;
        let Some((distinct, keys)) = dictionary_of(texts.as_string()) else {
            self.resting.store(RESTING_BATCHES, Relaxed);
            return function.evaluate(rows);
        };
        let count = distinct.len();
        let columns = vec![Arc::new(distinct) as ArrayRef; self.column + 1];
        Ok(match function.evaluate(&Selection::Batch(&columns, count))? {
            ColumnarValue::Array(values) => ColumnarValue::Array(repeated(&values, keys)?),
            constant => constant,
        })
    }
}

/// The values, null included, and each row's place among them. `None` if there are too many.
fn dictionary_of(texts: &StringArray) -> Option<(StringArray, Vec<u32>)> {
    let (mut places, mut values) = (HashMap::with_capacity(FIRST_ROWS), Vec::new());
    let mut keys = Vec::with_capacity(texts.len());
    for (row, text) in texts.iter().enumerate() {
        keys.push(*places.entry(text).or_insert_with(|| {
            values.push(text);
            values.len() as u32 - 1
        }));
        let is_hopeless = row == FIRST_ROWS && values.len() + FIRST_REPEATS > row;
        if is_hopeless || values.len() * LEAST_REPEATS > texts.len() {
            return None;
        }
    }
    Some((values.into(), keys))
}
