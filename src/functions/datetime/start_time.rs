//! The time at which a query starts, which is what `current_timestamp` means all through it.

use arrow::datatypes::{DataType as Arrow, Field};
use datafusion::common::ScalarValue;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::error::Result;
use datafusion::logical_expr::expr::ScalarFunction;
use datafusion::logical_expr::{
    ColumnarValue, Expr, ScalarFunctionArgs, Volatility, create_udf, lit,
};
use std::sync::Arc;

use crate::plan::DataType;
use crate::values::time::now;

const NAME: &str = "start_time";

fn instant(micros: i64) -> ScalarValue {
    ScalarValue::TimestampMicrosecond(Some(micros), Some("UTC".into()))
}

/// Until [`at_start_time`] replaces it, this is the time at which it was built.
pub fn start_time() -> Expr {
    let built = now();
    let value = Arc::new(move |_: &[ColumnarValue]| Ok(ColumnarValue::Scalar(instant(built))));
    create_udf(NAME, Vec::new(), DataType::Timestamp.to_arrow(), Volatility::Stable, value)
        .call(Vec::new())
}

/// Puts the time into an expression, and works out what follows from it, so that sources can use it.
pub fn at_start_time(expr: Expr, micros: i64) -> Result<Expr> {
    let present = instant(micros);
    let is_start = |expr: &Expr| matches!(expr, Expr::ScalarFunction(call) if call.name() == NAME);
    let fix = |expr: Expr| match &expr {
        _ if is_start(&expr) => Ok(Transformed::yes(lit(present.clone()))),
        Expr::ScalarFunction(call) if let Some(value) = constant(call) => {
            Ok(Transformed::yes(lit(value)))
        }
        _ => Ok(Transformed::no(expr)),
    };
    match expr.exists(|inner| Ok(is_start(inner)))? {
        true => expr.transform_up(fix).data(),
        false => Ok(expr),
    }
}

/// A call that fails is left for execution, which may never reach it.
fn constant(call: &ScalarFunction) -> Option<ScalarValue> {
    if call.func.signature().volatility != Volatility::Immutable {
        return None;
    }
    let values: Vec<_> =
        call.args.iter().map(|arg| arg.as_literal().cloned()).collect::<Option<_>>()?;
    let types: Vec<_> = values.iter().map(ScalarValue::data_type).collect();
    let field = |data_type: Arrow| Arc::new(Field::new("", data_type, true));
    let result = call.func.invoke_with_args(ScalarFunctionArgs {
        args: values.into_iter().map(ColumnarValue::Scalar).collect(),
        return_field: field(call.func.return_type(&types).ok()?),
        arg_fields: types.into_iter().map(field).collect(),
        number_rows: 1,
        config_options: Arc::default(),
    });
    ScalarValue::try_from_array(&result.ok()?.into_array(1).ok()?, 0).ok()
}
