//! Looks up the tables of a step's subqueries. What they mean is for `resolve` to say.

use std::sync::Arc;

use foldhash::HashMap;

use super::Builder;
use crate::error::{Error, Result};
use crate::events::Job;
use crate::plan::{Step, SubqueryBody, Tree};
use crate::session::{Frame, Session};

impl Session {
    /// For SQL text in the expressions of a DataFrame's method.
    pub(in crate::session) async fn build_subqueries(
        self: &Arc<Self>,
        step: &mut Step,
        job: &Job,
    ) -> Result<()> {
        Builder::new(self, job).build_subqueries(step).await
    }
}

impl Builder<'_> {
    /// A step in sight of the common table expressions. It has at least one input.
    pub(super) async fn step(&self, mut step: Step, inputs: &[&Frame]) -> Result<Frame> {
        step.check_size()?;
        if let Some((join, rows)) = self.session.call_of_table_function(&step)? {
            // A function's body sees none of the caller's common table expressions.
            let rows = Box::pin(Self::new(self.session, self.job).subquery(&rows)).await?;
            return Box::pin(self.step(join, &[inputs[0], &rows])).await;
        }
        self.build_subqueries(&mut step).await?;
        let context = self.context();
        let context = if self.is_subquery { Arc::new(context.in_subquery()) } else { context };
        Box::pin(inputs[0].step(step, inputs, context, self.job)).await
    }

    /// Its steps may name columns that only the enclosing query has.
    pub(super) async fn subquery(&self, tree: &Tree) -> Result<Frame> {
        let context = self.context();
        for (name, frame) in &self.definitions {
            if frame.is_correlated() && tree.reads(&|table| context.rules.same_name(table, name)) {
                let what = format!("the correlated `{name}` of WITH inside a further subquery");
                return Err(Error::unsupported(what));
            }
        }
        Self { is_subquery: true, ..self.clone() }.build(tree).await
    }

    async fn build_subqueries(&self, step: &mut Step) -> Result<()> {
        let mut built = HashMap::default();
        for body in step.subquery_bodies() {
            if let SubqueryBody::Tree(tree) = &body
                && !built.contains_key(&body.address())
            {
                built.insert(body.address(), Box::pin(self.subquery(tree)).await?.as_subquery()?);
            }
        }
        if !built.is_empty() {
            let as_built = |body: &SubqueryBody| built.get(&body.address()).unwrap_or(body).clone();
            step.exprs_mut().into_iter().for_each(|expr| *expr = expr.with_bodies(&as_built));
        }
        Ok(())
    }
}
