//! What the rules need to know about an expression.

use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::expr::ScalarFunction;
use datafusion::logical_expr::{BinaryExpr, Expr, Operator};

use crate::functions::NORMALIZE_FLOAT;
use crate::functions::cast::CAST;
use crate::functions::collections::STRUCT_FIELD;
use crate::functions::kernel::types_of;
use crate::plan::DataType;

/// Any other function is taken to fail on some row, which costs only a second evaluation.
const INFALLIBLE: [&str; 5] = [NORMALIZE_FLOAT, STRUCT_FIELD, "contains", "endswith", "startswith"];

pub fn can_fail(expr: &Expr) -> bool {
    let is_safe = |call: &ScalarFunction| INFALLIBLE.contains(&call.name()) || is_widening(call);
    count_nodes(expr, |node| matches!(node, Expr::ScalarFunction(call) if !is_safe(call))) > 0
}

/// Whether it casts a number to a type that has room for any.
fn is_widening(call: &ScalarFunction) -> bool {
    use DataType::*;
    match types_of(call).filter(|_| call.name() == CAST) {
        Some(([Byte], Short | Integer | Long) | ([Short], Integer | Long) | ([Integer], Long)) => {
            true
        }
        Some(([from], Double)) => from.is_numeric(),
        Some(([Decimal(digits, scale)], Decimal(to_digits, to_scale))) => {
            to_scale >= scale && to_digits - to_scale >= digits - scale
        }
        _ => false,
    }
}

/// The column that an expression is, apart from conversions that keep the values' order.
pub fn column_in(expr: &Expr) -> Option<&str> {
    match expr {
        Expr::Column(column) => Some(&column.name),
        Expr::ScalarFunction(call) if call.name() == NORMALIZE_FLOAT || is_widening(call) => {
            column_in(call.args.first()?)
        }
        _ => None,
    }
}

/// The operands of `=` or `<=>`, and whether it is the latter.
pub fn as_equality(expr: &Expr) -> Option<(&Expr, &Expr, bool)> {
    match expr {
        Expr::BinaryExpr(BinaryExpr { left, op: Operator::Eq, right }) => {
            Some((left, right, false))
        }
        Expr::BinaryExpr(BinaryExpr { left, op: Operator::IsNotDistinctFrom, right }) => {
            Some((left, right, true))
        }
        _ => None,
    }
}

pub fn count_nodes(expr: &Expr, counts: impl Fn(&Expr) -> bool) -> usize {
    let mut count = 0;
    let _ = expr.apply(|node| {
        count += usize::from(counts(node));
        Ok(TreeNodeRecursion::Continue)
    });
    count
}
