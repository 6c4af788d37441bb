//! Calls that give another value each time: random numbers, row ids and nondeterministic UDFs.
//!
//! Each becomes a column, computed once below the expression that uses it. What is left of the
//! expression is deterministic, so any later rewrite may copy it.

use datafusion::logical_expr::{Expr as Resolved, Operator, binary_expr, lit};

use super::scope::{Clause, Scope};
use crate::error::{Class, Error, Result};
use crate::functions::cast::implicit_cast;
use crate::functions::program::Id;
use crate::functions::series::{self, SeriesCall};
use crate::functions::{self, Typed, registry};
use crate::logical::Op;
use crate::plan::{DataType, Expr, ExprRef};

/// The functions that evaluate a later argument only where the earlier ones call for it.
pub const CONDITIONALS: [&str; 8] =
    ["and", "or", "when", "if", "coalesce", "nvl", "ifnull", "nvl2"];

#[derive(Default)]
pub struct Draws {
    made: Vec<Draw>,
    /// The enclosing conditionals, outermost first, each with its arguments so far.
    conditionals: Vec<(String, Vec<Typed>)>,
    /// The address of each enclosing lambda, and the index of its element if it has one.
    lambdas: Vec<(usize, Option<Typed>)>,
}

struct Draw {
    /// The addresses of the unresolved call and of the lambdas around it. An alias in GROUP BY, the
    /// operand of a CASE and a `Column` that is used twice all lead to the same ones.
    place: Vec<usize>,
    /// The conditions that a further use must be under too.
    guard: Vec<Resolved>,
    /// The text of a call with a seed, by which a select list may repeat a grouping key.
    seeded: Option<String>,
    column: Id,
    value: Typed,
    is_in_key: bool,
}

fn address(call: &Expr) -> usize {
    std::ptr::from_ref(call).addr()
}

pub fn has_draw(expr: &Expr) -> bool {
    expr.any(&|part| part.as_call().is_some_and(|(name, _)| registry::is_series(name)))
}

impl Draws {
    pub fn enter_lambda(&mut self, lambda: &Expr, index: Option<Typed>) {
        self.lambdas.push((address(lambda), index));
    }

    pub fn leave_lambda(&mut self) {
        self.lambdas.pop();
    }

    fn place(&self, call: &Expr) -> Vec<usize> {
        self.lambdas.iter().map(|(lambda, _)| *lambda).chain([address(call)]).collect()
    }

    fn remember(&mut self, call: &Expr, column: Id, value: Typed) -> &mut Draw {
        let (place, guard) = (self.place(call), Vec::new());
        self.made.push_mut(Draw { place, guard, seeded: None, column, value, is_in_key: false })
    }

    /// The draws so far are those of grouping keys, which the select list shares.
    pub fn mark_as_keys(&mut self) {
        self.made.iter_mut().for_each(|draw| draw.is_in_key = true);
    }

    /// Each output draws for itself.
    pub fn start_output(&mut self) {
        self.made.retain(|draw| draw.is_in_key);
    }
}

