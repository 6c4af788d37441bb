//! What the rules need to know about an expression.

use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::expr::ScalarFunction;
use datafusion::logical_expr::{BinaryExpr, Expr, Operator};

use crate::functions::NORMALIZE_FLOAT;
use crate::functions::cast::{CAST, keeps_every_value};
use crate::functions::kernel::{guarantees_of, is_cheap, types_of};
use crate::plan::DataType;

/// Whether a function in it may raise an error on some row. One that does not say is taken to.
pub fn can_fail(expr: &Expr) -> bool {
    has_call(expr, |call| !guarantees_of(call).never_fails)
}

fn has_call(expr: &Expr, test: impl Fn(&ScalarFunction) -> bool) -> bool {
    expr.exists(|node| Ok(matches!(node, Expr::ScalarFunction(call) if test(call)))).unwrap_or(true)
}

/// What a row costs, roughly.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Cost {
    Numbers,
    TextComparison,
    Function,
}

pub fn cost_of(expr: &Expr) -> Cost {
    let is_text = |node: &Expr| node.as_literal().is_some_and(|it| it.try_as_str().is_some());
    if has_call(expr, |call| !is_cheap(call)) {
        Cost::Function
    } else if count_nodes(expr, is_text) > 0 {
        Cost::TextComparison
    } else {
        Cost::Numbers
    }
}

/// Whether it casts a number to a type that has room for any.
fn is_widening(call: &ScalarFunction) -> bool {
    match types_of(call).filter(|_| call.name() == CAST) {
        Some(([from], DataType::Double)) => from.is_numeric(),
        Some(([from], to)) => keeps_every_value(from, to),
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

/// Its nodes. The constants of an `IN` list do not count, since nothing is ever inlined into them.
pub fn size_of(expr: &Expr) -> usize {
    let mut listed = 0;
    let _ = expr.apply(|node| {
        if let Expr::InList(test) = node {
            listed += test.list.iter().filter_map(Expr::as_literal).count();
        }
        Ok(TreeNodeRecursion::Continue)
    });
    count_nodes(expr, |_| true) - listed
}
