//! SQL queries, as the same steps that the DataFrame API takes.

mod alter;
mod commands;
mod delta;
mod permanent_views;
mod recursion;
mod routines;
mod store;
mod subqueries;
mod tables;

use std::sync::Arc;

pub use delta::RowChange;
pub use tables::Names;

use super::{Frame, Session};
use crate::catalog::TableName;
use crate::error::{Class, Result};
use crate::events::Job;
use crate::functions::registry;
use crate::plan::{Definition, Expr, ExprRef, Grouping, Query, Select, Step, Tree};
use crate::resolve::Context;

/// Stops views that are defined by each other.
const MAX_VIEW_DEPTH: usize = 100;

/// Turns trees into DataFrames.
#[derive(Clone)]
struct Builder<'a> {
    session: &'a Arc<Session>,
    job: &'a Job,
    /// The common table expressions in sight, innermost last.
    definitions: Vec<(String, Arc<Frame>)>,
    /// Where a table is looked for unless its name says.
    database: String,
    view_depth: usize,
    /// The permanent views whose query this is part of, and the settings of the innermost.
    permanent_views: Vec<TableName>,
    view_context: Option<Arc<Context>>,
    /// Whether a query stands around this one, whose columns it may name.
    is_subquery: bool,
}

fn is_aggregate(expr: &Expr) -> bool {
    expr.is_aggregate_udf() || expr.as_call().is_some_and(|(name, _)| registry::is_aggregate(name))
}

impl<'a> Builder<'a> {
    fn new(session: &'a Arc<Session>, job: &'a Job) -> Self {
        let database = session.names.current_database();
        Self {
            session,
            job,
            definitions: Vec::new(),
            database,
            view_depth: 0,
            permanent_views: Vec::new(),
            view_context: None,
            is_subquery: false,
        }
    }

    fn context(&self) -> Arc<Context> {
        self.view_context.clone().unwrap_or_else(|| self.session.configuration().context)
    }

    async fn steps(
        &self,
        mut frame: Frame,
        steps: impl IntoIterator<Item = Step>,
    ) -> Result<Frame> {
        for step in steps {
            frame = self.step(step, &[&frame]).await?;
        }
        Ok(frame)
    }

    async fn build(&self, tree: &Tree) -> Result<Frame> {
        Box::pin(self.build_unboxed(tree)).await
    }

    async fn build_unboxed(&self, tree: &Tree) -> Result<Frame> {
        match tree {
            Tree::Table(name) => Box::pin(self.table(name)).await,
            Tree::TableAsOf(name, as_of) => Box::pin(self.table_as_of(name, as_of)).await,
            Tree::Changes(name, start, end) => {
                Box::pin(self.table_changes(name, start, end.as_ref())).await
            }
            Tree::Range(arguments) => match arguments[..] {
                [end] => self.session.range(0, end, 1, (end == 1).then_some(1)),
                [start, end] => self.session.range(start, end, 1, None),
                [start, end, step] => self.session.range(start, end, step, None),
                [start, end, step, partitions] => {
                    self.session.range(start, end, step, Some(partitions))
                }
                _ => Err(Class::Analysis
                    .error("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", "`range` takes 1 to 4 arguments.")),
            },
            Tree::Steps(input, steps) => {
                let mut frame = self.build(input).await?;
                for (step, other) in steps {
                    frame = match other {
                        Some(other) => {
                            let other = match step {
                                Step::LateralJoin { .. } => Box::pin(self.subquery(other)).await?,
                                _ => self.build(other).await?,
                            };
                            self.step(step.clone(), &[&frame, &other]).await?
                        }
                        None => self.step(step.clone(), &[&frame]).await?,
                    };
                }
                Ok(frame)
            }
            Tree::Select(select) => {
                Box::pin(self.select(self.build(&select.from).await?, select)).await
            }
            Tree::With { definitions, body } => {
                self.with_definitions(definitions).await?.build(body).await
            }
            Tree::Pivot { input, pivot, aggregates } => {
                let input = self.build(input).await?;
                let keys = self
                    .other_columns(
                        &input,
                        &[&aggregates[..], std::slice::from_ref(&pivot.column)].concat(),
                    )
                    .await?;
                let grouping =
                    Grouping { keys, sets: None, shows_keys: true, pivot: Some(pivot.clone()) };
                input
                    .then(
                        Step::Query(Query {
                            outputs: aggregates.clone(),
                            grouping: Some(grouping),
                            ..Query::default()
                        }),
                        self.job,
                    )
                    .await
            }
            Tree::Unpivot { input, values, variable_name, value_name } => {
                let input = self.build(input).await?;
                let (ids, values) =
                    (self.other_columns(&input, values).await?, Some(values.clone()));
                input
                    .then(
                        Step::Unpivot {
                            ids,
                            values,
                            variable_name: variable_name.clone(),
                            value_name: value_name.clone(),
                        },
                        self.job,
                    )
                    .await
            }
        }
    }

    /// A builder in sight of these common table expressions too.
    async fn with_definitions(&self, definitions: &[Definition]) -> Result<Self> {
        let mut inner = self.clone();
        for definition in definitions {
            let frame = Box::pin(inner.define(definition)).await?;
            let frame = inner.steps(frame, [Step::Cte]).await?;
            inner.definitions.push((definition.name.clone(), Arc::new(frame)));
        }
        Ok(inner)
    }

    /// The columns that none of the expressions name.
    async fn other_columns(&self, frame: &Frame, exprs: &[ExprRef]) -> Result<Vec<ExprRef>> {
        let fields = frame.fields(self.job).await?;
        let (relation, context) = (frame.relation()?, self.session.configuration().context);
        let is_used = |name: &str| {
            // Once bound, a path starts with its column, and not with a qualifier.
            let names = |part: &Expr| matches!(&relation.bind(part, &context.rules), Ok(Expr::Column { path, .. }) if context.rules.same_name(&path[0], name));
            exprs.iter().any(|expr| expr.any(&names))
        };
        let others = fields.iter().filter(|field| !is_used(&field.name));
        Ok(others.map(|field| Expr::named(&field.name)).collect())
    }

    async fn select(&self, mut frame: Frame, select: &Select) -> Result<Frame> {
        if let Some(condition) = &select.filter {
            frame = self.step(Step::Filter(condition.clone()), &[&frame]).await?;
        }
        let mut query = select.query.clone();
        if select.groups_by_all {
            let (all, context) = (Expr::named("all"), self.session.configuration().context);
            let keys = match frame.relation().and_then(|rows| rows.bind(&all, &context.rules)) {
                Ok(_) => vec![all],
                Err(_) => query
                    .outputs
                    .iter()
                    .filter(|output| !output.any(&is_aggregate))
                    .cloned()
                    .collect(),
            };
            query.grouping = Some(Grouping { keys, ..Grouping::default() })
                .filter(|grouping| !grouping.keys.is_empty());
        }
        self.step(Step::Query(query), &[&frame]).await
    }
}
