//! An outer join is an inner one if a filter above it drops the rows that it would pad with nulls.

use datafusion::logical_expr::expr::InList;
use datafusion::logical_expr::utils::split_binary;
use datafusion::logical_expr::{BinaryExpr, Expr, Operator};

use super::conditions::Conditions;
use crate::functions::kernel::guarantees_of;
use crate::logical::JoinKind;

/// The kind that gives the same rows under these filters.
pub fn narrowed(kind: JoinKind, filters: &Conditions, is_right: &dyn Fn(&str) -> bool) -> JoinKind {
    let needs = |is_padded: &dyn Fn(&str) -> bool| {
        filters.not_null.iter().any(|id| is_padded(id))
            || filters.list.iter().any(|filter| drops_padded(&filter.expr, is_padded))
    };
    match kind {
        JoinKind::Full if needs(&|id| !is_right(id)) => narrowed(JoinKind::Left, filters, is_right),
        JoinKind::Left if needs(is_right) => JoinKind::Inner,
        kind => kind,
    }
}

/// Whether a condition cannot be true where all the padded columns are null.
#[recursive::recursive]
pub fn drops_padded(condition: &Expr, is_padded: &dyn Fn(&str) -> bool) -> bool {
    let drops = |part| drops_padded(part, is_padded);
    match condition {
        Expr::BinaryExpr(BinaryExpr { op: Operator::And, .. }) => {
            split_binary(condition, Operator::And).into_iter().any(drops)
        }
        Expr::BinaryExpr(BinaryExpr { op: Operator::Or, .. }) => {
            split_binary(condition, Operator::Or).into_iter().all(drops)
        }
        Expr::IsNotNull(value) => is_null(value, is_padded),
        value => is_null(value, is_padded),
    }
}

#[recursive::recursive]
fn is_null(value: &Expr, is_padded: &dyn Fn(&str) -> bool) -> bool {
    use Operator::*;
    match value {
        Expr::Column(column) => is_padded(&column.name),
        Expr::BinaryExpr(BinaryExpr { left, op: Eq | NotEq | Lt | LtEq | Gt | GtEq, right }) => {
            is_null(left, is_padded) || is_null(right, is_padded)
        }
        Expr::Not(inner) => is_null(inner, is_padded),
        Expr::InList(InList { expr, list, .. }) => !list.is_empty() && is_null(expr, is_padded),
        Expr::ScalarFunction(call) if guarantees_of(call).keeps_null => {
            call.args.iter().any(|arg| is_null(arg, is_padded))
        }
        _ => false,
    }
}
