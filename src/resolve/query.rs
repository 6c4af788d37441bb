//! A select list, with the grouping, HAVING, QUALIFY and order that share its aggregates.

use std::sync::Arc;

use super::column::Output;
use super::generate::is_generator;
use super::pivot::pivoted;
use super::references::Precedence;
use super::relation::{Context, Relation};
use super::scope::{Clause, Scope};
use super::steps::Outcome;
use crate::error::{Class, Result};
use crate::functions::program::{ids_in, reference};
use crate::functions::registry;
use crate::logical::{Layout, Op};
use crate::plan::{Expr, ExprRef, Grouping, Query};

/// The calls that SQL spells as operators, with letters in their names.
const WORD_OPERATORS: [&str; 9] =
    ["and", "or", "not", "in", "isnull", "isnotnull", "like", "rlike", "when"];

pub fn has_aggregate(expr: &Expr) -> bool {
    expr.any(&|part| {
        part.is_aggregate_udf()
            || part.as_call().is_some_and(|(name, _)| registry::is_aggregate(name))
    })
}

pub fn is_grouped(query: &Query) -> bool {
    query.grouping.is_some()
        || query.having.is_some()
        || query.outputs.iter().any(|output| has_aggregate(output))
}

pub fn resolve(query: &Query, input: &Arc<Relation>, context: &Context) -> Result<Outcome> {
    let (mut scope, is_grouped) = (Scope::new(input, context, Clause::Select), is_grouped(query));
    let (no_keys, mut outputs) = (Grouping::default(), Vec::new());
    let grouping = query.grouping.as_ref().unwrap_or(&no_keys);
    let pivot = grouping
        .pivot
        .as_ref()
        .map(|pivot| scope.value(&pivot.column).map(|column| (pivot, column)));
    if is_grouped {
        outputs = group(&mut scope, grouping, &query.outputs)?;
    }
    match pivot.transpose()? {
        Some((pivot, column)) => {
            outputs.extend(pivoted(&mut scope, pivot, column, &query.outputs)?)
        }
        None => outputs.extend(select_list(&mut scope, &query.outputs)?),
    }
    let keeps_unknown_columns = scope.saw_star && !is_grouped;
    scope.aliases = outputs.clone();
    if let Some(condition) = &query.having {
        having(&mut scope, condition, query)?;
    }
    if let Some(condition) = &query.qualify {
        qualify(&mut scope, condition, query)?;
    }
    let columns =
        outputs.into_iter().map(|output| scope.column_for(output)).collect::<Result<_>>()?;
    if !query.order.is_empty() {
        scope.start_clause(Clause::Keys, Precedence::Outputs);
        let keys = scope.row_order(&query.order)?;
        scope.ops.push(Op::Sort { layout: Layout::Together(usize::MAX), keys });
    }
    Ok(match is_grouped {
        true => Outcome::new(columns, scope.plan()),
        false => Outcome {
            columns,
            keeps_unknown_columns: [keeps_unknown_columns, false],
            ..Outcome::same_columns(input, scope.plan())
        },
    })
}

/// The other expressions are about the rows that generators give, but for those about groups.
fn select_list(scope: &mut Scope, exprs: &[ExprRef]) -> Result<Vec<Output>> {
    let mut order: Vec<_> = (0..exprs.len()).collect();
    order.sort_by_key(|index| is_generator(&exprs[*index]) == scope.groups.is_some());
    let mut outputs = vec![Vec::new(); exprs.len()];
    for index in order {
        scope.draws.start_output();
        outputs[index] = scope.outputs(&exprs[index])?;
        if matches!(*exprs[index], Expr::Alias { .. } | Expr::Aliases { .. }) {
            scope.aliases.extend(outputs[index].clone());
        }
    }
    Ok(outputs.concat())
}

fn selects_window(query: &Query) -> bool {
    query.outputs.iter().any(|output| output.has_window())
}

/// Spark reads a grouping column ahead of an alias. It does not beside a window, nor with grouping
/// sets unless the condition only applies operators to keys.
fn having_precedence(scope: &mut Scope, condition: &Expr, query: &Query) -> Precedence {
    let is_function = |part: &Expr| {
        part.as_call().is_some_and(|(name, _)| {
            name.starts_with(char::is_alphabetic) && !WORD_OPERATORS.contains(&name)
        })
    };
    let has_sets = query.grouping.as_ref().is_some_and(|grouping| grouping.sets.is_some());
    let prefers_outputs = selects_window(query)
        || (has_sets && (condition.any(&is_function) || scope.over_keys(condition).is_none()));
    if prefers_outputs { Precedence::Outputs } else { Precedence::GroupingKeys }
}

