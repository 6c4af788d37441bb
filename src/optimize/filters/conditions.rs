//! The filters on their way down a plan, and how far each may go.
//!
//! A condition that can fail is never applied ahead of a step that may be what keeps it from
//! failing. It stays behind that step, and a tentative copy goes ahead to drop rows early.

use std::collections::VecDeque;
use std::sync::Arc;

use datafusion::logical_expr::utils::{
    conjunction, disjunction, split_binary, split_conjunction_owned,
};
use datafusion::logical_expr::{BinaryExpr, Expr, Operator};
use foldhash::{HashMap, HashSet};

use crate::error::Result;
use crate::functions::program::{Id, ids_in, reference, substitute};
use crate::functions::python::has_python_call;
use crate::logical::{Node, Op};
use crate::optimize::expressions::{can_fail, column_in, cost_of, count_nodes, size_of};

/// A filter is moved below a computed column as a copy of its expression, while it stays within
/// this many nodes and has taken in no more than this many columns.
const MAX_INLINED_NODES: usize = 100;
const MAX_INLINED_COLUMNS: usize = 8;

/// It knows what every step asks of it, since a long plan asks often.
#[derive(Clone)]
pub struct Condition {
    pub expr: Expr,
    /// Whether it is applied again further up, and so may keep the rows on which it fails.
    pub is_tentative: bool,
    pub columns: Vec<Id>,
    pub can_fail: bool,
    calls_python: bool,
    inlined_columns: usize,
}

impl Condition {
    pub fn new(expr: Expr) -> Self {
        let (columns, can_fail) = (ids_in(&expr), can_fail(&expr));
        let calls_python = can_fail && has_python_call(&expr);
        Self { expr, is_tentative: false, columns, can_fail, calls_python, inlined_columns: 0 }
    }

    /// The parts of an AND, first to last.
    pub fn parts(expr: Expr) -> impl DoubleEndedIterator<Item = Self> {
        split_conjunction_owned(expr).into_iter().map(Self::new)
    }

    /// This one in other words.
    fn rewritten(&self, expr: Expr) -> impl Iterator<Item = Self> {
        let Self { is_tentative, inlined_columns, .. } = *self;
        Self::parts(expr).map(move |part| Self { is_tentative, inlined_columns, ..part })
    }

    pub fn needs_guard(&self) -> bool {
        !self.is_tentative && self.can_fail
    }

    /// A copy that may be applied ahead of any guard.
    pub fn early_copy(&self) -> Self {
        Self { is_tentative: self.can_fail, ..self.clone() }
    }

    pub fn uses_only(&self, has: impl Fn(&str) -> bool) -> bool {
        self.columns.iter().all(|id| has(id))
    }

    /// What an OR says about some of its columns: from `(a1 AND b1) OR (a2 AND b2)` it follows
    /// that `a1 OR a2`.
    pub fn part_about(&self, has: &dyn Fn(&str) -> bool) -> Option<Self> {
        let is_or = matches!(self.expr, Expr::BinaryExpr(BinaryExpr { op: Operator::Or, .. }));
        if !is_or || self.calls_python {
            return None;
        }
        Some(Self::new(implied(&self.expr, has)?).early_copy())
    }
}

#[recursive::recursive]
fn implied(condition: &Expr, has: &dyn Fn(&str) -> bool) -> Option<Expr> {
    let parts = |op| split_binary(condition, op).into_iter().map(|part| implied(part, has));
    match condition {
        Expr::BinaryExpr(BinaryExpr { op: op @ Operator::And, .. }) => {
            conjunction(parts(*op).flatten())
        }
        Expr::BinaryExpr(BinaryExpr { op: op @ Operator::Or, .. }) => {
            disjunction(parts(*op).collect::<Option<Vec<_>>>()?)
        }
        test => ids_in(test).iter().all(|id| has(id)).then(|| test.clone()),
    }
}

#[derive(Default)]
pub struct Conditions {
    /// In the order in which they apply.
    pub list: VecDeque<Condition>,
    /// A join further up drops the rows in which any of these columns is null. That is not worth a
    /// filter, but it may make an outer join an inner one.
    pub not_null: HashSet<Id>,
}

impl From<VecDeque<Condition>> for Conditions {
    fn from(list: VecDeque<Condition>) -> Self {
        Self { list, not_null: HashSet::default() }
    }
}

