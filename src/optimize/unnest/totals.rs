//! An aggregate without keys has a row even where nothing matches, and there `count(*)` is 0. Once
//! it is grouped by the correlation, a left join must bring that row back.

use std::sync::Arc;

use arrow::array::ArrayRef;
use datafusion::common::ScalarValue;
use datafusion::logical_expr::utils::conjunction;
use datafusion::logical_expr::{Expr, lit};
use indexmap::IndexMap;

use super::parts::{Definitions, alike, bind, when};
use super::pull_up::pull;
use crate::error::Result;
use crate::functions::program::{Id, Program, fresh_id, ids_in, reference, substitute};
use crate::functions::python::has_python_call;
use crate::logical::{AggregateCall, Join, JoinKind, Node, Op};

/// The grouped aggregate, with columns that are computed from its results.
pub struct Totals {
    plan: Arc<Node>,
    keys: Vec<Id>,
    /// For each column, its id in `plan`, and its one value where there are no rows.
    columns: IndexMap<Id, (Id, ArrayRef)>,
}

impl Totals {
    pub fn new(input: Arc<Node>, keys: Vec<Id>, calls: &[AggregateCall]) -> Result<Self> {
        let (mut calls, mut columns) = (calls.to_vec(), IndexMap::new());
        for call in &mut calls {
            let of_no_rows = call.kind.accumulator(&call.output.to_arrow())?.finish(1)?;
            let id = std::mem::replace(&mut call.id, fresh_id());
            columns.insert(id, (call.id.clone(), of_no_rows));
        }
        Ok(Self { plan: input.then(Op::Aggregate { keys: keys.clone(), calls }), keys, columns })
    }

    fn of_no_rows(&self, value: &Expr) -> Option<ArrayRef> {
        if has_python_call(value) || !ids_in(value).iter().all(|id| self.columns.contains_key(id)) {
            return None;
        }
        let find = |id: &str| {
            let (position, _, (_, array)) = self.columns.get_full(id)?;
            Some((position, array.data_type().clone()))
        };
        let program = Program::new(value, find).ok()?;
        program
            .run(program.positions.iter().map(|at| self.columns[*at].1.clone()).collect(), 1)
            .ok()
    }

    /// Computes a column ahead of the join, if its value for no rows is known. Where that is null,
    /// as for `0.2 * avg(x)`, the join's own null will do, and a filter can make the join inner.
    fn extend(&mut self, id: &Id, value: &Expr) -> Result<bool> {
        let Some(of_no_rows) = self.of_no_rows(value) else { return Ok(false) };
        let value = substitute(value.clone(), |id| Some(reference(&self.columns.get(id)?.0)))?;
        let own = fresh_id();
        self.plan = self.plan.clone().then(Op::Extend(own.clone(), value));
        self.columns.insert(id.clone(), (own, of_no_rows));
        Ok(true)
    }

    /// Gives each left row its totals. The definitions say what each column is after the join.
    pub fn join(self, left: Arc<Node>, on: Option<Expr>) -> Result<(Arc<Node>, Definitions)> {
        let (matched, mut definitions) = (fresh_id(), Definitions::default());
        let mut columns = [self.keys, vec![matched.clone()]].concat();
        for (id, (own, of_no_rows)) in self.columns {
            let value = match ScalarValue::try_from_array(&of_no_rows, 0)? {
                null if null.is_null() => reference(&own),
                other => when(reference(&matched), reference(&own), Some(lit(other))),
            };
            definitions.0.insert(id, value);
            columns.push(own);
        }
        let right = self.plan.then(Op::Extend(matched, lit(true)));
        Ok((Join::with_own_ids(JoinKind::Left, left, right, columns, on), definitions))
    }
}

/// The calls and the input of such an aggregate, and the `Extend`s and `Filter`s after it.
fn as_totals(mut node: &Node) -> Option<(&[AggregateCall], &Arc<Node>, Vec<&Op>)> {
    let mut above = Vec::new();
    loop {
        let Node::Unary(op, input) = node else { return None };
        match op {
            Op::Aggregate { keys, calls } if keys.is_empty() => return Some((calls, input, above)),
            Op::Extend(..) | Op::Filter(_) => above.insert(0, op),
            // These leave a single row as it is.
            Op::Aggregate { calls, .. } if calls.is_empty() => {}
            Op::Sort { .. } | Op::Slice { skip: 0, take: 1.. } => {}
            _ => return None,
        }
        node = input;
    }
}

/// `None` unless the subquery ends in such an aggregate, and only equalities correlate its input.
pub fn unnest(join: &Join) -> Result<Option<Arc<Node>>> {
    let Some((calls, input, above)) = as_totals(&join.right) else { return Ok(None) };
    let Some(pulled) = pull(input)? else { return Ok(None) };
    let reads: Vec<_> = calls.iter().map(|call| call.input.clone()).collect();
    let Some((keyed, keys)) = pulled.keyed(&[], &reads)? else { return Ok(None) };
    let keyed = keyed.without_columns();
    let mut totals = Totals::new(super::unnest(&keyed.plan)?, keys, calls)?;
    let mut later = &above[..];
    while let [Op::Extend(id, value), rest @ ..] = later
        && totals.extend(id, value)?
    {
        later = rest;
    }
    let bound = |expr| bind(expr, &join.parameters);
    let ties = conjunction(keyed.ops.iter().filter_map(Op::expr).cloned());
    let (mut plan, mut definitions) =
        totals.join(join.left.clone(), ties.map(bound).transpose()?)?;
    let own_condition = join.condition.clone().map(Op::Filter);
    let Some(conditions) = definitions.add(later.iter().copied().chain(&own_condition))? else {
        return Ok(None);
    };

    // Each left row now has exactly one row of the subquery, which matches if it passes.
    let passes = conjunction(conditions).map(bound).transpose()?;
    let matches = || passes.clone().map_or(lit(true), |passes| alike(passes, lit(true)));
    let mut guard = None;
    match &join.kind {
        JoinKind::Inner | JoinKind::Semi => {
            plan = passes.map(Op::Filter).into_iter().fold(plan, Node::then);
        }
        JoinKind::Anti => plan = plan.then(Op::Filter(!matches())),
        JoinKind::Mark(id) => plan = plan.then(Op::Extend(id.clone(), matches())),
        JoinKind::Left | JoinKind::Single | JoinKind::Full => guard = passes,
    }
    for id in join.right_columns().filter(|_| !join.kind.only_tests()) {
        let value = bound(definitions.expand(reference(id))?)?;
        let value = guard.iter().fold(value, |value, guard| when(guard.clone(), value, None));
        plan = plan.then(Op::Extend(id.clone(), value));
    }
    Ok(Some(plan))
}
