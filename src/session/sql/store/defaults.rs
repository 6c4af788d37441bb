//! A column's DEFAULT: what an insert gives it, and what files give that are older than the column.

use arrow::array::{Array, ArrayRef, AsArray};

use super::partitions::NamedPartitions;
use crate::catalog::{Table, TableName};
use crate::error::{Class, Error, Result};
use crate::formats::short_name;
use crate::plan::{
    DEFAULT_KEY, DataType, Expr, ExprRef, Field, Insert, MISSING_DEFAULT_KEY, Matching, Tree,
};
use crate::session::Frame;
use crate::session::sql::Builder;
use crate::sql::{parse_expr, string_literal};

/// What a column gets where an insert leaves it out.
pub fn default_of(column: &Field) -> Result<ExprRef> {
    let value = column.metadata_text(DEFAULT_KEY).map_or_else(|| Ok(Expr::null()), parse_expr)?;
    // As in Spark, a text may spell a default of any type.
    let is_text =
        matches!(&*value, Expr::Literal(literal) if literal.data_type == DataType::String);
    Ok(if is_text { value.cast(column.data_type.clone()) } else { value })
}

pub fn is_keyword(expr: &Expr) -> bool {
    matches!(expr, Expr::Column { path, .. } if path.len() == 1 && path[0].eq_ignore_ascii_case("default"))
}

/// The values of a row or a select list, with the columns' defaults in place of the word.
fn filled(values: &[ExprRef], columns: &[&Field]) -> Result<Vec<ExprRef>> {
    let fill = |(at, expr): (usize, &ExprRef)| {
        let (value, name) = match &**expr {
            Expr::Alias { value, name, .. } => (value, name.as_str()),
            _ => (expr, "DEFAULT"),
        };
        match columns.get(at) {
            Some(column) if is_keyword(value) => {
                Ok(default_of(column)?.cast(column.data_type.clone()).aliased(name))
            }
            _ if !is_keyword(value) && value.any(&is_keyword) => {
                let message = "DEFAULT must stand alone for a column's value.";
                Err(Class::Analysis.error("DEFAULT_PLACEMENT_INVALID", message))
            }
            _ => Ok(expr.clone()),
        }
    };
    values.iter().enumerate().map(fill).collect()
}

impl Builder<'_> {
    /// An insert's query, with values where its VALUES, or a SELECT with no FROM, says DEFAULT.
    pub(super) fn with_defaults(
        &self,
        query: &Tree,
        insert: &Insert,
        fields: &[Field],
    ) -> Result<Tree> {
        let context = self.context();
        let is_named = |field: &Field, name: &String| context.rules.same_name(&field.name, name);
        let is_constant = |field: &Field| {
            insert.partition.iter().any(|(name, value)| value.is_some() && is_named(field, name))
        };
        let columns: Vec<_> = match &insert.matching {
            Matching::ByName => return Ok(query.clone()),
            Matching::ByPosition => fields.iter().filter(|field| !is_constant(field)).collect(),
            Matching::Listed(names) => {
                names.iter().map_while(|name| fields.iter().find(|it| is_named(it, name))).collect()
            }
        };
        let mut query = query.clone();
        if let Some(values) = query.values_mut().filter(|values| values.any(&is_keyword))
            && let Some(("inline", [array])) = values.as_call()
            && let Some(("array", rows)) = array.as_call()
        {
            let row = |row: &ExprRef| match row.as_call() {
                Some(("struct", members)) => Ok(Expr::call("struct", filled(members, &columns)?)),
                _ => Ok(row.clone()),
            };
            let rows = rows.iter().map(row).collect::<Result<Vec<_>>>()?;
            *values = Expr::call("inline", [Expr::call("array", rows)]);
        }
        if let Tree::Select(select) = &mut query {
            // A table's column may be called `default`, and then goes first.
            let has_such_column = fields.iter().any(|it| it.name.eq_ignore_ascii_case("default"));
            let has_star = select.query.outputs.iter().any(|it| matches!(**it, Expr::Star { .. }));
            if select.from.is_one_row() && !has_such_column && !has_star {
                select.query.outputs = filled(&select.query.outputs, &columns)?;
            }
        }
        Ok(query)
    }

    async fn constant(&self, value: ExprRef) -> Result<Frame> {
        self.build(&Tree::of_row(vec![value])).await
    }

    async fn value_of(&self, value: ExprRef) -> Result<ArrayRef> {
        let batches = self.constant(value).await?.collect(self.job).await?.batches;
        let row = batches.iter().find(|batch| batch.num_rows() > 0);
        row.map(|row| row.column(0).clone()).ok_or_else(|| Error::internal("a constant had no row"))
    }

    /// Each default must be a constant that fits its column.
    pub async fn check_defaults(&self, name: &TableName, table: &Table) -> Result<()> {
        for column in table.fields()?.iter().filter(|it| it.metadata_text(DEFAULT_KEY).is_some()) {
            let matching = Matching::Listed(vec![column.name.clone()]);
            let try_default = async {
                let (value, named) =
                    (self.constant(default_of(column)?).await?, NamedPartitions(Vec::new()));
                self.as_rows_of(&value, &matching, (name, table), &named)
                    .await?
                    .collect(self.job)
                    .await
            };
            let is_misfit = |it: &str| {
                ["INCOMPATIBLE", "CAST_INVALID"].iter().any(|start| it.starts_with(start))
            };
            try_default.await.map_err(|error| match error.condition().is_some_and(is_misfit) {
                true => Class::Analysis.error("INVALID_DEFAULT_VALUE.DATA_TYPE", error),
                false => error,
            })?;
        }
        Ok(())
    }

    /// A column that a table's files may lack. Those give its default, as that is at this moment.
    pub async fn with_missing_default(&self, column: Field, table: &Table) -> Result<Field> {
        let Some(text) = column.metadata_text(DEFAULT_KEY) else { return Ok(column) };
        if short_name(&table.format) != "parquet" {
            let (name, format) = (&column.name, &table.format);
            return Err(Error::unsupported(format!(
                "a DEFAULT for {format} files that may lack the column `{name}`. Add the column \
                 without one, and then use ALTER COLUMN ... SET DEFAULT"
            )));
        }
        let value = default_of(&column)?.cast(column.data_type.clone());
        let printed = async |value: ExprRef| -> Result<String> {
            let texts = self.value_of(value.cast(DataType::String)).await?;
            let text = texts.as_string::<i32>().iter().flatten().next();
            Ok(text.map_or_else(|| "NULL".to_owned(), string_literal))
        };
        let fixed = match &column.data_type {
            DataType::Timestamp => {
                let micros = printed(Expr::call("unix_micros", [value])).await?;
                format!("timestamp_micros(CAST({micros} AS BIGINT))")
            }
            other if other.is_nested() || *other == DataType::Binary => text.to_owned(),
            other => format!("CAST({} AS {})", printed(value).await?, other.sql()),
        };
        Ok(column.with_metadata_text(MISSING_DEFAULT_KEY, fixed))
    }

    /// By name, the values other than null that columns have in files that lack them.
    pub async fn missing_defaults(&self, table: &Table) -> Result<Vec<(String, ArrayRef)>> {
        let mut defaults = Vec::new();
        for column in table.fields()? {
            let Some(text) = column.metadata_text(MISSING_DEFAULT_KEY) else { continue };
            let value =
                Box::pin(self.value_of(parse_expr(text)?.cast(column.data_type.nullable())))
                    .await?;
            defaults.extend((value.logical_null_count() == 0).then_some((column.name, value)));
        }
        Ok(defaults)
    }
}
