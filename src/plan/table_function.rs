//! A user's Python class that gives rows for its arguments, and a call of one.

use std::fmt;
use std::sync::Arc;

use arrow::array::ArrayRef;

use super::expr::ExprRef;
use super::python::PythonFunction;
use super::types::{DataType, Field};
use crate::error::Result;

/// The call that makes an argument a table. It takes the table as a scalar subquery. If the rows
/// are partitioned, two `struct`s follow: the keys, of which a single partition has none, and the order.
pub const TABLE_ARGUMENT: &str = "$table";

/// It is told the arguments, and whether each row of a join's left side brings its own.
type Analyze =
    dyn Fn(&[TableFunctionArgument], bool) -> Result<TableFunctionAnalysis> + Send + Sync;

pub struct TableFunction {
    pub name: String,
    /// Whether it takes Arrow batches, and so cannot say which row its results belong to.
    pub takes_batches: bool,
    pub analyze: Box<Analyze>,
}

impl fmt::Debug for TableFunction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

#[derive(Clone, Debug)]
pub struct TableFunctionCall {
    pub function: Arc<TableFunction>,
    /// Each with its keyword, if it has one.
    pub args: Vec<(Option<String>, ExprRef)>,
    /// Other names for all of its columns, or none.
    pub names: Vec<String>,
    pub qualifier: Option<String>,
    /// Whether a row for which it gives nothing is kept, with nulls.
    pub outer: bool,
}

pub struct TableFunctionArgument {
    pub keyword: Option<String>,
    pub data_type: DataType,
    /// One value, if it is known before execution.
    pub constant: Option<ArrayRef>,
    pub is_table: bool,
}

/// What a table function does with certain arguments.
pub struct TableFunctionAnalysis {
    pub function: Arc<PythonFunction>,
    pub output: Vec<Field>,
    /// How it wants its table's rows: grouped by these keys, or in one group if there are none.
    pub partition: Option<Vec<ExprRef>>,
    pub order: Vec<ExprRef>,
    /// The columns that it wants of its table, unless it takes them all.
    pub selection: Vec<ExprRef>,
}
