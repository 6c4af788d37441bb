//! A join's condition as the keys of a hash table, and a rest to test on the pairs that it finds.

use std::sync::Arc;

use datafusion::logical_expr::utils::{conjunction, split_conjunction};
use datafusion::logical_expr::{Case, Expr};
use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::expressions::{as_equality, can_fail};
use crate::functions::program::{Id, fresh_id, ids_in};
use crate::logical::{Join, Node, Op};

#[derive(Clone, Serialize, Deserialize)]
pub struct JoinKey {
    pub left: Id,
    pub right: Id,
    pub null_safe: bool,
}

pub struct KeyedJoin {
    /// The two inputs, with their keys as further columns.
    pub left: Arc<Node>,
    pub right: Arc<Node>,
    pub keys: Vec<JoinKey>,
    pub residual: Option<Expr>,
}

impl KeyedJoin {
    pub fn new(join: &Join, right_columns: &HashSet<&Id>) -> Self {
        let on_left = |expr: &Expr| ids_in(expr).iter().all(|id| !right_columns.contains(id));
        let on_right = |expr: &Expr| ids_in(expr).iter().all(|id| right_columns.contains(id));
        let (mut left, mut right) = (join.left.clone(), join.right.clone());
        let (mut keys, mut residual) = (Vec::new(), Vec::new());
        for part in join.condition.iter().flat_map(split_conjunction) {
            let (of_left, of_right, null_safe) = match as_equality(part) {
                Some((a, b, null_safe)) if on_left(a) && on_right(b) => (a, b, null_safe),
                Some((a, b, null_safe)) if on_right(a) && on_left(b) => (b, a, null_safe),
                _ => {
                    residual.push(part.clone());
                    continue;
                }
            };
            let key = JoinKey { left: fresh_id(), right: fresh_id(), null_safe };
            let of_left = guarded(of_left, residual.iter().filter(|guard| on_left(guard)));
            let of_right = guarded(of_right, residual.iter().filter(|guard| on_right(guard)));
            left = left.then(Op::Extend(key.left.clone(), of_left));
            right = right.then(Op::Extend(key.right.clone(), of_right));
            keys.push(key);
        }
        Self { left, right, keys, residual: conjunction(residual) }
    }
}

/// A key, computed only for the rows that pass the conditions ahead of it.
fn guarded<'a>(key: &Expr, guards: impl Iterator<Item = &'a Expr>) -> Expr {
    match conjunction(guards.cloned()).filter(|_| can_fail(key)) {
        Some(guard) => Expr::Case(Case::new(None, vec![(guard.into(), key.clone().into())], None)),
        None => key.clone(),
    }
}
