//! A [`Metastore`] on either server.

use async_trait::async_trait;

use super::layout::{PATH, PROVIDER, entry_of, is_statistic, record_of};
use super::predicate::Predicate;
use super::records::{
    DatabaseRecord, Failure, PartitionRecord, Server, Storage, TableRecord, unless_missing,
};
use crate::catalog::metastore::Metastore;
use crate::catalog::{
    DEFAULT_DATABASE, Database, Entry, Partition, PartitionValues, Properties, Table, TableName,
    already_exists, serdes,
};
use crate::error::{Class, Error, Result};
use crate::io::Filter;
use crate::plan::HiveFormat;
use crate::storage::FileSystem;

const NULL_VALUE: &str = "__HIVE_DEFAULT_PARTITION__";

pub struct Client {
    pub server: Box<dyn Server>,
    pub files: FileSystem,
    pub warehouse: String,
}

fn stored_values(values: &PartitionValues) -> Vec<String> {
    let text = |value: &Option<String>| value.clone().filter(|it| !it.is_empty());
    values.iter().map(|value| text(value).unwrap_or(NULL_VALUE.to_owned())).collect()
}

/// Says whether there were any.
fn remove_statistics(properties: &mut Properties) -> bool {
    properties.extract_if(.., |key, _| is_statistic(key)).count() > 0
}

/// How a partition of a Hive table is stored, if the table's way would misread it.
fn other_format(storage: &Storage, table: &Table) -> Option<String> {
    let own = HiveFormat {
        serde: storage.serde_info.serialization_library.clone(),
        input_format: storage.input_format.clone(),
        properties: storage.serde_info.parameters.clone(),
        ..table.hive.clone()?
    };
    let reading = |hive| {
        let (format, mut options) = serdes::reading(hive, &table.properties).ok()?;
        options.retain(|(key, value)| (&**key, &**value) != ("serialization.format", "1"));
        Some((format, options))
    };
    let is_other = !own.serde.is_empty() && reading(&own) != reading(table.hive.as_ref()?);
    is_other.then(|| format!("with the SerDe {} and its own properties", own.serde))
}

impl Client {
    /// The server would take a bare path for one on its own file system.
    fn url(&self, location: &str) -> Result<String> {
        if location.contains(":/") { Ok(location.to_owned()) } else { self.files.qualify(location) }
    }

    fn database_record(
        &self,
        name: &str,
        database: &Database,
        old: DatabaseRecord,
    ) -> Result<DatabaseRecord> {
        let location = Some(&database.location).filter(|location| !location.is_empty());
        Ok(DatabaseRecord {
            name: name.to_owned(),
            description: database.comment.clone(),
            location_uri: location.map(|location| self.url(location)).transpose()?,
            parameters: database.properties.clone(),
            ..old
        })
    }

    fn record(
        &self,
        name: &TableName,
        entry: &Entry,
        old: Option<TableRecord>,
    ) -> Result<TableRecord> {
        match entry {
            Entry::Table(table) => record_of(name, entry, &self.url(&table.location)?, old),
            Entry::View(_) => record_of(name, entry, "", old),
        }
    }

    async fn partitions_at(
        &self,
        name: &TableName,
        table: &Table,
        values: &[PartitionValues],
    ) -> Result<Vec<PartitionRecord>> {
        let columns: Vec<_> = table.partition_by.iter().map(|name| name.to_lowercase()).collect();
        let values: Vec<_> = values.iter().map(stored_values).collect();
        Ok(self.server.partitions_at(name, &columns, &values).await?)
    }
}

#[async_trait]
impl Metastore for Client {
    async fn database_names(&self) -> Result<Vec<String>> {
        let mut names = self.server.database_names().await?;
        names.retain(|name| name != DEFAULT_DATABASE);
        names.push(DEFAULT_DATABASE.to_owned());
        Ok(names)
    }

