//! The logical node for operations that reshape partitions and leave columns alone.

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use datafusion::common::DFSchemaRef;
use datafusion::error::Result as PlanResult;
use datafusion::logical_expr::{Expr, Extension, LogicalPlan, UserDefinedLogicalNodeCore};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Hash)]
pub enum Arrangement {
    /// The first rows, in partition order, as one partition.
    Limit(usize),
    /// Neighbouring partitions, joined in order.
    Coalesce(usize),
    /// `target` gives each row's partition. Without it, rows are dealt out in turn.
    Repartition { partitions: usize, target: Option<Expr> },
}

impl Arrangement {
    pub fn of(self, input: Arc<LogicalPlan>) -> LogicalPlan {
        LogicalPlan::Extension(Extension { node: Arc::new(Arrange { arrangement: self, input }) })
    }
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Hash)]
pub(super) struct Arrange {
    pub arrangement: Arrangement,
    pub input: Arc<LogicalPlan>,
}

impl Arrange {
    pub fn within(plan: &LogicalPlan) -> Option<&Self> {
        match plan {
            LogicalPlan::Extension(extension) => extension.node.as_any().downcast_ref(),
            _ => None,
        }
    }
}

impl UserDefinedLogicalNodeCore for Arrange {
    fn name(&self) -> &str {
        "Arrange"
    }

    fn inputs(&self) -> Vec<&LogicalPlan> {
        vec![&self.input]
    }

    fn schema(&self) -> &DFSchemaRef {
        self.input.schema()
    }

    fn expressions(&self) -> Vec<Expr> {
        match &self.arrangement {
            Arrangement::Repartition { target, .. } => target.iter().cloned().collect(),
            _ => Vec::new(),
        }
    }

    fn prevent_predicate_push_down_columns(&self) -> HashSet<String> {
        match self.arrangement {
            Arrangement::Limit(_) => {
                self.schema().fields().iter().map(|field| field.name().clone()).collect()
            }
            _ => HashSet::new(),
        }
    }

    fn necessary_children_exprs(&self, output_columns: &[usize]) -> Option<Vec<Vec<usize>>> {
        Some(vec![output_columns.to_vec()])
    }

    fn fmt_for_explain(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:?}", self.arrangement)
    }

    fn with_exprs_and_inputs(
        &self,
        mut exprs: Vec<Expr>,
        mut inputs: Vec<LogicalPlan>,
    ) -> PlanResult<Self> {
        let arrangement = match self.arrangement {
            Arrangement::Repartition { partitions, .. } => {
                Arrangement::Repartition { partitions, target: exprs.pop() }
            }
            ref other => other.clone(),
        };
        Ok(Self { arrangement, input: Arc::new(inputs.remove(0)) })
    }
}
