//! How far a cursor has come, so that another can go on from there and no document comes twice.

use std::collections::HashSet;
use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::quality::FixedState;
use mongodb::raw_batch_cursor::RawBatch;

use super::raw::{Malformed, Members, Value, tag};
use crate::error::Result;

/// How many ids are remembered at most, which takes 18 MB.
const REMEMBERED_IDS: usize = 900_000;

/// The new documents that one reply from the server brought.
pub struct Documents {
    /// Those that were held back from the replies before.
    earlier: Vec<Vec<u8>>,
    reply: Option<RawBatch>,
    /// For each document of the reply, whether it counts.
    kept: Vec<bool>,
    pub count: usize,
}

impl Documents {
    fn new(earlier: Vec<Vec<u8>>, reply: Option<RawBatch>, kept: Vec<bool>) -> Self {
        let count = earlier.len() + kept.iter().filter(|is_kept| **is_kept).count();
        Self { earlier, reply, kept, count }
    }

    pub fn bytes(&self) -> usize {
        let reply = self.reply.iter().map(|reply| reply.as_raw_document().as_bytes().len());
        reply.chain(self.earlier.iter().map(Vec::len)).sum()
    }

    pub fn iter(&self) -> Result<impl Iterator<Item = Value<'_>> + Clone> {
        let members = self.reply.as_ref().map(members).transpose()?.into_iter().flatten();
        let replied = members
            .map_while(Result::ok)
            .zip(&self.kept)
            .filter_map(|((_, document), is_kept)| is_kept.then_some(document));
        Ok(self.earlier.iter().map(|bytes| document(bytes)).chain(replied))
    }
}

fn members(reply: &RawBatch) -> Result<Members<'_>> {
    Ok(Value::at(tag::ARRAY, reply.doc_slices().map_err(|_| Malformed)?.as_bytes())?.members())
}

fn document(bytes: &[u8]) -> Value<'_> {
    Value { tag: tag::DOCUMENT, bytes }
}

pub struct Position {
    mark: Mark,
    /// Hashes of the latest ids, if the cursor may meet a document again.
    seen: Option<HashSet<[u64; 2]>>,
}

/// A key is the document `{_id: key}`.
enum Mark {
    /// In the order of unique ids: the last key that was delivered.
    AfterKey(Option<Vec<u8>>),
    /// In the order of ids that several documents may share. Those with the latest key are held
    /// back until another key follows, so each key is delivered whole or not at all.
    BeforeKey { key: Option<Vec<u8>>, held: Vec<Vec<u8>> },
    /// In any other order, a new cursor must give the same documents again, and they are skipped.
    Replay { delivered: Trail, replayed: Trail, by_id: bool },
}

/// A count and a hash of documents in their order.
#[derive(Clone, Copy, Default, PartialEq)]
struct Trail {
    count: u64,
    hash: u64,
}

impl Trail {
    fn add(&mut self, bytes: &[u8]) {
        *self =
            Self { count: self.count + 1, hash: FixedState::with_seed(self.hash).hash_one(bytes) };
    }
}

fn key_of(document: Value) -> Result<Vec<u8>, Malformed> {
    let id = document.id().ok_or(Malformed)?;
    let length = (id.bytes.len() as u32 + 10).to_le_bytes();
    Ok([&length[..], &[id.tag], b"_id\0", id.bytes, &[0]].concat())
}

/// The same for documents whose ids the server sorts as equal, such as `1` and `1.0`.
fn rank_of(document: Value) -> u64 {
    let mut hasher = FixedState::default().build_hasher();
    document.id().into_iter().for_each(|id| hash_as_compared(id, &mut hasher));
    hasher.finish()
}

#[recursive::recursive]
fn hash_as_compared(value: Value, hasher: &mut impl Hasher) {
    let number = match value.tag {
        tag::INT32 => value.int32().into(),
        tag::INT64 => value.int64() as f64,
        tag::DOUBLE => value.double(),
        tag::DECIMAL => value.decimal().map_or_else(|special| special, |exact| exact.to_double()),
        tag::STRING | tag::SYMBOL => return value.text().hash(hasher),
        tag::DOCUMENT | tag::ARRAY => {
            let members = value.members().map_while(Result::ok);
            return members.for_each(|(_, member)| hash_as_compared(member, hasher));
        }
        _ => return value.bytes.hash(hasher),
    };
    // The sum turns -0 into 0.
    (!number.is_nan()).then(|| (number + 0.0).to_bits()).hash(hasher);
}

