//! The user's aggregation pipeline, and how far it can be run in pieces.

mod constructors;
mod parse;

use mongodb::bson::{Bson, Document};

pub use parse::parse_value;

use crate::error::{Error, Result};

/// Stages whose result for a document depends on no other document of the input.
const PER_DOCUMENT: [&str; 11] = [
    "$match",
    "$project",
    "$addFields",
    "$set",
    "$unset",
    "$unwind",
    "$replaceRoot",
    "$replaceWith",
    "$lookup",
    "$graphLookup",
    "$redact",
];

/// Stages that pass on some documents as they are.
const SELECTING: [&str; 4] = ["$match", "$sort", "$skip", "$limit"];

/// Stages that change each document's fields, and only those that they name.
const RESHAPING: [&str; 4] = ["$project", "$addFields", "$set", "$unset"];

#[derive(Clone, Default)]
pub struct Pipeline {
    pub stages: Vec<Document>,
}

impl Pipeline {
    /// Takes one stage or a list of them. `key` is the option that holds the text.
    pub fn parse(text: &str, key: &str) -> Result<Self> {
        let values = match parse_value(text, key)? {
            Bson::Array(values) => values,
            Bson::Document(empty) if empty.is_empty() => Vec::new(),
            stage => vec![stage],
        };
        let stage = |(index, value): (usize, Bson)| match value {
            Bson::Document(stage) if stage.len() == 1 && name_of(&stage).starts_with('$') => {
                match name_of(&stage) {
                    name @ ("$out" | "$merge" | "$changeStream") => Err(Error::argument(format!(
                        "The option {key} is for a read that ends and changes nothing, so it cannot hold {name}."
                    ))),
                    _ => Ok(stage),
                }
            }
            _ => Err(Error::argument(format!(
                "Stage {} of the option {key} must be a document with one operator, such as {{'$match': {{...}}}}.",
                index + 1
            ))),
        };
        Ok(Self { stages: values.into_iter().enumerate().map(stage).collect::<Result<_>>()? })
    }

    /// Whether running it on each part of a collection gives the same as running it on the whole.
    pub fn is_per_document(&self) -> bool {
        self.stages.iter().all(|stage| PER_DOCUMENT.contains(&name_of(stage)))
            && !self.leading_matches().any(needs_own_index)
    }

    /// Whether it passes documents on unchanged, so that a `find` can stand for it.
    pub fn only_filters(&self) -> bool {
        self.leading_matches().count() == self.stages.len()
    }

    /// Whether each result comes from another document, and has that one's `_id`.
    pub fn keeps_ids(&self) -> bool {
        let names_id = |stage: &Document| {
            stage.to_vec().ok().is_none_or(|bytes| memchr::memmem::find(&bytes, b"_id").is_some())
        };
        self.stages.iter().all(|stage| {
            SELECTING.contains(&name_of(stage))
                || (RESHAPING.contains(&name_of(stage)) && !names_id(stage))
        })
    }

    pub fn has_stage(&self, name: &str) -> bool {
        self.stages.iter().any(|stage| name_of(stage) == name)
    }

    pub fn leading_matches(&self) -> impl Iterator<Item = &Document> {
        self.stages.iter().map_while(|stage| stage.get_document("$match").ok())
    }
}

pub fn name_of(stage: &Document) -> &str {
    stage.keys().next().map_or("", String::as_str)
}

/// A text search must come first and cannot go through the `_id` index.
fn needs_own_index(filter: &Document) -> bool {
    filter.iter().any(|(key, value)| {
        key == "$text"
            || value
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(Bson::as_document)
                .any(needs_own_index)
    })
}