impl Conditions {
    pub fn put_first(&mut self, earlier: impl DoubleEndedIterator<Item = Condition>) {
        earlier.rev().for_each(|condition| self.list.push_front(condition));
    }

    /// Each once. Among neighbours that cannot fail, the cheap ones go first.
    pub fn apply(self, node: Arc<Node>) -> Arc<Node> {
        let mut seen = HashSet::default();
        let is_first =
            Vec::from_iter(self.list.iter().map(|it| seen.insert((&it.expr, it.is_tentative))));
        drop(seen);
        let list = self.list.into_iter().zip(is_first).filter(|(_, is_first)| *is_first);
        let mut list: Vec<_> = list.map(|(condition, _)| condition).collect();
        for safe in list.split_mut(|condition| condition.can_fail) {
            safe.sort_by_cached_key(|condition| cost_of(&condition.expr));
        }
        list.into_iter().fold(node, |node, Condition { expr, is_tentative, .. }| {
            node.then(if is_tentative { Op::TentativeFilter(expr) } else { Op::Filter(expr) })
        })
    }

    pub fn renamed(&self, ids: &HashMap<&str, &Id>) -> Result<Self> {
        let mut renamed = Self::default();
        for condition in &self.list {
            let expr = substitute(condition.expr.clone(), |id| Some(reference(ids.get(id)?)))?;
            renamed.list.extend(condition.rewritten(expr));
        }
        renamed
            .not_null
            .extend(self.not_null.iter().filter_map(|id| ids.get(&**id).copied().cloned()));
        Ok(renamed)
    }

    /// A UDF sees no row that would not have reached it where it was written. So this takes out
    /// the filters that call one, and the later ones that they may guard.
    pub fn hold_back_python(&mut self) -> Self {
        let first = self.list.iter().position(|filter| filter.calls_python);
        let later = self.list.split_off(first.unwrap_or(self.list.len()));
        let (held, passed): (VecDeque<_>, VecDeque<_>) =
            later.into_iter().partition(Condition::needs_guard);
        self.list.extend(passed);
        held.into()
    }

    /// Takes out the filters that must be applied above an operator, which lets tests of some
    /// columns pass, and guards them all if it `drops_rows`.
    pub fn hold_back(&mut self, drops_rows: bool, passes: impl Fn(&str) -> bool) -> Self {
        self.not_null.retain(|id| passes(id));
        let mut held = VecDeque::new();
        for filter in std::mem::take(&mut self.list) {
            if !filter.uses_only(&passes) {
                self.list.extend(filter.part_about(&passes));
                held.push_back(filter);
            } else if (drops_rows || !held.is_empty()) && filter.needs_guard() {
                self.list.push_back(filter.early_copy());
                held.push_back(filter);
            } else {
                self.list.push_back(filter);
            }
        }
        held.into()
    }

    /// Rewrites the filters to hold before the column `id` is computed, as far as they stay
    /// small. Returns the rest. Only a UDF's value may differ between two copies.
    pub fn inline(&mut self, id: &Id, value: &Expr) -> Result<Self> {
        if self.not_null.remove(id) {
            self.not_null.extend(column_in(value).map(Id::from));
        }
        let first = self.list.iter().position(|filter| filter.columns.contains(id));
        let Some(first) = first else { return Ok(Self::default()) };
        let (copied, calls_python) = (count_nodes(value, |_| true), has_python_call(value));
        let is_use = |node: &Expr| node.try_as_col().is_some_and(|column| column.name == **id);
        let is_too_large = |filter: &Condition| {
            filter.inlined_columns == MAX_INLINED_COLUMNS
                || size_of(&filter.expr) + count_nodes(&filter.expr, is_use) * copied
                    > MAX_INLINED_NODES
        };
        let mut held = VecDeque::new();
        for mut filter in self.list.split_off(first) {
            let uses_it = filter.columns.contains(id);
            let is_guarded = !held.is_empty() && (uses_it || filter.needs_guard());
            if is_guarded || (uses_it && (calls_python || (copied > 1 && is_too_large(&filter)))) {
                held.push_back(filter);
            } else if uses_it {
                let expr = std::mem::take(&mut filter.expr);
                let inlined = substitute(expr, |name| (name == &**id).then(|| value.clone()))?;
                filter.inlined_columns += usize::from(copied > 1);
                self.list.extend(filter.rewritten(inlined));
            } else {
                self.list.push_back(filter);
            }
        }
        Ok(held.into())
    }
}
