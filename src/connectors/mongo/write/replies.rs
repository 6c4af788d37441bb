//! What a server's reply to a write says.

use mongodb::bson::{Bson, Document};

use crate::connectors::mongo::errors::{Reply, is_transient, is_transient_code};

/// The failures in a reply that counts as a success, each with its code.
pub fn faults(reply: &Document) -> impl Iterator<Item = (i32, &Document)> {
    let refusals = reply.get_array("writeErrors").into_iter().flatten();
    let all = refusals.chain(reply.get("writeConcernError")).filter_map(Bson::as_document);
    all.map(|fault| (fault.get_i32("code").unwrap_or(0), fault))
}

/// Whether an outage or an election leaves it open how much of the write took effect.
pub fn is_lost(reply: &Reply<Document>) -> bool {
    match reply {
        Ok(reply) => faults(reply).any(|(code, _)| is_transient_code(code)),
        Err(failure) => is_transient(failure),
    }
}
