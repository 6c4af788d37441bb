//! Turns a predicate into the filter that a source can understand.
//!
//! The plan still applies the predicate, so a filter only has to keep enough rows.

mod conversion;
mod operand;
mod rows;

use datafusion::common::ScalarValue;
use datafusion::common::tree_node::TreeNode;
use datafusion::logical_expr::expr::{InList, ScalarFunction};
use datafusion::logical_expr::utils::split_binary;
use datafusion::logical_expr::{BinaryExpr, Expr, Operator};

use crate::functions::program::Program;
use crate::functions::{LikePrefix, like_prefix};
use crate::io::{Comparison, SourceSchema};
use conversion::is_conversion;
use operand::Operand;
pub(super) use rows::Rows;

/// `NOT IN` becomes a test for each value. More would cost a server more than the rows they spare.
const MAX_EXCLUDED_VALUES: usize = 100;

/// At least the rows for which `expr` is `wanted`, and not null. A column's name in `expr` is its
/// position among the fields.
#[recursive::recursive]
pub(super) fn rows_where(expr: &Expr, wanted: bool, schema: &SourceSchema) -> Rows {
    match expr {
        Expr::Not(inner) => rows_where(inner, !wanted, schema),
        Expr::BinaryExpr(BinaryExpr { op: op @ (Operator::And | Operator::Or), .. }) => {
            let parts = split_binary(expr, *op).into_iter();
            let parts = parts.map(|part| rows_where(part, wanted, schema));
            if (*op == Operator::And) == wanted { Rows::in_all(parts) } else { Rows::in_any(parts) }
        }
        // The null may be a constant that only the sampled type could not hold.
        _ if schema.sampled && has_null(expr) => Rows::All,
        _ => match constant(expr) {
            Some(value) if value == ScalarValue::from(wanted) => Rows::All,
            Some(_) => Rows::None,
            None => tested(expr, wanted, schema).unwrap_or(Rows::All),
        },
    }
}

fn tested(expr: &Expr, wanted: bool, schema: &SourceSchema) -> Option<Rows> {
    let operand = |expr| Operand::of(expr, schema);
    match expr {
        Expr::IsNull(inner) => operand(inner)?.is_null(wanted),
        Expr::IsNotNull(inner) => operand(inner)?.is_null(!wanted),
        Expr::InList(InList { expr, list, negated }) if wanted != *negated => {
            operand(expr)?.is_among(list.iter().map(constant).collect::<Option<_>>()?)
        }
        Expr::InList(InList { expr, list, .. }) => {
            let values: Vec<_> = list.iter().filter_map(constant).collect();
            if values.iter().any(ScalarValue::is_null) {
                return Some(Rows::None);
            }
            let excluded = &values[..values.len().min(MAX_EXCLUDED_VALUES)];
            operand(expr)?.compares_to_all(Comparison::NotEqual, excluded)
        }
        Expr::ScalarFunction(call) if matches!(call.name(), "startswith" | "like") => {
            let operand = operand(&call.args[0])?;
            match (prefix_of(call)?, wanted) {
                (LikePrefix::Whole(text), true) => operand.is_among(vec![text.into()]),
                (LikePrefix::Whole(text), false) => {
                    operand.compares_to_all(Comparison::NotEqual, &[text.into()])
                }
                (LikePrefix::Start(text), true) if !text.is_empty() => operand.starts_with(text),
                (LikePrefix::Start(_), _) => None,
            }
        }
        Expr::BinaryExpr(BinaryExpr { left, op, right }) => match constant(right) {
            Some(value) => compared(left, *op, value, wanted, schema),
            None => compared(right, op.swap()?, constant(left)?, wanted, schema),
        },
        boolean => operand(boolean)?.is_among(vec![wanted.into()]),
    }
}

fn compared(
    side: &Expr,
    op: Operator,
    value: ScalarValue,
    wanted: bool,
    schema: &SourceSchema,
) -> Option<Rows> {
    let op = if wanted { op } else { op.negate()? };
    let operand = || Operand::of(side, schema);
    let comparison = match (op, &value) {
        (Operator::IsNotDistinctFrom, _) if value.is_null() => return operand()?.is_null(true),
        (Operator::IsDistinctFrom, _) if value.is_null() => return operand()?.is_null(false),
        (Operator::IsDistinctFrom, _) => {
            let differs = compared(side, Operator::NotEq, value, true, schema)?;
            return Some(Rows::in_any([operand()?.is_null(true)?, differs]));
        }
        // As in `col.isin(...) == False`.
        (Operator::Eq | Operator::IsNotDistinctFrom, ScalarValue::Boolean(Some(truth))) => {
            return Some(rows_where(side, *truth, schema));
        }
        (Operator::NotEq, ScalarValue::Boolean(Some(truth))) => {
            return Some(rows_where(side, !truth, schema));
        }
        (Operator::Eq | Operator::IsNotDistinctFrom, _) => return operand()?.is_among(vec![value]),
        (Operator::NotEq, _) => Comparison::NotEqual,
        (Operator::Lt, _) => Comparison::Less,
        (Operator::LtEq, _) => Comparison::LessOrEqual,
        (Operator::Gt, _) => Comparison::Greater,
        (Operator::GtEq, _) => Comparison::GreaterOrEqual,
        _ => return None,
    };
    if value.is_null() {
        Some(Rows::None)
    } else {
        operand()?.compares_to_all(comparison, &[value])
    }
}

/// What the text must start with for `startswith` or `like` to hold.
fn prefix_of(call: &ScalarFunction) -> Option<LikePrefix> {
    let text = |at: usize| Some(constant(call.args.get(at)?)?.try_as_str()??.to_owned());
    match call.name() {
        "like" => like_prefix(&text(1)?, text(2)?.chars().next()?),
        _ => Some(LikePrefix::Start(text(1)?)),
    }
}

fn has_null(expr: &Expr) -> bool {
    expr.exists(|node| Ok(node.as_literal().is_some_and(ScalarValue::is_null))).unwrap_or(true)
}

/// The value of an expression of literals, such as `1 = 0`, or a constant column once it is inlined.
fn constant(expr: &Expr) -> Option<ScalarValue> {
    if let Some(value) = expr.as_literal() {
        return Some(value.clone());
    }
    let may_vary = |node: &Expr| match node {
        Expr::ScalarFunction(call) => Ok(!is_conversion(call)),
        other => Ok(matches!(other, Expr::Column(_))),
    };
    if expr.exists(may_vary).ok()? {
        return None;
    }
    let values = Program::new(expr, |_| None).ok()?.run(Vec::new(), 1).ok()?;
    ScalarValue::try_from_array(&values, 0).ok()
}