impl Scope<'_> {
    pub(super) fn conditional(&mut self, name: &str, args: &[ExprRef]) -> Result<Typed> {
        let depth = self.draws.conditionals.len();
        self.draws.conditionals.push((name.to_owned(), Vec::new()));
        let resolved = args.iter().try_for_each(|arg| {
            let values = self.values(std::slice::from_ref(arg))?;
            self.draws.conditionals[depth].1.extend(values);
            Result::<()>::Ok(())
        });
        let (_, values) = self.draws.conditionals.remove(depth);
        resolved.and_then(|()| functions::call(name, values, self.rules))
    }

    /// The conditions under which the enclosing conditionals reach the present argument.
    pub(super) fn guard(&self) -> Result<Vec<Resolved>> {
        // They may be about elements, where a series is about rows.
        if self.is_in_lambda() {
            return Ok(Vec::new());
        }
        let is = |value: &Typed, truth: bool| {
            let value = implicit_cast(value.clone(), &DataType::Boolean, self.rules)?;
            Ok::<_, Error>(binary_expr(value.expr, Operator::IsNotDistinctFrom, lit(truth)))
        };
        let mut tests = Vec::new();
        for (name, earlier) in &self.draws.conditionals {
            match (name.as_str(), earlier.as_slice()) {
                (_, []) => {}
                ("and", [left, ..]) => tests.push(!is(left, false)?),
                ("or", [left, ..]) => tests.push(!is(left, true)?),
                ("nvl2", [tested]) => tests.push(tested.expr.clone().is_not_null()),
                ("nvl2", [tested, ..]) => tests.push(tested.expr.clone().is_null()),
                ("when" | "if", _) => {
                    for branch in earlier.chunks(2) {
                        let holds = is(&branch[0], true)?;
                        tests.push(if branch.len() == 1 { holds } else { !holds });
                    }
                }
                _ => tests.extend(earlier.iter().map(|value| value.expr.clone().is_null())),
            }
        }
        Ok(tests)
    }

    /// The value that this call has been given already.
    fn drawn(&mut self, call: &Expr, guard: &[Resolved]) -> Option<Typed> {
        let place = self.draws.place(call);
        let repeats_key = |draw: &Draw| {
            draw.is_in_key && place.len() == 1 && draw.seeded == Some(call.to_string())
        };
        let is_same = |draw: &&Draw| {
            (draw.place == place || repeats_key(draw)) && guard.starts_with(&draw.guard)
        };
        let draw = self.draws.made.iter().rfind(is_same)?;
        // This use may be reached by other rows than the first, so all rows must draw.
        for op in &mut self.ops {
            match op {
                Op::Series { id, series, sizes } if *id == draw.column && !series.is_sized() => {
                    *sizes = None
                }
                _ => {}
            }
        }
        Some(draw.value.clone())
    }

    pub(super) fn refuse_in_join(&self, name: &str) -> Result<()> {
        if self.clause == Clause::Join {
            let message = format!("`{name}` cannot be in a join's condition.");
            return Err(Class::Analysis.error("INVALID_NON_DETERMINISTIC_EXPRESSIONS", message));
        }
        Ok(())
    }

    /// As in Spark, a seed's numbers go only to the rows that reach the call.
    pub(super) fn series(&mut self, call: &Expr, name: &str, args: &[ExprRef]) -> Result<Typed> {
        self.refuse_in_join(name)?;
        let guard = self.guard()?;
        if let Some(value) = self.drawn(call, &guard) {
            return Ok(value);
        }
        let (args, id) = (self.values(args)?, self.new_id());
        let indexes = self.draws.lambdas.iter().map(|(_, index)| index.clone());
        let Some(elements) = indexes.collect::<Option<Vec<_>>>() else {
            let what = format!("`{name}` in a lambda other than that of transform or filter");
            return Err(Error::unsupported(what));
        };
        let SeriesCall { series, size, value, has_seed } =
            series::call(name, args, &id, elements, self.rules)?;
        let is_per_row = !self.is_in_lambda();
        let draw = self.draws.remember(call, id.clone(), value.clone());
        draw.seeded = (has_seed && is_per_row).then(|| call.to_string());
        // A size may fail on other rows, so unlike other draws this one cannot lose its guard.
        if series.is_sized() {
            draw.guard.clone_from(&guard);
        }
        let sizes = match guard.into_iter().reduce(Resolved::and) {
            Some(guard) => Some(size.unwrap_or_else(|| Typed::int(0)).only_where(guard)),
            None => size,
        };
        let sizes = sizes.map(|sizes| self.materialize(sizes.expr)).transpose()?;
        self.ops.push(Op::Series { id, series, sizes });
        Ok(value)
    }

    /// A nondeterministic UDF's call, which `resolve` gives.
    pub(super) fn called_once(
        &mut self,
        call: &Expr,
        resolve: impl FnOnce(&mut Self) -> Result<Typed>,
    ) -> Result<Typed> {
        if let Some(value) = self.drawn(call, &[]) {
            return Ok(value);
        }
        let mut value = resolve(self)?;
        self.refuse_in_join(&value.name)?;
        // A filter stays in one piece, in which planning takes equal calls for one. There the UDF
        // is spared the rows that an earlier condition drops.
        let mut column = Id::default();
        if self.clause != Clause::Filter {
            column = self.materialize(value.expr)?;
            value.expr = functions::program::reference(&column);
        }
        self.draws.remember(call, column, value.clone());
        Ok(value)
    }
}
