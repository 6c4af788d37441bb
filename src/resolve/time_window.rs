//! The `window` function, which also drops the rows that have no time.

use super::scope::{Clause, Scope};
use crate::error::Result;
use crate::functions::program::ids_in;
use crate::functions::{self, Typed};
use crate::logical::Op;
use crate::plan::ExprRef;

impl Scope<'_> {
    pub fn time_window(&mut self, args: &[ExprRef]) -> Result<Typed> {
        let window = functions::call("window", self.values(args)?, self.rules)?;
        // Neither place has rows of its own to drop.
        if self.clause == Clause::Join || self.is_in_lambda() {
            return Ok(window);
        }
        // A grouping key's rows were dropped below the aggregation.
        if self.groups.as_ref().is_none_or(|groups| groups.key_for(&window.expr).is_none()) {
            let has_time = self.grouped(window.expr.clone().is_not_null())?;
            let inputs = self.input.ids();
            // As early as it can be, so that analytic functions do not see those rows.
            let is_ready = ids_in(&has_time).iter().all(|id| inputs.contains(id));
            self.ops.insert(if is_ready { 0 } else { self.ops.len() }, Op::Filter(has_time));
        }
        Ok(window.with_nullable(false))
    }
}
