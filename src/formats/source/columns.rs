//! The columns of a read, from inside its files and from their folders.

use std::sync::Arc;

use super::Decoder;
use super::piece::Origin;
use crate::error::Result;
use crate::formats::check_distinct;
use crate::formats::partitions::Partitioning;
use crate::functions::Rules;
use crate::plan::{DataType, Field};
use crate::storage::InputFile;

/// The most files whose schemas are all read at the read call.
const MAX_LOCAL_FILES: usize = 1000;
const MAX_REMOTE_FILES: usize = 100;
const SAMPLED_FILES: usize = 32;

pub struct Columns {
    /// What a decoder is told that the files hold.
    pub stored: Vec<Field>,
    pub fields: Arc<[Field]>,
    /// One for each of the fields.
    pub origins: Vec<Origin>,
    /// The positions in `stored` of partition columns, each with its position among those.
    pub shadows: Vec<(usize, usize)>,
    pub is_sampled: bool,
}

impl Columns {
    pub fn new(
        mut stored: Vec<Field>,
        partitioning: &Partitioning,
        decoder: &dyn Decoder,
        rules: &Rules,
        is_sampled: bool,
    ) -> Result<Self> {
        check_distinct(&stored, rules)?;
        let (mut fields, mut shadows) = (stored.clone(), Vec::new());
        let mut origins: Vec<_> = (0..stored.len()).map(Origin::Stored).collect();
        for (column, field) in partitioning.fields.iter().enumerate() {
            match stored.iter().position(|other| rules.same_name(&other.name, &field.name)) {
                Some(at) => {
                    (fields[at], origins[at]) = (field.clone(), Origin::Partition(column));
                    shadows.push((at, column));
                }
                None => {
                    fields.push(field.clone());
                    origins.push(Origin::Partition(column));
                    // A given or a sampled schema does not tell whether the files have it.
                    if decoder.finds_columns_by_name() {
                        shadows.push((stored.len(), column));
                        stored.push(Field::new(&field.name, DataType::String));
                    }
                }
            }
        }
        Ok(Self { stored, fields: fields.into(), origins, shadows, is_sampled })
    }
}

/// If the files are too many to look at each, some that are evenly spread from the first path to
/// the last, which are often the oldest and the newest.
pub fn sample_of(files: &[InputFile]) -> Option<Vec<InputFile>> {
    let is_remote = files.iter().any(InputFile::is_remote);
    if files.len() <= if is_remote { MAX_REMOTE_FILES } else { MAX_LOCAL_FILES } {
        return None;
    }
    let mut by_path: Vec<_> = files.iter().collect();
    by_path.sort_unstable_by_key(|file| file.path());
    let pick = |step| InputFile::clone(by_path[step * (files.len() - 1) / (SAMPLED_FILES - 1)]);
    Some((0..SAMPLED_FILES).map(pick).collect())
}