impl Position {
    pub fn after_key() -> Self {
        Self { mark: Mark::AfterKey(None), seen: None }
    }

    pub fn before_key() -> Self {
        Self { mark: Mark::BeforeKey { key: None, held: Vec::new() }, seen: None }
    }

    /// With `by_id`, a document counts as the same even if it has been updated.
    pub fn replaying(by_id: bool) -> Self {
        let (delivered, replayed) = Default::default();
        Self { mark: Mark::Replay { delivered, replayed, by_id }, seen: None }
    }

    pub fn dropping_repeats(self, drops: bool) -> Self {
        Self { seen: drops.then(HashSet::new), ..self }
    }

    /// Gets ready for a new cursor. Gives the key at which that starts, unless it starts over.
    pub fn rewind(&mut self) -> Option<Vec<u8>> {
        self.seen.iter_mut().for_each(HashSet::clear);
        match &mut self.mark {
            Mark::AfterKey(key) => key.clone(),
            Mark::BeforeKey { key, held } => {
                held.clear();
                key.clone()
            }
            Mark::Replay { replayed, .. } => {
                *replayed = Trail::default();
                None
            }
        }
    }

    fn is_new(&mut self, document: Value) -> bool {
        let Some(seen) = &mut self.seen else { return true };
        let Some(id) = document.id() else { return true };
        let hash = [1, 2].map(|seed| FixedState::with_seed(seed).hash_one((id.tag, id.bytes)));
        if seen.len() == REMEMBERED_IDS && !seen.contains(&hash) {
            seen.clear();
        }
        seen.insert(hash)
    }

    /// Moves past a reply's documents. `None` if a new cursor does not repeat the old one.
    pub fn advance(&mut self, reply: RawBatch) -> Result<Option<Documents>> {
        let documents = members(&reply)?
            .map(|member| Some(member?.1).filter(|it| it.tag == tag::DOCUMENT).ok_or(Malformed))
            .collect::<Result<Vec<_>, Malformed>>()?;
        let mut kept: Vec<_> = documents.iter().map(|document| self.is_new(*document)).collect();
        let mut earlier = Vec::new();
        match (&mut self.mark, documents.last()) {
            (_, None) => {}
            (Mark::AfterKey(key), Some(last)) => {
                kept[0] &= *key != Some(key_of(documents[0])?);
                *key = Some(key_of(*last)?);
            }
            (Mark::BeforeKey { key, held }, Some(last)) => {
                let rank = rank_of(*last);
                let last_other = documents.iter().rposition(|other| rank_of(*other) != rank);
                if last_other.is_some() || held.iter().any(|it| rank_of(document(it)) != rank) {
                    earlier = std::mem::take(held);
                }
                let from = last_other.map_or(0, |index| index + 1);
                held.extend(documents[from..].iter().map(|document| document.bytes.to_vec()));
                kept[from..].fill(false);
                *key = Some(key_of(document(&held[0]))?);
            }
            (Mark::Replay { delivered, replayed, by_id }, _) => {
                for (document, is_kept) in documents.iter().zip(&mut kept).filter(|(_, it)| **it) {
                    *is_kept = replayed.count >= delivered.count;
                    replayed.add(document.id().filter(|_| *by_id).unwrap_or(*document).bytes);
                    if *is_kept {
                        *delivered = *replayed;
                    } else if replayed.count == delivered.count && replayed != delivered {
                        return Ok(None);
                    }
                }
            }
        }
        Ok(Some(Documents::new(earlier, Some(reply), kept)))
    }

    pub fn has_caught_up(&self) -> bool {
        !matches!(&self.mark, Mark::Replay { delivered, replayed, .. } if replayed != delivered)
    }

    /// What is still held back when the cursor ends.
    pub fn finish(&mut self) -> Option<Documents> {
        match &mut self.mark {
            Mark::BeforeKey { held, .. } if !held.is_empty() => {
                Some(Documents::new(std::mem::take(held), None, Vec::new()))
            }
            _ => None,
        }
    }
}
