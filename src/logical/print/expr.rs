//! Resolved expressions, much as SQL writes them.

use datafusion::common::ScalarValue;
use datafusion::logical_expr::expr::{InList, ScalarFunction};
use datafusion::logical_expr::utils::split_binary;
use datafusion::logical_expr::{BinaryExpr, Case, Expr, Operator};
use foldhash::HashMap;

use super::Printer;
use crate::functions::NORMALIZE_FLOAT;
use crate::functions::cast::CAST;
use crate::functions::collections::STRUCT_FIELD;
use crate::functions::kernel::types_of;
use crate::functions::lambdas::{LambdaCall, as_lambda_call};
use crate::functions::program::{fresh_id, name_in, reference, substitute};
use crate::functions::python::as_python_call;
use crate::plan::DataType;
use crate::values::text::{Style, value_text};
use crate::values::time::Zone;

/// How many values of a list are shown.
const MOST_VALUES: usize = 25;

pub(super) fn literal(value: &ScalarValue) -> String {
    let (Ok(data_type), Ok(array)) = (DataType::from_arrow(&value.data_type()), value.to_array())
    else {
        return value.to_string();
    };
    let text = value_text(&array, 0, &data_type, Style::Show, &Zone::utc());
    match data_type {
        _ if value.is_null() => text,
        // Escapes would hide a secret from the UI's redaction.
        DataType::String => format!("'{text}'"),
        DataType::Date => format!("DATE '{text}'"),
        DataType::Timestamp => format!("TIMESTAMP '{text} UTC'"),
        _ => text,
    }
}

/// The first of a long list, and how many follow.
pub(super) fn listed<T>(values: &[T], show: impl FnMut(&T) -> String) -> String {
    let mut shown: Vec<_> = values.iter().take(MOST_VALUES).map(show).collect();
    if values.len() > MOST_VALUES {
        shown.push(format!("and {} more", values.len() - MOST_VALUES));
    }
    format!("({})", shown.join(", "))
}

fn is_operator(name: &str) -> bool {
    !name.contains(char::is_alphanumeric)
}

impl Printer {
    #[recursive::recursive]
    pub fn expr(&mut self, expr: &Expr) -> String {
        match expr {
            Expr::Column(column) => self.column(&column.name),
            Expr::Literal(value, _) => literal(value),
            Expr::BinaryExpr(BinaryExpr { op: op @ (Operator::And | Operator::Or), .. }) => {
                let part = |part: &Expr| match part {
                    Expr::BinaryExpr(BinaryExpr { op: Operator::And | Operator::Or, .. }) => {
                        self.operand(part)
                    }
                    _ => self.expr(part),
                };
                let parts: Vec<_> = split_binary(expr, *op).into_iter().map(part).collect();
                parts.join(&format!(" {op} "))
            }
            Expr::BinaryExpr(BinaryExpr { left, op: Operator::IsNotDistinctFrom, right }) => {
                self.infix(left, "<=>", right)
            }
            Expr::BinaryExpr(BinaryExpr { left, op, right }) => {
                self.infix(left, &op.to_string(), right)
            }
            Expr::Not(inner) => format!("NOT {}", self.operand(inner)),
            Expr::Negative(inner) => format!("-{}", self.operand(inner)),
            Expr::IsNull(inner) => format!("{} IS NULL", self.operand(inner)),
            Expr::IsNotNull(inner) => format!("{} IS NOT NULL", self.operand(inner)),
            Expr::IsNotFalse(inner) => format!("{} IS NOT FALSE", self.operand(inner)),
            Expr::InList(InList { expr, list, negated }) => {
                let (value, not) = (self.operand(expr), if *negated { "NOT " } else { "" });
                format!("{value} {not}IN {}", listed(list, |item| self.expr(item)))
            }
            Expr::Case(case) => self.case(case),
            Expr::ScalarFunction(call) => match as_python_call(expr) {
                Some((udf, args)) => self.call(&udf.function.name, args),
                None if let Some(parts) = as_lambda_call(call) => {
                    self.lambda_call(call.name(), parts)
                }
                None => self.function(call),
            },
            other => other.to_string(),
        }
    }

