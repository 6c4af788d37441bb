//! Documents sent many to a command, and sent again where that is safe.
//!
//! A replica set or a sharded cluster applies a numbered command once, however often it comes.
//! Elsewhere a command is repeated only if that cannot add a document twice.

use std::sync::atomic::{AtomicI64, Ordering};

use mongodb::ClientSession;
use mongodb::bson::{Bson, Document, RawDocumentBuf, doc};
use serde::{Deserialize, Serialize};

use super::bytes::{push_document, push_key, push_member, push_subdocument};
use super::options::{Operation, WriteOptions};
use super::replies::{faults, is_lost};
use crate::connectors::mongo::errors::{Reply, code, was_never_sent};
use crate::connectors::mongo::json::describe;
use crate::connectors::mongo::raw::{Value, tag};
use crate::connectors::mongo::server::{Server, count_in};
use crate::connectors::network::Outage;
use crate::error::{Error, Result};

const DUPLICATE_KEY: i32 = 11000;
/// With these, a server that only resembles a replica set says that it takes no numbered commands.
const NO_RETRYABLE_WRITES: [i32; 2] = [20, 301];
const MAX_DOCUMENT_BYTES: usize = 16 << 20;
/// Large enough to spread a round trip's cost, and far below the server's limit.
pub const COMMAND_BYTES: usize = 2 << 20;

/// Within a session each number must exceed those before it, and the driver reuses sessions.
static NEXT_NUMBER: AtomicI64 = AtomicI64::new(1);

/// The collection that takes the documents.
#[derive(Serialize, Deserialize)]
pub struct Destination {
    /// The address's own collection, or the staging one.
    pub name: String,
    /// There, only the documents of one shard have distinct ids.
    pub is_sharded: bool,
    /// There, nothing keeps ids distinct, and no document can be replaced.
    pub is_time_series: bool,
    /// That of a time series, if the user may see it.
    pub time_field: Option<String>,
    pub has_retryable_writes: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Method {
    /// A document that is already there is an error.
    Insert,
    /// The same as replacing by `_id`, but faster for as long as the documents are new.
    InsertOrReplace,
    ReplaceById,
    /// The user's operation, by the user's key.
    ByKey,
}

pub struct Bulk<'a> {
    server: &'a Server,
    destination: &'a Destination,
    options: &'a WriteOptions,
    method: Method,
    numbers_commands: bool,
    bytes: Vec<u8>,
    /// Where each document starts.
    starts: Vec<usize>,
    /// How many documents the server has said that it added. A lost reply may hide more.
    pub created: u64,
}

impl<'a> Bulk<'a> {
    pub fn new(
        server: &'a Server,
        destination: &'a Destination,
        options: &'a WriteOptions,
        method: Method,
    ) -> Self {
        let numbers_commands = destination.has_retryable_writes;
        let (bytes, starts) = (Vec::new(), Vec::new());
        Self { server, destination, options, method, numbers_commands, bytes, starts, created: 0 }
    }

    /// Adds a document, from its `_id` and the bytes of its other members.
    pub async fn add(&mut self, id: Option<Value<'_>>, rest: &[u8]) -> Result<()> {
        if rest.len() > MAX_DOCUMENT_BYTES {
            return Err(Error::argument(format!(
                "The row{} takes {} bytes, but a document in MongoDB holds 16 MB.",
                id.map_or(String::new(), |id| format!(" with _id {}", describe(id))),
                rest.len()
            )));
        }
        if self.starts.len() == self.options.batch_rows
            || self.bytes.len() + rest.len() > COMMAND_BYTES
        {
            self.flush().await?;
        }
        self.starts.push(self.bytes.len());
        push_document(&mut self.bytes, |out| {
            id.into_iter().for_each(|id| push_member(out, b"_id", id));
            out.extend_from_slice(rest);
        });
        Ok(())
    }

    pub async fn flush(&mut self) -> Result<()> {
        while !self.starts.is_empty() {
            let reply = self.send().await?;
            if self.numbers_commands
                && let Err(failure) = &reply
                && code(failure).is_some_and(|code| NO_RETRYABLE_WRITES.contains(&code))
            {
                self.numbers_commands = false;
                continue;
            }
            let reply = self.server.check(reply)?;
            self.created += match self.inserts() {
                true => count_in(&reply, "n"),
                false => reply.get_array("upserted").map_or(0, |upserted| upserted.len() as u64),
            };
            let is_ignored = |code| {
                code == DUPLICATE_KEY
                    && self.method == Method::Insert
                    && self.options.ignores_duplicates
            };
            let fault = faults(&reply).find(|(code, _)| !is_ignored(*code));
            match fault {
                Some((DUPLICATE_KEY, _)) if self.method == Method::InsertOrReplace => {
                    self.method = Method::ReplaceById
                }
                Some((code, fault)) => return Err(self.explain(code, fault)),
                None => {
                    self.bytes.clear();
                    self.starts.clear();
                }
            }
        }
        Ok(())
    }

