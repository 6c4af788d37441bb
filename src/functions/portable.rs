//! Resolved expressions as plain data, for `#[serde(with)]`.

use std::any::Any;

use arrow::datatypes::Schema;
use datafusion::common::ScalarValue;
use datafusion::logical_expr::expr::ScalarFunction;
use datafusion::logical_expr::{
    BinaryExpr, Case, Expr, Operator, ScalarUDF, Volatility, binary_expr, lit,
};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::kernel::Kernel;
use super::lambdas::HigherOrder;
use super::program::{Program, reference};
use super::python::PythonCall;
use crate::error::{Error, Result};
use crate::portable;

const OPERATORS: [Operator; 18] = {
    use Operator::*;
    [
        Eq,
        NotEq,
        Lt,
        LtEq,
        Gt,
        GtEq,
        IsDistinctFrom,
        IsNotDistinctFrom,
        And,
        Or,
        Plus,
        Minus,
        Multiply,
        Divide,
        Modulo,
        BitwiseAnd,
        BitwiseOr,
        BitwiseXor,
    ]
};

/// The few of DataFusion's expressions that the resolver builds.
#[derive(Serialize, Deserialize)]
enum Plain {
    Column(String),
    Literal(#[serde(with = "portable::value")] ScalarValue),
    Binary(Box<Plain>, usize, Box<Plain>),
    Not(Box<Plain>),
    Negative(Box<Plain>),
    IsNull(Box<Plain>),
    IsNotNull(Box<Plain>),
    IsNotFalse(Box<Plain>),
    Case(Option<Box<Plain>>, Vec<(Plain, Plain)>, Option<Box<Plain>>),
    InList(Box<Plain>, Vec<Plain>, bool),
    Kernel(Box<Kernel>, Vec<Plain>),
    HigherOrder(Box<HigherOrder>, Vec<Plain>),
    Python(Box<PythonCall>, Vec<Plain>),
}

impl Plain {
    #[recursive::recursive]
    fn of(expr: &Expr) -> Result<Self> {
        let boxed = |expr: &Expr| Self::of(expr).map(Box::new);
        let unknown = || Error::internal(format!("{} cannot travel", expr.variant_name()));
        Ok(match expr {
            Expr::Column(column) => Self::Column(column.name.clone()),
            Expr::Literal(value, _) => Self::Literal(value.clone()),
            Expr::BinaryExpr(BinaryExpr { left, op, right }) => {
                let op = OPERATORS.iter().position(|known| known == op).ok_or_else(unknown)?;
                Self::Binary(boxed(left)?, op, boxed(right)?)
            }
            Expr::Not(inner) => Self::Not(boxed(inner)?),
            Expr::Negative(inner) => Self::Negative(boxed(inner)?),
            Expr::IsNull(inner) => Self::IsNull(boxed(inner)?),
            Expr::IsNotNull(inner) => Self::IsNotNull(boxed(inner)?),
            Expr::IsNotFalse(inner) => Self::IsNotFalse(boxed(inner)?),
            Expr::Case(Case { expr, when_then_expr, else_expr }) => {
                let branches = when_then_expr.iter();
                let branches = branches.map(|(when, then)| Ok((Self::of(when)?, Self::of(then)?)));
                Self::Case(
                    expr.as_deref().map(boxed).transpose()?,
                    branches.collect::<Result<_>>()?,
                    else_expr.as_deref().map(boxed).transpose()?,
                )
            }
            Expr::InList(test) => {
                Self::InList(boxed(&test.expr)?, Self::of_all(&test.list)?, test.negated)
            }
            Expr::ScalarFunction(ScalarFunction { func, args }) => {
                let function: &dyn Any = &**func.inner();
                if let Some(kernel) = function.downcast_ref::<Kernel>() {
                    Self::Kernel(kernel.clone().into(), Self::of_all(args)?)
                } else if let Some(function) = function.downcast_ref::<HigherOrder>() {
                    Self::HigherOrder(function.clone().into(), Self::of_all(args)?)
                } else if let Some(call) = function.downcast_ref::<PythonCall>() {
                    Self::Python(call.clone().into(), Self::of_all(args)?)
                } else if func.signature().volatility == Volatility::Stable && args.is_empty() {
                    let value = Program::over(expr, &Schema::empty())?.run(Vec::new(), 1)?;
                    Self::Literal(ScalarValue::try_from_array(&value, 0)?)
                } else {
                    return Err(unknown());
                }
            }
            _ => return Err(unknown()),
        })
    }

    fn of_all(exprs: &[Expr]) -> Result<Vec<Self>> {
        exprs.iter().map(Self::of).collect()
    }

    #[recursive::recursive]
    fn into_expr(self) -> Expr {
        let boxed = |plain: Self| Box::new(plain.into_expr());
        let all = |plain: Vec<Self>| plain.into_iter().map(Self::into_expr).collect();
        match self {
            Self::Column(id) => reference(&id),
            Self::Literal(value) => lit(value),
            Self::Binary(left, op, right) => {
                binary_expr(left.into_expr(), OPERATORS[op], right.into_expr())
            }
            Self::Not(inner) => Expr::Not(boxed(*inner)),
            Self::Negative(inner) => Expr::Negative(boxed(*inner)),
            Self::IsNull(inner) => Expr::IsNull(boxed(*inner)),
            Self::IsNotNull(inner) => Expr::IsNotNull(boxed(*inner)),
            Self::IsNotFalse(inner) => Expr::IsNotFalse(boxed(*inner)),
            Self::Case(operand, branches, otherwise) => Expr::Case(Case::new(
                operand.map(|operand| boxed(*operand)),
                branches.into_iter().map(|(when, then)| (boxed(when), boxed(then))).collect(),
                otherwise.map(|otherwise| boxed(*otherwise)),
            )),
            Self::InList(value, list, negated) => value.into_expr().in_list(all(list), negated),
            Self::Kernel(kernel, args) => ScalarUDF::new_from_impl(*kernel).call(all(args)),
            Self::HigherOrder(function, args) => {
                ScalarUDF::new_from_impl(*function).call(all(args))
            }
            Self::Python(call, args) => ScalarUDF::new_from_impl(*call).call(all(args)),
        }
    }
}

pub fn serialize<S: Serializer>(expr: &Expr, to: S) -> Result<S::Ok, S::Error> {
    Plain::of(expr).map_err(serde::ser::Error::custom)?.serialize(to)
}

pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Expr, D::Error> {
    Plain::deserialize(from).map(Plain::into_expr)
}

/// An expression inside another type, where `#[serde(with)]` cannot reach.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct PortableExpr(#[serde(with = "self")] pub Expr);
