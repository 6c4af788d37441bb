//! Some rows of a table's files, and the ids by which a statement tells rows apart.

use std::collections::BTreeMap;
use std::sync::Arc;

use delta_kernel::actions::deletion_vector::DeletionVectorDescriptor;
use roaring::RoaringTreemap;

use super::actions::{DataFile, DeletionVector};
use super::definition::Definition;
use super::log::Log;
use super::skipping::partition_text;
use super::snapshot::converted;
use crate::error::Result;
use crate::formats::{FileRows, LoggedFile, RowMask};

/// An id has the row's position in these low bits, and above them its file's in the snapshot.
const ROW_BITS: u32 = 36;

/// A file, or some of its rows. Those that its deletion vector names never count.
#[derive(Clone)]
pub struct Part {
    pub file: DataFile,
    /// Its position among the snapshot's files.
    pub position: usize,
    pub mask: Option<RowMask>,
}

impl Part {
    pub fn whole(files: &[DataFile], position: usize) -> Self {
        Self { file: files[position].clone(), position, mask: None }
    }

    /// It blocks.
    pub(super) fn open(&self, log: &Log, table: &Definition) -> Result<LoggedFile> {
        let deleted = self.file.deletion_vector.as_ref().map(|vector| log.deleted_rows(vector));
        let mask = match (self.mask.clone(), deleted.transpose()?) {
            (Some(RowMask::Without(rows)), Some(deleted)) => {
                Some(RowMask::Without((deleted | &*rows).into()))
            }
            (Some(RowMask::Only(rows)), Some(deleted)) => {
                Some(RowMask::Only((&*rows - deleted).into()))
            }
            (mask, deleted) => mask.or(deleted.map(|rows| RowMask::Without(rows.into()))),
        };
        let partition = table.partition_fields().into_iter().map(|field| {
            let text = partition_text(&self.file, table.mapping().physical_name(field));
            (field.name.clone(), text.map(str::to_owned))
        });
        Ok(LoggedFile {
            file: log.locate(&self.file)?,
            partition: partition.collect(),
            rows: FileRows { first_id: (self.position as i64) << ROW_BITS, mask },
        })
    }
}

impl Log {
    /// It blocks.
    pub(super) fn deleted_rows(&self, vector: &DeletionVector) -> Result<RoaringTreemap> {
        let vector: DeletionVectorDescriptor = converted(vector)?;
        self.explain(vector.read(Arc::new(self.engine.clone()), &self.root()?))
    }
}

/// Rows by their ids.
#[derive(Clone, Default)]
pub struct RowSets(BTreeMap<usize, RoaringTreemap>);

impl RowSets {
    /// Returns whether all were new.
    pub fn insert(&mut self, ids: impl Iterator<Item = i64>) -> bool {
        let mut ids: Vec<_> = ids.map(i64::cast_unsigned).collect();
        ids.sort_unstable();
        let mut added = 0;
        for run in ids.chunk_by(|a, b| a >> ROW_BITS == b >> ROW_BITS) {
            let rows = self.0.entry((run[0] >> ROW_BITS) as usize).or_default();
            let before = rows.len();
            // Not `try_push`, which searches for the greatest row each time.
            rows.extend(run.iter().map(|id| id & ((1 << ROW_BITS) - 1)));
            added += rows.len() - before;
        }
        added == ids.len() as u64
    }

    /// Returns whether all were new.
    pub fn absorb(&mut self, other: &Self) -> bool {
        let before = self.len();
        other.0.iter().for_each(|(file, rows)| *self.0.entry(*file).or_default() |= rows);
        self.len() == before + other.len()
    }

    pub fn len(&self) -> u64 {
        self.0.values().map(RoaringTreemap::len).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The positions of the files that have one of them.
    pub fn files(&self) -> impl Iterator<Item = usize> {
        self.0.keys().copied()
    }

    pub fn parts(&self, files: &[DataFile]) -> Vec<Part> {
        let part = |(at, rows): (&usize, &RoaringTreemap)| Part {
            mask: Some(RowMask::Only(rows.clone().into())),
            ..Part::whole(files, *at)
        };
        self.0.iter().map(part).collect()
    }

    /// The other rows of their files.
    pub fn others(&self, files: &[DataFile]) -> Vec<Part> {
        let part = |(at, rows): (&usize, &RoaringTreemap)| Part {
            mask: Some(RowMask::Without(rows.clone().into())),
            ..Part::whole(files, *at)
        };
        self.0
            .iter()
            .filter(|(at, rows)| files[**at].rows() != Some(rows.len()))
            .map(part)
            .collect()
    }
}
