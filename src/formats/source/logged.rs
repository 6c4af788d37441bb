//! Files that a table's log names, some of whose rows it may have deleted.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array};
use roaring::RoaringTreemap;
use serde::{Deserialize, Serialize};

use super::columnar::{Access, ColumnReader, RowSet};
use crate::error::Result;
use crate::storage::InputFile;

pub struct LoggedFile {
    pub file: InputFile,
    /// Each partition column's name, and the text of its value.
    pub partition: Vec<(String, Option<String>)>,
    pub rows: FileRows,
}

/// Which of a file's rows count, and how they are numbered.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct FileRows {
    /// The [`FileColumn::RowId`](super::FileColumn::RowId) of its first row.
    pub first_id: i64,
    pub mask: Option<RowMask>,
}

/// Rows by their positions in the file.
#[derive(Clone, Serialize, Deserialize)]
pub enum RowMask {
    Only(#[serde(with = "bitmap")] Arc<RoaringTreemap>),
    Without(#[serde(with = "bitmap")] Arc<RoaringTreemap>),
}

impl RowMask {
    /// Those that count of some rows of the row group that starts at `first_row`.
    pub(super) fn select(&self, rows: RowSet, first_row: u64) -> Vec<u32> {
        let (Self::Only(listed) | Self::Without(listed)) = self;
        let (span, mut listed) = (rows.span(), listed.iter());
        listed.advance_to(first_row + u64::from(span.start));
        let listed = listed.take_while(|row| *row < first_row + u64::from(span.end));
        let listed = listed.map(|row| (row - first_row) as u32);
        if matches!(self, Self::Only(_)) {
            return listed.collect();
        }
        let (mut kept, mut next) = (Vec::with_capacity(span.len()), span.start);
        for gap in listed.chain([span.end]) {
            kept.extend(next..gap);
            next = gap.saturating_add(1);
        }
        kept
    }
}

/// The ids of a row group's rows, given that of its first.
pub(super) struct RowIds(pub i64);

impl ColumnReader for RowIds {
    fn values(&mut self, rows: RowSet, _: Access) -> Result<ArrayRef> {
        let mut ids = Vec::with_capacity(rows.len());
        rows.for_each(|row| ids.push(self.0 + row as i64));
        Ok(Arc::new(Int64Array::from(ids)))
    }

    fn dictionary(&mut self, _: usize) -> Result<Option<ArrayRef>> {
        Ok(None)
    }

    fn keys(&mut self, _: RowSet) -> Result<Option<Vec<u32>>> {
        Ok(None)
    }
}

mod bitmap {
    use serde::{Deserializer, Serializer, de, ser};
    use serde_bytes::ByteBuf;

    use super::*;

    pub fn serialize<S: Serializer>(rows: &RoaringTreemap, to: S) -> Result<S::Ok, S::Error> {
        let mut bytes = Vec::with_capacity(rows.serialized_size());
        rows.serialize_into(&mut bytes).map_err(ser::Error::custom)?;
        to.serialize_bytes(&bytes)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(
        from: D,
    ) -> Result<Arc<RoaringTreemap>, D::Error> {
        let bytes = ByteBuf::deserialize(from)?;
        RoaringTreemap::deserialize_from(&bytes[..]).map(Arc::new).map_err(de::Error::custom)
    }
}
