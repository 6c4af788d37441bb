//! The record that stands for a table or a view.

use super::{
    BUCKET_COLUMNS, BUCKET_COUNT, BYTES, COMMENT, EXTERNAL, List, MANAGED, PARTITION_COLUMNS,
    PARTITION_PROVIDER, PATH, PROVIDER, ROWS, SCHEMA, SCHEMA_PARTS, SORT_COLUMNS, VIEW,
    VIEW_COLUMNS, VIEW_MODE, VIEW_NAMESPACE, VIEW_SETTINGS,
};
use crate::catalog::serdes::{self, HIVE_BUCKETS, LAZY_SIMPLE};
use crate::catalog::servers::records::{Column, Storage, TableRecord};
use crate::catalog::{Entry, Properties, SESSION_CATALOG, Table, TableName, View};
use crate::error::{Error, Result};
use crate::formats::short_name;
use crate::plan::{COMMENT_KEY, DataType, Field, HiveFormat};
use crate::settings::SPARK_VERSION;

/// A property's value may be no longer in Hive's database.
const PART_CHARACTERS: usize = 4000;

/// Of the `old` record, what an entry has no place for stays. `location` is a table's, as a URL.
pub fn record_of(
    name: &TableName,
    entry: &Entry,
    location: &str,
    old: Option<TableRecord>,
) -> Result<TableRecord> {
    let mut record = old.unwrap_or_else(|| TableRecord {
        owner: std::env::var("HADOOP_USER_NAME").or(std::env::var("USER")).ok(),
        storage_descriptor: Storage { number_of_buckets: -1, ..Storage::default() },
        ..TableRecord::default()
    });
    (record.name, record.database_name) = (name.table.clone(), name.database.clone());
    let (notes, comment, schema) = match entry {
        Entry::Table(table) => (&table.properties, &table.comment, &table.schema),
        Entry::View(view) => (&view.properties, &view.comment, &view.schema),
    };
    record.parameters = notes.clone();
    record.parameters.remove(HIVE_BUCKETS);
    put(&mut record.parameters, "spark.sql.create.version", SPARK_VERSION);
    comment.iter().for_each(|comment| put(&mut record.parameters, COMMENT, comment));
    let schema: Vec<_> = schema.to_string().chars().collect();
    match &Vec::from_iter(schema.chunks(PART_CHARACTERS).map(String::from_iter))[..] {
        [whole] => put(&mut record.parameters, SCHEMA, whole),
        parts => put_list(&mut record.parameters, SCHEMA_PARTS, parts),
    }
    match entry {
        Entry::Table(table) => describe_table(&mut record, table, location)?,
        Entry::View(view) => describe_view(&mut record, view)?,
    }
    Ok(record)
}

fn put(properties: &mut Properties, key: &str, value: impl ToString) {
    properties.insert(key.to_owned(), value.to_string());
}

fn put_list(properties: &mut Properties, (length, item): List, items: &[String]) {
    if !items.is_empty() {
        put(properties, length, items.len());
    }
    items.iter().enumerate().for_each(|(at, text)| put(properties, &format!("{item}{at}"), text));
}

/// The first of the columns that Hive has no name or no type for.
fn foreign_column(fields: &[Field]) -> Option<&Field> {
    let is_plain = |name: &str| name.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'_');
    let is_foreign = |inner: &DataType| match inner {
        DataType::Struct(members) => !members.iter().all(|member| is_plain(&member.name)),
        DataType::TimestampNtz
        | DataType::Time(_)
        | DataType::DayTime(..)
        | DataType::YearMonth(..) => true,
        other => matches!(other, DataType::Null | DataType::CalendarInterval | DataType::Variant),
    };
    fields.iter().find(|it| it.name.contains([',', ':', ';']) || it.data_type.contains(&is_foreign))
}

fn columns(fields: &[Field]) -> Vec<Column> {
    let column = |field: &Field| Column {
        name: field.name.to_lowercase(),
        r#type: field.declared_type(),
        // Hive and Glue take no longer one. Spark's copy of the schema has all of it.
        comment: field
            .metadata_text(COMMENT_KEY)
            .map(|it| it.chars().filter(|c| !c.is_control()).take(255).collect()),
    };
    fields.iter().map(column).collect()
}

