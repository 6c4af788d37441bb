//! `window` and `session_window`, which also drop the rows that have no time.

use std::sync::Arc;

use datafusion::logical_expr::Expr as Resolved;

use super::column::Output;
use super::scope::{Clause, Scope};
use crate::error::{Class, Error, Result};
use crate::functions::program::{ids_in, reference};
use crate::functions::{self, Typed, generators};
use crate::logical::Op;
use crate::plan::{Bound, DataType, Expr, ExprRef, WindowFrame, WindowSpec};

/// The latest window of a query. One that adds or merges rows must be its only one.
pub struct TimeWindow {
    /// What tells a repeated call from another.
    call: Resolved,
    value: Typed,
    changes_rows: bool,
}

fn sessions_of(key: &Expr) -> Option<&[ExprRef]> {
    match key {
        Expr::Alias { value, .. } => sessions_of(value),
        _ => key.as_call().filter(|(name, _)| *name == "session_window").map(|(_, args)| args),
    }
}

impl Scope<'_> {
    /// As in `SELECT window.start ... GROUP BY window(...)`.
    pub(super) fn named_time_window(&self, path: &[String]) -> Option<Result<Typed>> {
        let window = &self.time_window.as_ref().filter(|_| self.groups.is_some())?.value;
        self.rules
            .same_name(&window.name, &path[0])
            .then(|| self.field_at(window.clone(), &path[1..]))
    }

    /// The value of a call that has come before.
    fn repeated(&self, call: &Typed, changes_rows: bool) -> Result<Option<Typed>> {
        match &self.time_window {
            Some(known) if known.call == call.expr => Ok(Some(known.value.clone())),
            Some(known) if known.changes_rows || changes_rows => {
                let message =
                    "A query can have only one time window that slides, or one of sessions.";
                Err(Class::Analysis.error("_LEGACY_ERROR_TEMP_1039", message))
            }
            _ if changes_rows
                && (self.groups.is_some()
                    || self.clause == Clause::Join
                    || self.is_in_lambda()) =>
            {
                Err(Error::unsupported("a window that slides here. Select it as a column first"))
            }
            _ => Ok(None),
        }
    }

    pub fn time_window(&mut self, args: &[ExprRef]) -> Result<Typed> {
        let mut values = self.values(args)?;
        if let Some(time) =
            values.first_mut().filter(|time| matches!(time.data_type, DataType::Struct(_)))
        {
            *time = functions::call("window_time", vec![time.clone()], self.rules)?;
        }
        let call = functions::call("window", values, self.rules)?;
        let slides = matches!(call.data_type, DataType::Array { .. });
        let value = match self.repeated(&call, slides)? {
            Some(known) if slides => return Ok(known),
            _ if slides => {
                let each = generators::call("explode", vec![call.clone()], self.rules)?;
                self.spread(each)?.remove(0).value.named("window").with_nullable(false)
            }
            _ => self.without_nulls(call.clone())?,
        };
        self.time_window =
            Some(TimeWindow { call: call.expr, value: value.clone(), changes_rows: slides });
        Ok(value)
    }

    fn without_nulls(&mut self, window: Typed) -> Result<Typed> {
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

    /// If one of the keys is a `session_window`, merges the sessions of rows that share the others.
    pub(super) fn merge_sessions(&mut self, keys: &[ExprRef]) -> Result<()> {
        let Some(args) = keys.iter().find_map(|key| sessions_of(key)) else { return Ok(()) };
        let others = keys.iter().filter(|key| sessions_of(key).is_none());
        self.session_window(args, Some(others.cloned().collect())).map(drop)
    }

    /// Outside a grouping, each row has a session of its own.
    pub(super) fn session_window(
        &mut self,
        args: &[ExprRef],
        keys: Option<Vec<ExprRef>>,
    ) -> Result<Typed> {
        let call = functions::call("session_window", self.values(args)?, self.rules)?;
        if let Some(known) = self.repeated(&call, keys.is_some())? {
            return Ok(known);
        }
        let mut value = self.without_nulls(call.clone())?;
        let changes_rows = keys.is_some();
        if let Some(keys) = keys {
            let (clause, aliases) =
                (std::mem::replace(&mut self.clause, Clause::Select), self.aliases.len());
            value = self.merged(value, keys)?.named("session_window").with_nullable(false);
            self.clause = clause;
            self.aliases.truncate(aliases);
        }
        self.time_window = Some(TimeWindow { call: call.expr, value: value.clone(), changes_rows });
        Ok(value)
    }

    /// A row starts a session if every earlier one has ended before it.
    fn merged(&mut self, own: Typed, keys: Vec<ExprRef>) -> Result<Typed> {
        let [start, end] =
            ["start", "end"].map(|name| self.field_at(own.clone(), &[name.to_owned()]));
        let (start, end) = (self.column_named("$start", start?)?, self.column_named("$end", end?)?);
        let greatest = |value, partition, order, frame| Expr::Window {
            function: Expr::call("max", [value]),
            spec: WindowSpec { partition, order, frame },
        };
        let before = Bound::Offset(Expr::literal(-1, DataType::Integer));
        let earlier = Some(WindowFrame { rows: true, start: Bound::Unbounded, end: before });
        let reached =
            self.value(&greatest(end.clone(), keys.clone(), vec![start.clone()], earlier))?;
        let goes_on = Expr::call("<=", [start.clone(), self.column_named("$reached", reached)?]);
        let opening = Expr::call("if", [goes_on, Expr::null(), start.clone()]);
        let first = self.value(&greatest(opening, keys.clone(), vec![start], None))?;
        let first = self.column_named("$first", first)?;
        let last = greatest(end, [keys, vec![first.clone()]].concat(), Vec::new(), None);
        let bounds = [first.aliased("start"), Arc::new(last).aliased("end")];
        self.value(&Expr::call("struct", bounds))
    }

    fn column_named(&mut self, name: &str, value: Typed) -> Result<ExprRef> {
        let expr = reference(&self.materialize(value.expr.clone())?);
        self.aliases.push(Output::computed(name, Typed { expr, ..value }));
        Ok(Expr::named(name))
    }
}
