//! From a clause's assignments to whole rows.
//!
//! Values are computed first, as the session's settings have it, into columns that are called slots.
//! The casts into the table then go by the policy for assignments.

use super::DeltaTable;
use super::complete::Fitter;
use crate::connectors::delta::Definition;
use crate::error::{Class, Error, Result, near_names};
use crate::functions::Rules;
use crate::plan::{DataType, Expr, ExprRef, Field, GENERATION_KEY, Name, Step};
use crate::session::Frame;
use crate::session::sql::Builder;
use crate::session::sql::store::nested::member;
use crate::session::sql::store::{default_of, is_keyword};

/// Values, each to become a column.
#[derive(Default)]
pub struct Slots(Vec<ExprRef>);

impl Slots {
    /// A value that may fail is computed only where the guard holds.
    fn add(&mut self, value: ExprRef, guard: Option<&ExprRef>) -> usize {
        let value = match guard.filter(|_| !matches!(*value, Expr::Column { .. })) {
            Some(guard) => Expr::call("if", [guard.clone(), value, Expr::null()]),
            None => value,
        };
        self.0.push(value);
        self.0.len() - 1
    }

    pub fn columns(&self) -> impl Iterator<Item = ExprRef> {
        self.0.iter().enumerate().map(|(at, value)| value.clone().aliased(&slot_name(at)))
    }
}

fn slot_name(at: usize) -> String {
    format!("slot {at}")
}

/// What a clause makes of one column.
struct Column {
    field: Field,
    /// The slot of its old value, if that is needed.
    old: Option<usize>,
    /// The paths inside it that get values, with their slots.
    assigned: Vec<(Name, usize)>,
}

pub struct Assignments {
    columns: Vec<Column>,
    /// Whether a struct may lack fields.
    fills: bool,
}

fn no_column(path: &[String], fields: &[Field]) -> Error {
    let name = path.join(".");
    let near = near_names(&name, fields.iter().map(|field| field.name.as_str()));
    Class::Analysis.error(
        "UNRESOLVED_COLUMN.WITH_SUGGESTION",
        format!("There is no column `{name}` to set. Did you mean {near}?"),
    )
}

impl DeltaTable {
    /// A path without the table's name or alias in front.
    pub(super) fn unqualified<'p>(&self, path: &'p [String], rules: &Rules) -> &'p [String] {
        let starts_with_qualifier = |length: &usize| {
            let own = &self.qualifier[self.qualifier.len() - length..];
            own.iter().zip(path).all(|(a, b)| rules.same_name(a, b))
        };
        let length =
            (1..path.len().min(self.qualifier.len() + 1)).rev().find(starts_with_qualifier);
        &path[length.unwrap_or(0)..]
    }
}

/// What the assignments of one clause are about.
pub struct Subject<'a> {
    pub table: &'a DeltaTable,
    pub definition: &'a Definition,
    /// The columns of the row that is updated. An insert has none.
    pub old: &'a [Field],
    pub fills: bool,
    pub rules: &'a Rules,
}

impl Assignments {
    pub fn new(
        given: &[(Name, ExprRef)],
        subject: &Subject,
        slots: &mut Slots,
        guard: Option<&ExprRef>,
    ) -> Result<Self> {
        let Subject { table, definition, old, fills, rules } = *subject;
        let mut assigned = vec![Vec::new(); definition.fields.len()];
        for (path, value) in given {
            let position = |path: &[String]| {
                definition.fields.iter().position(|it| rules.same_name(&it.name, &path[0]))
            };
            let readings = [table.unqualified(path, rules), path];
            let found = readings.into_iter().find_map(|path| Some((position(path)?, path)));
            let (at, path) = found.ok_or_else(|| no_column(path, &definition.fields))?;
            let is_default = is_keyword(value)
                && matches!(**value, Expr::Column { origin: None, .. })
                && position(&["default".to_owned()]).is_none();
            let value = match &definition.fields[at] {
                field if is_default && field.metadata_text(GENERATION_KEY).is_some() => continue,
                field if is_default && path.len() == 1 => default_of(field)?,
                _ => value.clone(),
            };
            assigned[at].push((path[1..].to_vec(), slots.add(value, guard)));
        }
        let mut columns = Vec::new();
        for (field, assigned) in definition.fields.iter().zip(assigned) {
            let is_struct = matches!(field.data_type, DataType::Struct(_));
            let needs_old = match &assigned[..] {
                [] => field.metadata_text(GENERATION_KEY).is_none(),
                [(path, _)] if path.is_empty() => fills && is_struct,
                _ => true,
            };
            let has_old = needs_old && old.iter().any(|it| it.name == field.name);
            let old =
                has_old.then(|| slots.add(table.column(std::slice::from_ref(&field.name)), None));
            // The table fills in the others.
            if old.is_some() || !assigned.is_empty() {
                columns.push(Column { field: field.clone(), old, assigned });
            }
        }
        Ok(Self { columns, fills })
    }
}

