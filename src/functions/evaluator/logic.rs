//! AND and OR. Each operand is evaluated for the rows that those before it leave open.

use arrow::array::{Array, AsArray, BooleanArray};
use arrow::buffer::{BooleanBuffer, NullBuffer};

use super::{Evaluator, Selection};
use crate::error::Result;
use crate::values::sizes::column_of;

/// Those of some rows for which a condition is true, and those for which it is null.
pub struct Outcome {
    pub holds: BooleanBuffer,
    is_null: Option<BooleanBuffer>,
}

impl Evaluator {
    /// For a condition, and at least one row.
    pub fn test(&self, rows: &Selection, wanted: &BooleanBuffer) -> Result<Outcome> {
        let partial = self.evaluate_for(rows, wanted)?;
        let values = column_of(&partial.values, rows.count())?;
        let values = values.as_boolean();
        let holds = &partial.spread(values.values()) & wanted;
        Ok(match values.nulls().filter(|nulls| nulls.null_count() > 0) {
            None => Outcome { holds, is_null: None },
            Some(nulls) => {
                let is_present = partial.spread(nulls.inner());
                Outcome { holds: &holds & &is_present, is_null: Some(&!&is_present & wanted) }
            }
        })
    }
}

pub fn and(operands: &[Evaluator], rows: &Selection) -> Result<BooleanArray> {
    let (open, nulls) = undecided(operands, rows, |_, outcome| match &outcome.is_null {
        Some(is_null) => &outcome.holds | is_null,
        None => outcome.holds.clone(),
    })?;
    Ok(BooleanArray::new(open, nulls))
}

pub fn or(operands: &[Evaluator], rows: &Selection) -> Result<BooleanArray> {
    let (open, nulls) = undecided(operands, rows, |open, outcome| open ^ &outcome.holds)?;
    Ok(BooleanArray::new(!&open, nulls))
}

/// The rows that no operand decides. The result is null for those of them where an operand is.
fn undecided(
    operands: &[Evaluator],
    rows: &Selection,
    left_open: fn(&BooleanBuffer, &Outcome) -> BooleanBuffer,
) -> Result<(BooleanBuffer, Option<NullBuffer>)> {
    let (mut open, mut met_null) = (BooleanBuffer::new_set(rows.count()), None);
    for operand in operands {
        let outcome = operand.test(rows, &open)?;
        open = left_open(&open, &outcome);
        met_null = [met_null, outcome.is_null].into_iter().flatten().reduce(|a, b| &a | &b);
        if open.count_set_bits() == 0 {
            break;
        }
    }
    let nulls = met_null.map(|met_null| NullBuffer::new(!&(&met_null & &open)));
    Ok((open, nulls))
}
