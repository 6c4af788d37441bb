//! The definition of a new table.

use super::options::WriteOptions;
use crate::connectors::jdbc::dialect::Dialect;
use crate::error::{Class, Result};
use crate::plan::Field;

pub fn column_type(dialect: &dyn Dialect, Field { name, data_type, .. }: &Field) -> Result<String> {
    dialect.column_type(data_type).ok_or_else(|| {
        let message = format!(
            "The database has no type for the column `{name}` of type {data_type}. Cast it, or use to_json."
        );
        Class::Analysis.error("UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE", message)
    })
}

/// What follows the name in `CREATE TABLE`. `more` goes after the fields' columns.
pub fn definition(options: &WriteOptions, fields: &[Field], more: &str) -> Result<String> {
    let (dialect, rules) = (options.server.dialect(), &options.rules);
    let is_stray = |name: &&String| !fields.iter().any(|field| rules.same_name(&field.name, name));
    if let Some(name) = options.column_types.iter().map(|given| &given.field.name).find(is_stray) {
        let message = format!("createTableColumnTypes names `{name}`, which is not a column.");
        return Err(Class::Analysis.error("UNRESOLVED_COLUMN.WITHOUT_SUGGESTION", message));
    }
    let column = |field: &Field| {
        let mut given = options.column_types.iter();
        let sql_type = match given.find(|given| rules.same_name(&given.field.name, &field.name)) {
            Some(given) => {
                given.sized_text.clone().map_or_else(|| column_type(dialect, &given.field), Ok)?
            }
            None => column_type(dialect, field)?,
        };
        let constraint = if field.nullable { "" } else { " NOT NULL" };
        Ok(format!("{} {sql_type}{constraint}", dialect.quote(&field.name)))
    };
    let columns = fields.iter().map(column).collect::<Result<Vec<_>>>()?;
    Ok(format!("({}{more}) {}\n", columns.join(", "), options.table_options))
}