struct Values<'a> {
    slots: &'a [Field],
    fitter: Fitter<'a>,
}

impl Values<'_> {
    fn fitted(
        &self,
        slot: usize,
        to: &DataType,
        fitter: &Fitter,
        old: Option<&ExprRef>,
    ) -> Result<ExprRef> {
        let name = slot_name(slot);
        let from = self
            .slots
            .iter()
            .find(|it| it.name == name)
            .ok_or_else(|| Error::internal("a slot is gone"))?;
        fitter.fit(&Expr::named(&name), &from.data_type, to, old)
    }

    #[recursive::recursive]
    fn of(
        &self,
        field: &Field,
        old: Option<ExprRef>,
        assigned: &[(&[String], usize)],
    ) -> Result<ExprRef> {
        let fields = match (assigned, &field.data_type) {
            ([], to) => return Ok(old.unwrap_or_else(|| Expr::null().cast(to.nullable()))),
            ([([], slot)], to) => return self.fitted(*slot, to, &self.fitter, old.as_ref()),
            _ if assigned.iter().any(|(path, _)| path.is_empty()) => {
                let message = format!("`{}` is set twice, or both whole and in part.", field.name);
                return Err(Class::Analysis.error("DELTA_CONFLICT_SET_COLUMN", message));
            }
            (_, DataType::Struct(fields)) => fields,
            (_, other) => {
                let message = format!(
                    "`{}` is {}, and only a struct has fields to set.",
                    field.name,
                    other.sql()
                );
                return Err(
                    Class::Analysis.error("DELTA_UNSUPPORTED_FIELD_UPDATE_NON_STRUCT", message)
                );
            }
        };
        let is_of =
            |path: &[String], field: &Field| self.fitter.rules.same_name(&path[0], &field.name);
        if let Some((path, _)) =
            assigned.iter().find(|(path, _)| !fields.iter().any(|it| is_of(path, it)))
        {
            return Err(no_column(path, fields));
        }
        let mut members = Vec::new();
        for inner in fields.iter() {
            let own = assigned
                .iter()
                .filter(|(path, _)| is_of(path, inner))
                .map(|(path, slot)| (&path[1..], *slot));
            let value = self.of(
                inner,
                old.as_ref().map(|old| member(old, &inner.name)),
                &Vec::from_iter(own),
            )?;
            members.extend([Expr::literal(inner.name.as_str(), DataType::String), value]);
        }
        Ok(Expr::call("named_struct", members))
    }
}

impl Builder<'_> {
    /// The table's new rows, from rows that have the slots.
    pub(super) async fn assigned_rows(
        &self,
        rows: &Frame,
        assignments: &Assignments,
        table: &Definition,
    ) -> Result<Frame> {
        let (slots, context) = (rows.known_fields()?, self.assignment_context()?);
        let fitter = |fills| Fitter { rules: &context.rules, fills };
        let values = Values { slots: &slots, fitter: fitter(assignments.fills) };
        let column = |Column { field, old, assigned }: &Column| {
            let old = old
                .map(|slot| values.fitted(slot, &field.data_type, &fitter(true), None))
                .transpose()?;
            let assigned: Vec<_> = assigned.iter().map(|(path, slot)| (&path[..], *slot)).collect();
            Ok(values.of(field, old, &assigned)?.aliased(&field.name))
        };
        let columns = assignments.columns.iter().map(column).collect::<Result<_>>()?;
        let rows =
            self.completed(&rows.then_under(Step::Select(columns), &context)?, table).await?;
        self.steps(
            rows,
            [Step::Select(table.fields.iter().map(|it| Expr::named(&it.name)).collect())],
        )
        .await
    }
}
