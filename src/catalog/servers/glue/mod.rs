//! The AWS Glue Data Catalog.

mod requests;

use async_trait::async_trait;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub use requests::GlueAddress;

use super::layout::VIEW;
use super::records::{
    DatabaseRecord, Failure, PartitionRecord, Reply, Server, TableRecord, from_json, to_json,
};
use crate::catalog::TableName;
use crate::error::{Error, Result};
use requests::{ALREADY_EXISTS, MOST_TRIES, NOT_FOUND, Requests, is_passing, pause};

/// What Glue takes of each record. It refuses the rest of what it gives.
const DATABASE_INPUT: &str =
    "Name Description LocationUri Parameters CreateTableDefaultPermissions";
const TABLE_INPUT: &str = "Name Description Owner Retention StorageDescriptor PartitionKeys \
                           ViewOriginalText ViewExpandedText TableType Parameters";
const PARTITION_INPUT: &str = "Values StorageDescriptor Parameters";

pub struct Glue(Requests);

fn input(record: impl Serialize, keys: &str) -> Value {
    let mut json = to_json(record);
    if let Some(members) = json.as_object_mut() {
        members.retain(|key, _| keys.split(' ').any(|taken| taken == key));
    }
    json
}

fn about(name: &TableName, key: &str, value: impl Serialize) -> Value {
    to_json(json!({"DatabaseName": name.database, "TableName": name.table, key: value}))
}

impl Glue {
    pub fn new(address: GlueAddress) -> Result<Self> {
        Requests::new(address).map(Self)
    }

    async fn every_page<T: DeserializeOwned>(
        &self,
        operation: &str,
        mut request: Value,
        key: &str,
    ) -> Reply<Vec<T>> {
        let mut all = Vec::new();
        loop {
            let mut page = self.0.send(operation, &request).await?;
            all.extend(from_json::<Option<Vec<T>>>(page[key].take())?.unwrap_or_default());
            request["NextToken"] = page["NextToken"].take();
            if request["NextToken"].as_str().is_none_or(str::is_empty) {
                return Ok(all);
            }
        }
    }

    /// A batch's failures are listed in a reply that says it succeeded. Each item has the values of
    /// its partition, and `excused` is the code of those that are no failure.
    async fn in_batches(
        &self,
        (operation, key, most): (&str, &str, usize),
        name: &TableName,
        items: Vec<(&[String], Value)>,
        excused: &str,
    ) -> Reply<()> {
        for batch in items.chunks(most) {
            let mut left = Vec::from_iter(batch);
            for attempt in 1..=MOST_TRIES {
                let request = about(name, key, Vec::from_iter(left.iter().map(|(_, item)| item)));
                let (reply, mut again) = (self.0.send(operation, &request).await?, Vec::new());
                for error in reply["Errors"].as_array().into_iter().flatten() {
                    let detail = &error["ErrorDetail"];
                    let values =
                        error.get("PartitionValues").unwrap_or(&error["PartitionValueList"]);
                    match detail["ErrorCode"].as_str().unwrap_or_default() {
                        code if code == excused => {}
                        code if is_passing(code) && attempt < MOST_TRIES => again.push(values),
                        code => {
                            let why = detail["ErrorMessage"].as_str().unwrap_or_default();
                            let message = format!(
                                "Glue refused {operation} for {values} of {name}: {code}: {why}"
                            );
                            return Err(Failure::Refused(Error::External(message)));
                        }
                    }
                }
                left.retain(|(values, _)| again.contains(&&json!(values)));
                if left.is_empty() {
                    break;
                }
                pause(attempt).await;
            }
        }
        Ok(())
    }
}

#[async_trait]
impl Server for Glue {
    async fn database_names(&self) -> Reply<Vec<String>> {
        let all = self.every_page("GetDatabases", json!({}), "DatabaseList").await?;
        Ok(all.into_iter().map(|database: DatabaseRecord| database.name).collect())
    }

    async fn database(&self, name: &str) -> Reply<DatabaseRecord> {
        Ok(from_json(self.0.send("GetDatabase", &json!({"Name": name})).await?["Database"].take())?)
    }

    async fn create_database(&self, database: &DatabaseRecord) -> Reply<()> {
        let request = json!({"DatabaseInput": input(database, DATABASE_INPUT)});
        self.0.send("CreateDatabase", &request).await.map(drop)
    }

