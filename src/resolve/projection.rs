//! Building projections. Their schemas are given, not derived: DataFusion would look each column
//! up in turn, which is quadratic in a wide DataFrame.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use arrow::datatypes::Field as ArrowField;
use datafusion::common::DFSchema;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::logical_expr::{Expr, LogicalPlan, Projection};

use super::relation::Column;
use crate::error::Result;

fn is_reference_to(expr: &Expr, id: &str) -> bool {
    matches!(expr, Expr::Column(column) if column.name == id)
}

/// Each column from its expression. A column that is listed twice is produced once.
pub fn projection<'a>(
    input: Arc<LogicalPlan>,
    outputs: impl IntoIterator<Item = (&'a Column, Expr)>,
) -> Result<LogicalPlan> {
    let (mut seen, mut fields, mut exprs) = (HashSet::new(), Vec::new(), Vec::new());
    for (column, expr) in outputs.into_iter().filter(|(column, _)| seen.insert(&column.id)) {
        fields.push(ArrowField::new(&*column.id, column.field.data_type.to_arrow(), true));
        exprs.push(if is_reference_to(&expr, &column.id) {
            expr
        } else {
            expr.unalias().alias(&*column.id)
        });
    }
    let schema = Arc::new(DFSchema::from_unqualified_fields(fields.into(), HashMap::new())?);
    Ok(LogicalPlan::Projection(Projection::try_new_with_schema(exprs, input, schema)?))
}

/// Adds an ancestor's column to every projection that left it out.
#[recursive::recursive]
pub fn expose(plan: LogicalPlan, column: &Column) -> Result<LogicalPlan> {
    if plan.schema().has_column_with_unqualified_name(&column.id) {
        return Ok(plan);
    }
    let plan =
        match plan.map_children(|input| Ok(Transformed::yes(expose(input, column)?))).data()? {
            LogicalPlan::Projection(mut projection) => {
                projection.expr.push(column.expr());
                LogicalPlan::Projection(projection)
            }
            other => other,
        };
    Ok(plan.recompute_schema()?)
}
