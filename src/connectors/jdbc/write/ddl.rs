//! The definition of a new table.

use super::options::WriteOptions;
use crate::connectors::jdbc::connection::Connection;
use crate::connectors::jdbc::server::Dialect::{self, MySql, Postgres};
use crate::error::{Class, Result};
use crate::plan::{DataType, Field};

/// Spark's types, except that MySQL's times and bytes are wide enough for every value.
fn sql_type(dialect: Dialect, data_type: &DataType) -> Option<String> {
    let either =
        |mysql: &str, postgres: &str| if dialect == MySql { mysql } else { postgres }.to_owned();
    Some(match data_type {
        DataType::Boolean => either("BIT(1)", "BOOLEAN"),
        DataType::Byte => either("TINYINT", "SMALLINT"),
        DataType::Short => "SMALLINT".to_owned(),
        DataType::Integer => "INTEGER".to_owned(),
        DataType::Long => "BIGINT".to_owned(),
        DataType::Float => either("FLOAT", "FLOAT4"),
        DataType::Double => "DOUBLE PRECISION".to_owned(),
        DataType::Decimal(precision, scale) => format!("DECIMAL({precision},{scale})"),
        DataType::String => either("LONGTEXT", "TEXT"),
        DataType::Binary => either("LONGBLOB", "BYTEA"),
        DataType::Date => "DATE".to_owned(),
        DataType::Timestamp => either("DATETIME(6)", "TIMESTAMPTZ"),
        DataType::TimestampNtz => either("DATETIME(6)", "TIMESTAMP"),
        DataType::Array { element, .. } if dialect == Postgres => {
            sql_type(dialect, element)? + "[]"
        }
        _ => return None,
    })
}

pub fn column_type(dialect: Dialect, Field { name, data_type, .. }: &Field) -> Result<String> {
    sql_type(dialect, data_type).ok_or_else(|| {
        let message = format!(
            "The database has no type for the column `{name}` of type {data_type}. Cast it, or use to_json."
        );
        Class::Analysis.error("UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE", message)
    })
}

/// What goes between the brackets of `CREATE TABLE`.
pub fn column_list(options: &WriteOptions, fields: &[Field]) -> Result<String> {
    let (dialect, rules) = (options.server.dialect, &options.rules);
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
    Ok(fields.iter().map(column).collect::<Result<Vec<_>>>()?.join(", "))
}

/// Neither server takes a parameter here.
pub async fn set_comment(connection: &mut Connection, table: &str, comment: &str) -> Result<()> {
    let quoted = comment.replace('\'', "''");
    let escaped = quoted.replace('\\', "\\\\");
    let statement = match connection.dialect() {
        Postgres => format!("COMMENT ON TABLE {table} IS E'{escaped}'"),
        MySql => {
            let modes = connection.first("SELECT @@sql_mode").await?;
            let text = if modes.at(0).contains("NO_BACKSLASH_ESCAPES") { quoted } else { escaped };
            format!("ALTER TABLE {table} COMMENT = '{text}'")
        }
    };
    connection.run(&statement).await?;
    Ok(())
}