    /// Sends the documents until the server's answer is known.
    async fn send(&self) -> Result<Reply<Document>> {
        let (server, client) = (self.server, self.server.client()?);
        let database = client.database(&server.address.database);
        let mut session = server.check(client.start_session().await)?;
        let number = self.numbers_commands.then(|| NEXT_NUMBER.fetch_add(1, Ordering::Relaxed));
        let mut outage = Outage::default();
        loop {
            let request = database.run_raw_command(self.command(number)?).session(&mut session);
            let reply = server.watched(request.into_future()).await;
            if !is_lost(&reply) {
                return Ok(reply);
            }
            let may_have_arrived = !reply.as_ref().is_err_and(was_never_sent);
            if may_have_arrived && number.is_none() {
                self.prepare_to_repeat(&mut session).await?;
            }
            if !outage.wait().await {
                return Ok(reply);
            }
        }
    }

    /// Fails unless the command can run twice, and waits for the first run to end, since two
    /// upserts of one key at once may both insert.
    async fn prepare_to_repeat(&self, session: &mut ClientSession) -> Result<()> {
        let is_idempotent = self.method != Method::Insert || self.options.ignores_duplicates;
        if !is_idempotent || self.destination.is_time_series {
            return Err(Error::External(format!(
                "The connection to MongoDB was lost during an insert into {}. Its documents may have arrived, \
                 so they were not sent again. Only a replica set or a sharded cluster, with retryWrites on, can tell.",
                self.server.address
            )));
        }
        let in_session = doc! {"active": true, "lsid.id": session.id().get("id")};
        self.server.await_end_of(in_session).await
    }

    fn inserts(&self) -> bool {
        matches!(self.method, Method::Insert | Method::InsertOrReplace)
    }

    fn document(&self, index: usize) -> Option<Value<'_>> {
        Value::at(tag::DOCUMENT, &self.bytes[*self.starts.get(index)?..]).ok()
    }

    fn command(&self, number: Option<i64>) -> Result<RawDocumentBuf> {
        let inserts = self.inserts();
        let (name, list) = if inserts { ("insert", "documents") } else { ("update", "updates") };
        let mut head = doc! {name: &self.destination.name, "ordered": self.options.ordered};
        let concern = Some(self.options.concern()).filter(|concern| !concern.is_empty());
        let optional = [
            ("writeConcern", concern.map(Bson::from)),
            ("comment", self.options.comment.as_ref().map(Bson::from)),
            ("txnNumber", number.map(Bson::from)),
        ];
        head.extend(optional.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))));
        let (head, mut out) =
            (head.to_vec().map_err(Error::internal)?, Vec::with_capacity(self.bytes.len() * 5 / 4));
        push_document(&mut out, |out| {
            out.extend_from_slice(&head[4..head.len() - 1]);
            push_key(out, tag::ARRAY, list.as_bytes());
            push_document(out, |out| {
                let mut digits = itoa::Buffer::new();
                for (index, document) in (0..).map_while(|index| self.document(index)).enumerate() {
                    let key = digits.format(index).as_bytes();
                    match inserts {
                        true => push_member(out, key, document),
                        false => push_subdocument(out, key, |out| self.push_update(out, document)),
                    }
                }
            });
        });
        RawDocumentBuf::from_bytes(out).map_err(Error::internal)
    }

    fn push_update(&self, out: &mut Vec<u8>, document: Value) {
        let by_id = self.method == Method::ReplaceById;
        let is_key = |name: &[u8]| match by_id {
            true => name == b"_id",
            false => self.options.key.iter().any(|key| key.as_bytes() == name),
        };
        let members = || document.members().map_while(Result::ok);
        // Under `$eq`, a pattern or a subdocument of operators is only a value.
        push_subdocument(out, b"q", |out| {
            for (name, value) in members().filter(|(name, _)| is_key(name)) {
                push_subdocument(out, name, |out| push_member(out, b"$eq", value));
            }
        });
        match self.options.operation {
            Operation::Update if !by_id => push_subdocument(out, b"u", |out| {
                push_subdocument(out, b"$set", |out| {
                    for (name, value) in members().filter(|(name, _)| !is_key(name)) {
                        push_member(out, name, value);
                    }
                })
            }),
            _ => push_member(out, b"u", document),
        }
        let upsert = [u8::from(by_id || self.options.upsert)];
        push_member(out, b"upsert", Value { tag: tag::BOOLEAN, bytes: &upsert });
    }

    fn explain(&self, code: i32, fault: &Document) -> Error {
        let address = &self.server.address;
        let message = fault
            .get_str("errmsg")
            .unwrap_or_default()
            .replace(&self.destination.name, &address.collection);
        let document = fault.get_i32("index").ok().and_then(|index| self.document(index as usize));
        Error::External(match document {
            Some(document) => format!(
                "MongoDB refused to write the document {} to {address}: {message} (error {code})",
                describe(document)
            ),
            None => {
                format!("MongoDB did not confirm a write to {address}: {message} (error {code})")
            }
        })
    }
}
