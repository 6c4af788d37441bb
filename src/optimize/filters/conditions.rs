//! The filters on their way down a plan, and how far each may go.
//!
//! A condition that can fail is never applied ahead of a step that may be what keeps it from
//! failing. It stays behind that step, and a tentative copy goes ahead to drop rows early.

use std::collections::VecDeque;
use std::sync::Arc;

use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::Expr;
use datafusion::logical_expr::utils::split_conjunction_owned;
use foldhash::HashMap;

use crate::error::Result;
use crate::functions::program::{Id, reference, substitute};
use crate::functions::python::has_python_call;
use crate::logical::{Node, Op};
use crate::optimize::expressions::{can_fail, count_nodes};

/// A filter is moved below a computed column, as a copy of its expression, up to this many nodes.
const MAX_INLINED_NODES: usize = 100;

#[derive(Clone, PartialEq)]
pub struct Condition {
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

/// In the order in which they apply.
#[derive(Default)]
pub struct Conditions(pub VecDeque<Condition>);

impl Conditions {
    pub fn put_first(&mut self, earlier: impl DoubleEndedIterator<Item = Condition>) {
        earlier.rev().for_each(|condition| self.0.push_front(condition));
    }

    pub fn apply(self, node: Arc<Node>) -> Arc<Node> {
        self.0.into_iter().fold(node, |node, Condition { expr, is_tentative }| {
            node.then(if is_tentative { Op::TentativeFilter(expr) } else { Op::Filter(expr) })
        })
    }

    pub fn renamed(&self, ids: &HashMap<&str, &Id>) -> Result<Self> {
        let rename = |condition: &Condition| {
            let expr = substitute(condition.expr.clone(), |id| Some(reference(ids.get(id)?)))?;
            Ok(Condition { expr, ..*condition })
        };
        self.0.iter().map(rename).collect::<Result<_>>().map(Self)
    }

    /// A UDF sees no row that would not have reached it where it was written. So this takes out
    /// the filters that call one, and the later ones that they may guard.
    pub fn hold_back_python(&mut self) -> Self {
        let first = self.0.iter().position(|filter| has_python_call(&filter.expr));
        let later = self.0.split_off(first.unwrap_or(self.0.len()));
        let (held, passed): (VecDeque<_>, VecDeque<_>) =
            later.into_iter().partition(Condition::needs_guard);
        self.0.extend(passed);
        Self(held)
    }

    /// Takes out the filters that must be applied above an operator, which guards them all if it
    /// `drops_rows`.
    pub fn hold_back(&mut self, drops_rows: bool, passes: impl Fn(&Expr) -> bool) -> Self {
        let mut held = VecDeque::new();
        for filter in std::mem::take(&mut self.0) {
            if !passes(&filter.expr) {
                held.push_back(filter);
            } else if (drops_rows || !held.is_empty()) && filter.needs_guard() {
                self.0.push_back(filter.tentative_copy());
                held.push_back(filter);
            } else {
                self.0.push_back(filter);
            }
        }
        Self(held)
    }

    /// Rewrites the filters to hold before the column `id` is computed, as far as they stay
    /// small. Returns the rest. Only a UDF's value may differ between two copies.
    pub fn inline(&mut self, id: &str, value: &Expr) -> Result<Self> {
        let mut held = VecDeque::new();
        let is_use = |node: &Expr| node.try_as_col().is_some_and(|column| column.name == id);
        for filter in std::mem::take(&mut self.0) {
            let uses = count_nodes(&filter.expr, is_use);
            let is_guarded = !held.is_empty() && (uses > 0 || filter.needs_guard());
            let is_costly = || {
                let copied = count_nodes(value, |_| true);
                (copied > 1 && size_without_lists(&filter.expr) + uses * copied > MAX_INLINED_NODES)
                    || has_python_call(value)
            };
            if is_guarded || (uses > 0 && is_costly()) {
                held.push_back(filter);
            } else if uses > 0 {
                let inlined = substitute(filter.expr, |name| (name == id).then(|| value.clone()))?;
                self.0.extend(Condition::parts(inlined, filter.is_tentative));
            } else {
                self.0.push_back(filter);
            }
        }
        Ok(Self(held))
    }
}
