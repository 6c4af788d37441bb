//! One partition's rows on their way to a collection.

use std::sync::Arc;

use async_trait::async_trait;
use futures::TryStreamExt;
use serde::{Deserialize, Serialize};
use tokio::sync::OnceCell;

use super::bulk::{Bulk, COMMAND_BYTES, Destination, Method};
use super::encode::{Documents, Encoder};
use super::ids::{self, NewIds};
use super::options::{Operation, WriteOptions};
use super::time_series::check_ids_are_new;
use crate::connectors::mongo::address::Address;
use crate::connectors::mongo::raw::{Value, tag};
use crate::connectors::mongo::server::Server;
use crate::connectors::mongo::types::marks::Marks;
use crate::error::{Error, Result};
use crate::io::{Batches, PartitionWriter, Receipt, Recipe, Task, in_background};
use crate::plan::Field;
use crate::values::time::Zone;

#[derive(Serialize, Deserialize)]
pub struct MongoWriter {
    pub address: Address,
    pub destination: Destination,
    pub options: WriteOptions,
    pub fields: Arc<[Field]>,
    pub zone: String,
    pub new_ids: NewIds,
    /// Whether the target must be asked which string ids stand for ObjectIds.
    pub looks_up_ids: bool,
    /// Whether a partition is written again if its executor is lost.
    pub may_rerun: bool,
    #[serde(skip)]
    pub server: OnceCell<Server>,
}

/// A partition's receipt.
#[derive(Serialize, Deserialize)]
pub struct Tally {
    pub rows: u64,
    /// How many of them the server has confirmed as new documents.
    pub created: u64,
}

/// A document's `_id`, which comes first, and the bytes of its other members.
fn split_id(document: Value<'_>) -> (Option<Value<'_>>, &[u8]) {
    let members = &document.bytes[4..document.bytes.len() - 1];
    match document.members().next_if_key(b"_id\0") {
        Some(Ok(id)) => (Some(id), &members[5 + id.bytes.len()..]),
        _ => (None, members),
    }
}

impl MongoWriter {
    fn method_with_key(&self) -> Method {
        let WriteOptions { operation, key, upsert, .. } = &self.options;
        match operation {
            Operation::Replace if *upsert && key == &["_id"] && !self.destination.is_sharded => {
                Method::InsertOrReplace
            }
            _ => Method::ByKey,
        }
    }

    /// The ids that must not be in a time series yet: those that would replace a document, and the
    /// first of our own, which an earlier try of the partition would have stored.
    fn ids_to_check<'a>(
        &self,
        documents: &'a Documents,
        first_new: Option<&'a [u8; 12]>,
    ) -> Vec<Value<'a>> {
        let replaces = self.options.operation != Operation::Insert && self.options.key == ["_id"];
        let own = documents.iter().filter_map(|document| split_id(document).0).filter(|_| replaces);
        own.chain(first_new.map(|bytes| Value { tag: tag::OBJECT_ID, bytes })).collect()
    }

    fn has_key(&self, document: Value) -> bool {
        let has = |key: &String| {
            document.members().map_while(Result::ok).any(|(name, _)| name == key.as_bytes())
        };
        self.options.key.iter().all(has)
    }
}

#[async_trait]
impl PartitionWriter for MongoWriter {
    fn recipe(&self) -> Result<Recipe<dyn PartitionWriter>> {
        Recipe::new(self)
    }

    async fn write(&self, partition: usize, batches: Batches, task: &Task) -> Result<Receipt> {
        let connect = || Server::open(self.address.clone(), task.resources.concurrency);
        let server = self.server.get_or_try_init(connect).await?;
        let (fields, zone) = (self.fields.clone(), Zone::parse(&self.zone)?);
        let id_marks =
            fields.iter().find(|field| field.name == "_id").map(Marks::of).unwrap_or_default();
        let bulk = |method| Bulk::new(server, &self.destination, &self.options, method);
        let (mut keyed, mut plain) = (bulk(self.method_with_key()), bulk(Method::Insert));
        // An id of our own can only have been stored by an earlier try of this very row.
        let mut fresh = bulk(if self.options.ignores_duplicates {
            Method::Insert
        } else {
            Method::InsertOrReplace
        });
        let (inserts, memory) =
            (self.options.operation == Operation::Insert, task.reserve("MongoDB write"));
        let (mut batches, mut row) = (in_background(batches), 0);
        while let Some(batch) = batches.try_next().await? {
            let documents =
                Encoder { options: &self.options, zone: &zone }.encode(&fields, &batch)?;
            memory.resize(documents.bytes() + 2 * COMMAND_BYTES);
            if let Some(time_field) = &self.destination.time_field {
                let first_new = (self.may_rerun && row == 0).then(|| self.new_ids.at(partition, 0));
                let ids = self.ids_to_check(&documents, first_new.as_ref());
                check_ids_are_new(server, time_field, &documents, &ids).await?;
            }
            let object_ids = match self.looks_up_ids {
                true => ids::known_object_ids(server, &documents, &id_marks).await?,
                false => Default::default(),
            };
            for document in documents.iter() {
                let (id, rest) = split_id(document);
                let restored = id
                    .filter(|_| self.looks_up_ids)
                    .and_then(ids::spelled)
                    .filter(|id| object_ids.contains(id));
                let id = restored.as_ref().map(|bytes| Value { tag: tag::OBJECT_ID, bytes }).or(id);
                match id {
                    _ if !inserts && self.has_key(document) => keyed.add(id, rest).await?,
                    Some(_) => plain.add(id, rest).await?,
                    None => {
                        let id =
                            Value { tag: tag::OBJECT_ID, bytes: &self.new_ids.at(partition, row) };
                        fresh.add(Some(id), rest).await?
                    }
                }
                row += 1;
            }
        }
        let mut tally = Tally { rows: row, created: 0 };
        for mut bulk in [keyed, plain, fresh] {
            bulk.flush().await?;
            tally.created += bulk.created;
        }
        serde_json::to_vec(&tally).map_err(Error::internal)
    }
}
