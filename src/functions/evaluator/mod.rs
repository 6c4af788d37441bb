//! Evaluates an expression on a batch, with the kernels of Arrow, of DataFusion and of our own.
//!
//! AND, OR and CASE are ours, because an operand must not fail on a row that does not reach it.
//! DataFusion's AND may evaluate both sides, so `b != 0 AND a / b > 1` would fail on some data.

mod case;
mod distinct;
mod logic;
mod merge;
mod selection;
mod texts;

use std::sync::{Arc, LazyLock};

use arrow::array::{Array, AsArray, BooleanArray, RecordBatch, RecordBatchOptions};
use arrow::compute::{is_not_null, is_null, not};
use arrow::datatypes::{DataType as Arrow, Field, FieldRef, Schema, SchemaRef};
use arrow::error::ArrowError;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{Column, DFSchema, ScalarValue};
use datafusion::config::ConfigOptions;
use datafusion::logical_expr::execution_props::ExecutionProps;
use datafusion::logical_expr::expr::{InList, ScalarFunction};
use datafusion::logical_expr::utils::split_binary;
use datafusion::logical_expr::{
    BinaryExpr, ColumnarValue, Expr, Operator, ScalarFunctionArgs, ScalarUDF,
};
use datafusion::physical_expr::{PhysicalExpr, create_physical_expr};
use datafusion::physical_expr_common::datum::apply_cmp;

pub use selection::Selection;

use super::kernel::{guarantees_of, is_cheap};
use crate::error::{Error, Result};
use crate::values::sizes::column_of;
use distinct::{ForEachText, Reads};
use texts::TextSet;

/// Gives a column's position in the batch, and its type.
type Columns<'a> = &'a dyn Fn(&str) -> Option<(usize, Arrow)>;

pub struct Evaluator {
    operation: Operation,
    operands: Vec<Self>,
    pub data_type: Arrow,
    /// Whether a row takes less time than picking it out would.
    is_cheap: bool,
    can_fail: bool,
    reads: Reads,
    /// Those in it that are not cheap.
    costly_calls: usize,
}

enum Operation {
    Column(usize),
    Constant(ScalarValue),
    Call(Arc<ScalarUDF>, FieldRef),
    Compare(Operator),
    Test(fn(&dyn Array) -> Result<BooleanArray, ArrowError>),
    TextIn(TextSet),
    And,
    Or,
    Case(Vec<case::Branch>),
    /// Its operand, once for each value of a column.
    ForEachText(ForEachText),
    /// Any other of DataFusion's expressions, over a column for each operand.
    Library(Arc<dyn PhysicalExpr>, SchemaRef),
}

impl Evaluator {
    #[recursive::recursive]
    pub fn new(expr: &Expr, columns: Columns) -> Result<Self> {
        let all = |operands: &[&Expr]| -> Result<Vec<_>> {
            operands.iter().map(|operand| Self::new(operand, columns)).collect()
        };
        let test = |operation, operands: &[&Expr]| -> Result<Self> {
            Ok(Self::of(operation, all(operands)?, Arrow::Boolean))
        };
        if let Some((value, texts)) = TextSet::tested_by(expr) {
            return test(Operation::TextIn(texts), &[value]);
        }
        match expr {
            Expr::Column(Column { name, .. }) => {
                let (position, data_type) =
                    columns(name).ok_or_else(|| Error::internal(format!("no column {name}")))?;
                Ok(Self::of(Operation::Column(position), Vec::new(), data_type))
            }
            Expr::Literal(value, _) => {
                Ok(Self::of(Operation::Constant(value.clone()), Vec::new(), value.data_type()))
            }
            Expr::ScalarFunction(call) => Self::call(call, all(&Vec::from_iter(&call.args))?),
            Expr::BinaryExpr(BinaryExpr { left, op, right }) => match op {
                Operator::And => test(Operation::And, &split_binary(expr, *op)),
                Operator::Or => test(Operation::Or, &split_binary(expr, *op)),
                _ if op.negate().is_some() => test(Operation::Compare(*op), &[left, right]),
                _ => Self::library(expr, columns),
            },
            Expr::Not(inner) => test(Operation::Test(|it| not(it.as_boolean())), &[inner]),
            Expr::IsNull(inner) => test(Operation::Test(is_null), &[inner]),
            Expr::IsNotNull(inner) => test(Operation::Test(is_not_null), &[inner]),
            Expr::Case(case) => case::compile(case, columns),
            // As in Spark, a call in the list runs only for the rows that no earlier item equals.
            Expr::InList(InList { expr: value, list, negated })
                if list.iter().any(|item| matches!(item, Expr::ScalarFunction(_))) =>
            {
                let equals = |item| test(Operation::Compare(Operator::Eq), &[value, item]);
                let tests = list.iter().map(equals).collect::<Result<_>>()?;
                let any = Self::of(Operation::Or, tests, Arrow::Boolean);
                let negation = Operation::Test(|it| not(it.as_boolean()));
                Ok(if *negated { Self::of(negation, vec![any], Arrow::Boolean) } else { any })
            }
            _ => Self::library(expr, columns),
        }
    }

