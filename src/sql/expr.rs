//! SQL expressions, as given to `expr`, `selectExpr` and `where`.

use std::sync::Arc;

use sqlparser::ast::{self, BinaryOperator, UnaryOperator};
use sqlparser::parser::Parser;
use sqlparser::tokenizer::Token;

use super::dialect::{Spark, tokenize};
use super::literal::{literal, number};
use super::{parse_type, syntax_error};
use crate::error::{Error, Result};
use crate::plan::{DataType, Expr, ExprRef};

const MAX_NESTING: usize = 1000;

/// One expression, which may be a star or carry an alias.
pub fn parse_expr(text: &str) -> Result<ExprRef> {
    let mut parser = Parser::new(&Spark)
        .with_recursion_limit(MAX_NESTING)
        .with_tokens_with_locations(tokenize(text)?);
    let item =
        parser.parse_select_item().and_then(|item| parser.expect_token(&Token::EOF).map(|_| item));
    match item.map_err(|error| syntax_error(text, error))? {
        ast::SelectItem::UnnamedExpr(expr) => convert(&expr),
        ast::SelectItem::ExprWithAlias { expr, alias } => {
            Ok(Arc::new(Expr::Alias { value: convert(&expr)?, name: alias.value, metadata: None }))
        }
        star => Ok(Arc::new(Expr::column(&star.to_string(), None)?)),
    }
}

fn call<'a>(name: &str, args: impl IntoIterator<Item = &'a ast::Expr>) -> Result<ExprRef> {
    Ok(Expr::call(name, args.into_iter().map(convert).collect::<Result<Vec<_>>>()?))
}

fn negated_if(negated: bool, expr: Result<ExprRef>) -> Result<ExprRef> {
    Ok(if negated { Expr::call("not", [expr?]) } else { expr? })
}

fn column<'a>(names: impl IntoIterator<Item = &'a ast::Ident>) -> ExprRef {
    let path = names.into_iter().map(|name| name.value.clone()).collect();
    Arc::new(Expr::Column { path, origin: None })
}

fn is_truth(value: &ast::Expr, truth: bool) -> Result<ExprRef> {
    Ok(Expr::call("<=>", [convert(value)?, Expr::literal(truth, DataType::Boolean)]))
}

