//! What each step does to a relation's columns and plan.

use std::sync::Arc;

use super::column::ColumnRef;
use super::outer::may_name_outer_query;
use super::relation::{Context, Origin, Relation};
use super::scope::{Clause, Scope};
use super::{generate, join, observe, python, query, sets, table_function};
use crate::error::{Class, Error, Result};
use crate::functions::{self, Call, Rules, Typed, partition_of};
use crate::logical::{Layout, Node, Op, Tag};
use crate::plan::{DataType, Expr, ExprRef, JoinKind, JoinOn, Query, Step, TableFunctionCall};

/// Each partition costs memory before it holds any row.
const MAX_PARTITIONS: i64 = 1_000_000;

/// The parts of a [`Relation`] that a step decides.
pub struct Outcome {
    pub columns: Vec<ColumnRef>,
    pub hidden: Vec<ColumnRef>,
    pub plan: Arc<Node>,
    pub shows_input: bool,
    /// For each input, whether a further column of it would also be one of the output.
    pub keeps_unknown_columns: [bool; 2],
    pub waits_for: Option<Error>,
}

impl Outcome {
    /// These columns, and nothing else of the input.
    pub fn new(columns: Vec<ColumnRef>, plan: Arc<Node>) -> Self {
        Self {
            columns,
            hidden: Vec::new(),
            plan,
            shows_input: false,
            keeps_unknown_columns: [false; 2],
            waits_for: None,
        }
    }

    /// Says so in the plan if the step has picked among its input's columns.
    pub fn with_selection_tagged(mut self, input: &Relation) -> Self {
        let (before, now) = (&input.columns, &self.columns);
        let only_adds = now.len() >= before.len()
            && before.iter().zip(now).all(|(old, new)| Arc::ptr_eq(old, new) || old.id == new.id);
        let is_implied = match Arc::ptr_eq(&self.plan, &input.plan) {
            true => only_adds && now.len() == before.len(),
            false => only_adds || matches!(*self.plan, Node::Union { .. }),
        };
        if !is_implied {
            let ids = now.iter().map(|column| column.id.clone()).collect();
            self.plan = self.plan.then(Op::Tag(Tag::Selection(ids)));
        }
        self
    }

    pub fn same_columns(input: &Relation, plan: Arc<Node>) -> Self {
        let (columns, hidden) = (input.columns.clone(), input.hidden.clone());
        Self {
            hidden,
            shows_input: true,
            keeps_unknown_columns: [true; 2],
            ..Self::new(columns, plan)
        }
    }
}

pub fn resolve(origin: &Origin) -> Result<Outcome> {
    let Origin { step, inputs, context } = origin;
    if inputs.len() < 1 + usize::from(step.takes_two()) {
        return Err(Error::internal("a step with too few inputs"));
    }
    let own_inputs = &inputs[..step.own_inputs()];
    let error = match own_inputs.iter().find_map(|input| input.waits_for.clone()) {
        Some(error) => error,
        None => match take_step(origin) {
            Err(error) if context.may_wait && may_name_outer_query(&error) => error,
            Ok(mut outcome) => {
                outcome.keeps_unknown_columns[1] &= step.takes_two();
                return Ok(outcome);
            }
            Err(error) => return Err(error),
        },
    };
    Ok(Outcome { waits_for: Some(error), ..Outcome::new(Vec::new(), inputs[0].plan.clone()) })
}

