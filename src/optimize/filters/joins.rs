//! Filters at a join: which go to a side, which become the join's condition, and which follow from
//! the others.

use std::collections::VecDeque;
use std::sync::Arc;

use datafusion::logical_expr::utils::conjunction;
use datafusion::logical_expr::{Expr, lit};
use foldhash::HashSet;

use super::conditions::{Condition, Conditions};
use super::facts::{Fact, Facts, is_worth_inferring};
use super::outer_joins::{drops_padded, narrowed};
use super::push;
use crate::error::Result;
use crate::functions::program::{Id, ids_in, reference, substitute};
use crate::logical::{Join, JoinKind, Node, Op};
use crate::optimize::expressions::{as_equality, column_in};

const LEFT: usize = 0;
const RIGHT: usize = 1;
/// How many tests of a key are copied to the other side. A loop of joins and filters has many.
const MAX_INFERRED: usize = 4;

struct Sides<'a> {
    kind: JoinKind,
    right_columns: HashSet<&'a str>,
    /// What goes to each.
    filters: [Conditions; 2],
}

impl Sides<'_> {
    fn side_of(&self, id: &str) -> usize {
        usize::from(self.right_columns.contains(id))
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
        let is_on = |side, value| ids_in(value).iter().all(|id| self.side_of(id) == side);
        as_equality(expr).is_some_and(|(a, b, _)| {
            [LEFT, RIGHT].into_iter().any(|side| is_on(side, a) && is_on(1 - side, b))
        })
    }

    /// Takes out the filters that stay above the join. The rest are more parts of an inner join's
    /// condition, and go to the left of any other.
    fn hold_back(&mut self, pending: &mut Conditions) -> Conditions {
        let is_left = |id: &str| self.side_of(id) == LEFT;
        match &self.kind {
            JoinKind::Inner => Conditions::default(),
            JoinKind::Full => {
                // The left rows that lose their match by this are dropped above.
                let needs_right = |filter: &&Condition| {
                    filter.uses_only(|id| !is_left(id)) && drops_padded(&filter.expr, &|_| true)
                };
                let early = pending.list.iter().filter(needs_right).map(Condition::early_copy);
                self.filters[RIGHT].list = early.collect();
                std::mem::take(pending)
            }
            JoinKind::Mark(mark) => pending.hold_back(false, |id| is_left(id) && id != &**mark),
            kind => pending.hold_back(kind.only_tests(), is_left),
        }
    }

    /// Sends the conditions of one side there. Gives those that the join itself must test, and adds
    /// the tentative ones among them to `held`.
    fn distribute(&mut self, conditions: VecDeque<Condition>, held: &mut Conditions) -> Vec<Expr> {
        // Whether all the conditions so far have gone to that side.
        let (mut is_unguarded, mut kept) = ([true; 2], Vec::new());
        for condition in conditions {
            let takes_it = |side: &usize| {
                self.may_lose_rows(*side) && condition.uses_only(|id| self.side_of(id) == *side)
            };
            let side = [LEFT, RIGHT].into_iter().find(takes_it);
            is_unguarded = [LEFT, RIGHT].map(|each| is_unguarded[each] && side == Some(each));
            match side {
                Some(side) if is_unguarded[side] || !condition.needs_guard() => {
                    self.filters[side].list.push_back(condition);
                }
                Some(side) => {
                    self.filters[side].list.push_back(condition.early_copy());
                    kept.push(condition.expr);
                }
                None => {
                    self.send_what_follows(&condition);
                    match condition.is_tentative && !self.is_key(&condition.expr) {
                        true => held.list.push_back(condition),
                        false => kept.push(condition.expr),
                    }
                }
            }
        }
        kept
    }

    /// Tells each side what a condition that the join tests asks of that side alone.
    fn send_what_follows(&mut self, condition: &Condition) {
        for side in [LEFT, RIGHT] {
            if !self.may_lose_rows(side) {
                continue;
            }
            let part = condition.part_about(&|id| self.side_of(id) == side);
            let is_needed = |id: &&Id| {
                self.side_of(id) == side && drops_padded(&condition.expr, &|other| other == &***id)
            };
            let needed: Vec<_> = condition.columns.iter().filter(is_needed).cloned().collect();
            self.filters[side].list.extend(part);
            self.filters[side].not_null.extend(needed);
        }
    }

    /// A test of one side's key holds for the other side's too.
    fn infer_across_keys(&mut self, conditions: &[Expr], facts: &[Fact]) -> Result<()> {
        let keys: Vec<_> =
            conditions.iter().filter(|it| self.is_key(it)).filter_map(as_equality).collect();
        let both_ways = keys.into_iter().flat_map(|(a, b, safe)| [(a, b, safe), (b, a, safe)]);
        for (from, to, matches_null) in both_ways {
            let (Expr::Column(from), Some(target)) = (from, column_in(to)) else { continue };
            let side = self.side_of(target);
            if !self.may_lose_rows(side) {
                continue;
            }
            // A fact says nothing about nulls.
            let facts = if matches_null { &[] } else { facts };
            let tests: Vec<_> =
                self.tests_of(&from.name, facts).take(MAX_INFERRED).cloned().collect();
            for test in tests {
                let inferred = substitute(test, |_| Some(to.clone()))?;
                if !self.tests_of(target, facts).any(|known| *known == inferred) {
                    self.filters[side].list.push_back(Condition::new(inferred));
                }
            }
        }
        Ok(())
    }

    /// The tests of just this column that cannot fail, from below the join and on their way there.
    fn tests_of<'t>(&'t self, id: &'t str, facts: &'t [Fact]) -> impl Iterator<Item = &'t Expr> {
        let tests_it = move |filter: &&Condition| {
            matches!(&filter.columns[..], [only] if **only == *id) && !filter.can_fail
        };
        let sent = self.filters[self.side_of(id)].list.iter().filter(tests_it).map(|it| &it.expr);
        let known = facts.iter().filter(move |fact| *fact.column == *id).map(|fact| &*fact.test);
        sent.filter(|test| is_worth_inferring(test)).chain(known)
    }
}