/// Windows see only the groups that pass, so the filter goes as early as its columns allow.
fn having(scope: &mut Scope, condition: &Expr, query: &Query) -> Result<()> {
    let mut of_outputs = std::mem::take(&mut scope.ops);
    scope.start_clause(Clause::Filter, Precedence::Columns);
    scope.precedence = having_precedence(scope, condition, query);
    let condition = scope.condition(condition)?.expr;
    scope.ops.push(Op::Filter(scope.grouped(condition)?));
    let used: Vec<_> = scope.ops.iter().filter_map(Op::expr).flat_map(ids_in).collect();
    let is_used = |op: &Op| op.added_columns().iter().any(|id| used.contains(id));
    let at = of_outputs.iter().rposition(is_used).map_or(0, |last| last + 1);
    if of_outputs[..at].iter().any(|op| matches!(op, Op::Window { .. })) {
        let message = "HAVING cannot use the result of a window function. QUALIFY can.";
        return Err(Class::Analysis.error("WINDOW_FUNCTION_NOT_ALLOWED_IN_CLAUSE", message));
    }
    of_outputs.splice(at..at, std::mem::take(&mut scope.ops));
    scope.ops = of_outputs;
    Ok(())
}

/// Spark reads the input's columns ahead of aliases, unless the select list has a window.
fn qualify(scope: &mut Scope, condition: &Expr, query: &Query) -> Result<()> {
    let precedence = match selects_window(query) {
        true => Precedence::Outputs,
        false if scope.groups.is_some() => Precedence::GroupingKeys,
        false => Precedence::Columns,
    };
    scope.start_clause(Clause::Qualify, precedence);
    let condition = scope.condition(condition)?.expr;
    scope.ops.push(Op::Filter(scope.grouped(condition)?));
    Ok(())
}

/// Returns the keys that the result shows.
fn group(scope: &mut Scope, grouping: &Grouping, selected: &[ExprRef]) -> Result<Vec<Output>> {
    scope.clause = Clause::GroupKeys;
    let spelt_out = |key: &ExprRef| match **key {
        Expr::Ordinal(position) => at_position(selected, position).cloned(),
        _ if grouping.shows_keys => Ok(key.clone()),
        _ => Ok(with_aliases_spelt_out(scope, key, selected)),
    };
    let exprs = grouping.keys.iter().map(spelt_out).collect::<Result<Vec<_>>>()?;
    scope.merge_sessions(&exprs)?;
    let mut keys = Vec::new();
    for key in &exprs {
        keys.extend(scope.outputs(key)?);
    }
    if std::mem::take(&mut scope.saw_star) {
        scope.input.require_all_columns()?;
    }
    scope.clause = Clause::Select;
    scope.draws.mark_as_keys();
    let values: Vec<_> = keys.iter().map(|key| key.value.clone()).collect();
    scope.group_by(&values, grouping.sets.as_deref())?;
    for key in &mut keys {
        if let Some(id) = scope.groups.as_ref().and_then(|groups| groups.key_for(&key.value.expr)) {
            key.value.expr = reference(id);
        }
    }
    Ok(if grouping.shows_keys { keys } else { Vec::new() })
}

/// A key may name an alias of the select list, or a field in it, where no column has that name.
fn with_aliases_spelt_out(scope: &Scope, key: &ExprRef, selected: &[ExprRef]) -> ExprRef {
    key.replace(&mut |part| match &**part {
        Expr::Lambda { .. } => Some(part.clone()),
        Expr::Column { path, origin: None }
            if path.len() == 1
                && scope.column(path, None).is_err_and(|error| error.is_unresolved_column()) =>
        {
            selected.iter().find_map(|output| match &**output {
                Expr::Alias { value, name, .. } if scope.rules.same_name(name, &path[0]) => {
                    Some(value.clone())
                }
                Expr::Column { path: field, .. }
                    if field.last().is_some_and(|name| scope.rules.same_name(name, &path[0])) =>
                {
                    Some(output.clone())
                }
                _ => None,
            })
        }
        _ => None,
    })
}

fn at_position(selected: &[ExprRef], position: i64) -> Result<&ExprRef> {
    let found =
        usize::try_from(position.saturating_sub(1)).ok().and_then(|index| selected.get(index));
    let refuse = |condition, why| {
        Err(Class::Analysis
            .error(condition, format!("Cannot group by position {position}: {why}.")))
    };
    match found {
        _ if selected.iter().any(|output| matches!(**output, Expr::Star { .. })) => {
            refuse("STAR_GROUP_BY_POS", "the select list has a *")
        }
        None => refuse("GROUP_BY_POS_OUT_OF_RANGE", "the select list is not that long"),
        Some(expr) if has_aggregate(expr) => refuse("GROUP_BY_POS_AGGREGATE", "it is an aggregate"),
        Some(expr) => match &**expr {
            Expr::Alias { value, .. } => Ok(value),
            _ => Ok(expr),
        },
    }
}