fn take_step(origin: &Origin) -> Result<Outcome> {
    let Origin { step, inputs, context } = origin;
    let (input, rules) = (&inputs[0], &context.rules);
    let with_columns =
        |columns| Outcome { columns, ..Outcome::same_columns(input, input.plan.clone()) };
    let with_op = |op| Outcome::same_columns(input, input.plan.clone().then(op));
    let partitions =
        |count: &Option<i64>| partition_count(count.unwrap_or(context.shuffle_partitions));
    Ok(match &**step {
        Step::Select(outputs) => {
            query::resolve(&Query { outputs: outputs.clone(), ..Query::default() }, input, context)?
        }
        Step::Query(query) => query::resolve(query, input, context)?,
        Step::WithColumns(additions) => add_columns(additions, input, context)?,
        Step::Rename(pairs) => with_columns(rename(pairs, input, rules)),
        Step::RenameAll(names) => with_columns(rename_all(names, input)?),
        Step::DropNamed(names) => {
            let is_kept = |column: &&ColumnRef| {
                !names.iter().any(|name| rules.same_name(&column.field.name, name))
            };
            with_columns(input.columns.iter().filter(is_kept).cloned().collect())
        }
        Step::Drop(references) => with_columns(drop_columns(references, input, rules)?),
        Step::Alias(name) | Step::View(name) => {
            let qualifier = Arc::<[String]>::from(name.as_slice());
            let qualify =
                |column: &ColumnRef| column.edited(|column| column.qualifier = qualifier.clone());
            Outcome {
                hidden: Vec::new(),
                shows_input: false,
                ..with_columns(input.columns.iter().map(qualify).collect())
            }
        }
        Step::Filter(condition) => filter(condition, input, context).or_else(|error| {
            let both = |earlier| Expr::call("and", [earlier, condition.clone()]);
            regroup(input, context, |query| {
                query.having = Some(query.having.take().map_or(condition.clone(), both))
            })
            .ok_or(error)
        })?,
        Step::Sort { keys, within_partitions: true } => {
            sort(keys, Layout::Unchanged, input, context)?
        }
        Step::Sort { keys, .. } => sort(keys, Layout::Together(usize::MAX), input, context)
            .or_else(|error| {
                regroup(input, context, |query| query.order.clone_from(keys)).ok_or(error)
            })?,
        Step::RepartitionByRange { partitions: count, keys } => {
            sort(keys, Layout::Ranges(partitions(count)?), input, context)?
        }
        Step::Limit(rows) => with_op(Op::Slice { skip: 0, take: row_count(*rows)? }),
        Step::Offset(rows) => with_op(Op::Slice { skip: row_count(*rows)?, take: usize::MAX }),
        Step::Tail(rows) => with_op(Op::Tail(row_count(*rows)?)),
        Step::Coalesce(count) => {
            with_op(Op::Coalesce(partition_count(*count.min(&MAX_PARTITIONS))?))
        }
        Step::Repartition { partitions: count, keys } => {
            repartition(partitions(count)?, keys, input, context)?
        }
        Step::RepartitionById { partitions, id } => {
            repartition_by_id(partition_count(*partitions)?, id, input, context)?
        }
        Step::Cte => with_op(Op::Tag(Tag::Cte)),
        Step::Cache => with_op(Op::Cache(Arc::default(), input.ids())),
        Step::MapPython { function, takes_chunks, output } => {
            python::map_partitions(function, *takes_chunks, output.as_deref(), input)?
        }
        Step::TableFunction(call) => table_function::resolve(call, false, input, context)?,
        Step::Observe { observer, metrics } => observe::resolve(observer, metrics, input, context)?,
        Step::Distinct(names) => sets::distinct(names.as_deref(), input, rules)?,
        Step::Generate { generator, outer, qualifier } => {
            generate::lateral_view(generator, *outer, qualifier, input, context)?
        }
        Step::Unpivot { ids, values, variable_name, value_name } => {
            generate::unpivot(ids, values.as_deref(), [variable_name, value_name], input, context)?
        }
        Step::Join { kind, on } => join::resolve(*kind, on, [input, &inputs[1]], context)?,
        Step::LateralJoin { kind, on } => lateral_join(*kind, on, [input, &inputs[1]], context)?,
        Step::Set { operation, all } => sets::combine(*operation, *all, inputs, rules)?,
        Step::UnionByName { allow_missing } => sets::union_by_name(*allow_missing, inputs, rules)?,
    })
}

/// A Python table function needs no join, unless a left join's condition may drop some of its rows.
fn lateral_join(
    kind: JoinKind,
    on: &JoinOn,
    inputs: [&Arc<Relation>; 2],
    context: &Context,
) -> Result<Outcome> {
    match (table_function::call_in(inputs[1]), kind, on) {
        (Some(call), JoinKind::Inner | JoinKind::Left, JoinOn::Nothing) => {
            let call = TableFunctionCall { outer: kind == JoinKind::Left, ..call };
            table_function::joined(&call, inputs, context)
        }
        (Some(call), JoinKind::Inner, JoinOn::Condition(condition)) => {
            let rows = table_function::joined(&call, inputs, context)?;
            filter(condition.as_ref(), &Arc::new(Relation::detached(inputs[0].id, rows)), context)
        }
        _ => join::lateral(kind, on, inputs, context),
    }
}

