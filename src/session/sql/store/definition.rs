//! A new table's entry, from what a statement or a writer says of it.

use super::{HIVE_BY_DEFAULT, OVERWRITE_MODE};
use crate::catalog::{ENTRIES_FOLDER, Table, TableName};
use crate::connectors::Connector;
use crate::error::{Class, Error, Result};
use crate::formats::{FileWrite, short_name};
use crate::plan::{DataType, Field, HIVE_FILE_FORMAT, ReadRequest, TableSpec};
use crate::session::sql::Builder;
use crate::session::sql::tables::FILE_FORMATS;
use crate::settings::{DEFAULT_FORMAT, Options};

/// Properties that Spark reserves for what a clause says.
const RESERVED_PROPERTIES: [&str; 5] = ["external", "location", "owner", "path", "provider"];

/// How the keys start of properties that change what is read or may be written, each with the value
/// that changes nothing. Any other property is a note.
const REFUSED_PROPERTIES: [(&str, &str); 9] = [
    ("skip.header.line.count", "0"),
    ("skip.footer.line.count", "0"),
    ("transactional", "false"),
    ("immutable", "false"),
    ("has_encrypted_data", "false"),
    ("table_type", "hive"),
    ("delta.", ""),
    ("spark.sql.", ""),
    ("partitionoverwritemode", ""),
];

fn check_properties(properties: &Options) -> Result<()> {
    for (key, value) in properties.iter() {
        if RESERVED_PROPERTIES.contains(&key) {
            let message = format!(
                "`{key}` cannot be a table's property. Use EXTERNAL, LOCATION or USING for what it says."
            );
            return Err(Class::Parse.error("UNSUPPORTED_FEATURE.SET_TABLE_PROPERTY", message));
        }
        let matters = |(start, idle): &(&str, &str)| {
            key.starts_with(start) && !value.trim().eq_ignore_ascii_case(idle)
        };
        if REFUSED_PROPERTIES.iter().any(matters) {
            return Err(Error::unsupported(format!("the table property {key}")));
        }
    }
    Ok(())
}

impl Builder<'_> {
    /// The entry for a new table that has no columns yet.
    pub(super) async fn define_table(&self, name: &TableName, spec: TableSpec) -> Result<Table> {
        let (is_hive, format) = (spec.is_hive(), spec.format_of_files());
        let TableSpec { format: _, mut options, partition_by, comment, properties } = spec;
        check_properties(&properties)?;
        let format = match is_hive {
            true => self.hive_format(format, &mut options, &properties)?,
            false => file_format(
                format.as_deref().or(self.settings().get(DEFAULT_FORMAT)).unwrap_or_default(),
            )?,
        };
        let paths = options.extract_if(.., |(key, _)| key.eq_ignore_ascii_case("path"));
        let path = paths.last().map(|(_, path)| path);
        if path.is_none() && name.table.eq_ignore_ascii_case(ENTRIES_FOLDER) {
            let message = format!("`{ENTRIES_FOLDER}` is the catalog's own folder.");
            return Err(Class::Analysis.error("INVALID_SCHEMA_OR_RELATION_NAME", message));
        }
        let folder = path.as_deref().unwrap_or(&name.table);
        Ok(Table {
            format,
            location: self.location_in(&name.database, folder).await?,
            is_managed: path.is_none(),
            options,
            schema: DataType::struct_of([]).to_json(),
            partition_by,
            comment,
            unstored_options: Vec::new(),
        })
    }

    /// A Hive-style table is always overwritten partition by partition. The option that says so is
    /// one that every release follows.
    fn hive_format(
        &self,
        format: Option<String>,
        options: &mut Vec<(String, String)>,
        properties: &Options,
    ) -> Result<String> {
        let (given, hadoop) = (options.iter().cloned().collect::<Options>(), self.hadoop());
        if let Some(key) =
            ["serde", "inputFormat", "outputFormat"].iter().find(|key| given.get(key).is_some())
        {
            return Err(Error::unsupported(format!("the option {key} of a Hive table")));
        }
        let format = format.as_deref().or(hadoop.text("hive.default.fileformat"));
        let format = format.unwrap_or("textfile").to_uppercase();
        if format != "PARQUET" {
            return Err(Error::unsupported(format!(
                "a Hive table that is STORED AS {format}. Use STORED AS PARQUET, or USING. With \
                 neither, {HIVE_BY_DEFAULT} decides whether a table is Hive's"
            )));
        }
        options.retain(|(key, _)| !key.eq_ignore_ascii_case(HIVE_FILE_FORMAT));
        let for_files = properties
            .iter()
            .filter(|(key, _)| key.starts_with("parquet.") || *key == "compression");
        let added = for_files.chain([(OVERWRITE_MODE, "dynamic")]);
        options.extend(added.map(|(key, value)| (key.to_owned(), value.to_owned())));
        Ok("parquet".to_owned())
    }

    /// The table with these columns, its partition columns last. As in Spark, all may hold null.
    pub(super) fn with_fields(
        &self,
        name: &TableName,
        table: Table,
        fields: &[Field],
    ) -> Result<Table> {
        let configuration = self.session.configuration();
        let spelt_as_declared = |key: &String| {
            let is_key = |field: &&Field| configuration.context.rules.same_name(&field.name, key);
            fields.iter().find(is_key).map(|field| field.name.clone()).ok_or_else(|| {
                let message = format!("The partition column `{key}` is not a column of {name}.");
                Class::Analysis.error("COLUMN_NOT_DEFINED_IN_TABLE", message)
            })
        };
        let partition_by: Vec<_> =
            table.partition_by.iter().map(spelt_as_declared).collect::<Result<_>>()?;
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
        Ok(Table { schema, partition_by, ..table })
    }

    /// Whether the format can write the columns as the table partitions them, and read them back.
    pub(super) async fn check_format(&self, table: &Table) -> Result<()> {
        let write = FileWrite {
            format: table.format.clone(),
            fields: table.fields()?,
            partition_by: table.partition_by.clone(),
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
            options: Options::default(),
        };
        self.session.read(&no_files, self.job).await.map(drop)
    }
}

fn file_format(format: &str) -> Result<String> {
    if FILE_FORMATS.contains(&short_name(format).as_str()) {
        return Ok(format.to_owned());
    }
    let advice = match Connector::of_format(format) {
        Some(_) => "Use CREATE TEMP VIEW ... USING to read, and save() to write",
        None => "A table's files are parquet, csv, json or text",
    };
    Err(Error::unsupported(format!("a table in the format {format}. {advice}")))
}
