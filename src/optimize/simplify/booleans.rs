//! Shorter forms of AND, OR, NOT and CASE. None of them evaluates an operand on a row that the
//! longer form would have spared.

use datafusion::common::ScalarValue;
use datafusion::logical_expr::expr::InList;
use datafusion::logical_expr::utils::{conjunction, disjunction, split_binary, split_conjunction};
use datafusion::logical_expr::{BinaryExpr, Case, Expr, Operator, binary_expr, lit};

use crate::optimize::expressions::can_fail;

/// The value of `true` or `false`.
pub fn truth(expr: &Expr) -> Option<bool> {
    match expr.as_literal()? {
        ScalarValue::Boolean(truth) => *truth,
        _ => None,
    }
}

/// For an expression whose operands are already simple.
pub fn simplified(expr: Expr) -> Expr {
    match expr {
        Expr::Not(inner) => negated(*inner),
        Expr::Case(case) if case.expr.is_none() => without_settled_branches(case),
        Expr::BinaryExpr(BinaryExpr { left, op, right }) => {
            let (constant, other) = match (truth(&left), truth(&right)) {
                (Some(constant), _) if takes_truths(op) => (constant, *right),
                (_, Some(constant)) if takes_truths(op) => (constant, *left),
                _ => return Expr::BinaryExpr(BinaryExpr { left, op, right }),
            };
            match (op, constant) {
                (Operator::And, false) | (Operator::Or, true) => lit(constant),
                (Operator::Eq, false) | (Operator::NotEq, true) => negated(other),
                _ => other,
            }
        }
        other => other,
    }
}

fn takes_truths(op: Operator) -> bool {
    matches!(op, Operator::And | Operator::Or | Operator::Eq | Operator::NotEq)
}

#[recursive::recursive]
fn negated(expr: Expr) -> Expr {
    match expr {
        Expr::Not(inner) => *inner,
        Expr::IsNull(value) => Expr::IsNotNull(value),
        Expr::IsNotNull(value) => Expr::IsNull(value),
        Expr::InList(test) => Expr::InList(InList { negated: !test.negated, ..test }),
        Expr::BinaryExpr(BinaryExpr { left, op, right }) => match (op, op.negate()) {
            (Operator::And, _) => negated(*left).or(negated(*right)),
            (Operator::Or, _) => negated(*left).and(negated(*right)),
            (_, Some(opposite)) => binary_expr(*left, opposite, *right),
            _ => Expr::Not(binary_expr(*left, op, *right).into()),
        },
        other => Expr::Not(other.into()),
    }
}

fn without_settled_branches(mut case: Case) -> Expr {
    let branches = &mut case.when_then_expr;
    if let Some(taken) = branches.iter().position(|(when, _)| truth(when) == Some(true)) {
        case.else_expr = branches.drain(taken..).next().map(|(_, value)| value);
    }
    let is_open = |(when, _): &(Box<Expr>, Box<Expr>)| when.as_literal().is_none();
    if branches.iter().any(is_open) {
        branches.retain(is_open);
    } else if let Some(only) = case.else_expr.take() {
        return *only;
    }
    // With no branch and no ELSE left, the branches stay, since they give the null its type.
    Expr::Case(case)
}

/// The parts of an AND, with `(a AND b) OR (a AND c)` as `a`, and `b OR c`. Then `a` can be a
/// join's key, or move to a source.
pub fn factored(condition: &Expr) -> Vec<Expr> {
    let parts = split_conjunction(condition).into_iter();
    parts.flat_map(|part| factored_or(part).unwrap_or_else(|| vec![part.clone()])).collect()
}

/// `None` if the branches share nothing.
fn factored_or(condition: &Expr) -> Option<Vec<Expr>> {
    let branches: Vec<_> =
        split_binary(condition, Operator::Or).into_iter().map(split_conjunction).collect();
    let (first, others) = branches.split_first().filter(|(_, others)| !others.is_empty())?;
    let is_shared =
        |part: &&Expr| others.iter().all(|other| other.contains(part)) && !can_fail(part);
    let shared: Vec<_> = first.iter().copied().filter(is_shared).collect();
    if shared.is_empty() {
        return None;
    }
    let rest_of = |branch: &Vec<&Expr>| {
        conjunction(branch.iter().filter(|part| !shared.contains(part)).map(|part| (*part).clone()))
    };
    // A branch with nothing else in it always holds, and so does the whole OR.
    let rest = branches.iter().map(rest_of).collect::<Option<Vec<_>>>().and_then(disjunction);
    Some(shared.into_iter().cloned().chain(rest).collect())
}