    /// In brackets, unless it is a single term.
    fn operand(&mut self, expr: &Expr) -> String {
        match expr {
            Expr::ScalarFunction(call) if is_operator(call.name()) => {
                format!("({})", self.expr(expr))
            }
            Expr::Column(_) | Expr::Literal(..) | Expr::ScalarFunction(_) | Expr::Case(_) => {
                self.expr(expr)
            }
            _ => format!("({})", self.expr(expr)),
        }
    }

    /// A column without a name keeps its brackets, since its label stands inside other expressions.
    pub(super) fn computed(&mut self, id: &str, value: &Expr) -> Option<String> {
        let is_named = !name_in(id).is_empty();
        if let Some(column) = value.try_as_col().filter(|_| !is_named) {
            return self.alias(id, &column.name);
        }
        let value = if is_named { self.expr(value) } else { self.operand(value) };
        Some(self.definition(id, value))
    }

    fn infix(&mut self, left: &Expr, operator: &str, right: &Expr) -> String {
        format!("{} {operator} {}", self.operand(left), self.operand(right))
    }

    fn call(&mut self, name: &str, args: &[Expr]) -> String {
        format!("{name}{}", listed(args, |arg| self.expr(arg)))
    }

    fn function(&mut self, call: &ScalarFunction) -> String {
        match (call.name(), &call.args[..], types_of(call)) {
            (NORMALIZE_FLOAT, [value], _) => self.operand(value),
            (CAST, [value], Some((_, to))) => format!("cast({} as {to})", self.expr(value)),
            (
                STRUCT_FIELD,
                [base, Expr::Literal(ScalarValue::Int32(Some(at)), _)],
                Some((types, _)),
            ) if let Some(name) = field_name(&types[0], *at as usize) => {
                format!("{}.{name}", self.operand(base))
            }
            (name, [left, right], _) if is_operator(name) => self.infix(left, name, right),
            (name, args, _) => self.call(name, args),
        }
    }

    fn lambda_call(&mut self, name: &str, call: LambdaCall) -> String {
        let mut args: Vec<_> = call.values.iter().map(|value| self.expr(value)).collect();
        // Every lambda has the same ids inside, so each gets its own for its labels.
        let mut ids = HashMap::default();
        for (id, value) in call.captures {
            let (label, own) = (self.operand(value), fresh_id());
            self.set_label(&own, label);
            ids.insert(&**id, own);
        }
        for (parameters, body) in call.lambdas {
            ids.extend(parameters.iter().map(|id| (&***id, fresh_id())));
            let names: Vec<_> = parameters.iter().map(|id| self.label(&ids[&***id], "x")).collect();
            let body = substitute(body.clone(), |id| Some(reference(ids.get(id)?)));
            args.push(format!(
                "({}) -> {}",
                names.join(", "),
                self.expr(&body.unwrap_or_default())
            ));
        }
        format!("{name}({})", args.join(", "))
    }

    fn case(&mut self, Case { expr, when_then_expr, else_expr }: &Case) -> String {
        let mut words = vec!["CASE".to_owned()];
        words.extend(expr.iter().map(|operand| self.expr(operand)));
        for (when, then) in when_then_expr {
            words.push(format!("WHEN {} THEN {}", self.expr(when), self.expr(then)));
        }
        words.extend(else_expr.iter().map(|otherwise| format!("ELSE {}", self.expr(otherwise))));
        words.join(" ") + " END"
    }
}

/// Of a struct, or of the structs in an array.
fn field_name(data_type: &DataType, position: usize) -> Option<&str> {
    match data_type {
        DataType::Struct(fields) => Some(&fields.get(position)?.name),
        DataType::Array { element, .. } => field_name(element, position),
        _ => None,
    }
}
