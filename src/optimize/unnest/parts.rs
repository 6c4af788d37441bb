//! What the ways of unnesting have in common: parameters, and small expressions.

use datafusion::logical_expr::utils::split_conjunction_owned;
use datafusion::logical_expr::{Case, Expr, Operator, binary_expr};
use foldhash::HashMap;
use indexmap::IndexSet;

use crate::error::Result;
use crate::functions::program::{Id, ids_in, reference, substitute};
use crate::functions::python::has_python_call;
use crate::logical::{Op, is_parameter, parameter_index};
use crate::optimize::expressions::count_nodes;

/// A chain of columns that each use the last one twice would otherwise double at every link.
const MAX_INLINED_NODES: usize = 2000;

pub fn names_parameter(expr: &Expr) -> bool {
    ids_in(expr).iter().any(|id| is_parameter(id))
}

/// Puts a column in the place of each parameter.
pub fn bind(expr: Expr, columns: &[Id]) -> Result<Expr> {
    substitute(expr, |id| Some(reference(columns.get(parameter_index(id)?)?)))
}

pub fn bind_op(op: &Op, columns: &[Id]) -> Result<Op> {
    let mut op = op.clone();
    if let Op::Extend(_, expr) | Op::Filter(expr) | Op::TentativeFilter(expr) = &mut op {
        *expr = bind(std::mem::take(expr), columns)?;
    }
    Ok(op)
}

/// The columns that a plan must have, for these operators to run on it and leave the `wanted` ones.
pub fn needed_below<'a>(ops: &[Op], wanted: impl Iterator<Item = &'a Id>) -> Vec<Id> {
    let mut needed: IndexSet<Id> = wanted.cloned().chain(ops.iter().flat_map(Op::reads)).collect();
    for id in ops.iter().flat_map(Op::added_columns) {
        needed.swap_remove(&id);
    }
    needed.into_iter().filter(|id| !is_parameter(id)).collect()
}

/// Computed columns, each as an expression over columns that are not among them.
#[derive(Default)]
pub struct Definitions(pub HashMap<Id, Expr>);

impl Definitions {
    pub fn expand(&self, expr: Expr) -> Result<Expr> {
        substitute(expr, |id| self.0.get(id).cloned())
    }

    /// Learns the columns of a run of `Extend` and `Filter`, and gives its conditions. `None` if
    /// that would copy a call of Python, or grow too large.
    pub fn add<'a>(&mut self, ops: impl IntoIterator<Item = &'a Op>) -> Result<Option<Vec<Expr>>> {
        let mut conditions = Vec::new();
        for op in ops {
            let Some(written) = op.expr().filter(|expr| !has_python_call(expr)) else {
                return Ok(None);
            };
            let expr = self.expand(written.clone())?;
            if count_nodes(&expr, |_| true) > count_nodes(written, |_| true) + MAX_INLINED_NODES {
                return Ok(None);
            }
            match op {
                Op::Extend(id, _) => drop(self.0.insert(id.clone(), expr)),
                _ => conditions.extend(split_conjunction_owned(expr)),
            }
        }
        Ok(Some(conditions))
    }
}

/// Equal, or both null.
pub fn alike(a: Expr, b: Expr) -> Expr {
    binary_expr(a, Operator::IsNotDistinctFrom, b)
}

/// Without `otherwise`, null where the condition does not hold.
pub fn when(condition: Expr, value: Expr, otherwise: Option<Expr>) -> Expr {
    Expr::Case(Case::new(None, vec![(condition.into(), value.into())], otherwise.map(Box::new)))
}