pub fn push_into(join: &Join, mut pending: Conditions, facts: &Facts) -> Result<Arc<Node>> {
    let Some((mark, is_marked)) = join.kind.mark().and_then(|id| Some((id, wanted(id, &pending)?)))
    else {
        return push_as(join.kind.clone(), join, pending, facts);
    };
    // Only the rows with one value of the mark are wanted, which a semi or an anti join gives.
    let value = lit(is_marked);
    let held = pending.inline(mark, &value)?;
    pending.list.retain(|filter| filter.expr != lit(true) && filter.expr != !lit(false));
    let kind = if is_marked { JoinKind::Semi } else { JoinKind::Anti };
    let joined = push_as(kind, join, pending, facts)?;
    Ok(held.apply(joined.then(Op::Extend(mark.clone(), value))))
}

/// The value that a filter asks of a boolean column.
fn wanted(id: &str, filters: &Conditions) -> Option<bool> {
    let asks = |test: Expr| filters.list.iter().any(|filter| filter.expr == test);
    asks(reference(id)).then_some(true).or_else(|| asks(!reference(id)).then_some(false))
}

fn push_as(
    kind: JoinKind,
    join: &Join,
    mut pending: Conditions,
    facts: &Facts,
) -> Result<Arc<Node>> {
    let right_columns: HashSet<_> = join.right_columns().map(|id| &**id).collect();
    let kind = narrowed(kind, &pending, &|id| right_columns.contains(id));
    let mut sides = Sides { kind, right_columns, filters: Default::default() };
    let mut held = sides.hold_back(&mut pending);
    for id in pending.not_null {
        let side = sides.side_of(&id);
        sides.filters[side].not_null.insert(id);
    }
    let mut conditions: VecDeque<_> =
        join.condition.iter().cloned().flat_map(Condition::parts).collect();
    if sides.kind == JoinKind::Inner {
        conditions.append(&mut pending.list);
    }
    let kept = sides.distribute(conditions, &mut held);
    sides.filters[LEFT].list.append(&mut pending.list);
    sides.infer_across_keys(&kept, facts.below(join))?;
    let Sides { kind, filters: [left, right], .. } = sides;
    let (left, right) = (push(&join.left, left, facts)?, push(&join.right, right, facts)?);
    let joined = Join { kind, left, right, condition: conjunction(kept), ..join.clone() };
    Ok(held.apply(Arc::new(Node::Join(joined))))
}