    async fn alter_database(&self, database: &DatabaseRecord) -> Reply<()> {
        let request =
            json!({"Name": database.name, "DatabaseInput": input(database, DATABASE_INPUT)});
        self.0.send("UpdateDatabase", &request).await.map(drop)
    }

    async fn drop_database(&self, name: &str) -> Reply<()> {
        self.0.send("DeleteDatabase", &json!({"Name": name})).await.map(drop)
    }

    async fn table_names(&self, database: &str, only_views: bool) -> Reply<Vec<String>> {
        let all =
            self.every_page("GetTables", json!({"DatabaseName": database}), "TableList").await?;
        let wanted =
            all.into_iter().filter(|it: &TableRecord| !only_views || it.table_type == VIEW);
        Ok(wanted.map(|table| table.name).collect())
    }

    async fn table(&self, name: &TableName) -> Reply<TableRecord> {
        let request = json!({"DatabaseName": name.database, "Name": name.table});
        Ok(from_json(self.0.send("GetTable", &request).await?["Table"].take())?)
    }

    async fn create_table(&self, table: &TableRecord) -> Reply<()> {
        let request =
            json!({"DatabaseName": table.database_name, "TableInput": input(table, TABLE_INPUT)});
        self.0.send("CreateTable", &request).await.map(drop)
    }

    async fn alter_table(&self, name: &TableName, table: &TableRecord) -> Reply<()> {
        if table.name != name.table {
            return Err(
                Error::unsupported("renaming a table or a view in Glue, which cannot").into()
            );
        }
        let request = to_json(json!({
            "DatabaseName": name.database,
            "TableInput": input(table, TABLE_INPUT),
            // Another program's change since the record was read is then an error, and not undone.
            "VersionId": table.rest.get("VersionId"),
        }));
        self.0.send("UpdateTable", &request).await.map(drop)
    }

    async fn drop_table(&self, name: &TableName) -> Reply<()> {
        let request = json!({"DatabaseName": name.database, "Name": name.table});
        self.0.send("DeleteTable", &request).await.map(drop)
    }

    fn quotes_dates(&self) -> bool {
        true
    }

    async fn partitions(
        &self,
        name: &TableName,
        condition: Option<&str>,
    ) -> Reply<Vec<PartitionRecord>> {
        self.every_page("GetPartitions", about(name, "Expression", condition), "Partitions").await
    }

    async fn partitions_at(
        &self,
        name: &TableName,
        _: &[String],
        values: &[Vec<String>],
    ) -> Reply<Vec<PartitionRecord>> {
        let mut all = Vec::new();
        for batch in values.chunks(1000) {
            let mut left = Vec::from_iter(batch.iter().map(|values| json!({"Values": values})));
            while !left.is_empty() {
                let request = about(name, "PartitionsToGet", &left);
                let mut reply = self.0.send("BatchGetPartition", &request).await?;
                let found: Option<Vec<_>> = from_json(reply["Partitions"].take())?;
                let Some(found) = found.filter(|found| !found.is_empty()) else { break };
                all.extend(found);
                left = from_json::<Option<_>>(reply["UnprocessedKeys"].take())?.unwrap_or_default();
            }
        }
        Ok(all)
    }

    async fn add_partitions(&self, name: &TableName, partitions: &[PartitionRecord]) -> Reply<()> {
        let items =
            partitions.iter().map(|it| (&it.values[..], input(it, PARTITION_INPUT))).collect();
        let batches = ("BatchCreatePartition", "PartitionInputList", 100);
        self.in_batches(batches, name, items, ALREADY_EXISTS).await
    }

    async fn alter_partitions(
        &self,
        name: &TableName,
        partitions: &[PartitionRecord],
    ) -> Reply<()> {
        let entry = |it: &PartitionRecord| json!({"PartitionValueList": it.values, "PartitionInput": input(it, PARTITION_INPUT)});
        let items = partitions.iter().map(|it| (&it.values[..], entry(it))).collect();
        self.in_batches(("BatchUpdatePartition", "Entries", 100), name, items, NOT_FOUND).await
    }

    async fn drop_partitions(&self, name: &TableName, values: &[Vec<String>]) -> Reply<()> {
        let items = values.iter().map(|values| (&values[..], json!({"Values": values}))).collect();
        self.in_batches(("BatchDeletePartition", "PartitionsToDelete", 25), name, items, NOT_FOUND)
            .await
    }
}
