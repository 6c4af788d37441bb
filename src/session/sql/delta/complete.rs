//! From rows as a statement gives them to rows as the table stores them: its types, the columns
//! that it fills in, and its rules.

use std::sync::Arc;

use crate::connectors::delta::{Definition, INVARIANT_KEY};
use crate::error::{Class, Error, Result};
use crate::functions::Rules;
use crate::plan::{DataType, Expr, ExprRef, Field, GENERATION_KEY, Step};
use crate::session::Frame;
use crate::session::sql::Builder;
use crate::session::sql::store::default_of;
use crate::session::sql::store::nested::{
    changed_array, changed_map, every, item, key, member, rebuilt_struct,
};
use crate::sql::parse_expr;

pub const BROKEN_RULE: &str = "DELTA_VIOLATE_CONSTRAINT_WITH_VALUES";

fn text(text: &str) -> ExprRef {
    Expr::literal(text, DataType::String)
}

/// Matches the fields of structs by their names.
pub struct Fitter<'a> {
    pub rules: &'a Rules,
    /// Whether a struct may lack fields.
    pub fills: bool,
}

impl Fitter<'_> {
    /// The value in the column's type. A field that it lacks is that of `old`, or else null.
    pub fn fit(
        &self,
        value: &ExprRef,
        from: &DataType,
        to: &DataType,
        old: Option<&ExprRef>,
    ) -> Result<ExprRef> {
        let arranged = self.arranged(value, from, to, old)?.unwrap_or_else(|| value.clone());
        Ok(if from.nullable() == to.nullable() { arranged } else { arranged.cast(to.nullable()) })
    }

    /// `None` if the fields are in the order that a cast needs.
    #[recursive::recursive]
    fn arranged(
        &self,
        value: &ExprRef,
        from: &DataType,
        to: &DataType,
        old: Option<&ExprRef>,
    ) -> Result<Option<ExprRef>> {
        let (given, wanted) = match (from, to) {
            (DataType::Array { element: a, .. }, DataType::Array { element: b, .. }) => {
                return Ok(changed_array(value, self.arranged(&item(), a, b, None)?));
            }
            (DataType::Map { key: k, value: a, .. }, DataType::Map { key: l, value: b, .. }) => {
                let keys = self.arranged(&key(), k, l, None)?;
                return Ok(changed_map(value, keys, self.arranged(&item(), a, b, None)?));
            }
            (DataType::Struct(given), DataType::Struct(wanted)) => (given, wanted),
            _ => return Ok(None),
        };
        let (mut members, mut found, mut is_changed) = (Vec::new(), 0, false);
        for (place, Field { name, data_type, .. }) in wanted.iter().enumerate() {
            let old = old.map(|old| member(old, name));
            let Some(at) = given.iter().position(|field| self.rules.same_name(&field.name, name))
            else {
                members.push((name.as_str(), Some(old.unwrap_or_else(Expr::null))));
                is_changed = true;
                continue;
            };
            let source = &given[at];
            let changed = self.arranged(
                &member(value, &source.name),
                &source.data_type,
                data_type,
                old.as_ref(),
            )?;
            (found, is_changed) = (found + 1, is_changed || at != place || changed.is_some());
            members.push((source.name.as_str(), changed));
        }
        if found < given.len() || (found < wanted.len() && !self.fills) {
            let message =
                format!("{} does not have the fields of the table's {}.", from.sql(), to.sql());
            return Err(Class::Analysis.error("DELTA_UPDATE_SCHEMA_MISMATCH_EXPRESSION", message));
        }
        Ok(is_changed.then(|| rebuilt_struct(value, members)))
    }
}

/// A step that passes every row, or fails at the first for which the test is not true.
pub fn requiring(test: ExprRef, condition: &str, complaint: &str, fields: &[Field]) -> Step {
    let is_tested =
        |field: &&Field| names_column(&test, &field.name) && !field.data_type.has_variant();
    let shown = fields.iter().filter(is_tested).flat_map(|field| {
        let value = Expr::named(&field.name).cast(DataType::String);
        [
            text(&format!(" `{}` is ", field.name)),
            Expr::call("coalesce", [value, text("null")]),
            text("."),
        ]
    });
    let message = Expr::call("concat", [text(complaint)].into_iter().chain(shown));
    let failure = Expr::call("$violation", [text(condition), message]);
    Step::Filter(Expr::call("if", [test, Expr::literal(true, DataType::Boolean), failure]))
}

pub fn names_column(expr: &Expr, name: &str) -> bool {
    expr.any(&|part| matches!(part, Expr::Column { path, .. } if path[0].to_lowercase() == name.to_lowercase()))
}

