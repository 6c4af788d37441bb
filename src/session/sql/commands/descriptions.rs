//! The results of DESCRIBE, and SHOW TBLPROPERTIES.

use std::sync::LazyLock;

use regex::Regex;

use crate::catalog::{Entry, Properties, SESSION_CATALOG, Table, TableName, View};
use crate::error::{Class, Error, Result, near_names};
use crate::plan::{COMMENT_KEY, DEFAULT_KEY, Field, HIVE_FORMAT, Name, PartitionSpec, Tree};
use crate::session::Frame;
use crate::session::sql::Builder;
use crate::sql::quoted_name;
use crate::storage::FileSystem;

const HEADINGS: [&str; 3] = ["col_name", "data_type", "comment"];
const COLUMN_FIGURES: [&str; 7] =
    ["min", "max", "num_nulls", "distinct_count", "avg_col_len", "max_col_len", "histogram"];

/// Spark's words for a secret, a file system's options, and a URL with a login.
static SECRET: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"(?i)secret|password|token|access[.]?key|^fs\.|://[^/\s]*@").ok());

type Row = [Option<String>; 3];
type Details = Vec<(&'static str, String)>;

/// In order, and without secrets.
pub fn shown<'p>(pairs: impl IntoIterator<Item = (&'p String, &'p String)>) -> Properties {
    let is_secret = |text: &str| SECRET.as_ref().is_none_or(|secret| secret.is_match(text));
    let hide = |(key, value): (&String, &String)| match is_secret(key) || is_secret(value) {
        true => (key.clone(), "*********(redacted)".to_owned()),
        false => (key.clone(), value.clone()),
    };
    pairs.into_iter().map(hide).collect()
}

/// What OPTIONS or SERDEPROPERTIES gave.
pub(super) fn storage_properties(table: &Table) -> Properties {
    match &table.hive {
        Some(hive) => shown(&hive.properties),
        None => shown(table.options.iter().map(|(key, value)| (key, value))),
    }
}

fn bracketed(items: impl IntoIterator<Item = String>) -> String {
    format!("[{}]", Vec::from_iter(items).join(", "))
}

fn pairs_text(pairs: Properties) -> Option<String> {
    let texts = pairs.iter().map(|(key, value)| format!("{key}={value}"));
    (!pairs.is_empty()).then(|| bracketed(texts))
}

fn names_text(names: &[String]) -> Option<String> {
    Some(bracketed(names.iter().map(|name| quoted_name(name))))
}

