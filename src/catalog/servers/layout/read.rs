//! What a metastore's record means.

use serde_json::Value;

use super::{
    BUCKET_COLUMNS, BUCKET_COUNT, BYTES, COMMENT, EXTERNAL, List, MANAGED, PARTITION_COLUMNS,
    PARTITION_PROVIDER, PATH, PROVIDER, ROWS, SCHEMA, SCHEMA_PARTS, SORT_COLUMNS, VIEW,
    VIEW_COLUMNS, VIEW_MODE, VIEW_NAMESPACE, VIEW_SETTINGS, is_structural,
};
use crate::catalog::serdes::{self, HIVE_BUCKETS, OPEN_CSV};
use crate::catalog::servers::records::{Column, TableRecord};
use crate::catalog::table::fields_of;
use crate::catalog::{Entry, Properties, SESSION_CATALOG, Table, TableName, TableStatistics, View};
use crate::connectors::delta;
use crate::error::{Error, Result};
use crate::plan::{Buckets, COMMENT_KEY, DataType, Field, HiveFormat, SchemaMode};
use crate::settings::Known;
use crate::sql::parse_declared_schema;

/// Properties under which the files in a table's folders are not its rows, each with the value that
/// changes nothing, and what such a table is.
const MISREAD: [(&str, &str, &str); 4] = [
    ("transactional", "false", "a transactional Hive table"),
    ("storage_handler", "", "a table with a storage handler"),
    ("table_type", "hive", "a table in a format such as Iceberg"),
    ("projection.enabled", "false", "a table with Athena's partition projection"),
];

pub fn entry_of(name: &TableName, record: &TableRecord) -> Result<Entry> {
    let reader = Reader { name, record };
    match record.table_type.as_str() {
        VIEW => Ok(Entry::View(Box::new(reader.view()?))),
        MANAGED | "EXTERNAL_TABLE" | "" => Ok(Entry::Table(Box::new(reader.table()?))),
        other => Err(reader.refusal(format!("a {other}"))),
    }
}

struct Reader<'a> {
    name: &'a TableName,
    record: &'a TableRecord,
}

