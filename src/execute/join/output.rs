//! From the numbers of rows to batches.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, RecordBatch, UInt32Array, new_null_array,
};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::compute::{FilterBuilder, concat_batches};
use arrow::datatypes::FieldRef;
use futures::{StreamExt, TryStreamExt};

use super::index::Pairs;
use super::key_map::NO_ROW;
use super::spec::{Column, Side, Spec};
use super::table::Table;
use crate::error::{Error, Result};
use crate::execute::batches::BATCH_ROWS;
use crate::execute::{batch_of, bytes_of};
use crate::io::Batches;
use crate::logical::JoinKind;
use crate::values::copy::{take, take_all};

/// Some rows of a batch, in the form that is cheapest to get them by.
enum Picked {
    /// The rows as they are in this batch.
    Slice(RecordBatch),
    Rows(RecordBatch, UInt32Array),
    /// Only nulls.
    Padding(RecordBatch, usize),
}

impl Picked {
    fn new(batch: &RecordBatch, rows: &[u32]) -> Self {
        let first = rows.first().copied().unwrap_or(0);
        if batch.num_rows() == 0 {
            return Self::Padding(batch.clone(), rows.len());
        }
        if rows.contains(&NO_ROW) {
            let nulls = BooleanBuffer::collect_bool(rows.len(), |at| rows[at] != NO_ROW);
            let rows = rows.iter().map(|row| if *row == NO_ROW { 0 } else { *row }).collect();
            return Self::Rows(batch.clone(), UInt32Array::new(rows, Some(NullBuffer::new(nulls))));
        }
        let is_run =
            rows.last().is_none_or(|last| *last as usize + 1 == first as usize + rows.len())
                && rows.iter().zip(first..).fold(true, |all, (row, next)| all & (*row == next));
        // A short slice would keep all its batch in memory.
        match is_run && 2 * rows.len() >= batch.num_rows() {
            true => Self::Slice(batch.slice(first as usize, rows.len())),
            false => Self::Rows(batch.clone(), rows.to_vec().into()),
        }
    }

    fn column(&self, at: usize) -> Result<ArrayRef> {
        Ok(match self {
            Self::Slice(batch) => batch.column(at).clone(),
            Self::Rows(batch, rows) => take(batch.column(at), rows)?,
            Self::Padding(batch, rows) => new_null_array(batch.column(at).data_type(), *rows),
        })
    }
}

impl Table {
    /// These columns for each pair of a row of `batch` and one of the table.
    fn gather(
        &self,
        columns: &[Column],
        batch: &RecordBatch,
        pairs: &Pairs,
    ) -> Result<Vec<ArrayRef>> {
        let (mut probe, mut build) = (None, None);
        let mut gathered = Vec::with_capacity(columns.len());
        for column in columns {
            let Column::Of(side, at) = *column else {
                return Err(Error::internal("a mark among pairs"));
            };
            let picked = match (side == self.side, &mut build) {
                (false, _) => probe.get_or_insert_with(|| Picked::new(batch, &pairs.probe)),
                (true, Some(picked)) => picked,
                (true, unpicked) => unpicked.insert(self.pick(&pairs.build)?),
            };
            gathered.push(picked.column(at)?);
        }
        Ok(gathered)
    }

    fn pick(&self, rows: &[u32]) -> Result<Picked> {
        if self.rows.num_rows() != 1 || rows.contains(&NO_ROW) {
            return Ok(Picked::new(&self.rows, rows));
        }
        let mut shared = self.copies.lock();
        let copies = match shared.take().filter(|copies| copies.num_rows() >= rows.len()) {
            Some(copies) => copies,
            None => {
                let zeros = UInt32Array::from(rows.to_vec());
                let columns = take_all(self.rows.columns(), &zeros)?;
                batch_of(self.rows.schema(), columns, rows.len())?
            }
        };
        Ok(Picked::Slice(shared.insert(copies).slice(0, rows.len())))
    }

    /// The pairs that pass the residual.
    pub fn passing(&self, batch: &RecordBatch, pairs: Pairs) -> Result<Pairs> {
        let Some((program, columns)) = &self.spec.residual else { return Ok(pairs) };
        let passes = program.run(self.gather(columns, batch, &pairs)?, pairs.len())?;
        let passes = match passes.nulls() {
            Some(nulls) => passes.as_boolean().values() & nulls.inner(),
            None => passes.as_boolean().values().clone(),
        };
        let count = passes.count_set_bits();
        if count == pairs.len() {
            return Ok(pairs);
        }
        let mut kept = Pairs::with_capacity(count);
        passes.set_indices().for_each(|at| kept.push(pairs.probe[at], pairs.build[at]));
        Ok(kept)
    }

    pub fn batch_of_pairs(&self, batch: &RecordBatch, pairs: &Pairs) -> Result<RecordBatch> {
        let columns = self.gather(&self.spec.output, batch, pairs)?;
        batch_of(self.spec.schema.clone(), columns, pairs.len())
    }
}

/// The result for rows of one side that stand without a partner, by whether each has a match.
pub fn batch_of_tested(
    spec: &Spec,
    side: Side,
    rows: &RecordBatch,
    matches: BooleanBuffer,
) -> Result<RecordBatch> {
    let kept = match spec.kind {
        JoinKind::Mark(_) => BooleanBuffer::new_set(rows.num_rows()),
        JoinKind::Semi => matches.clone(),
        _ => !&matches,
    };
    let kept = FilterBuilder::new(&BooleanArray::new(kept, None)).optimize().build();
    let column = |(column, field): (&Column, &FieldRef)| match *column {
        Column::Of(of, at) if of == side => kept.filter(rows.column(at)),
        Column::Of(..) => Ok(new_null_array(field.data_type(), kept.count())),
        Column::Mark => Ok(Arc::new(BooleanArray::new(matches.clone(), None)) as ArrayRef),
    };
    let columns = spec.output.iter().zip(spec.schema.fields()).map(column);
    batch_of(spec.schema.clone(), columns.collect::<Result<_, _>>()?, kept.count())
}

/// Joins tiny batches into larger ones. It never holds back more rows than it has given, so that
/// a limit above it ends about as soon.
pub fn merged(mut batches: Batches) -> Batches {
    const TINY_ROWS: usize = BATCH_ROWS / 8;
    const ENOUGH_ROWS: usize = BATCH_ROWS / 2;
    const ENOUGH_BYTES: usize = 1 << 20;
    let stream = async_stream::try_stream! {
        let (mut held, mut rows, mut bytes, mut given) = (Vec::<RecordBatch>::new(), 0, 0, 0);
        loop {
            let (tiny, large, ended) = match batches.try_next().await? {
                Some(batch) if batch.num_rows() == 0 => continue,
                Some(batch) if batch.num_rows() < TINY_ROWS => (Some(batch), None, false),
                Some(batch) => (None, Some(batch), false),
                None => (None, None, true),
            };
            if let Some(batch) = tiny {
                (rows, bytes) = (rows + batch.num_rows(), bytes + bytes_of(&batch));
                held.push(batch);
                if rows < ENOUGH_ROWS.min(given) && bytes < ENOUGH_BYTES {
                    continue;
                }
            }
            if let Some(schema) = held.first().map(RecordBatch::schema) {
                let whole = concat_batches(&schema, &std::mem::take(&mut held))?;
                (given, rows, bytes) = (given + rows, 0, 0);
                yield whole;
            }
            if let Some(batch) = large {
                given += batch.num_rows();
                yield batch;
            }
            if ended {
                break;
            }
        }
    };
    stream.boxed()
}
