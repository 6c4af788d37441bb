//! The parameters of a dependent join, by which its right side names the left row.

use super::{Node, Op};
use crate::functions::program::Id;

/// The id by which a subquery reads the column at this place in [`super::Join::parameters`]. It
/// stands only in expressions, where it is a constant for each run of the subquery.
pub fn parameter(index: usize) -> Id {
    format!("^{index}").into()
}

pub fn parameter_index(id: &str) -> Option<usize> {
    id.strip_prefix('^')?.parse().ok()
}

pub fn is_parameter(id: &str) -> bool {
    parameter_index(id).is_some()
}

impl Node {
    /// As far as its last steps show. A scalar subquery of this kind needs no check.
    pub fn has_at_most_one_row(&self) -> bool {
        let mut node = self;
        loop {
            node = match node {
                Self::Unary(Op::Aggregate { keys, .. }, _) if keys.is_empty() => return true,
                Self::Unary(Op::Slice { take: 0 | 1, .. }, _) => return true,
                Self::Unary(Op::Generate(_) | Op::MapPython(_), _) => return false,
                Self::Unary(_, input) => input,
                Self::Join(join) if join.kind.repeats_no_row() => &join.left,
                _ => return false,
            };
        }
    }
}
