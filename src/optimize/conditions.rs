//! The filters that the optimizer carries down a plan, and how far each may go.
//!
//! A condition that can fail is never applied ahead of a step that may be what keeps it from
//! failing. It stays behind that step, and a tentative copy goes ahead to drop rows early.

use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::utils::split_conjunction_owned;
use datafusion::logical_expr::{Case, Expr};
use foldhash::{HashMap, HashSet};

use crate::error::Result;
use crate::functions::NORMALIZE_FLOAT;
use crate::functions::collections::STRUCT_FIELD;
use crate::functions::program::{Id, ids_in, reference, substitute};
use crate::functions::python::has_python_call;
use crate::logical::Op;

/// A filter is moved below a computed column, as a copy of its expression, up to this many nodes.
const MAX_INLINED_NODES: usize = 100;

/// Any other function is taken to fail on some row, which costs only a second evaluation.
const INFALLIBLE: [&str; 5] = [NORMALIZE_FLOAT, STRUCT_FIELD, "contains", "endswith", "startswith"];

#[derive(Clone)]
pub(super) struct Condition {
    pub expr: Expr,
    /// Whether it is applied again further up, and so may keep the rows on which it fails.
    pub is_tentative: bool,
}

impl Condition {
    /// The parts of an AND, first to last.
    pub fn parts(expr: Expr, is_tentative: bool) -> impl DoubleEndedIterator<Item = Self> {
        split_conjunction_owned(expr).into_iter().map(move |expr| Self { expr, is_tentative })
    }

    pub fn needs_guard(&self) -> bool {
        !self.is_tentative && can_fail(&self.expr)
    }

    pub fn tentative_copy(&self) -> Self {
        Self { expr: self.expr.clone(), is_tentative: true }
    }

    pub fn into_op(self) -> Op {
        if self.is_tentative { Op::TentativeFilter(self.expr) } else { Op::Filter(self.expr) }
    }
}

fn can_fail(expr: &Expr) -> bool {
    let is_fallible = |node: &Expr| matches!(node, Expr::ScalarFunction(call) if !INFALLIBLE.contains(&call.name()));
    count_nodes(expr, is_fallible) > 0
}

/// A join's key, computed only for the rows that pass the conditions ahead of it.
pub(super) fn guarded_key<'a>(key: Expr, guards: impl Iterator<Item = &'a Expr>) -> Expr {
    match guards.cloned().reduce(Expr::and).filter(|_| can_fail(&key)) {
        Some(guard) => Expr::Case(Case::new(None, vec![(guard.into(), key.into())], None)),
        None => key,
    }
}

pub(super) fn with_ids(expr: Expr, ids: &HashMap<Id, Id>) -> Result<Expr> {
    substitute(expr, |id| Some(reference(ids.get(id)?)))
}

pub(super) fn renamed(filters: &[Condition], ids: &HashMap<Id, Id>) -> Result<Vec<Condition>> {
    let rename =
        |filter: &Condition| Ok(Condition { expr: with_ids(filter.expr.clone(), ids)?, ..*filter });
    filters.iter().map(rename).collect()
}

fn count_nodes(expr: &Expr, counts: impl Fn(&Expr) -> bool) -> usize {
    let mut count = 0;
    let _ = expr.apply(|node| {
        count += usize::from(counts(node));
        Ok(TreeNodeRecursion::Continue)
    });
    count
}

/// The constants of an `IN` list do not count, since nothing is ever inlined into them.
fn size_without_lists(expr: &Expr) -> usize {
    let mut listed = 0;
    let _ = expr.apply(|node| {
        if let Expr::InList(test) = node {
            listed += test.list.iter().filter_map(Expr::as_literal).count();
        }
        Ok(TreeNodeRecursion::Continue)
    });
    count_nodes(expr, |_| true) - listed
}

/// What the plan above asks of a node.
#[derive(Default)]
pub(super) struct Demand {
    pub columns: HashSet<Id>,
    /// Conditions still to be applied, last first. Their columns need not be in `columns`.
    pub filters: Vec<Condition>,
    /// No row after this many is used.
    pub limit: Option<usize>,
    /// Whether the rows are kept for jobs that may want any column.
    pub cached: bool,
    /// Whether a row's place in its partition shows in the result.
    pub numbered: bool,
}

impl Demand {
    /// A UDF sees no row that would not have reached it where it was written. So this takes out
    /// the filters that call one, and the later ones that they may guard.
    pub fn hold_back_python(&mut self) -> Vec<Condition> {
        let first = self.filters.iter().rposition(|filter| has_python_call(&filter.expr));
        let guarded = ..first.map_or(0, |first| first + 1);
        let held: Vec<_> =
            self.filters.extract_if(guarded, |filter| filter.needs_guard()).collect();
        self.add_columns_of(&held);
        held
    }

    /// Takes out all the filters, and asks for their columns instead.
    pub fn hold_back_all(&mut self) -> Vec<Condition> {
        let held = std::mem::take(&mut self.filters);
        self.add_columns_of(&held);
        held
    }

    /// Takes out the filters that must be applied above an operator, which guards them all if it
    /// `drops_rows`.
    pub fn hold_back(
        &mut self,
        drops_rows: bool,
        passes: impl Fn(&Expr) -> bool,
    ) -> Vec<Condition> {
        let (mut passed, mut held) = (Vec::new(), Vec::new());
        for filter in std::mem::take(&mut self.filters).into_iter().rev() {
            if !passes(&filter.expr) {
                held.push(filter);
            } else if (drops_rows || !held.is_empty()) && filter.needs_guard() {
                passed.push(filter.tentative_copy());
                held.push(filter);
            } else {
                passed.push(filter);
            }
        }
        self.settle(passed, held)
    }

    /// Rewrites the filters to hold before the column `id` is computed, as far as they stay
    /// small. Returns the rest. Only a UDF's value may differ between two copies.
    pub fn inline(&mut self, id: &str, value: &Expr) -> Result<Vec<Condition>> {
        let (mut passed, mut held) = (Vec::new(), Vec::new());
        let is_use = |node: &Expr| node.try_as_col().is_some_and(|column| column.name == id);
        for filter in std::mem::take(&mut self.filters).into_iter().rev() {
            let uses = count_nodes(&filter.expr, is_use);
            let is_guarded = !held.is_empty() && (uses > 0 || filter.needs_guard());
            let is_costly = || {
                let copied = count_nodes(value, |_| true);
                (copied > 1 && size_without_lists(&filter.expr) + uses * copied > MAX_INLINED_NODES)
                    || has_python_call(value)
            };
            if is_guarded || (uses > 0 && is_costly()) {
                held.push(filter);
            } else if uses > 0 {
                let inlined = substitute(filter.expr, |name| (name == id).then(|| value.clone()))?;
                passed.extend(Condition::parts(inlined, filter.is_tentative));
            } else {
                passed.push(filter);
            }
        }
        Ok(self.settle(passed, held))
    }

    /// Both lists come first to last, and the held one is returned last first.
    fn settle(&mut self, passed: Vec<Condition>, mut held: Vec<Condition>) -> Vec<Condition> {
        self.filters = passed.into_iter().rev().collect();
        held.reverse();
        self.add_columns_of(&held);
        held
    }

    pub fn add_columns_of(&mut self, held: &[Condition]) {
        self.columns.extend(held.iter().flat_map(|filter| ids_in(&filter.expr)));
        self.limit = self.limit.filter(|_| held.is_empty());
    }
}