    /// A new account of Glue has no `default`, which is then made with its first table.
    async fn database(&self, name: &str) -> Result<Option<Database>> {
        Ok(match unless_missing(self.server.database(name).await)? {
            Some(record) => Some(Database {
                location: record.location_uri.unwrap_or_default(),
                comment: record.description,
                properties: record.parameters,
                owner: record.owner,
            }),
            None if name == DEFAULT_DATABASE => {
                Some(Database { location: self.warehouse.clone(), ..Database::default() })
            }
            None => None,
        })
    }

    async fn create_database(&self, name: &str, database: &Database) -> Result<()> {
        let record = self.database_record(name, database, DatabaseRecord::default())?;
        self.server.create_database(&record).await.map_err(|failure| match failure {
            Failure::Exists(_) => {
                let message = format!("The database `{name}` already exists.");
                Class::Analysis.error("SCHEMA_ALREADY_EXISTS", message)
            }
            other => other.into(),
        })
    }

    async fn alter_database(&self, name: &str, database: &Database) -> Result<()> {
        let record = self.database_record(name, database, self.server.database(name).await?)?;
        self.server.alter_database(&record).await?;
        // Hive 2 says nothing when it keeps the old location.
        match self
            .server
            .database(name)
            .await?
            .location_uri
            .map(|it| self.files.qualify(&it))
            .transpose()?
            == record.location_uri.map(|it| self.files.qualify(&it)).transpose()?
        {
            true => Ok(()),
            false => Err(Error::unsupported("moving a database in this metastore")),
        }
    }

    async fn drop_database(&self, name: &str) -> Result<()> {
        Ok(self.server.drop_database(name).await?)
    }

    async fn entry_names(&self, database: &str) -> Result<Vec<String>> {
        Ok(unless_missing(self.server.table_names(database, false).await)?.unwrap_or_default())
    }

    async fn view_names(&self, database: &str) -> Result<Vec<String>> {
        Ok(unless_missing(self.server.table_names(database, true).await)?.unwrap_or_default())
    }

    async fn entry(&self, name: &TableName) -> Result<Option<Entry>> {
        let record = unless_missing(self.server.table(name).await)?;
        record.map(|record| entry_of(name, &record)).transpose()
    }

    async fn create_entry(&self, name: &TableName, entry: &Entry) -> Result<()> {
        let record = self.record(name, entry, None)?;
        let mut outcome = self.server.create_table(&record).await;
        if let (Err(Failure::Missing(_)), DEFAULT_DATABASE) = (&outcome, &*name.database) {
            let database = self.database(DEFAULT_DATABASE).await?.unwrap_or_default();
            self.create_database(DEFAULT_DATABASE, &database).await?;
            outcome = self.server.create_table(&record).await;
        }
        outcome.map_err(|failure| match failure {
            Failure::Exists(_) => already_exists(name),
            other => other.into(),
        })
    }

    async fn alter_entry(&self, name: &TableName, entry: &Entry) -> Result<()> {
        let old = self.server.table(name).await?;
        let old_columns = old.storage_descriptor.columns.clone();
        let record = self.record(name, entry, Some(old))?;
        self.server.alter_table(name, &record).await?;
        let columns = &record.storage_descriptor.columns;
        if record.partition_keys.is_empty() || *columns == old_columns {
            return Ok(());
        }
        let mut partitions = self.server.partitions(name, None).await?;
        partitions.iter_mut().for_each(|it| it.storage_descriptor.columns.clone_from(columns));
        Ok(self.server.alter_partitions(name, &partitions).await?)
    }

