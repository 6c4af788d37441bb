//! AND and OR that evaluate their right side only where the left one leaves the answer open.
//! DataFusion's may evaluate both, so under ANSI `b != 0 AND a / b > 1` would fail on some data.

use std::fmt;
use std::sync::Arc;

use arrow::array::{AsArray, RecordBatch};
use arrow::compute::{and_kleene, is_null, not, or_kleene};
use arrow::datatypes::{DataType, Schema};
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::error::Result;
use datafusion::logical_expr::{ColumnarValue, Operator};
use datafusion::physical_expr::expressions::BinaryExpr;
use datafusion::physical_expr::{PhysicalExpr, ScalarFunctionExpr};

type Expr = Arc<dyn PhysicalExpr>;

/// Replaces each AND and OR whose right side calls a function, since only functions can fail.
pub(super) fn make_lazy(expr: Expr) -> Result<Expr> {
    let rewrite = |expr: Expr| match expr.downcast_ref::<BinaryExpr>() {
        Some(logic)
            if matches!(logic.op(), Operator::And | Operator::Or)
                && logic.right().exists(|inner| Ok(inner.is::<ScalarFunctionExpr>()))? =>
        {
            let operands = [logic.left().clone(), logic.right().clone()];
            Ok(Transformed::yes(Arc::new(LazyLogic { operator: *logic.op(), operands }) as Expr))
        }
        _ => Ok(Transformed::no(expr)),
    };
    expr.transform_up(rewrite).data()
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct LazyLogic {
    operator: Operator,
    operands: [Expr; 2],
}

impl fmt::Display for LazyLogic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "({} {} {})", self.operands[0], self.operator, self.operands[1])
    }
}

impl PhysicalExpr for LazyLogic {
    fn data_type(&self, _: &Schema) -> Result<DataType> {
        Ok(DataType::Boolean)
    }

    fn nullable(&self, _: &Schema) -> Result<bool> {
        Ok(true)
    }

    #[recursive::recursive]
    fn evaluate(&self, batch: &RecordBatch) -> Result<ColumnarValue> {
        let is_and = self.operator == Operator::And;
        let left = self.operands[0].evaluate(batch)?.into_array(batch.num_rows())?;
        let left = left.as_boolean();
        let open = or_kleene(&is_null(left)?, &if is_and { left.clone() } else { not(left)? })?;
        let right =
            self.operands[1].evaluate_selection(batch, &open)?.into_array(batch.num_rows())?;
        let combine = if is_and { and_kleene } else { or_kleene };
        Ok(ColumnarValue::Array(Arc::new(combine(left, right.as_boolean())?)))
    }

    fn children(&self) -> Vec<&Expr> {
        self.operands.iter().collect()
    }

    fn with_new_children(self: Arc<Self>, children: Vec<Expr>) -> Result<Expr> {
        Ok(Arc::new(Self {
            operator: self.operator,
            operands: [children[0].clone(), children[1].clone()],
        }))
    }

    fn fmt_sql(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