/// What Spark stores where only it can read a table, so that Hive does not misread the files.
fn decoy() -> (Vec<Column>, HiveFormat) {
    let column =
        Column { name: "col".to_owned(), r#type: "array<string>".to_owned(), comment: None };
    let format = HiveFormat {
        serde: LAZY_SIMPLE.to_owned(),
        input_format: "org.apache.hadoop.mapred.SequenceFileInputFormat".to_owned(),
        output_format: "org.apache.hadoop.hive.ql.io.HiveSequenceFileOutputFormat".to_owned(),
        properties: Properties::new(),
    };
    (vec![column], format)
}

fn set_storage(storage: &mut Storage, columns: Vec<Column>, format: HiveFormat) {
    storage.columns = columns;
    (storage.input_format, storage.output_format) = (format.input_format, format.output_format);
    storage.serde_info.serialization_library = format.serde;
    storage.serde_info.parameters = format.properties;
}

fn describe_table(record: &mut TableRecord, table: &Table, location: &str) -> Result<()> {
    let (fields, properties) = (table.fields()?, &mut record.parameters);
    let (stored, partitioning) = fields.split_at(fields.len() - table.partition_by.len());
    if let Some(Field { name, data_type, .. }) =
        foreign_column(if table.hive.is_some() { &fields } else { &[] })
    {
        let what = format!(
            "the column `{name}` of the type {} in a Hive table. Create it with USING",
            data_type.sql()
        );
        return Err(Error::unsupported(what));
    }
    record.table_type = if table.is_managed { MANAGED } else { "EXTERNAL_TABLE" }.to_owned();
    if !table.is_managed {
        put(properties, EXTERNAL, "TRUE");
    }
    put_list(properties, PARTITION_COLUMNS, &table.partition_by);
    if let Some(statistics) = table.statistics {
        put(properties, BYTES, statistics.bytes);
        statistics.rows.iter().for_each(|rows| put(properties, ROWS, rows));
    }
    if let Some(buckets) = &table.buckets {
        put(properties, BUCKET_COUNT, buckets.count);
        put_list(properties, BUCKET_COLUMNS, &buckets.columns);
        put_list(properties, SORT_COLUMNS, &buckets.sorted_by);
    }
    let (stored, format) = match &table.hive {
        Some(hive) => (columns(stored), hive.clone()),
        None => {
            put(properties, PROVIDER, &table.format);
            if table.tracks_partitions {
                put(properties, PARTITION_PROVIDER, "catalog");
            }
            let name = short_name(&table.format);
            let (stored, mut format) = match name.as_str() {
                "parquet" | "orc" | "avro" if foreign_column(stored).is_none() => {
                    (columns(stored), serdes::stored_as(&name)?)
                }
                _ => decoy(),
            };
            format.properties.extend(table.options.iter().cloned());
            put(&mut format.properties, PATH, location);
            (stored, format)
        }
    };
    set_storage(&mut record.storage_descriptor, stored, format);
    record.storage_descriptor.location = Some(location.to_owned());
    let as_hives = |field: &Field| field.replacing(&DataType::TimestampNtz, &DataType::Timestamp);
    record.partition_keys = columns(&Vec::from_iter(partitioning.iter().map(as_hives)));
    Ok(())
}

fn describe_view(record: &mut TableRecord, view: &View) -> Result<()> {
    let (fields, properties) = (view.fields()?, &mut record.parameters);
    put_list(properties, VIEW_NAMESPACE, &[SESSION_CATALOG.to_owned(), view.database.clone()]);
    put_list(properties, VIEW_COLUMNS, &view.query_columns);
    put(properties, VIEW_MODE, view.schema_mode.words());
    for (key, value) in &view.settings {
        put(properties, &format!("{VIEW_SETTINGS}{key}"), value);
    }
    let (decoy_columns, format) = decoy();
    let columns = if foreign_column(&fields).is_none() { columns(&fields) } else { decoy_columns };
    set_storage(&mut record.storage_descriptor, columns, format);
    record.table_type = VIEW.to_owned();
    record.view_original_text = Some(view.query.clone());
    record.view_expanded_text = Some(view.query.clone());
    Ok(())
}
