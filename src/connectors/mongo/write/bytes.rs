//! BSON written in place.

use mongodb::bson::{Bson, doc};

use crate::connectors::mongo::raw::{Value, tag};

/// A document or an array, whose members `fill` appends.
pub fn push_document<T>(out: &mut Vec<u8>, fill: impl FnOnce(&mut Vec<u8>) -> T) -> T {
    let start = out.len();
    out.extend_from_slice(&[0; 4]);
    let outcome = fill(out);
    out.push(0);
    let length = (out.len() - start) as u32;
    out[start..start + 4].copy_from_slice(&length.to_le_bytes());
    outcome
}

/// The start of a member, which its value follows.
pub fn push_key(out: &mut Vec<u8>, tag: u8, key: &[u8]) {
    out.push(tag);
    out.extend_from_slice(key);
    out.push(0);
}

pub fn push_member(out: &mut Vec<u8>, key: &[u8], value: Value) {
    push_key(out, value.tag, key);
    out.extend_from_slice(value.bytes);
}

pub fn push_subdocument(out: &mut Vec<u8>, key: &[u8], fill: impl FnOnce(&mut Vec<u8>)) {
    push_key(out, tag::DOCUMENT, key);
    push_document(out, fill);
}

/// This and those below append a value, and return its type.
pub fn push_fixed(out: &mut Vec<u8>, tag: u8, bytes: &[u8]) -> u8 {
    out.extend_from_slice(bytes);
    tag
}

pub fn push_string(out: &mut Vec<u8>, text: &str) -> u8 {
    out.extend_from_slice(&(text.len() as u32 + 1).to_le_bytes());
    out.extend_from_slice(text.as_bytes());
    push_fixed(out, tag::STRING, &[0])
}

/// The old subtype 2 repeats the length inside its data.
pub fn push_binary(out: &mut Vec<u8>, subtype: u8, data: &[u8]) -> u8 {
    let length = (data.len() as u32).to_le_bytes();
    let inner = if subtype == 2 { &length[..] } else { &[] };
    out.extend_from_slice(&((inner.len() + data.len()) as u32).to_le_bytes());
    out.push(subtype);
    out.extend_from_slice(inner);
    push_fixed(out, tag::BINARY, data)
}

/// `None` if BSON cannot hold the value, as with a NUL in a key.
pub fn push_bson(out: &mut Vec<u8>, value: Bson) -> Option<u8> {
    if let Bson::ObjectId(id) = value {
        return Some(push_fixed(out, tag::OBJECT_ID, &id.bytes()));
    }
    let holder = doc! {"": value}.to_vec().ok()?;
    let (_, value) = Value { tag: tag::DOCUMENT, bytes: &holder }.members().next()?.ok()?;
    Some(push_fixed(out, value.tag, value.bytes))
}
