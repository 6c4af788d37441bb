//! Running a resolved expression, whose columns are named by opaque ids.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use arrow::array::{ArrayRef, new_empty_array};
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::{DataType as Arrow, Schema};
use datafusion::common::Column;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::logical_expr::Expr;

use super::evaluator::{Evaluator, Selection};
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
    evaluator: Evaluator,
    /// Where its columns are among those that it is given.
    pub positions: Vec<usize>,
}

impl Program {
    pub fn new(expr: &Expr, find: impl Fn(&str) -> Option<(usize, Arrow)>) -> Result<Self> {
        let ids = ids_in(expr);
        let found = ids.iter().map(|id| {
            find(id).ok_or_else(|| Error::internal(format!("no column {id} for {expr}")))
        });
        let (positions, types): (Vec<_>, Vec<_>) = found.collect::<Result<_>>()?;
        let column = |id: &str| {
            let at = ids.binary_search_by(|known| (**known).cmp(id)).ok()?;
            Some((at, types[at].clone()))
        };
        Ok(Self { evaluator: Evaluator::new(expr, &column)?.once_for_each_text(), positions })
    }

    pub fn over(expr: &Expr, schema: &Schema) -> Result<Self> {
        Self::new(expr, |id| {
            schema.column_with_name(id).map(|(index, field)| (index, field.data_type().clone()))
        })
    }

    pub fn data_type(&self) -> Result<Arrow> {
        Ok(self.evaluator.data_type.clone())
    }

    /// Whether a row takes longer than looking its result up would.
    pub fn is_costly(&self) -> bool {
        self.evaluator.is_costly()
    }

    /// Takes just the columns at `positions`.
    pub fn run(&self, columns: Vec<ArrayRef>, rows: usize) -> Result<ArrayRef> {
        if rows == 0 {
            return Ok(new_empty_array(&self.evaluator.data_type));
        }
        column_of(&self.evaluator.evaluate(&Selection::Batch(&columns, rows))?, rows)
    }

    /// Those of the `selected` rows for which a condition holds. It fails on no other row.
    pub fn narrow(&self, columns: &[ArrayRef], selected: &BooleanBuffer) -> Result<BooleanBuffer> {
        if selected.count_set_bits() == 0 {
            return Ok(selected.clone());
        }
        Ok(self.evaluator.test(&Selection::Batch(columns, selected.len()), selected)?.holds)
    }
}
