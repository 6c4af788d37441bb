//! A select list, with the grouping, the HAVING and the order that share its aggregates.

use datafusion::logical_expr::lit;

use super::column::Output;
use super::generate::is_generator;
use super::relation::Relation;
use super::scope::{Clause, Scope};
use super::steps::Outcome;
use crate::error::{Class, Result};
use crate::functions::cast::{cast, implicit_cast};
use crate::functions::program::reference;
use crate::functions::{self, Rules, Typed, aggregates};
use crate::operators::logical::{Layout, Op};
use crate::plan::{DataType, Expr, ExprRef, Grouping, Modifiers, Pivot, Query};

#[recursive::recursive]
fn has_aggregate(expr: &ExprRef) -> bool {
    expr.as_call().is_some_and(|(name, _)| aggregates::exists(name))
        || expr.is_aggregate_udf()
        || expr.children().into_iter().any(has_aggregate)
}

pub fn is_grouped(query: &Query) -> bool {
    query.grouping.is_some() || query.having.is_some() || query.outputs.iter().any(has_aggregate)
}

pub fn resolve(query: &Query, input: &Relation, rules: &Rules) -> Result<Outcome> {
    let (mut scope, is_grouped) = (Scope::new(input, rules, Clause::Select), is_grouped(query));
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
    (scope.aliases, scope.prefers_aliases) = (outputs.clone(), true);
    if let Some(having) = &query.having {
        // Windows and generators see only the groups that pass.
        let above = std::mem::take(&mut scope.ops);
        scope.clause = Clause::Filter;
        let condition = scope.condition(having)?;
        scope.ops.push(Op::Filter(scope.grouped(condition.expr)?));
        scope.ops.extend(above);
    }
    let columns =
        outputs.into_iter().map(|output| scope.column_for(output)).collect::<Result<_>>()?;
    if !query.order.is_empty() {
        scope.clause = Clause::Keys;
        let ordering = scope.ordering(&query.order)?;
        let keys = scope.sort_keys(ordering)?;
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

/// Generators go first, so that the other expressions are about the rows they give.
fn select_list(scope: &mut Scope, exprs: &[ExprRef]) -> Result<Vec<Output>> {
    let mut order: Vec<_> = (0..exprs.len()).collect();
    order.sort_by_key(|index| !is_generator(&exprs[*index]));
    let mut outputs = vec![Vec::new(); exprs.len()];
    for index in order {
        outputs[index] = scope.outputs(&exprs[index])?;
        if matches!(*exprs[index], Expr::Alias { .. }) {
            scope.aliases.extend(outputs[index].clone());
        }
    }
    Ok(outputs.concat())
}

/// Returns the keys that the result shows.
fn group(scope: &mut Scope, grouping: &Grouping, selected: &[ExprRef]) -> Result<Vec<Output>> {
    scope.clause = Clause::GroupKeys;
    let mut keys = Vec::new();
    for key in &grouping.keys {
        let is_alias = |expr: &&ExprRef| match (&***expr, &**key) {
            (Expr::Alias { name, .. }, Expr::Column { path, origin: None })
                if !grouping.shows_keys =>
            {
                path.len() == 1
                    && scope.rules.same_name(name, &path[0])
                    && scope.column(path, None).is_err()
            }
            _ => false,
        };
        keys.extend(match **key {
            Expr::Ordinal(position) => scope.outputs(at_position(selected, position)?)?,
            _ => scope.outputs(selected.iter().find(is_alias).unwrap_or(key))?,
        });
    }
    if std::mem::take(&mut scope.saw_star) {
        scope.input.require_all_columns()?;
    }
    scope.clause = Clause::Select;
    let values: Vec<_> = keys.iter().map(|key| key.value.clone()).collect();
    scope.group_by(&values, grouping.sets.as_deref())?;
    for key in &mut keys {
        if let Some(id) = scope.groups.as_ref().and_then(|groups| groups.key_for(&key.value.expr)) {
            key.value.expr = reference(id);
        }
    }
    Ok(if grouping.shows_keys { keys } else { Vec::new() })
}

fn at_position(selected: &[ExprRef], position: i64) -> Result<&ExprRef> {
    let found =
        usize::try_from(position.saturating_sub(1)).ok().and_then(|index| selected.get(index));
    let refuse = |condition, why| {
        Class::Analysis.error(condition, format!("Cannot group by position {position}: {why}."))
    };
    match found {
        None => Err(refuse("GROUP_BY_POS_OUT_OF_RANGE", "the select list is not that long")),
        Some(expr) if has_aggregate(expr) => {
            Err(refuse("GROUP_BY_POS_AGGREGATE", "it is an aggregate"))
        }
        Some(expr) => Ok(expr),
    }
}

fn pivoted(
    scope: &mut Scope,
    pivot: &Pivot,
    column: Typed,
    aggregates: &[ExprRef],
) -> Result<Vec<Output>> {
    let (rules, mut outputs) = (scope.rules, Vec::new());
    if let Some(plain) = aggregates.iter().find(|expr| !has_aggregate(expr)) {
        let message = format!("A pivot takes only aggregates, not {plain}.");
        return Err(Class::Analysis.error("_LEGACY_ERROR_TEMP_1006", message));
    }
    for expr in &pivot.values {
        let value = scope.value(expr)?;
        let text = cast(value.clone(), &DataType::String, false, rules)?;
        let label = match (&**expr, text.value()) {
            (Expr::Alias { name, .. }, _) => name,
            (_, Some(text)) => text.try_as_str().flatten().unwrap_or("null"),
            _ => {
                return Err(Class::Analysis.error(
                    "NON_LITERAL_PIVOT_VALUES",
                    format!("The pivot value {expr} is not constant."),
                ));
            }
        };
        let value = implicit_cast(value, &column.data_type, rules)?;
        let matches = functions::call("<=>", vec![column.clone(), value], rules)?.expr;
        scope.groups.iter_mut().for_each(|groups| groups.filter = Some(matches.clone()));
        let rows = scope.aggregate(
            "count",
            &[Expr::literal(1, DataType::Integer)],
            &Modifiers::default(),
        )?;
        let results =
            aggregates.iter().map(|expr| scope.outputs(expr)).collect::<Result<Vec<_>>>()?.concat();
        // Spark has two ways to pivot. The one for numbers leaves null where a value has no rows.
        let is_number = |result: &Output| {
            result.value.data_type.is_numeric() || result.value.data_type == DataType::Boolean
        };
        let (leaves_nulls, is_alone) = (results.iter().all(is_number), results.len() == 1);
        for result in results {
            let name =
                if is_alone { label.to_owned() } else { format!("{label}_{}", result.name()) };
            let value = match leaves_nulls {
                true => result.value.only_where(rows.expr.clone().gt(lit(0i64))),
                false => result.value,
            };
            outputs.push(Output::computed(&name, value));
        }
    }
    scope.groups.iter_mut().for_each(|groups| groups.filter = None);
    Ok(outputs)
}