fn row_count(rows: i64) -> Result<usize> {
    rows.try_into().map_err(|_| {
        Class::Analysis.error(
            "INVALID_LIMIT_LIKE_EXPRESSION.IS_NEGATIVE",
            format!("A number of rows cannot be {rows}."),
        )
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

fn filter(condition: &Expr, input: &Arc<Relation>, context: &Context) -> Result<Outcome> {
    let mut scope = Scope::new(input, context, Clause::Filter);
    let condition = scope.condition(condition)?.expr;
    Ok(Outcome::same_columns(input, scope.plan().then(Op::Filter(condition))))
}

fn sort(
    keys: &[ExprRef],
    layout: Layout,
    input: &Arc<Relation>,
    context: &Context,
) -> Result<Outcome> {
    let mut scope = Scope::new(input, context, Clause::Keys);
    let keys = match layout {
        Layout::Ranges(_) => scope.ordering(keys).and_then(|ordering| scope.sort_keys(ordering))?,
        _ => scope.row_order(keys)?,
    };
    Ok(Outcome::same_columns(input, scope.plan().then(Op::Sort { keys, layout })))
}

/// A filter or a sort right after an aggregation may use aggregates that it did not compute.
/// This resolves that aggregation again, with the clause added.
fn regroup(
    input: &Relation,
    present: &Context,
    add_clause: impl FnOnce(&mut Query),
) -> Option<Outcome> {
    let Origin { step, inputs, context } = input.origin.as_ref()?;
    let context = context.within(present.outer.clone());
    let Step::Query(query) = &**step else { return None };
    let mut query = Some(query.clone()).filter(query::is_grouped)?;
    add_clause(&mut query);
    let mut outcome = query::resolve(&query, &inputs[0], &context).ok()?;
    for (column, before) in outcome.columns.iter_mut().zip(&input.columns) {
        Arc::make_mut(column).identity = before.identity;
    }
    Some(outcome)
}

fn repartition(
    partitions: usize,
    keys: &[ExprRef],
    input: &Arc<Relation>,
    context: &Context,
) -> Result<Outcome> {
    let mut scope = Scope::new(input, context, Clause::Keys);
    let target = match scope.values(keys)? {
        keys if keys.is_empty() => None,
        keys => {
            Some(scope.materialize(partition_of(keys, partitions as i32, &context.rules)?.expr)?)
        }
    };
    Ok(Outcome::same_columns(input, scope.plan().then(Op::Repartition { partitions, target })))
}

fn repartition_by_id(
    partitions: usize,
    id: &Expr,
    input: &Arc<Relation>,
    context: &Context,
) -> Result<Outcome> {
    let (mut scope, rules) = (Scope::new(input, context, Clause::Keys), &context.rules);
    let number = |value: usize| Typed::constant(value as i32, DataType::Integer);
    let id = Call::new("repartitionById", vec![scope.value(id)?], rules)
        .taking(&[DataType::Integer])?
        .args
        .remove(0);
    let id = functions::call("coalesce", vec![id, number(0)], rules)?;
    let target = Some(
        scope.materialize(functions::call("pmod", vec![id, number(partitions)], rules)?.expr)?,
    );
    Ok(Outcome::same_columns(input, scope.plan().then(Op::Repartition { partitions, target })))
}

fn add_columns(
    additions: &[(String, ExprRef)],
    input: &Arc<Relation>,
    context: &Context,
) -> Result<Outcome> {
    let rules = &context.rules;
    let (mut scope, mut columns) =
        (Scope::new(input, context, Clause::Select), input.columns.clone());
    for (index, (name, expr)) in additions.iter().enumerate() {
        if additions[..index].iter().any(|(earlier, _)| rules.same_name(earlier, name)) {
            return Err(Class::Analysis
                .error("COLUMN_ALREADY_EXISTS", format!("The column `{name}` is given twice.")));
        }
        scope.draws.start_output();
        let output = scope
            .outputs(&Expr::Alias { value: expr.clone(), name: name.clone(), metadata: None })?
            .remove(0);
        let column = scope.column_for(output.clone())?;
        scope.aliases.push(output);
        let replaced = columns.iter_mut().filter(|old| rules.same_name(&old.field.name, name));
        if replaced.map(|old| *old = column.clone()).count() == 0 {
            columns.push(column);
        }
    }
    Ok(Outcome { columns, ..Outcome::same_columns(input, scope.plan()) })
}

fn rename(pairs: &[(String, String)], input: &Relation, rules: &Rules) -> Vec<ColumnRef> {
    let mut columns = input.columns.clone();
    for (old, new) in pairs {
        for column in columns.iter_mut().filter(|column| rules.same_name(&column.field.name, old)) {
            *column = column.renamed(new);
        }
    }
    columns
}

fn rename_all(names: &[String], input: &Relation) -> Result<Vec<ColumnRef>> {
    input.require_all_columns()?;
    if names.len() != input.columns.len() {
        let message = format!(
            "The DataFrame has {} columns, but {} names were given.",
            input.columns.len(),
            names.len()
        );
        return Err(Class::Analysis.error("ASSIGNMENT_ARITY_MISMATCH", message));
    }
    Ok(input.columns.iter().zip(names).map(|(column, name)| column.renamed(name)).collect())
}

/// Of a self-join's two copies, `df["a"]` drops the first.
fn drop_columns(references: &[ExprRef], input: &Relation, rules: &Rules) -> Result<Vec<ColumnRef>> {
    let mut columns = input.columns.clone();
    for reference in references {
        let dropped = match &**reference {
            Expr::Column { path, origin: None } => {
                input.find(path, rules)?.filter(|found| found.1.is_empty()).map(|found| found.0)
            }
            Expr::Column { path, origin: Some(binding) } if path.len() == 1 => {
                input.copies(*binding).first().copied()
            }
            _ => None,
        };
        columns.retain(|column| {
            dropped.is_none_or(|dropped| {
                (&column.id, column.identity) != (&dropped.id, dropped.identity)
            })
        });
    }
    Ok(columns)
}
