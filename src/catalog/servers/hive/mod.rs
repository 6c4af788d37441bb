//! Hive's metastore, of version 2.3 or later, over plain Thrift.

mod calls;
mod connection;

use async_trait::async_trait;
use serde_json::{Value, json};

pub use connection::HiveAddress;

use super::layout::VIEW;
use super::records::{
    DatabaseRecord, PartitionRecord, Reply, Server, TableRecord, from_json, to_json, unless_missing,
};
use crate::catalog::TableName;
use crate::formats::partition_folder;
use connection::Connections;

const PARTITIONS_PER_CALL: usize = 500;

pub struct Hive(Connections);

impl Hive {
    pub fn new(address: HiveAddress) -> Self {
        Self(Connections::new(address))
    }
}

/// Hive would otherwise list the files, and might keep a count of rows that no longer holds.
fn without_statistics() -> Value {
    json!({"properties": {"DO_NOT_UPDATE_STATS": "true"}})
}

fn about(name: &TableName, more: Value) -> Value {
    let mut arguments = if more.is_null() { json!({}) } else { more };
    arguments["database"] = json!(name.database);
    arguments["table"] = json!(name.table);
    arguments
}

#[async_trait]
impl Server for Hive {
    async fn database_names(&self) -> Reply<Vec<String>> {
        Ok(from_json(self.0.call(&calls::DATABASE_NAMES, json!({})).await?)?)
    }

    async fn database(&self, name: &str) -> Reply<DatabaseRecord> {
        Ok(from_json(self.0.call(&calls::GET_DATABASE, json!({"database": name})).await?)?)
    }

    async fn create_database(&self, database: &DatabaseRecord) -> Reply<()> {
        self.0.call(&calls::CREATE_DATABASE, json!({"record": to_json(database)})).await.map(drop)
    }

    async fn alter_database(&self, database: &DatabaseRecord) -> Reply<()> {
        let arguments = json!({"database": database.name, "record": to_json(database)});
        self.0.call(&calls::ALTER_DATABASE, arguments).await.map(drop)
    }

    async fn drop_database(&self, name: &str) -> Reply<()> {
        let arguments = json!({"database": name, "deleteData": false, "cascade": false});
        self.0.call(&calls::DROP_DATABASE, arguments).await.map(drop)
    }

    async fn table_names(&self, database: &str, only_views: bool) -> Reply<Vec<String>> {
        let call = if only_views { &calls::TABLE_NAMES_BY_TYPE } else { &calls::TABLE_NAMES };
        let arguments = json!({"database": database, "pattern": "*", "type": VIEW});
        Ok(from_json(self.0.call(call, arguments).await?)?)
    }

    async fn table(&self, name: &TableName) -> Reply<TableRecord> {
        let arguments = json!({"request": about(name, Value::Null)});
        Ok(from_json(self.0.call(&calls::GET_TABLE, arguments).await?["record"].take())?)
    }

    async fn create_table(&self, table: &TableRecord) -> Reply<()> {
        self.0.call(&calls::CREATE_TABLE, json!({"record": to_json(table)})).await.map(drop)
    }

    async fn alter_table(&self, name: &TableName, table: &TableRecord) -> Reply<()> {
        let arguments = json!({"record": to_json(table), "context": without_statistics()});
        self.0.call(&calls::ALTER_TABLE, about(name, arguments)).await.map(drop)
    }

    async fn drop_table(&self, name: &TableName) -> Reply<()> {
        self.0.call(&calls::DROP_TABLE, about(name, json!({"deleteData": false}))).await.map(drop)
    }

    fn quotes_dates(&self) -> bool {
        false
    }

    async fn partitions(
        &self,
        name: &TableName,
        condition: Option<&str>,
    ) -> Reply<Vec<PartitionRecord>> {
        let call = condition.map_or(&calls::PARTITIONS, |_| &calls::PARTITIONS_BY_FILTER);
        let arguments = about(name, json!({"filter": condition, "most": -1}));
        Ok(from_json(self.0.call(call, arguments).await?)?)
    }

    async fn partitions_at(
        &self,
        name: &TableName,
        columns: &[String],
        values: &[Vec<String>],
    ) -> Reply<Vec<PartitionRecord>> {
        let path = |values: &Vec<String>| {
            let folders =
                columns.iter().zip(values).map(|(it, value)| partition_folder(it, Some(value)));
            folders.collect::<Vec<_>>().join("/")
        };
        let mut all = Vec::new();
        for some in values.chunks(PARTITIONS_PER_CALL) {
            let arguments = about(name, json!({"names": Vec::from_iter(some.iter().map(path))}));
            all.append(&mut from_json(self.0.call(&calls::PARTITIONS_BY_NAMES, arguments).await?)?);
        }
        Ok(all)
    }

    async fn add_partitions(&self, name: &TableName, partitions: &[PartitionRecord]) -> Reply<()> {
        for some in partitions.chunks(PARTITIONS_PER_CALL) {
            let request =
                json!({"records": to_json(some), "ifNotExists": true, "needResult": false});
            self.0.call(&calls::ADD_PARTITIONS, json!({"request": about(name, request)})).await?;
        }
        Ok(())
    }

    async fn alter_partitions(
        &self,
        name: &TableName,
        partitions: &[PartitionRecord],
    ) -> Reply<()> {
        for some in partitions.chunks(PARTITIONS_PER_CALL) {
            let arguments = json!({"records": to_json(some), "context": without_statistics()});
            self.0.call(&calls::ALTER_PARTITIONS, about(name, arguments)).await?;
        }
        Ok(())
    }

    async fn drop_partitions(&self, name: &TableName, values: &[Vec<String>]) -> Reply<()> {
        for values in values {
            let arguments = about(name, json!({"values": values, "deleteData": false}));
            unless_missing(self.0.call(&calls::DROP_PARTITION, arguments).await)?;
        }
        Ok(())
    }
}
