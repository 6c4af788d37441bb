//! Hashes as batches.

use std::sync::Arc;

use arrow::array::RecordBatch;
use foldhash::HashMap;
use futures::{StreamExt, TryStreamExt};
use serde::{Deserialize, Serialize};

use super::hashes::{Hash, Selection};
use super::options::prefix_length;
use super::values::{Column, EMPTY_ROW};
use crate::codecs::records::excerpt;
use crate::error::{Error, Result};
use crate::execute::batch_of;
use crate::io::{Batches, Recipe, SplitReader, Task, decode_split, in_background};
use crate::plan::{Field, arrow_schema};
use crate::values::time::Zone;

/// The column that shows the id in each row's key.
#[derive(Clone, Serialize, Deserialize)]
pub struct KeyColumn {
    pub name: String,
    /// Whether the id shows even where the hash has a field of that name.
    pub hides_field: bool,
}

#[derive(Serialize, Deserialize)]
pub struct RedisReader {
    pub selection: Selection,
    pub fields: Arc<[Field]>,
    /// The positions in them of the columns to return.
    pub columns: Vec<usize>,
    pub key_column: Option<KeyColumn>,
    /// Whether a field outside the schema is a miss.
    pub wants_all_fields: bool,
    pub zone: String,
}

struct Decoder<'a> {
    reader: &'a RedisReader,
    fields: Vec<Field>,
    columns: Vec<Column>,
    /// For each known name, its place among the columns if it has one.
    places: HashMap<Vec<u8>, Option<usize>>,
}

impl<'a> Decoder<'a> {
    fn new(reader: &'a RedisReader) -> Result<Self> {
        let (all, zone) = (&reader.fields, Zone::parse(&reader.zone)?);
        let fields: Vec<_> = reader.columns.iter().map(|column| all[*column].clone()).collect();
        let known =
            all.iter().map(|field| field.name.as_str()).chain([EMPTY_ROW]).map(|name| (name, None));
        let wanted =
            fields.iter().enumerate().map(|(place, field)| (field.name.as_str(), Some(place)));
        Ok(Self {
            reader,
            columns: fields
                .iter()
                .map(|field| Column::new(&field.data_type, &zone))
                .collect::<Result<_>>()?,
            places: known.chain(wanted).map(|(name, place)| (name.into(), place)).collect(),
            fields,
        })
    }

    fn decode(&mut self, hashes: &[Hash]) -> Result<RecordBatch> {
        let (mut texts, shown) = (vec![None; self.columns.len()], String::from_utf8_lossy);
        let id_start = prefix_length(&self.reader.selection.pattern);
        let key_column = self.reader.key_column.as_ref();
        let key_column = key_column
            .and_then(|key| Some(((*self.places.get(key.name.as_bytes())?)?, key.hides_field)));
        for Hash { key, fields } in hashes {
            for (name, value) in fields {
                match self.places.get(name) {
                    Some(Some(place)) => texts[*place] = Some(value.as_slice()),
                    None if self.reader.wants_all_fields => {
                        return Err(Error::SchemaMiss(format!(
                            "The field `{}` of the Redis key {} is newer than the inferred schema. Give a schema.",
                            shown(name),
                            shown(key)
                        )));
                    }
                    _ => {}
                }
            }
            if let Some((place, hides_field)) = key_column
                && (hides_field || texts[place].is_none())
            {
                texts[place] = key.get(id_start..);
            }
            for ((column, text), field) in self.columns.iter_mut().zip(&mut texts).zip(&self.fields)
            {
                let text = text.take();
                column.push(text).ok_or_else(|| Error::DataLoss(format!(
                    "The column `{}` of the Redis key {} is '{}', which is no {}. Give a schema in which it is a string, or binary.",
                    field.name,
                    shown(key),
                    excerpt(&shown(text.unwrap_or_default())),
                    field.data_type.sql()
                )))?;
            }
        }
        let arrays = self.columns.iter_mut().map(Column::finish).collect::<Result<_>>()?;
        batch_of(arrow_schema(&self.fields), arrays, hashes.len())
    }
}

impl SplitReader for RedisReader {
    fn recipe(&self) -> Result<Recipe<dyn SplitReader>> {
        Recipe::new(self)
    }

    fn read(self: Arc<Self>, split: &[u8], task: Task) -> Result<Batches> {
        let hashes = self.selection.clone().hashes(decode_split(split)?, task);
        let stream = async_stream::try_stream! {
            let (mut decoder, mut replies) = (Decoder::new(&self)?, in_background(hashes));
            while let Some(hashes) = replies.try_next().await? {
                yield decoder.decode(&hashes)?;
            }
        };
        Ok(stream.boxed())
    }
}
