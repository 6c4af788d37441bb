//! A new table's entry, from what a statement or a writer says of it.

use super::hive::store_as_hive;
use super::properties::change_properties;
use crate::catalog::{ENTRIES_FOLDER, Table, TableName};
use crate::connectors::{Connector, delta};
use crate::error::{Class, Error, Result};
use crate::formats::{FileWrite, short_name};
use crate::plan::{Buckets, DataType, Field, PropertyChange, ReadRequest, TableSpec};
use crate::session::sql::Builder;
use crate::session::sql::tables::FILE_FORMATS;
use crate::settings::DEFAULT_FORMAT;

impl Builder<'_> {
    /// The entry for a new table that has no columns yet.
    pub async fn define_table(&self, name: &TableName, mut spec: TableSpec) -> Result<Table> {
        let is_hive = spec.is_hive();
        let paths = spec.options.extract_if(.., |(key, _)| key.eq_ignore_ascii_case("path"));
        let path = paths.last().map(|(_, path)| path);
        if path.is_none() && name.table.eq_ignore_ascii_case(ENTRIES_FOLDER) {
            let message = format!("`{ENTRIES_FOLDER}` is the catalog's own folder.");
            return Err(Class::Analysis.error("INVALID_SCHEMA_OR_RELATION_NAME", message));
        }
        let mut table = Table {
            location: self
                .location_in(&name.database, path.as_deref().unwrap_or(&name.table))
                .await?,
            is_managed: path.is_none(),
            options: spec.options,
            schema: DataType::struct_of([]).to_json(),
            partition_by: spec.partition_by,
            buckets: spec.buckets,
            comment: spec.comment,
            ..Table::default()
        };
        if is_hive {
            store_as_hive(&mut table, spec.serde_properties, &self.hadoop())?;
        } else {
            let settings = self.settings();
            let format = spec.format.as_deref().or(settings.get(DEFAULT_FORMAT));
            table.format = file_format(format.unwrap_or_default())?;
        }
        change_properties(&mut table, PropertyChange::setting(spec.properties))?;
        Ok(table)
    }

    /// The table with these columns, its partition columns last. As in Spark, all may hold null.
    pub fn with_fields(&self, name: &TableName, table: Table, fields: &[Field]) -> Result<Table> {
        let configuration = self.session.configuration();
        let spelt_as_declared = |key: &String| {
            let is_key = |field: &&Field| configuration.context.rules.same_name(&field.name, key);
            fields.iter().find(is_key).map(|field| field.name.clone()).ok_or_else(|| {
                let message =
                    format!("`{key}` is not a column of {name}, so no rows can be placed by it.");
                Class::Analysis.error("COLUMN_NOT_DEFINED_IN_TABLE", message)
            })
        };
        let spelt =
            |names: &[String]| names.iter().map(spelt_as_declared).collect::<Result<Vec<_>>>();
        let partition_by = spelt(&table.partition_by)?;
        let checked = |buckets: &Buckets| {
            let (columns, sorted_by) = (spelt(&buckets.columns)?, spelt(&buckets.sorted_by)?);
            if let Some(key) = columns.iter().chain(&sorted_by).find(|it| partition_by.contains(it))
            {
                let message = format!("`{key}` is a partition column, so buckets cannot go by it.");
                return Err(Class::Analysis.error("_LEGACY_ERROR_TEMP_1166", message));
            }
            Ok(Buckets { count: buckets.count, columns, sorted_by })
        };
        let buckets = table.buckets.as_ref().map(checked).transpose()?;
        let mut names = std::collections::HashSet::new();
        let is_repeated = |field: &&Field| match configuration.context.rules.case_sensitive {
            true => !names.insert(field.name.clone()),
            false => !names.insert(field.name.to_lowercase()),
        };
        if let Some(field) = fields.iter().find(is_repeated) {
            let message = format!("The column `{}` appears twice in {name}.", field.name);
            return Err(Class::Analysis.error("COLUMN_ALREADY_EXISTS", message));
        }
        let mut ordered = fields.to_vec();
        ordered.sort_by_key(|field| partition_by.iter().position(|key| *key == field.name));
        let schema = DataType::struct_of(ordered).nullable().to_json();
        Ok(Table { schema, partition_by, buckets, ..table })
    }

    /// Whether the format can write the columns as the table partitions them, and read them back.
    pub async fn check_format(&self, table: &Table) -> Result<()> {
        let write = FileWrite {
            format: table.format.clone(),
            fields: table.fields()?,
            partition_by: table.partition_by.clone(),
            is_bucketed: false,
            is_logged: false,
            options: table.options(),
            settings: self.settings(),
        };
        write.check()?;
        let mut stored = write.fields;
        stored.retain(|field| !table.partition_by.contains(&field.name));
        let no_files = ReadRequest {
            format: Some(write.format),
            paths: Vec::new(),
            schema: Some(stored),
            options: write.options.iter().filter(|(key, _)| *key != "path").collect(),
        };
        self.session.read(&no_files, self.job).await.map(drop)
    }
}

fn file_format(format: &str) -> Result<String> {
    if FILE_FORMATS.contains(&short_name(format).as_str()) || delta::is_format(format) {
        return Ok(format.to_owned());
    }
    let advice = match Connector::of_format(format) {
        Some(_) => "Use CREATE TEMP VIEW ... USING to read, and save() to write",
        None => "A table's format is delta, parquet, orc, avro, csv, json, xml or text",
    };
    Err(Error::unsupported(format!("a table in the format {format}. {advice}")))
}
