//! Fitting rows to a table: which value goes into which column, and which types may.

use std::sync::Arc;

use datafusion::common::ScalarValue;

use super::defaults::default_of;
use super::nested::{changed_array, changed_map, item, key, member, rebuilt_struct};
use super::partitions::NamedPartitions;
use crate::catalog::{Table, TableName};
use crate::error::{Class, Error, Result};
use crate::functions::Rules;
use crate::plan::{DataType, Expr, ExprRef, Field, Matching, Step};
use crate::resolve::Context;
use crate::session::Frame;
use crate::session::sql::Builder;
use crate::settings::ANSI;
use crate::values::cast::castable;

const POLICY: &str = "spark.sql.storeAssignmentPolicy";

/// The conversions of the ANSI policy, between types that are not nested.
fn is_assignable(from: &DataType, to: &DataType) -> bool {
    match (from, to) {
        (DataType::Null, _) => true,
        (_, DataType::String) => !from.is_nested(),
        (DataType::Time(_), DataType::Time(_)) => true,
        (DataType::DayTime(..), DataType::DayTime(..)) => true,
        (DataType::YearMonth(..), DataType::YearMonth(..)) => true,
        _ => {
            from == to
                || (from.is_numeric() && to.is_numeric())
                || (from.is_datetime() && to.is_datetime())
        }
    }
}

struct Assignment<'a> {
    table: &'a TableName,
    rules: &'a Rules,
    matching: &'a Matching,
    /// Whether any cast will do, and gives null for a value that does not fit.
    is_legacy: bool,
}

impl Assignment<'_> {
    fn refusal(&self, condition: &'static str, problem: String) -> Error {
        Class::Analysis.error(condition, format!("Cannot write to {}: {problem}.", self.table))
    }

    /// The column that each of the `given` goes into, out of the `open` ones.
    fn targets(&self, given: &[Field], open: &[&Field]) -> Result<Vec<String>> {
        let names: Vec<_> = match self.matching {
            Matching::ByPosition => open.iter().map(|field| &field.name).collect(),
            Matching::ByName => given.iter().map(|field| &field.name).collect(),
            Matching::Listed(names) => names.iter().collect(),
        };
        let taken = names.len().min(open.len());
        if given.len() != taken {
            let condition = match given.len() > taken {
                true => "INSERT_COLUMN_ARITY_MISMATCH.TOO_MANY_DATA_COLUMNS",
                false => "INSERT_COLUMN_ARITY_MISMATCH.NOT_ENOUGH_DATA_COLUMNS",
            };
            let problem =
                format!("it takes {taken} columns here, but the rows have {}", given.len());
            return Err(self.refusal(condition, problem));
        }
        let mut targets = Vec::new();
        for name in names {
            let found = open.iter().find(|field| self.rules.same_name(&field.name, name));
            let Some(column) = found.map(|field| field.name.clone()) else {
                let condition = match self.matching {
                    Matching::ByName => "INCOMPATIBLE_DATA_FOR_TABLE.EXTRA_COLUMNS",
                    _ => "UNRESOLVED_COLUMN.WITH_SUGGESTION",
                };
                return Err(self.refusal(condition, format!("it takes no column `{name}` here")));
            };
            if targets.contains(&column) {
                let problem = format!("the column `{name}` is given twice");
                return Err(self.refusal("COLUMN_ALREADY_EXISTS", problem));
            }
            targets.push(column);
        }
        Ok(targets)
    }

    /// Checks the types, and puts the fields of structs in the order that a cast needs. `None` if
    /// they are in it.
    #[recursive::recursive]
    fn arranged(
        &self,
        value: &ExprRef,
        from: &DataType,
        to: &DataType,
        path: &str,
    ) -> Result<Option<ExprRef>> {
        match (from, to) {
            (DataType::Array { element: a, .. }, DataType::Array { element: b, .. }) => {
                Ok(changed_array(value, self.arranged(&item(), a, b, path)?))
            }
            (DataType::Map { key: k, value: a, .. }, DataType::Map { key: l, value: b, .. }) => {
                let keys = self.arranged(&key(), k, l, path)?;
                Ok(changed_map(value, keys, self.arranged(&item(), a, b, path)?))
            }
            (DataType::Struct(given), DataType::Struct(wanted)) => {
                self.arranged_struct(value, given, wanted, path)
            }
            _ if is_assignable(from, to) || (self.is_legacy && castable(from, to, false)) => {
                Ok(None)
            }
            _ => Err(self.refusal(
                "INCOMPATIBLE_DATA_FOR_TABLE.CANNOT_SAFELY_CAST",
                format!(
                    "`{path}` holds {}, and {} needs a cast to go into it",
                    to.sql(),
                    from.sql()
                ),
            )),
        }
    }

    fn arranged_struct(
        &self,
        value: &ExprRef,
        given: &[Field],
        wanted: &[Field],
        path: &str,
    ) -> Result<Option<ExprRef>> {
        let condition = match self.matching {
            Matching::ByPosition => "INCOMPATIBLE_DATA_FOR_TABLE.STRUCT_MISSING_FIELDS",
            _ => "INCOMPATIBLE_DATA_FOR_TABLE.CANNOT_FIND_DATA",
        };
        let (mut members, mut is_changed) = (Vec::new(), false);
        for (place, Field { name, data_type, .. }) in wanted.iter().enumerate() {
            let found = match self.matching {
                Matching::ByName => {
                    given.iter().position(|field| self.rules.same_name(&field.name, name))
                }
                _ => (place < given.len()).then_some(place),
            };
            let path = format!("{path}.{name}");
            let at =
                found.ok_or_else(|| self.refusal(condition, format!("the rows lack `{path}`")))?;
            let source = &given[at];
            let changed =
                self.arranged(&member(value, &source.name), &source.data_type, data_type, &path)?;
            is_changed |= at != place || changed.is_some();
            members.push((source.name.as_str(), changed));
        }
        if given.len() > wanted.len() {
            let problem = format!("`{path}` has {} fields, not {}", wanted.len(), given.len());
            return Err(self.refusal("INCOMPATIBLE_DATA_FOR_TABLE.EXTRA_STRUCT_FIELDS", problem));
        }
        Ok(is_changed.then(|| rebuilt_struct(value, members)))
    }
}

