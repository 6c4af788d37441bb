//! Unions, intersections, differences and distinct rows.

use std::sync::Arc;

use datafusion::logical_expr::{Case, Expr as Resolved, lit};

use super::column::{Column, ColumnRef, Output};
use super::groups::{aggregate_calls, repeat};
use super::relation::Relation;
use super::steps::Outcome;
use crate::error::{Class, Error, Result, near_names};
use crate::functions::aggregates::{Aggregation, any_row, check_orderable};
use crate::functions::cast::implicit_cast;
use crate::functions::collections::{make_struct, struct_field};
use crate::functions::lambdas::map_elements;
use crate::functions::program::{Id, fresh_id, named_id};
use crate::functions::{Rules, Typed, wider_type};
use crate::logical::{Node, Op};
use crate::plan::{DataType, Field, SetOperation};

/// A column of the result, with its value on each side.
type Pair = (ColumnRef, [Typed; 2]);

pub fn combine(
    operation: SetOperation,
    all: bool,
    inputs: &[Arc<Relation>],
    rules: &Rules,
) -> Result<Outcome> {
    inputs.iter().try_for_each(|input| input.require_all_columns())?;
    let (left, right) = (&inputs[0].columns, &inputs[1].columns);
    if left.len() != right.len() {
        return Err(widths_differ(left.len(), right.len()));
    }
    let pairs = left.iter().zip(right).map(|(a, b)| (a.clone(), [a.typed(), b.typed()]));
    if operation == SetOperation::Union {
        let outcome = union(pairs.collect(), inputs, rules)?;
        return if all {
            Ok(outcome)
        } else {
            distinct(None, &Relation::detached(inputs[0].id, outcome), rules)
        };
    }

    // Counts how often each side has each row.
    let (one, none) = (Typed::constant(true, DataType::Boolean), Typed::null(DataType::Boolean)?);
    let marks = [[one.clone(), none.clone()], [none, one]]
        .map(|values| (Output::computed("", values[0].clone()).column, values));
    let Outcome { mut columns, plan, .. } = union(pairs.chain(marks).collect(), inputs, rules)?;
    let (marks, mut aggregation, mut ops) =
        (columns.split_off(left.len()), Aggregation::default(), Vec::new());
    let [a, b] = [0, 1].map(|side| aggregation.count(marks[side].typed()).expr);
    let aggregate = Op::Aggregate {
        keys: key_ids(&columns)?,
        calls: aggregate_calls(aggregation.measures, &mut ops),
    };
    ops.push(aggregate);
    let is_zero = |count: &Resolved| count.clone().eq(lit(0i64));
    match (operation, all) {
        (SetOperation::Except, true) => drop(repeat(a - b, &mut ops)),
        (SetOperation::Except, false) => ops.push(Op::Filter(is_zero(&b))),
        (_, true) => {
            let fewer = (Box::new(a.clone().lt(b.clone())), Box::new(a));
            repeat(Resolved::Case(Case::new(None, vec![fewer], Some(Box::new(b)))), &mut ops);
        }
        (_, false) => ops.push(Op::Filter(!is_zero(&a).or(is_zero(&b)))),
    }
    Ok(Outcome::new(columns, ops.into_iter().fold(plan, Node::then)))
}

fn widths_differ(left: usize, right: usize) -> Error {
    let message =
        format!("Both sides need the same number of columns, but have {left} and {right}.");
    Class::Analysis.error("NUM_COLUMNS_MISMATCH", message)
}

