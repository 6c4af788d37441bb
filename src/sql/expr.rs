//! SQL expressions.

use std::collections::HashMap;
use std::sync::Arc;

use sqlparser::ast::{self, BinaryOperator, UnaryOperator};

use super::dialect::INTERVAL_PREFIX;
use super::function::plain_arguments;
use super::interval::parse_interval;
use super::literal::{literal, number, string};
use super::parameters::Parameters;
use super::respell::DISTINCT_FROM;
use super::{name_parts, parse_type, refuse_clauses};
use crate::error::{Class, Error, Result};
use crate::plan::{DataType, Expr, ExprRef, SubqueryBody, SubqueryKind, Tree, WindowSpec};

/// What the parts of one statement share while they are converted.
pub(super) struct Converter<'a> {
    pub parameters: &'a Parameters,
    /// The named windows of the current SELECT, by their names in lower case.
    pub windows: HashMap<String, WindowSpec>,
    /// A subquery that is written twice is one, so that a select list can repeat a grouping key.
    subqueries: HashMap<ast::Query, Arc<Tree>>,
}

fn negated_if(negated: bool, expr: Result<ExprRef>) -> Result<ExprRef> {
    Ok(if negated { Expr::call("not", [expr?]) } else { expr? })
}

fn column<'a>(names: impl IntoIterator<Item = &'a ast::Ident>) -> ExprRef {
    let path = names.into_iter().map(|name| name.value.clone()).collect();
    Arc::new(Expr::Column { path, origin: None })
}

pub(super) fn cast(value: ExprRef, to: DataType, null_on_error: bool) -> ExprRef {
    Arc::new(Expr::Cast { value, to, null_on_error })
}

pub(super) fn text(value: impl ToString) -> ExprRef {
    Expr::literal(value.to_string(), DataType::String)
}

/// What follows the `:` after a variant, as a path, and its last key.
fn variant_path(written: &ast::JsonPath) -> Option<(String, String)> {
    let (mut path, mut name) = ("$".to_owned(), String::new());
    for step in &written.path {
        match step {
            ast::JsonPathElem::Dot { key, .. } => {
                path += &format!(".{key}");
                name.clone_from(key);
            }
            ast::JsonPathElem::Bracket { key } | ast::JsonPathElem::ColonBracket { key } => {
                let ast::Expr::Value(constant) = key else { return None };
                path += &format!("[{constant}]");
                name = constant.value.clone().into_string().unwrap_or(name);
            }
        }
    }
    Some((path, name))
}

/// The function that one of Spark's operators stands for.
fn operator_name(operator: &BinaryOperator) -> Option<&str> {
    Some(match operator {
        BinaryOperator::Plus => "+",
        BinaryOperator::Minus => "-",
        BinaryOperator::Multiply => "*",
        BinaryOperator::Divide => "/",
        BinaryOperator::Modulo => "%",
        BinaryOperator::Xor => "div",
        BinaryOperator::StringConcat => "concat",
        BinaryOperator::Eq => "=",
        BinaryOperator::NotEq => "!=",
        BinaryOperator::Spaceship => "<=>",
        BinaryOperator::Lt => "<",
        BinaryOperator::LtEq => "<=",
        BinaryOperator::Gt => ">",
        BinaryOperator::GtEq => ">=",
        BinaryOperator::And => "and",
        BinaryOperator::Or => "or",
        BinaryOperator::BitwiseAnd => "&",
        BinaryOperator::BitwiseOr => "|",
        BinaryOperator::BitwiseXor => "^",
        BinaryOperator::PGBitwiseShiftLeft => "<<",
        BinaryOperator::PGBitwiseShiftRight => ">>",
        BinaryOperator::Custom(respelt) => respelt,
        _ => return None,
    })
}

impl<'a> Converter<'a> {
    pub fn new(parameters: &'a Parameters) -> Self {
        Self { parameters, windows: HashMap::new(), subqueries: HashMap::new() }
    }

