//! CASE, which evaluates a branch for just the rows that reach it.

use arrow::array::{Array, BooleanArray, new_null_array};
use arrow::buffer::BooleanBuffer;
use arrow::compute::nullif;
use arrow::datatypes::DataType as Arrow;
use datafusion::logical_expr::{Case, ColumnarValue, Expr};

use super::merge::merged;
use super::selection::Partial;
use super::{Columns, Evaluator, Operation, Selection};
use crate::error::Result;

pub struct Branch {
    takes: Takes,
    /// Its place among the operands.
    value: usize,
}

/// Which of the rows that are left.
enum Takes {
    /// Those for which this operand holds.
    Where(usize),
    /// Those for which its value is not null, as in `coalesce`.
    Present,
    All,
}

pub fn compile(case: &Case, columns: Columns) -> Result<Evaluator> {
    let (mut operands, mut branches) = (Vec::new(), Vec::new());
    let mut add = |operand: &Expr| -> Result<usize> {
        operands.push(Evaluator::new(operand, columns)?);
        Ok(operands.len() - 1)
    };
    for (when, value) in &case.when_then_expr {
        let takes = match (&case.expr, &**when) {
            (Some(subject), when) => Takes::Where(add(&Expr::clone(subject).eq(when.clone()))?),
            (None, Expr::IsNotNull(tested)) if tested == value => Takes::Present,
            (None, when) => Takes::Where(add(when)?),
        };
        branches.push(Branch { takes, value: add(value)? });
    }
    if let Some(otherwise) = &case.else_expr {
        branches.push(Branch { takes: Takes::All, value: add(otherwise)? });
    }
    let mut types = branches.iter().map(|branch| &operands[branch.value].data_type);
    let output = types.find(|it| !it.is_null()).cloned().unwrap_or(Arrow::Null);
    Ok(Evaluator::of(Operation::Case(branches), operands, output))
}

pub fn evaluate(case: &Evaluator, branches: &[Branch], rows: &Selection) -> Result<ColumnarValue> {
    let (mut open, mut parts) = (BooleanBuffer::new_set(rows.count()), Vec::new());
    for Branch { takes, value } in branches {
        let mut taken = match takes {
            Takes::Where(condition) => case.operands[*condition].test(rows, &open)?.holds,
            Takes::Present | Takes::All => open.clone(),
        };
        if taken.count_set_bits() == 0 {
            continue;
        }
        let part = case.operands[*value].evaluate_for(rows, &taken)?;
        let is_null = match &part.values {
            ColumnarValue::Scalar(value) => value.is_null(),
            ColumnarValue::Array(values) => values.data_type().is_null(),
        };
        match (takes, &part.values) {
            (Takes::Present, _) if is_null => continue,
            (Takes::Present, ColumnarValue::Array(values)) if let Some(nulls) = values.nulls() => {
                taken = &taken & &part.spread(nulls.inner());
            }
            _ => {}
        }
        open = &open ^ &taken;
        parts.extend((!is_null).then_some((part, taken)));
        if open.count_set_bits() == 0 {
            break;
        }
    }
    Ok(match &parts[..] {
        [(only, taken)] if taken.count_set_bits() == rows.count() => only.values.clone(),
        [(Partial { values: ColumnarValue::Array(values), rows: None }, taken)]
            if values.data_type().is_primitive() =>
        {
            ColumnarValue::Array(nullif(values, &BooleanArray::from(!taken))?)
        }
        [] => ColumnarValue::Array(new_null_array(&case.data_type, rows.count())),
        _ => ColumnarValue::Array(merged(&parts, &case.data_type, rows.count())?),
    })
}
