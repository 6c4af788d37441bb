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
    pub nulls: NullMatch,
}

/// What a null in a key matches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum NullMatch {
    /// `x = y`
    Nothing,
    /// `x <=> y`
    Null,
    /// `(x = y) IS NOT FALSE`, a null-aware key
    Anything,
}

impl JoinKey {
    /// The columns of the left and of the right by whose hash the rows that match meet.
    pub fn partitioning(keys: &[Self]) -> (Vec<Id>, Vec<Id>) {
        let keys = keys.iter().filter(|key| key.nulls != NullMatch::Anything);
        keys.map(|key| (key.left.clone(), key.right.clone())).unzip()
    }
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
            let (of_left, of_right, nulls) = match as_key(part) {
                Some((a, b, nulls)) if on_left(a) && on_right(b) => (a, b, nulls),
                Some((a, b, nulls)) if on_right(a) && on_left(b) => (b, a, nulls),
                _ => {
                    residual.push(part.clone());
                    continue;
                }
            };
            let key = JoinKey { left: fresh_id(), right: fresh_id(), nulls };
            let of_left = guarded(of_left, residual.iter().filter(|guard| on_left(guard)));
            let of_right = guarded(of_right, residual.iter().filter(|guard| on_right(guard)));
            left = left.then(Op::Extend(key.left.clone(), of_left));
            right = right.then(Op::Extend(key.right.clone(), of_right));
            keys.push(key);
        }
        Self { left, right, keys, residual: conjunction(residual) }
    }
}

/// The operands of `(x = y) IS NOT FALSE`.
pub fn as_null_aware_equality(expr: &Expr) -> Option<(&Expr, &Expr)> {
    let Expr::IsNotFalse(equality) = expr else { return None };
    as_equality(equality).and_then(|(a, b, null_safe)| (!null_safe).then_some((a, b)))
}

fn as_key(expr: &Expr) -> Option<(&Expr, &Expr, NullMatch)> {
    match as_equality(expr) {
        Some((a, b, false)) => Some((a, b, NullMatch::Nothing)),
        Some((a, b, true)) => Some((a, b, NullMatch::Null)),
        None => as_null_aware_equality(expr).map(|(a, b)| (a, b, NullMatch::Anything)),
    }
}

/// A key, computed only for the rows that pass the conditions ahead of it.
fn guarded<'a>(key: &Expr, guards: impl Iterator<Item = &'a Expr>) -> Expr {
    match conjunction(guards.cloned()).filter(|_| can_fail(key)) {
        Some(guard) => Expr::Case(Case::new(None, vec![(guard.into(), key.clone().into())], None)),
        None => key.clone(),
    }
}