    pub fn exprs<'e>(
        &mut self,
        exprs: impl IntoIterator<Item = &'e ast::Expr>,
    ) -> Result<Vec<ExprRef>> {
        exprs.into_iter().map(|expr| self.expr(expr)).collect()
    }

    fn call<'e>(
        &mut self,
        name: &str,
        args: impl IntoIterator<Item = &'e ast::Expr>,
    ) -> Result<ExprRef> {
        Ok(Expr::call(name, self.exprs(args)?))
    }

    /// Rows such as `(a, b)` compare by position, whatever their members are called.
    fn compare<'e>(
        &mut self,
        name: &str,
        args: impl IntoIterator<Item = &'e ast::Expr>,
    ) -> Result<ExprRef> {
        let args: Vec<_> = args.into_iter().collect();
        let as_row = |arg: &&'e ast::Expr| {
            if let ast::Expr::Tuple(members) = arg { Some(members) } else { None }
        };
        match args.iter().map(as_row).collect::<Option<Vec<_>>>() {
            Some(rows) => Ok(Expr::call(
                name,
                rows.into_iter().map(|row| self.row(row)).collect::<Result<Vec<_>>>()?,
            )),
            None => self.call(name, args),
        }
    }

    /// A struct of `col1`, `col2` and so on.
    pub fn row(&mut self, members: &[ast::Expr]) -> Result<ExprRef> {
        let members = self.exprs(members)?.into_iter().zip(1..);
        Ok(Expr::call(
            "struct",
            members.map(|(value, number)| value.aliased(&format!("col{number}"))),
        ))
    }

    /// A minus belongs to the number that it precedes, so that the least integer fits its type.
    pub fn negative(&mut self, value: &ast::Expr) -> Result<ExprRef> {
        match value {
            ast::Expr::Value(value) if let ast::Value::Number(digits, long) = &value.value => {
                number(&format!("-{digits}"), *long)
            }
            other => self.call("unary-", [other]),
        }
    }

    fn is_truth(&mut self, value: &ast::Expr, truth: bool) -> Result<ExprRef> {
        Ok(Expr::call("<=>", [self.expr(value)?, Expr::literal(truth, DataType::Boolean)]))
    }

    pub fn subquery(&mut self, kind: SubqueryKind, query: &ast::Query) -> Result<ExprRef> {
        let tree = match self.subqueries.get(query) {
            Some(tree) => tree.clone(),
            None => {
                let tree = Arc::new(self.query(query)?);
                self.subqueries.insert(query.clone(), tree.clone());
                tree
            }
        };
        Ok(Expr::subquery(kind, SubqueryBody::Tree(tree)))
    }

    /// `LIKE` or `ILIKE`, also with `ANY (...)` or `ALL (...)`.
    fn like(
        &mut self,
        name: &str,
        value: &ast::Expr,
        pattern: &ast::Expr,
        any: bool,
        negated: bool,
        escape: Option<&ast::ValueWithSpan>,
    ) -> Result<ExprRef> {
        let (connective, patterns) = match pattern {
            ast::Expr::Tuple(patterns) if any => ("or", self.exprs(patterns)?),
            ast::Expr::Function(call) if let Some(patterns) = plain_arguments(call, "all") => {
                ("and", self.exprs(patterns)?)
            }
            one => ("or", vec![self.expr(one)?]),
        };
        let (value, escape) =
            (self.expr(value)?, escape.map(|escape| literal(&escape.value)).transpose()?);
        let tests = patterns.into_iter().map(|pattern| {
            negated_if(
                negated,
                Ok(Expr::call(name, [value.clone(), pattern].into_iter().chain(escape.clone()))),
            )
        });
        let tests = tests.collect::<Result<Vec<_>>>()?.into_iter();
        tests
            .reduce(|a, b| Expr::call(connective, [a, b]))
            .ok_or_else(|| Error::argument("LIKE needs a pattern."))
    }

    #[recursive::recursive]
    pub fn expr(&mut self, expr: &ast::Expr) -> Result<ExprRef> {
        use ast::Expr as Sql;
        let unsupported = || Error::unsupported(format!("the SQL expression {expr}"));
        match expr {
            Sql::Identifier(name) => Ok(column([name])),
            Sql::CompoundIdentifier(names) => Ok(column(names)),
            Sql::CompoundFieldAccess { root, access_chain } => {
                access_chain.iter().try_fold(self.expr(root)?, |base, access| {
                    let key = match (access, &*base) {
                        (
                            ast::AccessExpr::Dot(Sql::Identifier(name)),
                            Expr::Column { path, .. },
                        ) => {
                            return Ok(Arc::new(Expr::Column {
                                path: [&path[..], std::slice::from_ref(&name.value)].concat(),
                                origin: None,
                            }));
                        }
                        (ast::AccessExpr::Dot(Sql::Identifier(name)), _) => text(&name.value),
                        (ast::AccessExpr::Subscript(ast::Subscript::Index { index }), _) => {
                            self.expr(index)?
                        }
                        _ => return Err(unsupported()),
                    };
                    Ok(Arc::new(Expr::Extract { base, key }))
                })
            }
            Sql::JsonAccess { value, path } => {
                let (path, name) = variant_path(path).ok_or_else(unsupported)?;
                Ok(Expr::call("$variant_member", [self.expr(value)?, text(path), text(name)]))
            }
            Sql::Nested(inner) => self.expr(inner),
            Sql::Value(ast::ValueWithSpan { value: ast::Value::Placeholder(name), span: _ }) => {
                let unbound = || {
                    Class::Analysis.error(
                        "UNBOUND_SQL_PARAMETER",
                        format!("The parameter {name} has no value in args."),
                    )
                };
                self.parameters.values.get(&name[1..]).cloned().ok_or_else(unbound)
            }
            Sql::Value(value) => literal(&value.value),
            Sql::Prefixed { prefix, value } if prefix.value == INTERVAL_PREFIX => {
                let Sql::Identifier(spelling) = &**value else { return Err(unsupported()) };
                Ok(Arc::new(Expr::Literal(parse_interval(&spelling.value)?)))
            }
            Sql::TypedString(ast::TypedString { data_type, value, uses_odbc_syntax: _ }) => {
                let to = parse_type(&data_type.to_string())?;
                let value = text(string(&value.value).ok_or_else(unsupported)?);
                Ok(Expr::call("$typed_literal", [cast(value, to, false)]))
            }
            Sql::Cast { kind, expr, data_type, array: false, format: None } => {
                let null_on_error = match kind {
                    ast::CastKind::Cast | ast::CastKind::DoubleColon => false,
                    ast::CastKind::TryCast => true,
                    ast::CastKind::SafeCast => return Err(unsupported()),
                };
                Ok(cast(self.expr(expr)?, parse_type(&data_type.to_string())?, null_on_error))
            }
            Sql::UnaryOp { op, expr } => match (op, expr.as_ref()) {
                (UnaryOperator::Minus, value) => self.negative(value),
                (UnaryOperator::Plus, value) => self.call("unary+", [value]),
                (UnaryOperator::Not | UnaryOperator::BangNot, value) => self.call("not", [value]),
                (UnaryOperator::BitwiseNot, value) => self.call("~", [value]),
                _ => Err(unsupported()),
            },
            Sql::BinaryOp { left, op: BinaryOperator::Custom(op), right }
                if op == DISTINCT_FROM =>
            {
                negated_if(true, self.compare("<=>", [left.as_ref(), right]))
            }
            Sql::BinaryOp { left, op, right } => {
                self.compare(operator_name(op).ok_or_else(unsupported)?, [left.as_ref(), right])
            }
            Sql::IsNull(value) | Sql::IsUnknown(value) => self.call("isnull", [value.as_ref()]),
            Sql::IsNotNull(value) | Sql::IsNotUnknown(value) => {
                self.call("isnotnull", [value.as_ref()])
            }
            Sql::IsTrue(value) => self.is_truth(value, true),
            Sql::IsFalse(value) => self.is_truth(value, false),
            Sql::IsNotTrue(value) => negated_if(true, self.is_truth(value, true)),
            Sql::IsNotFalse(value) => negated_if(true, self.is_truth(value, false)),
            Sql::InList { expr, list, negated } => {
                negated_if(*negated, self.compare("in", [expr.as_ref()].into_iter().chain(list)))
            }
            Sql::InSubquery { expr, subquery, negated } => {
                let kind = SubqueryKind::In { value: self.expr(expr)?, is_negated: false };
                negated_if(*negated, self.subquery(kind, subquery))
            }
            Sql::Exists { subquery, negated } => {
                negated_if(*negated, self.subquery(SubqueryKind::Exists, subquery))
            }
            Sql::Subquery(subquery) => self.subquery(SubqueryKind::Scalar, subquery),
            Sql::Between { expr, negated, low, high } => {
                negated_if(*negated, self.call("between", [expr.as_ref(), low, high]))
            }
            Sql::Like { negated, any, expr, pattern, escape_char } => {
                self.like("like", expr, pattern, *any, *negated, escape_char.as_ref())
            }
            Sql::ILike { negated, any, expr, pattern, escape_char } => {
                self.like("ilike", expr, pattern, *any, *negated, escape_char.as_ref())
            }
            Sql::RLike { negated, expr, pattern, regexp: _ } => {
                negated_if(*negated, self.call("rlike", [expr.as_ref(), pattern]))
            }
            Sql::Substring { expr, substring_from, substring_for, shorthand, special: _ } => {
                let has_no_start = substring_from.is_none() && substring_for.is_some();
                refuse_clauses([("FOR without FROM in `substring`", has_no_start)])?;
                let args = [Some(expr), substring_from.as_ref(), substring_for.as_ref()];
                self.call(
                    if *shorthand { "substr" } else { "substring" },
                    args.into_iter().flatten().map(Box::as_ref),
                )
            }
            Sql::Trim { expr, trim_where, trim_what, trim_characters } => {
                let name = match trim_where {
                    Some(ast::TrimWhereField::Leading) => "ltrim",
                    Some(ast::TrimWhereField::Trailing) => "rtrim",
                    Some(ast::TrimWhereField::Both) | None => "trim",
                };
                // In `trim(characters, text)` the characters come first.
                self.call(
                    name,
                    trim_what
                        .as_deref()
                        .into_iter()
                        .chain([expr.as_ref()])
                        .chain(trim_characters.iter().flatten()),
                )
            }
            Sql::Position { expr, r#in } => self.call("locate", [expr.as_ref(), r#in]),
            Sql::Overlay { expr, overlay_what, overlay_from, overlay_for } => self.call(
                "overlay",
                [expr.as_ref(), overlay_what, overlay_from]
                    .into_iter()
                    .chain(overlay_for.as_deref()),
            ),
            Sql::Extract { field, expr, syntax: _ } => Ok(Expr::call(
                "extract",
                [text(field.to_string().trim_matches('\'')), self.expr(expr)?],
            )),
            Sql::Tuple(values) => self.call("struct", values),
            Sql::Struct { values, fields } if fields.is_empty() => self.call("struct", values),
            Sql::Named { expr, name } => Ok(self.expr(expr)?.aliased(&name.value)),
            Sql::Wildcard(_) => Ok(Expr::star(Vec::new())),
            Sql::QualifiedWildcard(name, _) => Ok(Expr::star(name_parts(name))),
            Sql::Lambda(ast::LambdaFunction { params, body, syntax: ast::LambdaSyntax::Arrow }) => {
                let mut parameters = Vec::new();
                for ast::LambdaFunctionParameter { name, data_type } in params.iter() {
                    refuse_clauses([("a type on a lambda's parameter", data_type.is_some())])?;
                    parameters.push(name.value.clone());
                }
                Ok(Arc::new(Expr::Lambda { parameters, body: self.expr(body)? }))
            }
            Sql::Case { operand, conditions, else_result, case_token: _, end_token: _ } => {
                let (operand, mut args) = (self.exprs(operand.as_deref())?.pop(), Vec::new());
                for ast::CaseWhen { condition, result } in conditions {
                    let condition = self.expr(condition)?;
                    args.push(match &operand {
                        Some(operand) => Expr::call("=", [operand.clone(), condition]),
                        None => condition,
                    });
                    args.push(self.expr(result)?);
                }
                args.extend(self.exprs(else_result.as_deref())?);
                Ok(Expr::call("when", args))
            }
            Sql::Function(function) => self.function(function),
            _ => Err(unsupported()),
        }
    }
}
