//! Generators, in a select list or as a lateral view, and unpivot.

use std::sync::Arc;

use super::column::Output;
use super::relation::{Context, Relation};
use super::routines::in_order;
use super::scope::{Clause, Scope};
use super::steps::Outcome;
use crate::error::{Class, Result};
use crate::functions::cast::implicit_cast;
use crate::functions::generators::{self, Generator};
use crate::functions::{Typed, registry, wider_type};
use crate::logical::{Generate, Op};
use crate::plan::{DataType, Expr, ExprRef, Field};

/// A generator's name and arguments, and the names given to its columns.
fn generator_in(expr: &Expr) -> Option<(&str, &[ExprRef], &[String])> {
    let (call, names) = expr.without_names();
    let (name, args) = match call {
        Expr::Call { name, args } if registry::is_generator(name) => {
            (name.as_str(), args.as_slice())
        }
        Expr::Alias { .. } => generator_in(call).map(|(name, args, _)| (name, args))?,
        _ => return None,
    };
    Some((name, args, names))
}

pub fn is_generator(expr: &Expr) -> bool {
    generator_in(expr).is_some()
}

impl Scope<'_> {
    /// The expression's columns, if it is a generator.
    pub fn generated(&mut self, expr: &Expr, outer: bool) -> Result<Option<Vec<Output>>> {
        let Some((name, args, names)) =
            generator_in(expr).filter(|_| self.clause == Clause::Select)
        else {
            return Ok(None);
        };
        let generator = generators::call(name, self.values(&in_order(name, args)?)?, self.rules)?;
        let outputs = self.spread(Generator { outer: outer || generator.outer, ..generator })?;
        if names.is_empty() {
            return Ok(Some(outputs));
        }
        if names.len() != outputs.len() {
            let message =
                format!("`{name}` gives {} columns, but has {} names.", outputs.len(), names.len());
            return Err(Class::Analysis.error("UDTF_ALIAS_NUMBER_MISMATCH", message));
        }
        Ok(Some(
            outputs.into_iter().zip(names).map(|(output, name)| output.renamed(name)).collect(),
        ))
    }

    pub(super) fn spread(
        &mut self,
        Generator { items, outer, with_position, inline }: Generator,
    ) -> Result<Vec<Output>> {
        let (item_type, nullable) = match &items.data_type {
            DataType::Map { key, value, contains_null } => {
                let key = Field::new("key", (**key).clone()).with_nullable(false);
                let value = Field::new("value", (**value).clone()).with_nullable(*contains_null);
                (DataType::struct_of([key, value]), false)
            }
            DataType::Array { element, contains_null } => ((**element).clone(), *contains_null),
            _ => (DataType::Null, true),
        };
        let (position, item) = (self.new_id(), self.new_id());
        let value = Typed::column(&item, item_type).with_nullable(nullable || outer);
        let mut outputs =
            if inline { self.fields_of(&value)? } else { vec![Output::computed("col", value)] };
        if with_position {
            let value = Typed::column(&position, DataType::Integer).with_nullable(outer);
            outputs.insert(0, Output::computed("pos", value));
        }
        let items = self.materialize(items.expr)?;
        self.ops.push(Op::Generate(Generate {
            items,
            outer,
            is_for_groups: false,
            position,
            item,
        }));
        Ok(outputs)
    }
}

pub fn lateral_view(
    generator: &Expr,
    outer: bool,
    qualifier: &Option<String>,
    input: &Arc<Relation>,
    context: &Context,
) -> Result<Outcome> {
    let mut scope = Scope::new(input, context, Clause::Select);
    let outputs = scope.generated(generator, outer)?.ok_or_else(|| {
        Class::Analysis.error(
            "UNSUPPORTED_GENERATOR.NOT_GENERATOR",
            format!("{generator} is not a generator."),
        )
    })?;
    let (mut columns, qualifier) =
        (input.columns.clone(), Arc::<[String]>::from(qualifier.as_slice()));
    for output in outputs {
        columns
            .push(scope.column_for(output)?.edited(|column| column.qualifier = qualifier.clone()));
    }
    Ok(Outcome { columns, ..Outcome::same_columns(input, scope.plan()) })
}

pub fn unpivot(
    ids: &[ExprRef],
    values: Option<&[ExprRef]>,
    names: [&String; 2],
    input: &Arc<Relation>,
    context: &Context,
) -> Result<Outcome> {
    let (mut scope, rules) = (Scope::new(input, context, Clause::Select), &context.rules);
    let mut resolve = |exprs: &[ExprRef]| scope.all_outputs(exprs);
    let (mut outputs, listed) = (resolve(ids)?, values.map(resolve).transpose()?);
    if listed.is_none() || scope.saw_star {
        input.require_all_columns()?;
    }
    let others = input.columns.iter().filter(|column| {
        outputs.iter().all(|id| id.column.own_identity() != column.own_identity())
    });
    let values = listed.unwrap_or_else(|| others.map(Output::unchanged).collect());
    if values.is_empty() {
        return Err(Class::Analysis
            .error("UNPIVOT_REQUIRES_VALUE_COLUMNS", "There is no column to unpivot."));
    }
    let widen = |common: DataType, next: &DataType| {
        let mixes_text = (common == DataType::String) != (*next == DataType::String)
            && common != DataType::Null
            && *next != DataType::Null;
        wider_type(&common, next, rules).filter(|_| !mixes_text).ok_or_else(|| {
            let message = format!(
                "The columns to unpivot need a common type, which {} and {} lack.",
                common.sql(),
                next.sql()
            );
            Class::Analysis.error("UNPIVOT_VALUE_DATA_TYPE_MISMATCH", message)
        })
    };
    let common =
        values.iter().map(|output| &output.value.data_type).try_fold(DataType::Null, widen)?;
    let row = |output: Output| {
        Ok(vec![
            Typed::constant(output.name(), DataType::String),
            implicit_cast(output.value, &common, rules)?,
        ])
    };
    let items =
        generators::table(values.into_iter().map(row).collect::<Result<_>>()?, "col", rules)?;
    let pair =
        scope.spread(Generator { items, outer: false, with_position: false, inline: true })?;
    outputs.extend(pair.into_iter().zip(names).map(|(output, name)| output.renamed(name)));
    let columns =
        outputs.into_iter().map(|output| scope.column_for(output)).collect::<Result<_>>()?;
    Ok(Outcome::new(columns, scope.plan()))
}