fn union(pairs: Vec<Pair>, inputs: &[Arc<Relation>], rules: &Rules) -> Result<Outcome> {
    let mut sides: Vec<_> = inputs.iter().map(|input| (input.plan.clone(), Vec::new())).collect();
    let mut columns = Vec::new();
    for (column, values) in pairs {
        let [a, b] = &values;
        let by_position =
            || (unnamed(&a.data_type) == unnamed(&b.data_type)).then(|| a.data_type.nullable());
        let data_type = wider_type(&a.data_type, &b.data_type, rules)
            .or_else(by_position)
            .ok_or_else(|| {
                let (name, a, b) = (&column.field.name, a.data_type.sql(), b.data_type.sql());
                Class::Analysis.error(
                    "INCOMPATIBLE_COLUMN_TYPE",
                    format!("The column `{name}` is {a} on one side and {b} on the other."),
                )
            })?;
        let field = Field { data_type, nullable: a.nullable || b.nullable, ..column.field.clone() };
        for ((plan, ids), value) in sides.iter_mut().zip(values) {
            let value = implicit_cast(value, &field.data_type, rules)?.expr;
            let id = value.try_as_col().map_or_else(fresh_id, |column| column.name.as_str().into());
            if value.try_as_col().is_none() {
                *plan = plan.clone().then(Op::Extend(id.clone(), value));
            }
            ids.push(id);
        }
        columns.push(Arc::new(Column {
            id: named_id(&field.name),
            field,
            ..Column::clone(&column)
        }));
    }
    let ids = columns.iter().map(|column| column.id.clone()).collect();
    Ok(Outcome::new(columns, Arc::new(Node::Union { ids, inputs: sides })))
}

/// A type without the names of its fields, which a union by position ignores.
fn unnamed(data_type: &DataType) -> DataType {
    match data_type {
        DataType::Struct(fields) => DataType::struct_of(
            fields.iter().map(|field| Field::new("", unnamed(&field.data_type))),
        ),
        DataType::Array { element, .. } => DataType::array(unnamed(element), true),
        DataType::Map { key, value, .. } => DataType::map(unnamed(key), unnamed(value), true),
        other => other.clone(),
    }
}

pub fn union_by_name(
    allow_missing: bool,
    inputs: &[Arc<Relation>],
    rules: &Rules,
) -> Result<Outcome> {
    inputs.iter().try_for_each(|input| input.require_all_columns())?;
    let outputs = |side: usize| inputs[side].columns.iter().map(Output::unchanged).collect();
    union(pair_by_name([outputs(0), outputs(1)], allow_missing, rules)?, inputs, rules)
}

fn pair_by_name(sides: [Vec<Output>; 2], allow_missing: bool, rules: &Rules) -> Result<Vec<Pair>> {
    let position = |outputs: &[Output], name: &str| {
        outputs.iter().position(|other| rules.same_name(other.name(), name))
    };
    for side in &sides {
        if let Some((_, twice)) =
            side.iter().enumerate().find(|(at, output)| position(side, output.name()) != Some(*at))
        {
            let message = format!(
                "Columns cannot be matched by name, as several are named `{}`.",
                twice.name()
            );
            return Err(Class::Analysis.error("COLUMN_ALREADY_EXISTS", message));
        }
    }
    let ([left, mut right], mut pairs) = (sides, Vec::new());
    for output in left {
        let other = match position(&right, output.name()) {
            Some(at) => right.remove(at).value,
            None if allow_missing => Typed::null(output.value.data_type.clone())?,
            None => {
                let near = near_names(output.name(), right.iter().map(Output::name));
                let message = format!(
                    "The other side has no column `{}`, only {near}. allowMissingColumns=True fills it with nulls.",
                    output.name()
                );
                return Err(Class::Analysis.error("UNRESOLVED_COLUMN_AMONG_FIELD_NAMES", message));
            }
        };
        pairs.push((output.column, align_fields([output.value, other], allow_missing, rules)?));
    }
    if !allow_missing && !right.is_empty() {
        return Err(widths_differ(pairs.len(), pairs.len() + right.len()));
    }
    for Output { column, value } in right {
        pairs.push((column, [Typed::null(value.data_type.clone())?, value]));
    }
    Ok(pairs)
}

