//! Partition columns from the paths of files.

use std::collections::HashSet;

use arrow::array::ArrayRef;
use serde::{Deserialize, Serialize};

use super::{NULL_VALUE, unescape};
use crate::error::{Class, Result};
use crate::formats::Setup;
use crate::functions::cast::{Converter, Mode};
use crate::functions::csv::{Guess, TypeGuesser};
use crate::functions::decimal::Exact;
use crate::functions::records::{Builder, ValueReader, zone_of};
use crate::plan::{DataType, Field};
use crate::portable;
use crate::settings::Options;
use crate::storage::{InputFile, file_name, parent};

const INFERS_TYPES: &str = "spark.sql.sources.partitionColumnTypeInference.enabled";

/// A column's name and its value.
type Part = (String, Option<String>);

pub struct PartitionPath {
    /// The folder that holds the outermost partition.
    pub base: String,
    /// From the outside in.
    pub parts: Vec<Part>,
}

/// The run of partitions that is nearest above `folder`, and below any of the `bases`.
pub fn partitions_above(mut folder: &str, bases: &HashSet<String>) -> PartitionPath {
    let mut parts = Vec::new();
    while !folder.is_empty() && !bases.contains(folder) {
        match file_name(folder).split_once('=').filter(|(name, _)| !name.is_empty()) {
            Some((name, "" | NULL_VALUE)) => parts.insert(0, (unescape(name), None)),
            Some((name, value)) => parts.insert(0, (unescape(name), Some(unescape(value)))),
            None if parts.is_empty() => {}
            None => break,
        }
        folder = parent(folder);
    }
    PartitionPath { base: folder.to_owned(), parts }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Partitioning {
    pub fields: Vec<Field>,
    /// For each column, the value of each file.
    #[serde(with = "portable::columns")]
    pub values: Vec<ArrayRef>,
}

impl Partitioning {
    /// `parts` has the same names for every file.
    pub fn new(
        files: &[InputFile],
        parts: &[&[Part]],
        given: &[Field],
        setup: &Setup,
    ) -> Result<Self> {
        let zone = zone_of(&setup.options, &setup.rules.zone)?;
        let reader = ValueReader::new(&Options::default(), &zone)?;
        let infers_types = setup.settings.parsed(INFERS_TYPES)?.unwrap_or(true);
        let mut found = Self::default();
        for (column, (name, _)) in parts.first().copied().unwrap_or_default().iter().enumerate() {
            let texts = || parts.iter().map(|parts| parts[column].1.as_deref());
            let field = match given.iter().find(|field| setup.rules.same_name(&field.name, name)) {
                Some(field) => field.clone(),
                None if infers_types => Field::new(name, infer(texts().flatten(), &reader)),
                None => Field::new(name, DataType::String),
            };
            let mut strings = Builder::new(&DataType::String);
            for text in texts() {
                match text {
                    Some(text) => strings.push_bytes(text.as_bytes()),
                    None => strings.push_null(),
                }
            }
            let values = match (strings.finish()?, &field.data_type) {
                (strings, DataType::Null) => {
                    arrow::array::new_null_array(&DataType::Null.to_arrow(), strings.len())
                }
                (strings, to) => Converter { mode: Mode::Try, zone: &zone }.convert(
                    &strings,
                    &DataType::String,
                    to,
                )?,
            };
            let mut rows = texts().enumerate().filter_map(|(row, text)| Some((row, text?)));
            if let Some((row, text)) = rows.find(|(row, _)| values.is_null(*row)) {
                let message = format!(
                    "'{text}' in the path {} is no {}, which the schema gives for the partition column `{name}`.",
                    files[row],
                    field.data_type.sql()
                );
                return Err(Class::Runtime.error("INVALID_PARTITION_VALUE", message));
            }
            found.fields.push(field);
            found.values.push(values);
        }
        Ok(found)
    }
}

/// The rules are narrower than those of CSV: there are no booleans, and a timestamp has one form.
fn infer<'a>(texts: impl Iterator<Item = &'a str>, values: &ValueReader) -> DataType {
    let guesser = TypeGuesser { values, prefers_dates: true };
    let guess = |text: &str| match (guesser.guess(text), text.as_bytes().get(10..)) {
        (
            Guess::Timestamp,
            Some(
                [b' ', _, _, b':', _, _, b':', _, _]
                | [b' ', _, _, b':', _, _, b':', _, _, b'.', _],
            ),
        ) => Guess::Timestamp,
        (Guess::Timestamp | Guess::Boolean, _) => Guess::String,
        (Guess::Double, _) if text.ends_with("Inf") => Guess::String,
        (Guess::Double, _) => Exact::parse(text).and_then(Guess::of_whole).unwrap_or(Guess::Double),
        (other, _) => other,
    };
    let guesses: Vec<_> = texts.map(guess).collect();
    let has_long = guesses.iter().any(|guess| matches!(guess, Guess::Long | Guess::Digits(_)));
    match guesses.into_iter().fold(Guess::Null, |a, b| guesser.merge(a, b)) {
        Guess::Null => DataType::Null,
        Guess::Double if has_long => DataType::String,
        guess => guess.data_type(),
    }
}
