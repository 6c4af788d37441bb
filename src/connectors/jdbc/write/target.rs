//! The table that a write finds in place.

use super::options::WriteOptions;
use crate::connectors::jdbc::clock::ClockChange;
use crate::connectors::jdbc::column::{Column, Order};
use crate::connectors::jdbc::connection::Connection;
use crate::connectors::jdbc::dialect::Verdict;
use crate::connectors::jdbc::failure::Refusable;
use crate::connectors::jdbc::relation::Relation;
use crate::error::{Class, Result, near_names};
use crate::functions::Rules;
use crate::plan::{DataType, Field};

/// What a server's catalog says of a table.
#[derive(Clone)]
pub struct TableFacts {
    /// Why it cannot be overwritten, as a clause.
    pub obstacle: Option<&'static str>,
    /// What a new table in its place would lack.
    pub definition: Option<&'static str>,
    /// Whether subscribers follow it, who learn that it was emptied, but not that it was dropped.
    pub is_published: bool,
    pub has_transactions: bool,
    /// Whether a bulk load does to it what `INSERT` does.
    pub takes_bulk_loads: bool,
    /// The columns for which `INSERT` refuses a value, and a bulk load does not.
    pub generated_keys: Vec<String>,
}

pub struct Target {
    pub columns: Vec<Column>,
    pub facts: TableFacts,
    /// Of the session's zone, if a column takes its instants in that.
    pub clock_changes: Vec<ClockChange>,
}

impl Target {
    pub async fn find(connection: &mut Connection, options: &WriteOptions) -> Result<Option<Self>> {
        let (dialect, relation) = (connection.dialect(), Relation::table(&options.table));
        if connection.run(&relation.no_rows()).await.unless(Verdict::MissingTable)?.is_none() {
            return Ok(None);
        }
        let columns = dialect.describe(connection, &relation, DataType::Timestamp).await?;
        let facts = dialect.inspect(connection, &options.table).await?;
        let clock_changes = match columns.iter().any(|it| it.order == Order::SessionInstant) {
            true => dialect.clock_changes(connection).await?,
            false => Vec::new(),
        };
        Ok(Some(Self { columns, facts, clock_changes }))
    }

    /// The table's column for a field. One that matches in case too is preferred.
    pub fn column(&self, field: &Field, rules: &Rules) -> Result<&Column> {
        let (name, columns) = (&field.name, || self.columns.iter());
        let found = columns().find(|column| column.name == *name);
        found.or_else(|| columns().find(|column| rules.same_name(&column.name, name))).ok_or_else(
            || {
                let near = near_names(name, columns().map(|column| column.name.as_str()));
                let message = format!("The table has no column `{name}`. Did you mean {near}?");
                Class::Analysis.error("COLUMN_NOT_DEFINED_IN_TABLE", message)
            },
        )
    }

    /// Whether the table has just these columns, each with a type that takes the field's values.
    pub fn suits(&self, fields: &[Field], rules: &Rules) -> bool {
        let is_held = |field: &Field| {
            self.column(field, rules).is_ok_and(|column| holds(&column.data_type, &field.data_type))
        };
        fields.len() == self.columns.len() && fields.iter().all(is_held)
    }
}

/// A value that is too large is the server's to refuse. This looks for what it would round.
fn holds(column: &DataType, value: &DataType) -> bool {
    use DataType::*;
    match (column, value) {
        (Decimal(_, room), Decimal(_, scale)) => room >= scale,
        (Array { element: room, .. }, Array { element, .. }) => holds(room, element),
        (Double, Float | Integer | Short | Byte) | (Timestamp, TimestampNtz | Date) => true,
        (Decimal(..) | Byte | Short | Integer | Long, _) => {
            value.is_integral() || matches!(value, Decimal(_, 0))
        }
        _ => column == value,
    }
}