impl Builder<'_> {
    pub(super) fn context_with_ansi(&self, ansi: bool) -> Result<Arc<Context>> {
        let settings = self.settings().with(ANSI, &ansi.to_string());
        Ok(Arc::new(Context::new(&settings)?.in_database(&self.database)))
    }

    /// For the casts into a table. The policy, and not ANSI mode, says what becomes of a value that
    /// does not fit.
    pub fn assignment_context(&self) -> Result<Arc<Context>> {
        match self.settings().get(POLICY).unwrap_or("ANSI").to_uppercase().trim() {
            "ANSI" => self.context_with_ansi(true),
            "LEGACY" => self.context_with_ansi(false),
            other => Err(Error::unsupported(format!("{POLICY}={other}"))),
        }
    }

    /// The rows with the table's columns and types.
    pub(super) async fn as_rows_of(
        &self,
        rows: &Frame,
        matching: &Matching,
        (name, table): (&TableName, &Table),
        named: &NamedPartitions,
    ) -> Result<Frame> {
        let context = self.assignment_context()?;
        let is_legacy = !context.rules.ansi;
        let assignment = Assignment { table: name, rules: &context.rules, matching, is_legacy };
        let constant = |column: &Field| {
            let (_, constant) =
                named.0.iter().find(|(key, _)| context.rules.same_name(key, &column.name))?;
            Some(Expr::literal(ScalarValue::Utf8(constant.clone()?), DataType::String))
        };
        let (given, columns) = (rows.fields(self.job).await?, table.fields()?);
        let open: Vec<_> = columns.iter().filter(|column| constant(column).is_none()).collect();
        let targets = assignment.targets(&given, &open)?;
        let (mut converted, mut checked) = (Vec::new(), Vec::new());
        for column in &columns {
            let (Field { name, data_type, .. }, own) = (column, Expr::named(&column.name));
            let value = match (targets.iter().position(|target| target == name), constant(column)) {
                (Some(at), _) => assignment
                    .arranged(&own, &given[at].data_type, data_type, name)?
                    .unwrap_or_else(|| own.clone()),
                (None, Some(constant)) => constant,
                (None, None) => default_of(column)?,
            };
            converted.push(value.cast(data_type.clone()).aliased(name));
            let value = self.with_lengths_checked(own, column)?;
            let metadata = column.metadata.clone();
            checked.push(Arc::new(Expr::Alias { value, name: name.clone(), metadata }));
        }
        let renamed = rows.then(Step::RenameAll(targets), self.job).await?;
        renamed
            .then_under(Step::Select(converted), &context)?
            .then_under(Step::Select(checked), &context)
    }
}
