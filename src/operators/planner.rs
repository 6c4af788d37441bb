//! From a resolved plan to one that runs.
//!
//! The resolver has already coerced types and folded constants by Spark's rules. Of DataFusion's
//! own rules, only those that cannot change a result or an error are used.

use std::sync::Arc;

use async_trait::async_trait;
use datafusion::catalog::Session;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::error::Result as PlanResult;
use datafusion::execution::SessionStateBuilder;
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::logical_expr::physical_planning_context::PhysicalPlanningContext;
use datafusion::logical_expr::{LogicalPlan, TableScan, UserDefinedLogicalNode};
use datafusion::optimizer::Optimizer;
use datafusion::optimizer::optimize_projections::OptimizeProjections;
use datafusion::optimizer::push_down_filter::PushDownFilter;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::filter::{FilterExec, FilterExecBuilder};
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_planner::{DefaultPhysicalPlanner, ExtensionPlanner, PhysicalPlanner};
use datafusion::prelude::SessionConfig;

use super::arrange::Arrange;
use super::coalesce::{Coalesce, Limit};
use super::lazy_logic::make_lazy;
use super::repartition::Repartition;
use super::scan::OpenEnded;
use super::{Arrangement, Operator, OperatorExec, Plan, Source, Task};
use crate::error::Result;

/// `open_ended` lists the sources whose every column, sampled or not, belongs in the result.
pub async fn plan_physical(
    logical: LogicalPlan,
    open_ended: Vec<Arc<dyn Source>>,
    task: &Task,
) -> Result<Plan> {
    let config = SessionConfig::new()
        .with_create_default_catalog_and_schema(false)
        .with_extension(Arc::new(task.clone()))
        .with_extension(Arc::new(OpenEnded(open_ended)));
    let state = SessionStateBuilder::new()
        .with_config(config)
        .with_runtime_env(
            RuntimeEnvBuilder::new().with_memory_pool(task.resources.memory.clone()).build_arc()?,
        )
        .with_physical_optimizer_rules(Vec::new())
        .build();
    let optimizer = Optimizer::with_rules(vec![
        Arc::new(PushDownFilter::new()),
        Arc::new(OptimizeProjections::new()),
    ]);
    let logical =
        optimizer.optimize(logical, &state, |_, _| {})?.transform_down(push_limit).data()?;
    let planner = DefaultPhysicalPlanner::with_extension_planners(vec![Arc::new(ArrangePlanner)]);
    let node =
        planner.create_physical_plan(&logical, &state).await?.transform_up(adapt_node).data()?;
    Ok(Plan { node, context: state.task_ctx() })
}

/// Tells the source under a limit how many rows are wanted. The limit itself stays.
fn push_limit(plan: LogicalPlan) -> PlanResult<Transformed<LogicalPlan>> {
    match Arrange::within(&plan) {
        Some(&Arrange { arrangement: Arrangement::Limit(rows), .. }) => {
            plan.map_children(|input| limit_scan(input, rows))
        }
        _ => Ok(Transformed::no(plan)),
    }
}

#[recursive::recursive]
fn limit_scan(plan: LogicalPlan, rows: usize) -> PlanResult<Transformed<LogicalPlan>> {
    let passes = match &plan {
        LogicalPlan::Projection(_) => true,
        // A scan that lists a filter takes the limit as a hint.
        LogicalPlan::Filter(filter) => {
            matches!(&*filter.input, LogicalPlan::TableScan(scan) if !scan.filters.is_empty())
        }
        other => matches!(
            Arrange::within(other).map(|node| &node.arrangement),
            Some(Arrangement::Limit(_) | Arrangement::Coalesce(_))
        ),
    };
    match plan {
        LogicalPlan::TableScan(scan) => {
            let fetch = Some(scan.fetch.map_or(rows, |fetch| fetch.min(rows)));
            Ok(Transformed::yes(LogicalPlan::TableScan(TableScan { fetch, ..scan })))
        }
        _ if passes => plan.map_children(|input| limit_scan(input, rows)),
        _ => Ok(Transformed::no(plan)),
    }
}

fn adapt_node(node: Arc<dyn ExecutionPlan>) -> PlanResult<Transformed<Arc<dyn ExecutionPlan>>> {
    if let Some(filter) = node.downcast_ref::<FilterExec>() {
        // Waiting for 8,192 matches would stall a limit, and hold 8,192 documents of any size.
        let filter = FilterExecBuilder::from(filter)
            .with_predicate(make_lazy(filter.predicate().clone())?)
            .with_batch_size(1);
        return Ok(Transformed::yes(Arc::new(filter.build()?)));
    }
    if let Some(projection) = node.downcast_ref::<ProjectionExec>() {
        let columns = projection
            .expr()
            .iter()
            .map(|column| Ok((make_lazy(column.expr.clone())?, column.alias.clone())));
        let columns = columns.collect::<PlanResult<Vec<_>>>()?;
        return Ok(Transformed::yes(Arc::new(ProjectionExec::try_new(
            columns,
            projection.input().clone(),
        )?)));
    }
    Ok(Transformed::no(node))
}

struct ArrangePlanner;

#[async_trait]
impl ExtensionPlanner for ArrangePlanner {
    async fn plan_extension(
        &self,
        planner: &dyn PhysicalPlanner,
        node: &dyn UserDefinedLogicalNode,
        _: &[&LogicalPlan],
        inputs: &[Arc<dyn ExecutionPlan>],
        session: &dyn Session,
        context: &PhysicalPlanningContext,
    ) -> PlanResult<Option<Arc<dyn ExecutionPlan>>> {
        let Some(Arrange { arrangement, input }) = node.as_any().downcast_ref() else {
            return Ok(None);
        };
        let operator: Arc<dyn Operator> = match arrangement {
            Arrangement::Limit(rows) => Arc::new(Limit(*rows)),
            Arrangement::Coalesce(partitions) => Arc::new(Coalesce(*partitions)),
            Arrangement::Repartition { partitions, target } => {
                let physical = |target| {
                    make_lazy(planner.create_physical_expr(
                        target,
                        input.schema(),
                        session,
                        context,
                    )?)
                };
                Arc::new(Repartition::new(*partitions, target.as_ref().map(physical).transpose()?))
            }
        };
        Ok(Some(OperatorExec::over(inputs[0].clone(), operator)))
    }
}
