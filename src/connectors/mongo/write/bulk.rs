//! Documents sent many to a command, and sent again where that is safe.

use mongodb::bson::{Bson, Document, RawDocumentBuf, doc};

use super::bytes::{push_document, push_key, push_member, push_subdocument};
use super::options::{Operation, WriteOptions};
use crate::connectors::mongo::errors::{is_transient, is_transient_code};
use crate::connectors::mongo::json::describe;
use crate::connectors::mongo::raw::{Value, tag};
use crate::connectors::mongo::server::Server;
use crate::connectors::network::Outage;
use crate::error::{Error, Result};

const DUPLICATE_KEY: i32 = 11000;
const MAX_DOCUMENT_BYTES: usize = 16 << 20;
/// Large enough to spread a round trip's cost, and far below the server's limit.
pub const COMMAND_BYTES: usize = 2 << 20;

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
    collection: &'a str,
    options: &'a WriteOptions,
    method: Method,
    bytes: Vec<u8>,
    /// Where each document starts.
    starts: Vec<usize>,
}

impl<'a> Bulk<'a> {
    pub fn new(
        server: &'a Server,
        collection: &'a str,
        options: &'a WriteOptions,
        method: Method,
    ) -> Self {
        Self { server, collection, options, method, bytes: Vec::new(), starts: Vec::new() }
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
        let mut outage = Outage::default();
        while !self.starts.is_empty() {
            let database = self.server.database()?;
            let reply =
                self.server.watched(database.run_raw_command(self.command()?).into_future()).await;
            let is_lost = match &reply {
                Ok(reply) => faults(reply).any(|(code, _)| is_transient_code(code)),
                Err(failure) => is_transient(failure),
            };
            let is_repeatable = self.method != Method::Insert || self.options.ignores_duplicates;
            if is_lost && is_repeatable && outage.wait().await {
                continue;
            }
            let reply = self.server.check(reply)?;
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

    fn document(&self, index: usize) -> Option<Value<'_>> {
        Value::at(tag::DOCUMENT, &self.bytes[*self.starts.get(index)?..]).ok()
    }

    fn command(&self) -> Result<RawDocumentBuf> {
        let inserts = matches!(self.method, Method::Insert | Method::InsertOrReplace);
        let (name, list) = if inserts { ("insert", "documents") } else { ("update", "updates") };
        let mut head = doc! {name: self.collection, "ordered": self.options.ordered};
        head.extend(self.options.concern());
        head.extend(
            self.options.comment.iter().map(|comment| ("comment".to_owned(), Bson::from(comment))),
        );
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
            .replace(self.collection, &address.collection);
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

/// What went wrong with single documents, and with the write concern.
pub fn faults(reply: &Document) -> impl Iterator<Item = (i32, &Document)> {
    let refusals = reply.get_array("writeErrors").into_iter().flatten();
    let all = refusals.chain(reply.get("writeConcernError")).filter_map(Bson::as_document);
    all.map(|fault| (fault.get_i32("code").unwrap_or(0), fault))
}
