//! A time series adds a second document with an id, where any other collection would object.

use mongodb::bson::{Bson, DateTime, Document, doc};

use super::bytes::{push_document, push_member};
use super::encode::Documents;
use super::ids::{IDS_PER_QUERY, stored};
use crate::connectors::mongo::raw::{Value, tag};
use crate::connectors::mongo::server::Server;
use crate::error::{Error, Result};

/// Fails if the series holds one of the ids within the documents' span of time. It has no index on
/// ids, so only that span keeps the search short.
pub async fn check_ids_are_new(
    server: &Server,
    time_field: &str,
    documents: &Documents,
    ids: &[Value<'_>],
) -> Result<()> {
    let time_of = |document: Value| {
        let mut members = document.members().map_while(Result::ok);
        let (_, time) = members.find(|(name, _)| *name == time_field.as_bytes())?;
        (time.tag == tag::DATE).then(|| DateTime::from_millis(time.int64()))
    };
    let times: Vec<_> = documents.iter().filter_map(time_of).collect();
    let Some((first, last)) = times.iter().min().zip(times.iter().max()) else { return Ok(()) };
    for ids in ids.chunks(IDS_PER_QUERY) {
        let stages = vec![
            doc! {"$match": {time_field: {"$gte": *first, "$lte": *last}}},
            // Without this, the server tests every bucket against each id in turn.
            doc! {"$replaceWith": {"_id": "$_id"}},
            doc! {"$match": {"_id": {"$in": owned(ids)?}}},
            doc! {"$limit": 1},
        ];
        if let Some(found) = stored(server, stages).await?.first() {
            return Err(Error::DataLoss(format!(
                "The time series {} already holds the document {found}, from an earlier write or an earlier \
                 try of this task, and cannot replace it. Delete the measurements that are written again.",
                server.address
            )));
        }
    }
    Ok(())
}

fn owned(values: &[Value]) -> Result<Vec<Bson>> {
    let mut bytes = Vec::new();
    push_document(&mut bytes, |out| {
        for (index, value) in values.iter().enumerate() {
            push_member(out, index.to_string().as_bytes(), *value);
        }
    });
    let members = Document::from_reader(bytes.as_slice()).map_err(Error::internal)?;
    Ok(members.into_iter().map(|(_, value)| value).collect())
}
