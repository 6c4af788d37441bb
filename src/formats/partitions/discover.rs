//! Partition columns from the paths of files.

use std::collections::HashSet;

use arrow::array::{Array, ArrayRef};
use serde::{Deserialize, Serialize};

use super::partition_of;
use super::values::{convert, infer, is_changed};
use crate::codecs::records::zone_of;
use crate::error::{Class, Result};
use crate::formats::{Setup, check_distinct};
use crate::plan::{DataType, Field};
use crate::portable;
use crate::storage::{InputFile, file_name, parent};
use crate::values::time::Zone;

const INFERS_TYPES: &str = "spark.sql.sources.partitionColumnTypeInference.enabled";
const VALIDATES: &str = "spark.sql.sources.validatePartitionColumns";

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
        match partition_of(file_name(folder)) {
            Some(part) => parts.insert(0, part),
            None if parts.is_empty() => {}
            None => break,
        }
        folder = parent(folder);
    }
    PartitionPath { base: folder.to_owned(), parts }
}

#[derive(Serialize, Deserialize)]
pub struct Partitioning {
    pub fields: Vec<Field>,
    /// For each column, the value of each file.
    #[serde(with = "portable::columns")]
    pub values: Vec<ArrayRef>,
    /// The same as the folders spell them.
    #[serde(with = "portable::columns")]
    pub(super) texts: Vec<ArrayRef>,
    /// The zone of the times in folders' names.
    pub(super) zone: Zone,
}

impl Partitioning {
    /// `parts` has the same names for every file, and is empty if there are no partitions.
    pub fn new(
        files: &[InputFile],
        parts: &[&[Part]],
        given: &[Field],
        setup: &Setup,
    ) -> Result<Self> {
        let zone = zone_of(&setup.options, &setup.rules.zone)?;
        let infers_types = setup.settings.parsed(INFERS_TYPES)?.unwrap_or(true);
        let validates = setup.settings.parsed(VALIDATES)?.unwrap_or(true);
        let (mut fields, mut columns, mut spellings) = (Vec::new(), Vec::new(), Vec::new());
        for (column, (name, _)) in parts.first().copied().unwrap_or_default().iter().enumerate() {
            let texts: Vec<_> = parts.iter().map(|parts| parts[column].1.as_deref()).collect();
            let field = match given.iter().find(|field| setup.rules.same_name(&field.name, name)) {
                Some(field) => field.clone(),
                None if infers_types => {
                    Field::new(name, infer(texts.iter().flatten().copied(), &zone)?)
                }
                None => Field::new(name, DataType::String),
            };
            let values = convert(&texts, &field.data_type, &zone)?;
            let is_lost = |(row, text): &(usize, &str)| {
                field.data_type == DataType::Null
                    || values.is_null(*row)
                    || is_changed(text, &values, *row, &field.data_type)
            };
            let mut rows = texts.iter().enumerate().filter_map(|(row, text)| Some((row, (*text)?)));
            if validates && let Some((row, text)) = rows.find(is_lost) {
                let message = format!(
                    "'{text}' in the path {} is no {}, which the schema gives for the partition \
                     column `{name}`. Give a type that holds it, or set {VALIDATES} to false to \
                     take what a cast makes of it.",
                    files[row],
                    field.data_type.sql()
                );
                return Err(Class::Runtime.error("INVALID_PARTITION_VALUE", message));
            }
            fields.push(field);
            columns.push(values);
            spellings.push(convert(&texts, &DataType::String, &zone)?);
        }
        check_distinct(&fields, &setup.rules)?;
        Ok(Self { fields, values: columns, texts: spellings, zone })
    }
}
