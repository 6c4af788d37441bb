//! The node that joins two plans.

use std::sync::Arc;

use datafusion::logical_expr::Expr;
use serde::{Deserialize, Serialize};

use super::Node;
use crate::functions::program::Id;

/// A right join is a left join with the sides swapped.
///
/// A part `(x = y) IS NOT FALSE` of the condition, with one operand from each side, is a null-aware
/// key. An anti join on such keys is `NOT IN`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum JoinKind {
    Inner,
    Left,
    Full,
    Semi,
    Anti,
    /// A left join that fails if a row has a second match, as a scalar subquery does.
    Single,
    /// Each left row once, with a column of this id that tells whether it has a match.
    Mark(Id),
}

impl JoinKind {
    /// Whether it only asks if a left row has a match, and so gives no column of the right side.
    pub fn only_tests(&self) -> bool {
        matches!(self, Self::Semi | Self::Anti | Self::Mark(_))
    }

    /// Whether its rows are the left side's, or some of them.
    pub fn repeats_no_row(&self) -> bool {
        self.only_tests() || *self == Self::Single
    }

    pub fn mark(&self) -> Option<&Id> {
        match self {
            Self::Mark(id) => Some(id),
            _ => None,
        }
    }
}

#[derive(Clone)]
pub struct Join {
    pub kind: JoinKind,
    pub left: Arc<Node>,
    pub right: Arc<Node>,
    /// The id that each column of the right side has in the join, and the one it had before.
    /// That is what lets both sides come from one DataFrame.
    pub renamed: Vec<(Id, Id)>,
    pub condition: Option<Expr>,
    /// The left columns that the right side names, as [`super::parameter`] spells them. With any,
    /// the join is dependent: its right side is a subquery, which runs for each left row.
    pub parameters: Vec<Id>,
    /// Of the left and the right side, if the optimizer knows the sizes of their sources. The
    /// operator starts with the side that looks smaller.
    pub estimated_rows: Option<[usize; 2]>,
}

impl Join {
    /// Of all pairs, and with no column of the right side.
    pub fn new(kind: JoinKind, left: Arc<Node>, right: Arc<Node>) -> Self {
        let (renamed, parameters) = (Vec::new(), Vec::new());
        Self { kind, left, right, renamed, condition: None, parameters, estimated_rows: None }
    }

    /// For sides that have no id in common.
    pub fn with_own_ids(
        kind: JoinKind,
        left: Arc<Node>,
        right: Arc<Node>,
        right_columns: Vec<Id>,
        condition: Option<Expr>,
    ) -> Arc<Node> {
        let renamed = right_columns.into_iter().map(|id| (id.clone(), id)).collect();
        Arc::new(Node::Join(Self { renamed, condition, ..Self::new(kind, left, right) }))
    }

    /// By the ids that they have in the join.
    pub fn right_columns(&self) -> impl Iterator<Item = &Id> {
        self.renamed.iter().map(|(id, _)| id)
    }
}