fn present<const N: usize>(details: [(&'static str, Option<String>); N]) -> Details {
    details.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
}

fn described(field: &Field) -> Row {
    let comment = field.metadata_text(COMMENT_KEY).map(str::to_owned);
    [Some(field.name.clone()), Some(field.declared_type()), comment]
}

fn row(texts: [&str; 3]) -> Row {
    texts.map(|text| Some(text.to_owned()))
}

fn section(title: &str, details: &Details) -> Vec<Row> {
    let rows = details.iter().map(|(key, value)| [*key, value.as_str(), ""]);
    [["", "", ""], [title, "", ""]].into_iter().chain(rows).map(row).collect()
}

fn origin(owner: &Option<String>, created: Option<i64>) -> Details {
    let time = created.and_then(|seconds| jiff::Timestamp::from_second(seconds).ok());
    let time = time.map(|time| time.strftime("%a %b %d %H:%M:%S UTC %Y").to_string());
    present([("Owner", owner.clone()), ("Created Time", time)])
}

fn bucket_details(table: &Table) -> Details {
    table.buckets.as_ref().map_or_else(Vec::new, |buckets| {
        present([
            ("Num Buckets", Some(buckets.count.to_string())),
            ("Bucket Columns", names_text(&buckets.columns)),
            ("Sort Columns", names_text(&buckets.sorted_by)),
        ])
    })
}

fn view_details(view: &View) -> Details {
    let own = present([
        ("Type", Some("VIEW".to_owned())),
        ("Comment", view.comment.clone()),
        ("View Text", Some(view.query.clone())),
        ("View Original Text", Some(view.query.clone())),
        ("View Schema Mode", Some(view.schema_mode.words().to_owned())),
        ("View Catalog and Namespace", Some(format!("{SESSION_CATALOG}.{}", view.database))),
        ("View Query Output Columns", names_text(&view.query_columns)),
        ("Table Properties", pairs_text(shown(&view.properties))),
    ]);
    [origin(&view.owner, view.created), own].concat()
}

impl Builder<'_> {
    /// With its scheme, as Hadoop spells it.
    pub(super) fn location_text(&self, location: &str) -> String {
        let url = FileSystem::new(self.hadoop()).qualify(location);
        url.unwrap_or_else(|_| location.to_owned()).replacen("file:///", "file:/", 1)
    }

    fn storage_details(&self, table: &Table, location: &str) -> Details {
        let hive = table.hive.as_ref();
        present([
            ("Location", Some(self.location_text(location))),
            ("Serde Library", hive.map(|hive| hive.serde.clone())),
            ("InputFormat", hive.map(|hive| hive.input_format.clone())),
            ("OutputFormat", hive.map(|hive| hive.output_format.clone())),
            ("Storage Properties", pairs_text(storage_properties(table))),
        ])
    }

    fn table_details(&self, table: &Table) -> Details {
        let provider = if table.hive.is_some() { HIVE_FORMAT } else { &table.format };
        let statistics = table.statistics.map(|known| match known.rows {
            Some(rows) => format!("{} bytes, {rows} rows", known.bytes),
            None => format!("{} bytes", known.bytes),
        });
        let lists_partitions = !table.partition_by.is_empty();
        [
            origin(&table.owner, table.created),
            vec![("Type", table.kind().to_owned()), ("Provider", provider.to_owned())],
            bucket_details(table),
            present([
                ("Comment", table.comment.clone()),
                ("Table Properties", pairs_text(shown(&table.properties))),
                ("Statistics", statistics),
            ]),
            self.storage_details(table, &table.location),
            present([("Partition Provider", lists_partitions.then(|| "Catalog".to_owned()))]),
        ]
        .concat()
    }

    pub(super) fn details(&self, name: &TableName, entry: &Entry) -> Details {
        let mut details = vec![
            ("Catalog", SESSION_CATALOG.to_owned()),
            ("Database", name.database.clone()),
            ("Table", name.table.clone()),
        ];
        details.extend(match entry {
            Entry::Table(table) => self.table_details(table),
            Entry::View(view) => view_details(view),
        });
        details
    }

    pub(super) async fn describe_query(&self, query: &Tree) -> Result<Frame> {
        let fields = self.build(query).await?.fields(self.job).await?;
        self.listing(HEADINGS, &Vec::from_iter(fields.iter().map(described)))
    }

    /// What a query of the name gives. A table needs no plan for that.
    async fn columns_of(&self, name: &Name) -> Result<Vec<Field>> {
        match self.is_view(name).await? || name.len() == 2 && self.table_name(name).is_err() {
            true => self.table(name).await?.fields(self.job).await,
            false => self.described(name).await?.1.fields(),
        }
    }

    pub(super) async fn describe_table(
        &self,
        name: &Name,
        partition: &PartitionSpec,
        is_extended: bool,
    ) -> Result<Frame> {
        let fields = self.columns_of(name).await?;
        let mut rows: Vec<_> = fields.iter().map(described).collect();
        if partition.is_empty() && (self.session.has_view(name) || self.table_name(name).is_err()) {
            return self.listing(HEADINGS, &rows);
        }
        let (full_name, entry) = self.entry(name).await?;
        if let Entry::Table(table) = &entry
            && !table.partition_by.is_empty()
        {
            let headings =
                [["# Partition Information", "", ""], ["# col_name", "data_type", "comment"]];
            rows.extend(headings.map(row));
            rows.extend(table.partition_fields()?.iter().map(described));
        }
        if !partition.is_empty() {
            let details = self.partition_details(name, partition).await?;
            rows.extend(details.into_iter().filter(|_| is_extended));
        } else if is_extended {
            rows.extend(section("# Detailed Table Information", &self.details(&full_name, &entry)));
        }
        let default = |field: &Field| {
            Some(row([&field.name, &field.declared_type(), field.metadata_text(DEFAULT_KEY)?]))
        };
        let defaults: Vec<_> = fields.iter().filter_map(default).collect();
        if !defaults.is_empty() && matches!(entry, Entry::Table(_)) {
            rows.extend(section("# Column Default Values", &Vec::new()));
            rows.extend(defaults);
        }
        self.listing(HEADINGS, &rows)
    }

    async fn partition_details(&self, name: &Name, clause: &PartitionSpec) -> Result<Vec<Row>> {
        let (name, table) = self.target(name).await?;
        let partition = self.existing_partition(&name, &table, clause).await?;
        let values = table.partition_by.iter().zip(&partition.values);
        let values =
            values.map(|(key, value)| format!("{key}={}", value.as_deref().unwrap_or("null")));
        let mut own = vec![
            ("Database", name.database),
            ("Table", name.table),
            ("Partition Values", bracketed(values)),
        ];
        own.extend(self.storage_details(&table, &partition.location));
        let storage =
            [bucket_details(&table), self.storage_details(&table, &table.location)].concat();
        Ok([
            section("# Detailed Partition Information", &own),
            section("# Storage Information", &storage),
        ]
        .concat())
    }

    pub fn column_among<'f>(&self, fields: &'f [Field], name: &str) -> Result<&'f Field> {
        let context = self.context();
        fields.iter().find(|field| context.rules.same_name(&field.name, name)).ok_or_else(|| {
            let near = near_names(name, fields.iter().map(|field| field.name.as_str()));
            let message = format!("There is no column `{name}`. Did you mean {near}?");
            Class::Analysis.error("COLUMN_NOT_FOUND", message)
        })
    }

    pub(super) async fn describe_column(
        &self,
        table: &Name,
        path: &Name,
        is_extended: bool,
    ) -> Result<Frame> {
        let (fields, context) = (self.columns_of(table).await?, self.context());
        let is_table =
            |name: &String| table.last().is_some_and(|it| context.rules.same_name(it, name));
        let column = match &path[..] {
            [name] => self.column_among(&fields, name)?,
            [.., qualifier, name] if is_table(qualifier) => self.column_among(&fields, name)?,
            _ => return Err(Error::unsupported("DESCRIBE of a field inside a column")),
        };
        let figures = COLUMN_FIGURES.into_iter().filter(|_| is_extended).map(|key| (key, None));
        let rows = HEADINGS.into_iter().zip(described(column)).chain(figures);
        let rows =
            rows.map(|(key, value)| [key.to_owned(), value.unwrap_or("NULL".into())].map(Some));
        self.listing(["info_name", "info_value"], &Vec::from_iter(rows))
    }

    pub(super) async fn describe_database(&self, name: &Name, is_extended: bool) -> Result<Frame> {
        let name = self.database_name(name)?;
        let (catalog, database) = (self.catalog()?, self.catalog()?.database(&name).await?);
        let pairs =
            shown(&database.properties).into_iter().map(|(key, value)| format!("({key},{value})"));
        let properties = match Vec::from_iter(pairs).join(", ") {
            pairs if pairs.is_empty() => pairs,
            pairs => format!("({pairs})"),
        };
        let location = self.location_text(&catalog.location(&name).await?);
        let details = present([
            ("Catalog Name", Some(SESSION_CATALOG.to_owned())),
            ("Namespace Name", Some(name)),
            ("Comment", Some(database.comment.unwrap_or_default())),
            ("Location", Some(location)),
            ("Owner", database.owner),
            ("Properties", is_extended.then_some(properties)),
        ]);
        let rows = details.into_iter().map(|(key, value)| [key.to_owned(), value].map(Some));
        self.listing(["info_name", "info_value"], &Vec::from_iter(rows))
    }

    pub(super) async fn show_properties(&self, name: &Name, key: Option<String>) -> Result<Frame> {
        if self.session.has_view(name) {
            return self.listing(["key", "value"], &[]);
        }
        let (name, entry) = self.entry(name).await?;
        let mut properties = shown(match &entry {
            Entry::Table(table) => &table.properties,
            Entry::View(view) => &view.properties,
        });
        if let Some(key) = key {
            // Scripts test for these words.
            let lack = format!(
                "Table {SESSION_CATALOG}.{} does not have property: {key}",
                name.parts().join(".")
            );
            let value = properties.remove(&key).unwrap_or(lack);
            properties = Properties::from([(key, value)]);
        }
        let rows = properties.into_iter().map(|(key, value)| [Some(key), Some(value)]);
        self.listing(["key", "value"], &Vec::from_iter(rows))
    }
}