    fn of(operation: Operation, operands: Vec<Self>, data_type: Arrow) -> Self {
        let can_fail = operands.iter().any(|operand| operand.can_fail);
        // What is cheap may be tried twice, which must not multiply with the depth.
        let retries =
            can_fail && matches!(operation, Operation::And | Operation::Or | Operation::Case(_));
        let is_cheap =
            !retries && operands.iter().all(|it| it.is_cheap && !it.data_type.is_nested());
        let reads = match operation {
            Operation::Column(position) if data_type == Arrow::Utf8 => Reads::Text(position),
            Operation::Column(_) => Reads::More,
            _ => operands.iter().map(|operand| operand.reads).fold(Reads::Nothing, Reads::and),
        };
        let costly_calls = operands.iter().map(|operand| operand.costly_calls).sum();
        Self { operation, operands, data_type, is_cheap, can_fail, reads, costly_calls }
    }

    fn call(call: &ScalarFunction, args: Vec<Self>) -> Result<Self> {
        let types: Vec<_> = args.iter().map(|arg| arg.data_type.clone()).collect();
        let output = call.func.return_type(&types)?;
        let field = Arc::new(Field::new("", output.clone(), true));
        let mut evaluator = Self::of(Operation::Call(call.func.clone(), field), args, output);
        evaluator.is_cheap &= is_cheap(call);
        evaluator.costly_calls += usize::from(!is_cheap(call));
        evaluator.can_fail |= !guarantees_of(call).never_fails;
        Ok(evaluator)
    }

    /// Literals stay in it, so that DataFusion can make a set of those in a list.
    fn library(expr: &Expr, columns: Columns) -> Result<Self> {
        let (mut operands, mut fields) = (Vec::new(), Vec::new());
        let shallow = expr.clone().map_children(|operand| {
            if operand.as_literal().is_some() {
                return Ok(Transformed::no(operand));
            }
            let (operand, name) = (Self::new(&operand, columns)?, operands.len().to_string());
            fields.push(Field::new(&name, operand.data_type.clone(), true));
            operands.push(operand);
            Ok(Transformed::yes(Expr::Column(Column::new_unqualified(name))))
        })?;
        let schema = Arc::new(Schema::new(fields));
        let (logical, props) = (DFSchema::try_from(schema.clone())?, ExecutionProps::new());
        let physical = create_physical_expr(&shallow.data, &logical, &props, &Default::default())?;
        let output = physical.data_type(&schema)?;
        let mut evaluator = Self::of(Operation::Library(physical, schema), operands, output);
        evaluator.is_cheap &=
            !matches!(expr, Expr::InList(InList { list, .. }) if list.len() > texts::MOST_TEXTS);
        Ok(evaluator)
    }

    pub fn is_costly(&self) -> bool {
        self.costly_calls > 0
    }

    /// For at least one row.
    #[recursive::recursive]
    pub fn evaluate(&self, rows: &Selection) -> Result<ColumnarValue> {
        static OPTIONS: LazyLock<Arc<ConfigOptions>> = LazyLock::new(Arc::default);
        let value = |at: usize| self.operands[at].evaluate(rows);
        let array = |at: usize| column_of(&value(at)?, rows.count());
        let truths = |truths: BooleanArray| ColumnarValue::Array(Arc::new(truths));
        let each = 0..self.operands.len();
        Ok(match &self.operation {
            Operation::Column(position) => ColumnarValue::Array(rows.column(*position)?),
            Operation::Constant(value) => ColumnarValue::Scalar(value.clone()),
            Operation::Call(function, output) => {
                function.inner().invoke_with_args(ScalarFunctionArgs {
                    args: each.map(value).collect::<Result<_>>()?,
                    arg_fields: Vec::new(),
                    number_rows: rows.count(),
                    return_field: output.clone(),
                    config_options: OPTIONS.clone(),
                })?
            }
            Operation::Compare(op) => apply_cmp(*op, &value(0)?, &value(1)?)?,
            Operation::Test(test) => truths(test(&array(0)?)?),
            Operation::TextIn(texts) => truths(texts.test(array(0)?.as_string())),
            Operation::And => truths(logic::and(&self.operands, rows)?),
            Operation::Or => truths(logic::or(&self.operands, rows)?),
            Operation::Case(branches) => case::evaluate(self, branches, rows)?,
            Operation::ForEachText(each) => each.evaluate(&self.operands[0], rows)?,
            Operation::Library(expr, schema) => {
                let options = RecordBatchOptions::new().with_row_count(Some(rows.count()));
                let columns = each.map(array).collect::<Result<_>>()?;
                expr.evaluate(&RecordBatch::try_new_with_options(
                    schema.clone(),
                    columns,
                    &options,
                )?)?
            }
        })
    }
}
