//! Filters at a join: which go to a side, which become the join's condition, and which follow from
//! the others.

use std::sync::Arc;

use datafusion::logical_expr::utils::{conjunction, disjunction, split_binary, split_conjunction};
use datafusion::logical_expr::{Expr, Operator};
use foldhash::HashSet;

use super::conditions::{Condition, Conditions};
use super::{outer_joins, push};
use crate::error::Result;
use crate::functions::program::{ids_in, reference, substitute};
use crate::functions::python::has_python_call;
use crate::logical::{Join, JoinKind, Node};
use crate::optimize::expressions::{as_equality, can_fail};
use crate::optimize::join_keys::as_null_aware_equality;

const LEFT: usize = 0;
const RIGHT: usize = 1;

struct Sides<'a> {
    kind: JoinKind,
    right_columns: HashSet<&'a str>,
    /// What goes to each.
    filters: [Conditions; 2],
}

impl Sides<'_> {
    fn is_on(&self, side: usize, expr: &Expr) -> bool {
        ids_in(expr).iter().all(|id| self.right_columns.contains(&**id) == (side == RIGHT))
    }

    /// Whether a side's rows that cannot meet the join's condition are of no use.
    fn may_lose_rows(&self, side: usize) -> bool {
        match self.kind {
            JoinKind::Inner | JoinKind::Semi => true,
            JoinKind::Full => false,
            _ => side == RIGHT,
        }
    }

    fn is_key(&self, expr: &Expr) -> bool {
        as_equality(expr).is_some_and(|(a, b, _)| {
            [LEFT, RIGHT].iter().any(|side| self.is_on(*side, a) && self.is_on(1 - side, b))
        })
    }

    /// Sends the conditions of one side there. Gives those that the join itself must test, and adds
    /// the tentative ones among them to `held`.
    fn distribute(&mut self, conditions: Conditions, held: &mut Conditions) -> Vec<Expr> {
        // Whether all the conditions so far have gone to that side.
        let (mut is_unguarded, mut kept) = ([true; 2], Vec::new());
        for condition in conditions.0 {
            let takes_it =
                |side: &usize| self.may_lose_rows(*side) && self.is_on(*side, &condition.expr);
            // A mark depends on why such a key matches, even if one operand is a constant.
            let decides_mark =
                self.kind.mark().is_some() && as_null_aware_equality(&condition.expr).is_some();
            let side = [LEFT, RIGHT].into_iter().find(takes_it).filter(|_| !decides_mark);
            is_unguarded = [LEFT, RIGHT].map(|each| is_unguarded[each] && side == Some(each));
            match side {
                Some(side) if is_unguarded[side] || !condition.needs_guard() => {
                    self.filters[side].0.push_back(condition);
                }
                Some(side) => {
                    self.filters[side].0.push_back(condition.tentative_copy());
                    kept.push(condition.expr);
                }
                None => {
                    self.add_parts_of_or(&condition.expr);
                    match condition.is_tentative && !self.is_key(&condition.expr) {
                        true => held.0.push_back(condition),
                        false => kept.push(condition.expr),
                    }
                }
            }
        }
        kept
    }

    /// From `(a1 AND b1) OR (a2 AND b2)` it follows that `a1 OR a2`.
    fn add_parts_of_or(&mut self, condition: &Expr) {
        let branches = split_binary(condition, Operator::Or);
        if branches.len() < 2 || has_python_call(condition) {
            return;
        }
        for side in [LEFT, RIGHT] {
            let own_part = |branch: &&Expr| {
                let parts = split_conjunction(branch).into_iter();
                conjunction(parts.filter(|part| self.is_on(side, part)).cloned())
            };
            let parts = branches.iter().map(own_part).collect::<Option<Vec<_>>>();
            if let Some(expr) = parts.and_then(disjunction).filter(|_| self.may_lose_rows(side)) {
                self.filters[side].0.push_back(Condition { expr, is_tentative: true });
            }
        }
    }

    /// A test of one side's key holds for the other side's too.
    fn infer_across_keys(&mut self, conditions: &[Expr]) -> Result<()> {
        let keys = conditions.iter().filter(|it| self.is_key(it)).filter_map(as_equality);
        let keys: Vec<_> =
            keys.filter_map(|(a, b, _)| a.try_as_col().zip(b.try_as_col())).collect();
        for (from, to) in keys.into_iter().flat_map(|(a, b)| [(a, b), (b, a)]) {
            let side = usize::from(self.right_columns.contains(&*to.name));
            let tests_key = |filter: &&Condition| {
                matches!(&ids_in(&filter.expr)[..], [only] if **only == *from.name)
                    && !can_fail(&filter.expr)
            };
            let known = self.filters[1 - side].0.iter().filter(|_| self.may_lose_rows(side));
            for Condition { expr, is_tentative } in
                known.filter(tests_key).cloned().collect::<Vec<_>>()
            {
                let inferred = Condition {
                    expr: substitute(expr, |_| Some(reference(&to.name)))?,
                    is_tentative,
                };
                if !self.filters[side].0.contains(&inferred) {
                    self.filters[side].0.push_back(inferred);
                }
            }
        }
        Ok(())
    }
}

pub fn push_into(join: &Join, mut pending: Conditions) -> Result<Arc<Node>> {
    let right_columns: HashSet<_> = join.right_columns().map(|id| &**id).collect();
    let kind = outer_joins::narrowed(join.kind.clone(), &pending, &|id| right_columns.contains(id));
    let mut sides = Sides { kind: kind.clone(), right_columns, filters: Default::default() };
    let only_tests = matches!(kind, JoinKind::Semi | JoinKind::Anti);
    let mut held = pending.hold_back(only_tests, |filter| match kind {
        JoinKind::Inner => true,
        JoinKind::Full => false,
        JoinKind::Mark(ref mark) if ids_in(filter).contains(mark) => false,
        _ => sides.is_on(LEFT, filter),
    });
    // An inner join's filters are more parts of its condition. Any other's go to the left.
    let mut conditions =
        if kind == JoinKind::Inner { std::mem::take(&mut pending) } else { Conditions::default() };
    conditions.put_first(join.condition.iter().flat_map(|it| Condition::parts(it.clone(), false)));
    let kept = sides.distribute(conditions, &mut held);
    sides.filters[LEFT].0.extend(pending.0);
    sides.infer_across_keys(&kept)?;
    let [left, right] = sides.filters;
    let (left, right) = (push(&join.left, left)?, push(&join.right, right)?);
    let (renamed, condition) = (join.renamed.clone(), conjunction(kept));
    Ok(held.apply(Arc::new(Node::Join(Join {
        kind,
        left,
        right,
        renamed,
        condition,
        ..join.clone()
    }))))
}