impl Reader<'_> {
    fn refusal(&self, what: impl std::fmt::Display) -> Error {
        Error::unsupported(format!("{}, which is {what}", self.name))
    }

    fn garbled(&self, key: &str) -> Error {
        Error::External(format!("The metastore's property {key} of {} is garbled.", self.name))
    }

    fn get(&self, key: &str) -> Option<&str> {
        let mut properties = self.record.parameters.iter();
        properties.find(|(other, _)| other.eq_ignore_ascii_case(key)).map(|(_, value)| &**value)
    }

    fn list(&self, (length, item): List) -> Result<Vec<String>> {
        let count = self.get(length).map_or(Ok(0), str::parse::<usize>);
        let item = |at| self.record.parameters.get(&format!("{item}{at}")).cloned();
        let items = count.ok().and_then(|count| (0..count).map(item).collect());
        items.ok_or_else(|| self.garbled(length))
    }

    fn notes(&self) -> Properties {
        let mut notes = self.record.parameters.clone();
        notes.retain(|key, _| !is_structural(key));
        notes
    }

    fn sparks_fields(&self) -> Result<Option<Vec<Field>>> {
        let text = self.get(SCHEMA).map(str::to_owned).unwrap_or(self.list(SCHEMA_PARTS)?.concat());
        if text.is_empty() {
            return Ok(None);
        }
        let json: Value = serde_json::from_str(&text).map_err(|_| self.garbled(SCHEMA))?;
        let fields = fields_of(&json)?.into_iter().enumerate();
        Ok(Some(
            fields.map(|(at, it)| it.with_text_types_of(&json["fields"][at]["type"])).collect(),
        ))
    }

    fn hives_field(&self, column: &Column) -> Result<Field> {
        let unknown = |_| self.refusal(format!("a table with the type {}", column.r#type));
        let (row, texts) =
            parse_declared_schema(&format!("c {}", column.r#type)).map_err(unknown)?;
        let DataType::Struct(row) = row else { return Err(Error::internal("a row is a struct")) };
        let field = Field::new(&column.name, row[0].data_type.clone()).with_text_types(&texts);
        Ok(match column.comment.clone().filter(|comment| !comment.is_empty()) {
            Some(comment) => field.with_metadata_text(COMMENT_KEY, comment),
            None => field,
        })
    }

    /// Spark's copy keeps the case of names, and counts unless Hive has changed the columns since.
    fn hives_fields(&self) -> Result<Vec<Field>> {
        let columns =
            self.record.storage_descriptor.columns.iter().chain(&self.record.partition_keys);
        let hives = columns.map(|column| self.hives_field(column)).collect::<Result<Vec<_>>>()?;
        let shape = |fields: &[Field]| DataType::Struct(fields.into()).to_string().to_lowercase();
        Ok(self.sparks_fields()?.filter(|sparks| shape(sparks) == shape(&hives)).unwrap_or(hives))
    }

    fn table(&self) -> Result<Table> {
        let (record, storage) = (self.record, &self.record.storage_descriptor);
        let is_delta = self.get(PROVIDER).is_some_and(delta::is_format);
        for (key, idle, what) in MISREAD {
            // Glue's crawlers and Athena mark a Delta table in both ways.
            let value = self.get(key).filter(|value| !(is_delta && delta::is_format(value)));
            if value.is_some_and(|value| !value.eq_ignore_ascii_case(idle)) {
                return Err(self.refusal(what));
            }
        }
        if storage.stored_as_sub_directories {
            return Err(self.refusal("a skewed table that is STORED AS DIRECTORIES"));
        }
        let number = |key| self.get(key).and_then(|text| text.parse().ok());
        let is_external = self.get(EXTERNAL).is_some_and(|flag| flag.eq_ignore_ascii_case("true"));
        let common = Table {
            location: storage.location.clone().unwrap_or_default(),
            is_managed: record.table_type == MANAGED && !is_external,
            comment: self.get(COMMENT).map(str::to_owned),
            properties: self.notes(),
            statistics: number(BYTES).map(|bytes| TableStatistics { bytes, rows: number(ROWS) }),
            owner: record.owner.clone(),
            created: record.create_time.map(|seconds| seconds as i64),
            ..Table::default()
        };
        let table =
            match self.get(PROVIDER).filter(|provider| !provider.eq_ignore_ascii_case("hive")) {
                Some(provider) => self.sparks_table(provider, common)?,
                None => self.hives_table(common)?,
            };
        match table.location.is_empty() {
            true => Err(self.refusal(format!("a table of {} with no folder", table.format))),
            false => Ok(table),
        }
    }

    fn sparks_table(&self, provider: &str, common: Table) -> Result<Table> {
        // A Delta table's columns are in its log.
        let (fields, partition_by) = match delta::is_format(provider) {
            true => Default::default(),
            false => (
                self.sparks_fields()?.ok_or_else(|| self.garbled(SCHEMA))?,
                self.list(PARTITION_COLUMNS)?,
            ),
        };
        let place = |field: &Field| partition_by.iter().position(|name| *name == field.name);
        let mut fields = fields;
        fields.sort_by_key(place);
        let mut options = self.record.storage_descriptor.serde_info.parameters.clone();
        options.remove("serialization.format");
        let path = options.extract_if(.., |key, _| key.eq_ignore_ascii_case(PATH)).last();
        let buckets = self.get(BUCKET_COUNT).map(|count| {
            let count = count.parse().map_err(|_| self.garbled(BUCKET_COUNT))?;
            Buckets::new(count, self.list(BUCKET_COLUMNS)?, self.list(SORT_COLUMNS)?)
        });
        Ok(Table {
            format: provider.to_owned(),
            location: path.map_or(common.location.clone(), |(_, path)| path),
            options: options.into_iter().collect(),
            schema: DataType::struct_of(fields).to_json(),
            tracks_partitions: !partition_by.is_empty()
                && self.get(PARTITION_PROVIDER) == Some("catalog"),
            partition_by,
            buckets: buckets.transpose()?,
            ..common
        })
    }

    fn hives_table(&self, mut common: Table) -> Result<Table> {
        let storage = &self.record.storage_descriptor;
        let hive = HiveFormat {
            serde: storage.serde_info.serialization_library.clone(),
            input_format: storage.input_format.clone(),
            output_format: storage.output_format.clone(),
            properties: storage.serde_info.parameters.clone(),
        };
        let (format, options) =
            serdes::reading(&hive, &common.properties).map_err(|it| match it {
                Error::Unsupported(what) => {
                    Error::unsupported(format!("{what}, which {} has", self.name))
                }
                other => other,
            })?;
        if storage.columns.is_empty() {
            return Err(self.refusal("a table whose columns only its SerDe knows"));
        }
        let mut fields = self.hives_fields()?;
        let (stored, partitioning) = fields.split_at_mut(storage.columns.len());
        // This SerDe gives strings, whatever is declared.
        stored
            .iter_mut()
            .filter(|_| hive.serde == OPEN_CSV)
            .for_each(|it| it.data_type = DataType::String);
        if storage.number_of_buckets > 0 {
            common.properties.insert(HIVE_BUCKETS.to_owned(), storage.bucket_columns.join(", "));
        }
        Ok(Table {
            format,
            options,
            partition_by: partitioning.iter().map(|field| field.name.clone()).collect(),
            tracks_partitions: !partitioning.is_empty(),
            schema: DataType::struct_of(fields).to_json(),
            hive: Some(hive),
            ..common
        })
    }

    fn view(&self) -> Result<View> {
        let record = self.record;
        let original = record.view_original_text.as_deref().unwrap_or_default();
        if original.starts_with("/* Presto") || self.get("presto_view").is_some() {
            return Err(self.refusal("a view of Athena's, Presto's or Trino's"));
        }
        let database = match &self.list(VIEW_NAMESPACE)?[..] {
            [] => self.get("view.default.database").unwrap_or(&self.name.database).to_owned(),
            [catalog, database] if catalog == SESSION_CATALOG => database.clone(),
            other => return Err(self.refusal(format!("a view over {}", other.join(".")))),
        };
        let settings = record.parameters.iter();
        let settings =
            settings.filter_map(|(key, value)| Some((key.strip_prefix(VIEW_SETTINGS)?, &**value)));
        Known::Spark.check(settings.clone())?;
        let fields = self.sparks_fields()?.map_or_else(|| self.hives_fields(), Ok)?;
        let is_mode = |mode: &SchemaMode| Some(mode.words()) == self.get(VIEW_MODE);
        Ok(View {
            query: record.view_expanded_text.as_deref().unwrap_or(original).to_owned(),
            database,
            settings: settings.map(|(key, value)| (key.to_owned(), value.to_owned())).collect(),
            schema: DataType::struct_of(fields).to_json(),
            query_columns: self.list(VIEW_COLUMNS)?,
            comment: self.get(COMMENT).map(str::to_owned),
            properties: self.notes(),
            schema_mode: SchemaMode::ALL.into_iter().find(is_mode).unwrap_or_default(),
            owner: record.owner.clone(),
            created: record.create_time.map(|seconds| seconds as i64),
        })
    }
}
