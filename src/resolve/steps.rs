//! What each step does to a relation's columns and plan.

use std::sync::Arc;

use datafusion::logical_expr::{Filter, LogicalPlan};

use super::projection::projection;
use super::relation::{Column, Context, Relation};
use super::scope::{Output, Scope};
use crate::error::{Class, Error, Result};
use crate::functions::cast::implicit_cast;
use crate::functions::{Rules, partition_of};
use crate::operators::Arrangement;
use crate::plan::{DataType, Expr, ExprRef, Step};

/// Each partition costs memory before it holds any row.
const MAX_PARTITIONS: i64 = 1_000_000;

pub struct Outcome {
    pub columns: Vec<Column>,
    pub plan: Arc<LogicalPlan>,
    /// Whether a further column of the input would also be one of the output.
    pub keeps_unknown_columns: bool,
}

pub fn resolve(step: &Step, input: &Relation, context: &Context) -> Result<Outcome> {
    let rules = &context.rules;
    let with_columns =
        |columns| Outcome { columns, plan: input.plan.clone(), keeps_unknown_columns: true };
    let with_plan = |plan| Outcome {
        columns: input.columns.clone(),
        plan: Arc::new(plan),
        keeps_unknown_columns: true,
    };
    Ok(match step {
        Step::Select(exprs) => select(exprs, input, rules)?,
        Step::WithColumns(additions) => add_columns(additions, input, rules)?,
        Step::Rename(pairs) => with_columns(rename(pairs, input, rules)),
        Step::RenameAll(names) => with_columns(rename_all(names, input)?),
        Step::Drop(references) => with_columns(drop_columns(references, input, rules)),
        Step::Filter(condition) => with_plan(filter(condition, input, rules)?),
        Step::Limit(rows) => {
            let negative = |_| {
                Class::Analysis.error(
                    "INVALID_LIMIT_LIKE_EXPRESSION.IS_NEGATIVE",
                    format!("A limit cannot be {rows}."),
                )
            };
            with_plan(
                Arrangement::Limit((*rows).try_into().map_err(negative)?).of(input.plan.clone()),
            )
        }
        Step::Coalesce(partitions) => with_plan(
            Arrangement::Coalesce(partition_count(*partitions.min(&MAX_PARTITIONS))?)
                .of(input.plan.clone()),
        ),
        Step::Repartition { partitions, keys } => {
            let partitions = partition_count(partitions.unwrap_or(context.shuffle_partitions))?;
            let mut scope = Scope::new(input, rules).with_dropped_columns();
            let keys = Some(scope.values(keys)?).filter(|keys| !keys.is_empty());
            let target = keys
                .map(|keys| partition_of(keys, partitions as i32, rules))
                .transpose()?
                .map(|target| target.expr);
            with_plan(Arrangement::Repartition { partitions, target }.of(scope.plan()?))
        }
    })
}

fn partition_count(count: i64) -> Result<usize> {
    match count {
        1..=MAX_PARTITIONS => Ok(count as usize),
        _ => Err(Error::argument(format!(
            "The number of partitions must be positive, and at most {MAX_PARTITIONS}, not {count}."
        ))),
    }
}

/// Choosing among the columns needs no plan node; only computing one does.
fn project(outputs: Vec<Output>, input: &Relation, keeps_unknown_columns: bool) -> Result<Outcome> {
    let computes = outputs.iter().any(|output| output.value.expr != output.column.expr());
    let (columns, exprs): (Vec<_>, Vec<_>) =
        outputs.into_iter().map(|output| (output.column, output.value.expr)).unzip();
    let plan = if computes {
        Arc::new(projection(input.plan.clone(), columns.iter().zip(exprs))?)
    } else {
        input.plan.clone()
    };
    Ok(Outcome { columns, plan, keeps_unknown_columns })
}

fn select(exprs: &[ExprRef], input: &Relation, rules: &Rules) -> Result<Outcome> {
    let (mut scope, mut outputs) = (Scope::new(input, rules), Vec::new());
    for expr in exprs {
        outputs.extend(scope.outputs(expr)?);
    }
    project(outputs, input, scope.saw_star)
}

fn add_columns(
    additions: &[(String, ExprRef)],
    input: &Relation,
    rules: &Rules,
) -> Result<Outcome> {
    let mut scope = Scope::new(input, rules);
    let mut outputs = scope.outputs(&Expr::Star { path: Vec::new(), origin: None })?;
    for (index, (name, expr)) in additions.iter().enumerate() {
        if additions[..index].iter().any(|(earlier, _)| rules.same_name(earlier, name)) {
            return Err(Class::Analysis
                .error("COLUMN_ALREADY_EXISTS", format!("The column `{name}` is given twice.")));
        }
        let replaced: Vec<_> = (0..outputs.len())
            .filter(|position| rules.same_name(&outputs[*position].column.field.name, name))
            .collect();
        if replaced.is_empty() {
            outputs.push(scope.named(name, expr)?);
        }
        for position in replaced {
            outputs[position] = scope.named(name, expr)?;
        }
    }
    project(outputs, input, true)
}

fn rename(pairs: &[(String, String)], input: &Relation, rules: &Rules) -> Vec<Column> {
    let mut columns = input.columns.clone();
    for (old, new) in pairs {
        for column in columns.iter_mut().filter(|column| rules.same_name(&column.field.name, old)) {
            column.field.name.clone_from(new);
        }
    }
    columns
}

fn rename_all(names: &[String], input: &Relation) -> Result<Vec<Column>> {
    let mut columns = input.columns.clone();
    if names.len() != columns.len() {
        let message = format!(
            "The DataFrame has {} columns, but {} names were given.",
            columns.len(),
            names.len()
        );
        return Err(Class::Analysis.error("ASSIGNMENT_ARITY_MISMATCH", message));
    }
    columns.iter_mut().zip(names).for_each(|(column, name)| column.field.name.clone_from(name));
    Ok(columns)
}

fn drop_columns(references: &[ExprRef], input: &Relation, rules: &Rules) -> Vec<Column> {
    let mut columns = input.columns.clone();
    for reference in references {
        match &**reference {
            Expr::Column { path, origin: None } if path.len() == 1 => {
                columns.retain(|column| !rules.same_name(&column.field.name, &path[0]))
            }
            Expr::Column { path, origin } if path.len() == 1 => {
                if let Ok(dropped) = Scope::new(input, rules).column(&path[0], *origin) {
                    columns.retain(|column| {
                        column.id != dropped.id || column.field.name != dropped.field.name
                    });
                }
            }
            _ => {}
        }
    }
    columns
}

fn filter(condition: &Expr, input: &Relation, rules: &Rules) -> Result<LogicalPlan> {
    let mut scope = Scope::new(input, rules).with_dropped_columns();
    let condition = scope.value(condition)?;
    if !matches!(condition.data_type, DataType::Boolean | DataType::Null) {
        let message = format!(
            "A filter must be BOOLEAN, but \"{}\" is {}.",
            condition.name,
            condition.data_type.sql()
        );
        return Err(Class::Analysis.error("DATATYPE_MISMATCH.FILTER_NOT_BOOLEAN", message));
    }
    Ok(LogicalPlan::Filter(Filter::try_new(
        implicit_cast(condition, &DataType::Boolean, rules)?.expr,
        scope.plan()?,
    )?))
}