/// Gives two structs, or arrays of them, the same fields in the same order.
fn align_fields(values: [Typed; 2], allow_missing: bool, rules: &Rules) -> Result<[Typed; 2]> {
    let [a, b] = &values;
    match (&a.data_type, &b.data_type) {
        (a, b) if a.to_arrow() == b.to_arrow() => Ok(values),
        (DataType::Struct(a_fields), DataType::Struct(b_fields)) => {
            let members = |parent: &Typed, fields: &[Field]| {
                let member = |(at, field): (usize, &Field)| {
                    Ok(Output::computed(&field.name, struct_field(parent.clone(), at, rules)?))
                };
                fields.iter().enumerate().map(member).collect::<Result<Vec<_>>>()
            };
            let pairs =
                pair_by_name([members(a, a_fields)?, members(b, b_fields)?], allow_missing, rules)?;
            let rebuild = |side: usize| {
                let members = pairs
                    .iter()
                    .map(|(column, values)| (column.field.name.clone(), values[side].clone()));
                let rebuilt = make_struct(members.collect(), rules)?
                    .only_where(values[side].expr.clone().is_not_null());
                Ok::<_, Error>(rebuilt.with_nullable(values[side].nullable))
            };
            Ok([rebuild(0)?, rebuild(1)?])
        }
        (DataType::Array { element: x, .. }, DataType::Array { element: y, .. })
            if x.is_nested() && y.is_nested() =>
        {
            let id = fresh_id();
            let [x, y] = align_fields(
                [x, y].map(|element| Typed::column(&id, (**element).clone())),
                allow_missing,
                rules,
            )?;
            let each =
                |array: &Typed, body: Typed| map_elements(array.clone(), id.clone(), body, rules);
            Ok([each(a, x)?, each(b, y)?])
        }
        _ => Ok(values),
    }
}

fn key_ids(columns: &[ColumnRef]) -> Result<Vec<Id>> {
    if let Some(column) =
        columns.iter().find(|column| check_orderable(&column.typed(), "").is_err())
    {
        let (condition, kind) = match column.field.data_type.has_variant() {
            true => ("UNSUPPORTED_FEATURE.SET_OPERATION_ON_VARIANT_TYPE", "variant"),
            false => ("UNSUPPORTED_FEATURE.SET_OPERATION_ON_MAP_TYPE", "map"),
        };
        let message =
            format!("Rows cannot be compared, because `{}` holds a {kind}.", column.field.name);
        return Err(Class::Analysis.error(condition, message));
    }
    let ids: indexmap::IndexSet<_> = columns.iter().map(|column| column.id.clone()).collect();
    Ok(ids.into_iter().collect())
}

/// The first row for each value of the named columns, or of all.
pub fn distinct(names: Option<&[String]>, input: &Relation, rules: &Rules) -> Result<Outcome> {
    let mut keys = Vec::new();
    for name in names.unwrap_or_default() {
        let count = keys.len();
        keys.extend(
            input
                .columns
                .iter()
                .filter(|column| rules.same_name(&column.field.name, name))
                .cloned(),
        );
        if keys.len() == count {
            let near =
                near_names(name, input.columns.iter().map(|column| column.field.name.as_str()));
            let message = format!("There is no column `{name}`. Did you mean {near}?");
            return Err(Class::Analysis.error("UNRESOLVED_COLUMN_AMONG_FIELD_NAMES", message));
        }
    }
    if names.is_none() {
        input.require_all_columns()?;
        keys.clone_from(&input.columns);
    }
    let (mut keys, mut aggregation) = (key_ids(&keys)?, Aggregation::default());
    let (mut columns, mut below, mut above) = (input.columns.clone(), Vec::new(), Vec::new());
    for column in columns.iter_mut().filter(|column| !keys.contains(&column.id)) {
        let id = fresh_id();
        above.push(Op::Extend(id.clone(), any_row(column.typed(), &mut aggregation, rules)?.expr));
        Arc::make_mut(column).id = id;
    }
    if keys.is_empty() {
        // Unlike an aggregate without keys, no rows give no row.
        keys.push(fresh_id());
        below.push(Op::Extend(keys[0].clone(), lit(true)));
    }
    let aggregate =
        Op::Aggregate { keys, calls: aggregate_calls(aggregation.measures, &mut below) };
    let plan =
        below.into_iter().chain([aggregate]).chain(above).fold(input.plan.clone(), Node::then);
    Ok(Outcome { keeps_unknown_columns: [true; 2], ..Outcome::new(columns, plan) })
}