    async fn rename_entry(&self, name: &TableName, new_name: &TableName) -> Result<()> {
        let record = TableRecord { name: new_name.table.clone(), ..self.server.table(name).await? };
        self.server.alter_table(name, &record).await?;
        // The server decides whether the folder moves, and knows nothing of Spark's copy of its path.
        let mut renamed = self.server.table(new_name).await?;
        let storage = &mut renamed.storage_descriptor;
        if let Some(moved) = storage.location.clone()
            && storage.location != record.storage_descriptor.location
            && record.parameters.contains_key(PROVIDER)
        {
            storage.serde_info.parameters.insert(PATH.to_owned(), moved);
            self.server.alter_table(new_name, &renamed).await?;
        }
        Ok(())
    }

    async fn drop_entry(&self, name: &TableName) -> Result<()> {
        unless_missing(self.server.drop_table(name).await).map(drop)
    }

    async fn partitions(
        &self,
        name: &TableName,
        table: &Table,
        filters: &[Filter],
    ) -> Result<Vec<Partition>> {
        let (columns, quotes_dates) = (&table.partition_fields()?, self.server.quotes_dates());
        let condition = Predicate { columns, quotes_dates }.of(filters);
        let records = match self.server.partitions(name, condition.as_deref()).await {
            // Which conditions a metastore takes depends on its settings and on the stored values.
            Err(Failure::Refused(_)) if condition.is_some() => {
                self.server.partitions(name, None).await
            }
            reply => reply,
        };
        let partition = |record: PartitionRecord| {
            let storage = record.storage_descriptor;
            let values = record.values.into_iter().map(|it| Some(it).filter(|it| it != NULL_VALUE));
            let usual = table.usual_partition(values.collect());
            Partition {
                other_format: other_format(&storage, table),
                location: storage.location.filter(|it| !it.is_empty()).unwrap_or(usual.location),
                values: usual.values,
            }
        };
        Ok(records?.into_iter().map(partition).collect())
    }

    async fn add_partitions(
        &self,
        name: &TableName,
        _: &Table,
        partitions: &[Partition],
    ) -> Result<()> {
        if partitions.is_empty() {
            return Ok(());
        }
        let storage = self.server.table(name).await?.storage_descriptor;
        let record = |partition: &Partition| {
            let location = Some(self.url(&partition.location)?);
            Ok(PartitionRecord {
                values: stored_values(&partition.values),
                database_name: name.database.clone(),
                table_name: name.table.clone(),
                storage_descriptor: Storage { location, ..storage.clone() },
                ..PartitionRecord::default()
            })
        };
        let mut records = partitions.iter().map(record).collect::<Result<Vec<_>>>()?;
        // Hive refuses a request that has one partition twice.
        records.sort_by(|a, b| a.values.cmp(&b.values));
        records.dedup_by(|a, b| a.values == b.values);
        Ok(self.server.add_partitions(name, &records).await?)
    }

    async fn relocate_partition(
        &self,
        name: &TableName,
        table: &Table,
        partition: &Partition,
    ) -> Result<()> {
        let mut records =
            self.partitions_at(name, table, std::slice::from_ref(&partition.values)).await?;
        for record in &mut records {
            record.storage_descriptor.location = Some(self.url(&partition.location)?);
            remove_statistics(&mut record.parameters);
        }
        Ok(self.server.alter_partitions(name, &records).await?)
    }

    async fn drop_partitions(
        &self,
        name: &TableName,
        _: &Table,
        partitions: &[PartitionValues],
    ) -> Result<()> {
        let values: Vec<_> = partitions.iter().map(stored_values).collect();
        Ok(self.server.drop_partitions(name, &values).await?)
    }

    async fn forget_statistics(
        &self,
        name: &TableName,
        table: &Table,
        partitions: &[PartitionValues],
    ) -> Result<()> {
        let Some(mut record) = unless_missing(self.server.table(name).await)? else {
            return Ok(());
        };
        if remove_statistics(&mut record.parameters) {
            self.server.alter_table(name, &record).await?;
        }
        let mut records = self.partitions_at(name, table, partitions).await?;
        records.retain_mut(|record| remove_statistics(&mut record.parameters));
        Ok(self.server.alter_partitions(name, &records).await?)
    }
}