/// The test that a value has no null where its type allows none, if there is such a place.
#[recursive::recursive]
fn lacks_nulls(value: &ExprRef, data_type: &DataType, is_nullable: bool) -> Option<ExprRef> {
    let both = |a, b| Expr::call("and", [a, b]);
    let inside = match data_type {
        DataType::Struct(fields) => fields
            .iter()
            .filter_map(|it| lacks_nulls(&member(value, &it.name), &it.data_type, it.nullable))
            .reduce(both),
        DataType::Array { element, contains_null } => {
            lacks_nulls(&item(), element, *contains_null).map(|test| every(value.clone(), test))
        }
        DataType::Map { value: values, contains_null, .. } => {
            lacks_nulls(&item(), values, *contains_null)
                .map(|test| every(Expr::call("map_values", [value.clone()]), test))
        }
        _ => None,
    };
    match is_nullable {
        true => inside.map(|test| Expr::call("or", [Expr::call("isnull", [value.clone()]), test])),
        false => Some(inside.into_iter().fold(Expr::call("isnotnull", [value.clone()]), both)),
    }
}

/// The conditions that older tables keep in a field's metadata.
#[recursive::recursive]
fn invariants_of(field: &Field, found: &mut Vec<String>) -> Result<()> {
    if let Some(json) = field.metadata_text(INVARIANT_KEY) {
        let json: serde_json::Value = serde_json::from_str(json).unwrap_or_default();
        let unknown =
            || Error::unsupported(format!("the invariant of the column `{}`", field.name));
        found.push(json["expression"]["expression"].as_str().ok_or_else(unknown)?.to_owned());
    }
    match &field.data_type {
        DataType::Struct(fields) => fields.iter().try_for_each(|field| invariants_of(field, found)),
        _ => Ok(()),
    }
}

/// The text of each condition that every row must meet, after what to call it.
pub fn rules_of(table: &Definition) -> Result<Vec<(String, String)>> {
    let mut invariants = Vec::new();
    table.fields.iter().try_for_each(|field| invariants_of(field, &mut invariants))?;
    let named =
        table.constraints().map(|(name, text)| (format!("the constraint {name}"), text.to_owned()));
    Ok(named.chain(invariants.into_iter().map(|text| ("an invariant".to_owned(), text))).collect())
}

impl Builder<'_> {
    /// The rows have some of the table's columns, in its types. The result has all, in any order,
    /// and fails at a row that breaks a rule.
    pub(super) async fn completed(&self, rows: &Frame, table: &Definition) -> Result<Frame> {
        let (given, context) = (rows.known_fields()?, self.context());
        let (mut plain, mut generated, mut checks) = (Vec::new(), Vec::new(), Vec::new());
        for field @ Field { name, data_type, nullable, .. } in &table.fields {
            let (own, to) = (Expr::named(name), data_type.nullable());
            let is_given = given.iter().any(|it| context.rules.same_name(&it.name, name));
            let formula = field.metadata_text(GENERATION_KEY).map(parse_expr).transpose()?;
            match formula.map(|formula| formula.cast(to.clone())) {
                Some(formula) if is_given => {
                    let complaint =
                        format!("A row's `{name}` is not the value that the table generates.");
                    let test = Expr::call("<=>", [own.clone(), formula]);
                    checks.push(requiring(test, BROKEN_RULE, &complaint, &table.fields));
                }
                Some(formula) => {
                    generated.push((name.clone(), self.with_lengths_checked(formula, field)?))
                }
                None if is_given => {
                    plain.push((name.clone(), self.with_lengths_checked(own.clone(), field)?))
                }
                None => plain.push((name.clone(), default_of(field)?.cast(to))),
            }
            checks.extend(lacks_nulls(&own, data_type, *nullable).map(|test| {
                let complaint =
                    format!("A row has a null in `{name}`, where the table allows none.");
                requiring(test, "DELTA_NOT_NULL_CONSTRAINT_VIOLATED", &complaint, &[])
            }));
        }
        for (what, condition) in rules_of(table)? {
            let complaint = format!("A row breaks {what}, {condition}.");
            checks.push(requiring(parse_expr(&condition)?, BROKEN_RULE, &complaint, &table.fields));
        }
        let rows = rows.then(Step::WithColumns(plain), self.job).await?;
        self.steps(rows, [Step::WithColumns(generated)].into_iter().chain(checks)).await
    }
}

/// The columns in this order. Any that a sampled source gains later follows, so that it is noticed.
pub fn in_order(wanted: &[Field], present: &[Field]) -> Step {
    let except = present.iter().map(|field| vec![field.name.clone()]).collect();
    let later = Arc::new(Expr::Star { path: Vec::new(), origin: None, except });
    Step::Select(wanted.iter().map(|field| Expr::named(&field.name)).chain([later]).collect())
}
