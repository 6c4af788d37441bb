//! The table that a write finds in place.

use crate::connectors::jdbc::column::Column;
use crate::connectors::jdbc::connection::Connection;
use crate::connectors::jdbc::mysql;
use crate::connectors::jdbc::options::Relation;
use crate::connectors::jdbc::server::Dialect;
use crate::error::{Class, Result, near_names};
use crate::functions::Rules;
use crate::plan::{DataType, Field};

use super::options::WriteOptions;

pub struct Target {
    pub columns: Vec<Column>,
    pub is_view: bool,
    pub is_partitioned: bool,
    pub has_indexes: bool,
    pub has_transactions: bool,
    /// Whether another MySQL table has a foreign key to it.
    pub is_referenced: bool,
}

impl Target {
    pub async fn find(connection: &mut Connection, options: &WriteOptions) -> Result<Option<Self>> {
        let (table, relation) = (&options.table, Relation::table(&options.table));
        match connection.run(&relation.no_rows()).await {
            Err(failure) if failure.is_missing_table() => return Ok(None),
            outcome => outcome?,
        };
        let columns = connection.describe(&relation, DataType::Timestamp).await?;
        Ok(Some(match connection.dialect() {
            Dialect::MySql => {
                let engine = mysql::engine(connection, table).await?;
                let keys = connection.run(&format!("SHOW KEYS FROM {table}")).await?;
                Self {
                    columns,
                    is_view: engine.is_none(),
                    is_partitioned: false,
                    has_indexes: !keys.is_empty(),
                    has_transactions: engine.is_none_or(|engine| engine == "InnoDB"),
                    is_referenced: mysql::is_referenced(connection, table).await?,
                }
            }
            Dialect::Postgres => {
                let facts = "SELECT relkind::text, EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid)::text \
                    FROM pg_class c WHERE oid = to_regclass($1)";
                let facts = connection.run_with(facts, &[table.as_str().into()]).await?;
                let facts = facts.into_iter().next().unwrap_or_default();
                Self {
                    columns,
                    is_view: matches!(facts.at(0), "v" | "m"),
                    is_partitioned: facts.at(0) == "p",
                    has_indexes: facts.at(1) == "true",
                    has_transactions: true,
                    is_referenced: false,
                }
            }
        }))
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
