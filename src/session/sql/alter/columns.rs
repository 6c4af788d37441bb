//! Adding columns to a table, and changing what the catalog says of them. No file is rewritten.

use crate::catalog::{Table, TableName};
use crate::error::{Class, Result, near_names};
use crate::formats::short_name;
use crate::plan::{COMMENT_KEY, ColumnChange, DEFAULT_KEY, Field, not_for_files};
use crate::session::sql::Builder;

fn with_text(column: Field, key: &str, text: Option<String>) -> Field {
    match text {
        Some(text) => column.with_metadata_text(key, text),
        None => column.without_metadata(key),
    }
}

pub fn changed(column: Field, change: ColumnChange) -> Result<Field> {
    Ok(match change {
        ColumnChange::Comment(text) => with_text(column, COMMENT_KEY, text),
        ColumnChange::Default(text) => with_text(column, DEFAULT_KEY, text),
        ColumnChange::Nullable(_) => return Err(not_for_files("change NOT NULL")),
        ColumnChange::Definition(new) => {
            let (old_type, new_type) = (column.declared_type(), new.declared_type());
            if new.name.to_lowercase() != column.name.to_lowercase() || old_type != new_type {
                let message = format!(
                    "`{}` {old_type} cannot become `{}` {new_type}, since the files stay as they \
                     are. Write a new table from a query.",
                    column.name, new.name
                );
                return Err(Class::Analysis.error("NOT_SUPPORTED_CHANGE_COLUMN", message));
            }
            let given = [COMMENT_KEY, DEFAULT_KEY].map(|key| Some((key, new.metadata_text(key)?)));
            let given = given.into_iter().flatten();
            given
                .fold(column, |column, (key, text)| column.with_metadata_text(key, text.to_owned()))
        }
    })
}

impl Builder<'_> {
    pub(super) async fn add_columns(
        &self,
        name: &TableName,
        table: Table,
        columns: Vec<Field>,
    ) -> Result<Table> {
        if matches!(short_name(&table.format).as_str(), "text" | "binaryfile") {
            let message = format!("The files of {name} have no room for another column.");
            return Err(Class::Analysis.error("_LEGACY_ERROR_TEMP_1260", message));
        }
        let mut fields = table.fields()?;
        for column in columns {
            if !column.nullable {
                let message =
                    format!("`{}` cannot be NOT NULL: the old rows lack it.", column.name);
                return Err(Class::Analysis.error("_LEGACY_ERROR_TEMP_1052", message));
            }
            fields.push(self.with_missing_default(column, &table).await?);
        }
        let table = self.with_fields(name, table, &fields)?;
        self.check_format(&table).await?;
        self.check_defaults(name, &table).await.map(|()| table)
    }

    pub(super) async fn change_columns(
        &self,
        name: &TableName,
        table: Table,
        changes: Vec<(String, ColumnChange)>,
    ) -> Result<Table> {
        let (mut fields, context) = (table.fields()?, self.context());
        for (column, change) in changes {
            let Some(at) = fields.iter().position(|it| context.rules.same_name(&it.name, &column))
            else {
                let near = near_names(&column, fields.iter().map(|field| field.name.as_str()));
                let message = format!("{name} has no column `{column}`. Did you mean {near}?");
                return Err(Class::Analysis.error("UNRESOLVED_COLUMN.WITH_SUGGESTION", message));
            };
            if at >= fields.len() - table.partition_by.len() {
                let message = format!("`{column}` is a partition column, which cannot change.");
                return Err(Class::Analysis.error("CANNOT_ALTER_PARTITION_COLUMN", message));
            }
            fields[at] = changed(fields[at].clone(), change)?;
        }
        let table = self.with_fields(name, table, &fields)?;
        self.check_defaults(name, &table).await.map(|()| table)
    }
}
