//! A UDF's call in a resolved expression. It only marks the place: planning moves the call into an
//! operator. Until then it is grouped, joined on and pruned like any other function.

use arrow::datatypes::DataType as Arrow;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::error::Result as PlanResult;
use datafusion::logical_expr::{
    ColumnarValue, Expr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};
use serde::{Deserialize, Serialize};

use super::Typed;
use super::program::{Id, fresh_id, reference};
use crate::error::{Error, Result};
use crate::plan::Udf;

fn volatile() -> Signature {
    Signature::variadic_any(Volatility::Volatile)
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct PythonCall {
    udf: Udf,
    /// Keeps two calls of a function that is not deterministic from being taken for one.
    instance: Option<Id>,
    #[serde(skip, default = "volatile")]
    signature: Signature,
}

pub fn python_call(udf: &Udf, args: Vec<Expr>, name: String) -> Typed {
    let call = PythonCall {
        udf: udf.clone(),
        instance: (!udf.is_deterministic).then(fresh_id),
        signature: volatile(),
    };
    let expr = ScalarUDF::new_from_impl(call).call(args);
    Typed { expr, data_type: udf.output.clone(), nullable: true, name }
}

/// The function and its arguments.
pub fn as_python_call(expr: &Expr) -> Option<(&Udf, &[Expr])> {
    let Expr::ScalarFunction(call) = expr else { return None };
    Some((&call.func.inner().downcast_ref::<PythonCall>()?.udf, &call.args))
}

pub fn has_python_call(expr: &Expr) -> bool {
    expr.exists(|inner| Ok(as_python_call(inner).is_some())).unwrap_or(false)
}

/// Replaces each call for which `take` gives a column, innermost first.
pub fn take_calls(expr: Expr, mut take: impl FnMut(&Expr) -> Option<Id>) -> Result<Expr> {
    let replace = |expr: Expr| {
        Ok(match as_python_call(&expr).and_then(|_| take(&expr)) {
            Some(id) => Transformed::yes(reference(&id)),
            None => Transformed::no(expr),
        })
    };
    Ok(expr.transform_up(replace).data()?)
}

impl ScalarUDFImpl for PythonCall {
    /// Not the user's name for it, which a source could take for a function that it knows.
    fn name(&self) -> &str {
        "python"
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[Arrow]) -> PlanResult<Arrow> {
        Ok(self.udf.output.to_arrow())
    }

    fn invoke_with_args(&self, _: ScalarFunctionArgs) -> PlanResult<ColumnarValue> {
        Err(Error::internal("a UDF outside its operator").into())
    }
}
