//! The `_id` of a row that has none, and of one whose text may be an ObjectId's.

use std::collections::HashSet;

use futures::TryStreamExt;
use mongodb::bson::oid::ObjectId;
use mongodb::bson::{Bson, Document, doc};
use mongodb::options::{ReadPreference, SelectionCriteria};
use serde::{Deserialize, Serialize};

use super::encode::Documents;
use crate::connectors::mongo::raw::{Value, tag};
use crate::connectors::mongo::server::Server;
use crate::connectors::mongo::types::marks::{Look, Marks};
use crate::error::{Error, Result};

pub const IDS_PER_QUERY: usize = 10_000;

/// ObjectIds that depend on a row's place alone, so that a row which is sent twice is stored once.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct NewIds {
    seconds: u32,
    first: u64,
}

impl NewIds {
    pub fn from_now() -> Self {
        Self {
            seconds: jiff::Timestamp::now().as_second() as u32,
            first: rand::random::<u64>() >> 1,
        }
    }

    pub fn at(self, partition: usize, row: u64) -> [u8; 12] {
        let count = self.first.wrapping_add(((partition as u64) << 40) + row);
        let mut id = [0; 12];
        id[..4].copy_from_slice(&self.seconds.to_be_bytes());
        id[4..].copy_from_slice(&count.to_be_bytes());
        id
    }
}

/// The ObjectId that a string spells.
pub fn spelled(id: Value) -> Option<[u8; 12]> {
    let mut bytes = [0; 12];
    let is_hex = id.tag == tag::STRING && Look::of(id.text()) == Look::Hex;
    (is_hex && hex::decode_to_slice(id.text(), &mut bytes).is_ok()).then_some(bytes)
}

/// The ids of the target's documents that some stages leave.
pub async fn stored(server: &Server, mut stages: Vec<Document>) -> Result<Vec<Document>> {
    stages.push(doc! {"$project": {"_id": 1}});
    let collection = server.collection()?;
    let find = || async {
        let primary = SelectionCriteria::ReadPreference(ReadPreference::Primary);
        collection.aggregate(stages.clone()).selection_criteria(primary).await?.try_collect().await
    };
    server.check(server.persist(find).await)
}

/// Which of the documents' string ids stand for ObjectIds, going by the target's own documents.
pub async fn known_object_ids(
    server: &Server,
    documents: &Documents,
    marks: &Marks,
) -> Result<HashSet<[u8; 12]>> {
    let candidates: Vec<_> =
        documents.iter().filter_map(|document| spelled(document.id()?)).collect();
    let mut known = HashSet::new();
    for ids in candidates.chunks(IDS_PER_QUERY) {
        let both_forms =
            |id: &[u8; 12]| [Bson::from(ObjectId::from_bytes(*id)), hex::encode(id).into()];
        let forms: Vec<_> = ids.iter().flat_map(both_forms).collect();
        let found = stored(server, vec![doc! {"$match": {"_id": {"$in": forms}}}]).await?;
        let as_ids: HashSet<_> = found
            .iter()
            .filter_map(|found| Some(found.get_object_id("_id").ok()?.bytes()))
            .collect();
        let as_text: HashSet<_> =
            found.iter().filter_map(|found| found.get_str("_id").ok()).collect();
        for id in ids {
            let text = hex::encode(id);
            match (as_ids.contains(id), as_text.contains(text.as_str())) {
                (true, false) => drop(known.insert(*id)),
                (is_id, is_text) if is_id == is_text && marks.is_ambiguous => {
                    return Err(Error::DataLoss(format!(
                        "The _id {text} was read from a mix of ObjectIds and strings that look like them, and {} does not show which it is. \
                         Read with the format mongodb and the option outputExtendedJson, which keeps them apart.",
                        server.address
                    )));
                }
                _ => {}
            }
        }
    }
    Ok(known)
}
