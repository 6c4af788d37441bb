//! Constants: those that can be worked out now, and those that a column is converted to meet.

use datafusion::common::ScalarValue;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::expr::InList;
use datafusion::logical_expr::{BinaryExpr, Expr, lit};

use crate::functions::cast::{CAST, keeps_every_value};
use crate::functions::kernel::{rules_of, types_of};
use crate::functions::program::Program;
use crate::values::cast::{Converter, Mode};

/// The value of an operation on literals. One that fails is left for execution, which may never
/// reach it.
pub fn folded(expr: &Expr) -> Option<ScalarValue> {
    let is_operation = match expr {
        Expr::Column(_) | Expr::Literal(..) => false,
        // An array may be left unbuilt because of its size.
        Expr::ScalarFunction(call) => types_of(call).is_some_and(|(_, output)| !output.is_nested()),
        _ => true,
    };
    let until_variable = |operand: &Expr| match operand {
        Expr::Literal(..) => Ok(TreeNodeRecursion::Continue),
        _ => Ok(TreeNodeRecursion::Stop),
    };
    if !is_operation || expr.apply_children(until_variable).ok()? == TreeNodeRecursion::Stop {
        return None;
    }
    let values = Program::new(expr, |_| None).ok()?.run(Vec::new(), 1).ok()?;
    ScalarValue::try_from_array(&values, 0).ok()
}

/// `CAST(small AS BIGINT) < 5L` as `small < 5`, so that the constant is converted and not each row.
pub fn without_cast(mut expr: Expr) -> Expr {
    match &mut expr {
        Expr::BinaryExpr(BinaryExpr { left, op, right }) if op.negate().is_some() => {
            narrow(left, std::slice::from_mut(&mut **right));
            narrow(right, std::slice::from_mut(&mut **left));
        }
        Expr::InList(InList { expr, list, .. }) => drop(narrow(expr, list)),
        _ => {}
    }
    expr
}

/// Changes nothing unless the value is a lossless cast, and its source type holds each constant.
fn narrow(value: &mut Expr, constants: &mut [Expr]) -> Option<()> {
    let Expr::ScalarFunction(call) = value else { return None };
    let ([narrow], wide) = types_of(call).filter(|_| call.name() == CAST)? else { return None };
    if !keeps_every_value(narrow, wide) || !constants.iter().all(|it| it.as_literal().is_some()) {
        return None;
    }
    let given = ScalarValue::iter_to_array(constants.iter().filter_map(Expr::as_literal).cloned());
    let (given, converter) =
        (given.ok()?, Converter { mode: Mode::Try, zone: &rules_of(call)?.zone });
    let narrowed = converter.convert(&given, wide, narrow).ok()?;
    if *converter.convert(&narrowed, narrow, wide).ok()? != *given {
        return None;
    }
    let literal = |at| ScalarValue::try_from_array(&narrowed, at).ok().map(lit);
    let mut literals = (0..constants.len()).map(literal).collect::<Option<Vec<_>>>()?;
    *value = call.args.pop()?;
    constants.swap_with_slice(&mut literals);
    Some(())
}
