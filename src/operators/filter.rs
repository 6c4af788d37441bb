//! The part of a predicate that a source can understand.

use datafusion::common::ScalarValue;
use datafusion::logical_expr::{BinaryExpr, Expr, Operator};

use crate::functions::NORMALIZE_FLOAT;
use crate::functions::cast::CAST;
use crate::functions::collections::STRUCT_FIELD;
use crate::io::{Comparison, Filter, Test};
use crate::plan::{DataType, Field};

pub(super) fn translate(predicate: &Expr, fields: &[Field]) -> Option<Filter> {
    rows_where(predicate, true, fields)
}

/// A filter that keeps at least the rows for which `expr` is `wanted`.
#[recursive::recursive]
fn rows_where(expr: &Expr, wanted: bool, fields: &[Field]) -> Option<Filter> {
    let test = |operand: &Expr, test: Test| {
        let (path, data_type) = field_path(operand, fields)?;
        Some(Filter::Test { path, data_type, test })
    };
    let constant = |expr: &Expr| expr.as_literal().filter(|value| !value.is_null()).cloned();
    match expr {
        Expr::Not(inner) => rows_where(inner, !wanted, fields),
        Expr::IsNull(operand) => test(operand, if wanted { Test::IsNull } else { Test::IsNotNull }),
        Expr::IsNotNull(operand) => {
            test(operand, if wanted { Test::IsNotNull } else { Test::IsNull })
        }
        Expr::InList(list) if wanted != list.negated => {
            test(&list.expr, Test::In(list.list.iter().map(constant).collect::<Option<_>>()?))
        }
        Expr::ScalarFunction(call) if call.name() == "startswith" && wanted => test(
            &call.args[0],
            Test::StartsWith(constant(&call.args[1])?.try_as_str()??.to_owned()),
        ),
        Expr::BinaryExpr(BinaryExpr { left, op: op @ (Operator::And | Operator::Or), right }) => {
            let (left, right) =
                (rows_where(left, wanted, fields), rows_where(right, wanted, fields));
            match (left, right, (*op == Operator::And) == wanted) {
                (Some(left), Some(right), true) => Some(Filter::And(left.into(), right.into())),
                (left, right, true) => left.or(right),
                (left, right, false) => Some(Filter::Or(left?.into(), right?.into())),
            }
        }
        Expr::BinaryExpr(BinaryExpr { left, op, right }) => {
            let (operand, op, value) = match constant(right) {
                Some(value) => (left, *op, value),
                None => (right, op.swap()?, constant(left)?),
            };
            let comparison = match if wanted { op } else { op.negate()? } {
                Operator::Eq | Operator::IsNotDistinctFrom => {
                    return test(operand, Test::In(vec![value]));
                }
                Operator::NotEq => Comparison::NotEqual,
                Operator::Lt => Comparison::Less,
                Operator::LtEq => Comparison::LessOrEqual,
                Operator::Gt => Comparison::Greater,
                Operator::GtEq => Comparison::GreaterOrEqual,
                _ => return None,
            };
            test(operand, Test::Compare(comparison, value))
        }
        boolean => test(boolean, Test::In(vec![wanted.into()])),
    }
}

/// The field that an operand reads, seen through conversions that change no value.
fn field_path(expr: &Expr, fields: &[Field]) -> Option<(Vec<String>, DataType)> {
    let call = match expr {
        Expr::Column(column) => {
            let field = fields.get(column.name.parse::<usize>().ok()?)?;
            return Some((vec![field.name.clone()], field.data_type.clone()));
        }
        Expr::ScalarFunction(call) => call,
        _ => return None,
    };
    let (mut path, data_type) = field_path(call.args.first()?, fields)?;
    match (call.name(), &data_type, call.args.get(1).and_then(Expr::as_literal)) {
        (NORMALIZE_FLOAT, ..) => Some((path, data_type)),
        (CAST, DataType::Integer, _) if matches!(call.args[0], Expr::Column(_)) => {
            let to = DataType::from_arrow(&call.func.return_type(&[]).ok()?).ok()?;
            matches!(to, DataType::Long | DataType::Double).then_some((path, data_type))
        }
        (STRUCT_FIELD, DataType::Struct(members), Some(ScalarValue::Int32(Some(position)))) => {
            let member = members.get(*position as usize)?;
            path.push(member.name.clone());
            Some((path, member.data_type.clone()))
        }
        _ => None,
    }
}
