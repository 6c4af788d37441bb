//! Running a resolved expression, whose columns are named by opaque ids.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow::datatypes::{DataType as Arrow, Field, Schema, SchemaRef};
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::common::{Column, DFSchema};
use datafusion::logical_expr::Expr;
use datafusion::logical_expr::execution_props::ExecutionProps;
use datafusion::physical_expr::{PhysicalExpr, create_physical_expr};

use super::lazy_logic::make_lazy;
use crate::error::{Error, Result};
use crate::values::sizes::column_of;

pub type Id = Arc<str>;

/// A longer name is mostly an expression's text, which a printed plan can show by itself.
const LONGEST_NAME: usize = 64;

pub fn fresh_id() -> Id {
    named_id("")
}

/// An id that no other column has. The name in it serves only to print plans.
pub fn named_id(name: &str) -> Id {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    let name = if name.len() <= LONGEST_NAME { name } else { "" };
    format!("{name}#{}", NEXT.fetch_add(1, Ordering::Relaxed)).into()
}

/// A new id under the same name.
pub fn copy_of(id: &str) -> Id {
    named_id(name_in(id))
}

/// Empty for an id without a name.
pub fn name_in(id: &str) -> &str {
    id.rsplit_once('#').map_or(id, |(name, _)| name)
}

pub fn reference(id: &str) -> Expr {
    Expr::Column(Column::new_unqualified(id))
}

/// The columns that an expression reads, in a fixed order.
pub fn ids_in(expr: &Expr) -> Vec<Id> {
    let mut ids: Vec<Id> = expr.column_refs().iter().map(|column| (*column.name).into()).collect();
    ids.sort();
    ids
}

pub fn substitute(expr: Expr, replacement: impl Fn(&str) -> Option<Expr>) -> Result<Expr> {
    let replace = |expr: Expr| {
        let found = expr.try_as_col().and_then(|column| replacement(&column.name));
        Ok(found.map_or(Transformed::no(expr), Transformed::yes))
    };
    Ok(expr.transform_up(replace).data()?)
}

/// An expression compiled against just the columns it reads, so that its cost does not grow
/// with the width of a DataFrame.
pub struct Program {
    expr: Arc<dyn PhysicalExpr>,
    schema: SchemaRef,
    /// Where its columns are among those that it is given.
    pub positions: Vec<usize>,
}

impl Program {
    pub fn new(expr: &Expr, find: impl Fn(&str) -> Option<(usize, Arrow)>) -> Result<Self> {
        let (mut positions, mut fields) = (Vec::new(), Vec::new());
        for id in ids_in(expr) {
            let (position, data_type) =
                find(&id).ok_or_else(|| Error::internal(format!("no column {id} for {expr}")))?;
            positions.push(position);
            fields.push(Field::new(&*id, data_type, true));
        }
        let schema = Arc::new(Schema::new(fields));
        let logical = DFSchema::try_from(schema.clone())?;
        let expr =
            create_physical_expr(expr, &logical, &ExecutionProps::new(), &Default::default());
        Ok(Self { expr: make_lazy(expr?)?, schema, positions })
    }

    pub fn over(expr: &Expr, schema: &Schema) -> Result<Self> {
        Self::new(expr, |id| {
            schema.column_with_name(id).map(|(index, field)| (index, field.data_type().clone()))
        })
    }

    pub fn data_type(&self) -> Result<Arrow> {
        Ok(self.expr.data_type(&self.schema)?)
    }

    /// Takes just the columns at `positions`.
    pub fn run(&self, columns: Vec<ArrayRef>, rows: usize) -> Result<ArrayRef> {
        if rows == 0 {
            return Ok(arrow::array::new_empty_array(&self.data_type()?));
        }
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        let batch = RecordBatch::try_new_with_options(self.schema.clone(), columns, &options)?;
        column_of(&self.expr.evaluate(&batch)?, rows)
    }
}
