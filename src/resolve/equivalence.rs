//! Whether two expressions are one grouping key, as `a + b` and `b + a` are.

use arrow::datatypes::DataType as Arrow;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::{BinaryExpr, Expr, Operator};

/// Functions of numbers whose operands may come in any order and grouping.
const COMMUTATIVE: [&str; 5] = ["+", "*", "&", "|", "^"];

#[derive(PartialEq)]
enum Commutative<'a> {
    Logic(Operator),
    Function(&'a str, Arrow),
}

#[recursive::recursive]
pub fn are_equivalent(a: &Expr, b: &Expr) -> bool {
    if let Some(operation) = commutative(a) {
        return commutative(b).as_ref() == Some(&operation)
            && in_any_order(operands(a, &operation), operands(b, &operation));
    }
    let is_same_operation = match (a, b) {
        (Expr::BinaryExpr(a), Expr::BinaryExpr(b)) => {
            let is = |op, left, right| {
                Some(a.op) == op && are_equivalent(&a.left, left) && are_equivalent(&a.right, right)
            };
            return is(Some(b.op), &b.left, &b.right) || is(b.op.swap(), &b.right, &b.left);
        }
        (Expr::InList(a), Expr::InList(b)) => {
            return a.negated == b.negated
                && are_equivalent(&a.expr, &b.expr)
                && in_any_order(a.list.iter().collect(), b.list.iter().collect());
        }
        (Expr::ScalarFunction(a), Expr::ScalarFunction(b)) => a.func == b.func,
        (Expr::Case(a), Expr::Case(b)) => a.expr.is_some() == b.expr.is_some(),
        (Expr::Not(_), Expr::Not(_))
        | (Expr::IsNull(_), Expr::IsNull(_))
        | (Expr::IsNotNull(_), Expr::IsNotNull(_)) => true,
        _ => return a == b,
    };
    is_same_operation && {
        let (a, b) = (children(a), children(b));
        a.len() == b.len() && a.into_iter().zip(b).all(|(a, b)| are_equivalent(a, b))
    }
}

fn commutative(expr: &Expr) -> Option<Commutative<'_>> {
    match expr {
        Expr::BinaryExpr(BinaryExpr { op: op @ (Operator::And | Operator::Or), .. }) => {
            Some(Commutative::Logic(*op))
        }
        Expr::ScalarFunction(call) => {
            let output = || call.func.return_type(&[]).ok();
            let output = match call.name() {
                "greatest" | "least" => output()?,
                name if COMMUTATIVE.contains(&name) => output().filter(Arrow::is_numeric)?,
                _ => return None,
            };
            Some(Commutative::Function(call.name(), output))
        }
        _ => None,
    }
}

fn children(expr: &Expr) -> Vec<&Expr> {
    let mut children = Vec::new();
    let _ = expr.apply_children(|child| {
        children.push(child);
        Ok(TreeNodeRecursion::Continue)
    });
    children
}

/// The `a`, `b` and `c` of `a + (b + c)`.
fn operands<'a>(expr: &'a Expr, operation: &Commutative) -> Vec<&'a Expr> {
    let (mut open, mut operands) = (vec![expr], Vec::new());
    while let Some(next) = open.pop() {
        match commutative(next).as_ref() == Some(operation) {
            true => open.extend(children(next)),
            false => operands.push(next),
        }
    }
    operands
}

fn in_any_order(ours: Vec<&Expr>, mut theirs: Vec<&Expr>) -> bool {
    ours.len() == theirs.len()
        && ours.into_iter().all(|one| {
            let found = theirs.iter().position(|other| are_equivalent(one, other));
            found.map(|at| theirs.remove(at)).is_some()
        })
}