#[recursive::recursive]
fn convert(expr: &ast::Expr) -> Result<ExprRef> {
    use ast::Expr as Sql;
    let unsupported = || Error::unsupported(format!("the SQL expression {expr}"));
    match expr {
        Sql::Identifier(name) => Ok(column([name])),
        Sql::CompoundIdentifier(names) => Ok(column(names)),
        Sql::CompoundFieldAccess { root, access_chain } => {
            access_chain.iter().try_fold(convert(root)?, |base, access| {
                let key = match access {
                    ast::AccessExpr::Dot(Sql::Identifier(name)) => {
                        Expr::literal(name.value.as_str(), DataType::String)
                    }
                    ast::AccessExpr::Subscript(ast::Subscript::Index { index }) => convert(index)?,
                    _ => return Err(unsupported()),
                };
                Ok(Arc::new(Expr::Extract { base, key }))
            })
        }
        Sql::Nested(inner) => convert(inner),
        Sql::Value(value) => literal(&value.value),
        Sql::TypedString(typed) => {
            let to = parse_type(&typed.data_type.to_string())?;
            Ok(Expr::call("typed_literal", [cast(literal(&typed.value.value)?, to, false)]))
        }
        Sql::Cast { kind, expr, data_type, .. } => Ok(cast(
            convert(expr)?,
            parse_type(&data_type.to_string())?,
            *kind == ast::CastKind::TryCast,
        )),
        Sql::UnaryOp { op, expr } => match (op, expr.as_ref()) {
            (
                UnaryOperator::Minus,
                Sql::Value(ast::ValueWithSpan { value: ast::Value::Number(digits, long), .. }),
            ) => number(&format!("-{digits}"), *long),
            (UnaryOperator::Minus, value) => call("unary-", [value]),
            (UnaryOperator::Plus, value) => call("unary+", [value]),
            (UnaryOperator::Not | UnaryOperator::BangNot, value) => call("not", [value]),
            _ => Err(unsupported()),
        },
        Sql::BinaryOp { left, op, right } => {
            let name = match op {
                BinaryOperator::NotEq => "!=".to_owned(),
                BinaryOperator::StringConcat => "concat".to_owned(),
                other => other.to_string(),
            };
            call(&name, [left.as_ref(), right])
        }
        Sql::IsNull(value) | Sql::IsUnknown(value) => call("isnull", [value.as_ref()]),
        Sql::IsNotNull(value) | Sql::IsNotUnknown(value) => call("isnotnull", [value.as_ref()]),
        Sql::IsTrue(value) => is_truth(value, true),
        Sql::IsFalse(value) => is_truth(value, false),
        Sql::IsNotTrue(value) => negated_if(true, is_truth(value, true)),
        Sql::IsNotFalse(value) => negated_if(true, is_truth(value, false)),
        Sql::IsNotDistinctFrom(left, right) => call("<=>", [left.as_ref(), right]),
        Sql::IsDistinctFrom(left, right) => negated_if(true, call("<=>", [left.as_ref(), right])),
        Sql::InList { expr, list, negated } => {
            negated_if(*negated, call("in", [expr.as_ref()].into_iter().chain(list)))
        }
        Sql::Between { expr, negated, low, high } => {
            negated_if(*negated, call("between", [expr.as_ref(), low, high]))
        }
        Sql::Like { negated, any: false, expr, pattern, escape_char: None } => {
            negated_if(*negated, call("like", [expr.as_ref(), pattern]))
        }
        Sql::ILike { negated, any: false, expr, pattern, escape_char: None } => {
            negated_if(*negated, call("ilike", [expr.as_ref(), pattern]))
        }
        Sql::RLike { negated, expr, pattern, .. } => {
            negated_if(*negated, call("rlike", [expr.as_ref(), pattern]))
        }
        Sql::Substring { expr, substring_from, substring_for, shorthand, .. } => {
            let args = [Some(expr), substring_from.as_ref(), substring_for.as_ref()];
            call(
                if *shorthand { "substr" } else { "substring" },
                args.into_iter().flatten().map(Box::as_ref),
            )
        }
        Sql::Trim { expr, trim_where: None, trim_what: None, trim_characters: None } => {
            call("trim", [expr.as_ref()])
        }
        Sql::Case { operand, conditions, else_result, .. } => {
            let mut args = Vec::new();
            for branch in conditions {
                args.push(match operand {
                    Some(operand) => call("=", [operand.as_ref(), &branch.condition])?,
                    None => convert(&branch.condition)?,
                });
                args.push(convert(&branch.result)?);
            }
            args.extend(else_result.as_deref().map(convert).transpose()?);
            Ok(Expr::call("when", args))
        }
        Sql::Function(function) => convert_function(function).ok_or_else(unsupported)?,
        _ => Err(unsupported()),
    }
}

fn cast(value: ExprRef, to: DataType, null_on_error: bool) -> ExprRef {
    Arc::new(Expr::Cast { value, to, null_on_error })
}

/// `None` if the call has more than plain arguments.
fn convert_function(function: &ast::Function) -> Option<Result<ExprRef>> {
    let ast::FunctionArguments::List(list) = &function.args else {
        return None;
    };
    let plain = function.over.is_none()
        && function.filter.is_none()
        && function.null_treatment.is_none()
        && function.within_group.is_empty()
        && list.duplicate_treatment.is_none()
        && list.clauses.is_empty();
    let args = list.args.iter().map(|arg| match arg {
        ast::FunctionArg::Unnamed(ast::FunctionArgExpr::Expr(expr)) => Some(expr),
        _ => None,
    });
    let args = args.collect::<Option<Vec<_>>>().filter(|_| plain)?;
    let name = function.name.to_string().to_lowercase();
    Some(match (DataType::named(&name), args.as_slice()) {
        (Some(to), [value]) => convert(value).map(|value| cast(value, to, false)),
        _ => call(&name, args),
    })
}
