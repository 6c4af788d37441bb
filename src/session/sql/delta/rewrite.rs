//! From changed rows to changed files. Only a file that holds such a row is written again.

use std::time::Instant;

use super::frame_of;
use crate::connectors::delta::{
    CHANGE_FEED, CHANGE_TYPE, DataFile, DeltaSource, Destination, Part, RowSets, Transaction,
    total_size,
};
use crate::error::{Error, Result};
use crate::plan::{DataType, Expr, SetOperation, Step};
use crate::session::Frame;
use crate::session::sql::Builder;

/// Less than this is quick to write on one core, and goes into one file.
const FEW_BYTES: u64 = 8 << 20;
const FEW_ROWS: u64 = 200_000;
const NEW_ROWS_PER_FILE: u64 = 2_000_000;

/// Every frame has the table's columns, in their order.
#[derive(Default)]
pub struct Changes {
    pub deleted: RowSets,
    pub updated: RowSets,
    /// What the updated rows become.
    pub new_versions: Vec<Frame>,
    pub inserted: Vec<Frame>,
    pub inserted_count: u64,
    /// How many of the updated rows, and of the deleted ones, matched a row of a source.
    pub matched: (u64, u64),
}

/// Under the names that UPDATE and DELETE have for them.
pub fn file_counts(transaction: &Transaction) -> [(&'static str, u64); 5] {
    [
        ("numRemovedFiles", transaction.removed.len() as u64),
        ("numAddedFiles", transaction.added.len() as u64),
        ("numRemovedBytes", total_size(&transaction.removed)),
        ("numAddedBytes", total_size(&transaction.added)),
        ("numAddedChangeFiles", transaction.changes.len() as u64),
    ]
}

pub fn execution_time(start: Instant) -> (&'static str, u64) {
    ("executionTimeMs", start.elapsed().as_millis() as u64)
}

/// The rows in the added files from this one on. A wrong number would lose rows or repeat them, and
/// costs nothing to rule out.
pub fn checked_count(
    transaction: &Transaction,
    first: usize,
    expected: Option<u64>,
) -> Result<u64> {
    let written = transaction.added[first..].iter().filter_map(DataFile::rows).sum();
    match expected.filter(|expected| *expected != written) {
        Some(expected) => Err(Error::DataLoss(format!(
            "The new files of {} have {written} rows, but by its log they should have {expected}. Nothing was committed.",
            transaction.log
        ))),
        None => Ok(written),
    }
}

impl Builder<'_> {
    pub(super) fn rows_in(&self, transaction: &Transaction, parts: Vec<Part>) -> Result<Frame> {
        frame_of(
            self.session,
            DeltaSource::of_parts(&transaction.log, &transaction.definition, parts),
        )
    }

    pub(super) async fn union_of<'f>(
        &self,
        frames: impl IntoIterator<Item = &'f Frame>,
    ) -> Result<Frame> {
        let mut frames = frames.into_iter();
        let first = frames.next().ok_or_else(|| Error::internal("a union has no parts"))?;
        let mut all = Frame::sharing(self.session.clone(), first.relation()?);
        for frame in frames {
            all = all
                .combine(Step::Set { operation: SetOperation::Union, all: true }, frame, self.job)
                .await?;
        }
        Ok(all)
    }

    async fn in_few_partitions(&self, rows: Frame, count: u64) -> Result<Frame> {
        let cores = if count <= FEW_ROWS { 1 } else { self.session.concurrency() as u64 };
        self.steps(rows, [Step::Coalesce(cores.max(count / NEW_ROWS_PER_FILE) as i64)]).await
    }

    /// Gives the number of rows that were only copied. Files that the transaction has added so far
    /// count as inserted.
    pub(super) async fn rewrite(
        &self,
        transaction: &mut Transaction,
        changes: &Changes,
    ) -> Result<u64> {
        let (files, mut gone) = (transaction.files().await?, changes.deleted.clone());
        gone.absorb(&changes.updated);
        transaction.removed.extend(gone.files().map(|at| files[at].clone()));
        transaction.check_append_only()?;
        // A commit that only adds rows is its own feed.
        if transaction.definition.is_on(CHANGE_FEED) && transaction.changes_rows && !gone.is_empty()
        {
            // The feed and the table must get the very same values.
            changes.new_versions.iter().chain(&changes.inserted).try_for_each(Frame::keep_rows)?;
            Box::pin(self.write_feed(transaction, changes, &files)).await?;
        }
        let (kept, new_count) =
            (gone.others(&files), changes.updated.len() + changes.inserted_count);
        let is_small =
            new_count <= FEW_ROWS && total_size(kept.iter().map(|it| &it.file)) <= FEW_BYTES;
        let mut all = Vec::from_iter(
            (!kept.is_empty()).then(|| self.rows_in(transaction, kept)).transpose()?,
        );
        if new_count > 0 {
            let new = self.union_of(changes.new_versions.iter().chain(&changes.inserted)).await?;
            all.push(self.in_few_partitions(new, new_count).await?);
        }
        if all.is_empty() {
            return Ok(0);
        }
        let rows =
            self.steps(self.union_of(&all).await?, is_small.then_some(Step::Coalesce(1))).await?;
        let earlier = transaction.added.len();
        self.write_files(transaction, &rows, Destination::Table).await?;
        let held: Option<u64> = gone.files().map(|at| files[at].rows()).sum();
        let written =
            checked_count(transaction, earlier, held.map(|held| held + new_count - gone.len()))?;
        Ok(written.saturating_sub(new_count))
    }

    async fn write_feed(
        &self,
        transaction: &mut Transaction,
        changes: &Changes,
        files: &[DataFile],
    ) -> Result<()> {
        let added = (0..transaction.added.len()).map(|at| Part::whole(&transaction.added, at));
        let stored = [
            (self.rows_in(transaction, changes.deleted.parts(files))?, "delete"),
            (self.rows_in(transaction, changes.updated.parts(files))?, "update_preimage"),
            (self.rows_in(transaction, added.collect())?, "insert"),
        ];
        let mut all = Vec::new();
        let new_versions = changes.new_versions.iter().map(|rows| (rows, "update_postimage"));
        let inserted = changes.inserted.iter().map(|rows| (rows, "insert"));
        for (rows, kind) in
            stored.iter().map(|(rows, kind)| (rows, *kind)).chain(new_versions).chain(inserted)
        {
            let kind = Step::WithColumns(vec![(
                CHANGE_TYPE.to_owned(),
                Expr::literal(kind, DataType::String),
            )]);
            all.push(rows.then(kind, self.job).await?);
        }
        let earlier: u64 = transaction.added.iter().filter_map(DataFile::rows).sum();
        let count =
            changes.deleted.len() + 2 * changes.updated.len() + changes.inserted_count + earlier;
        let rows = self.in_few_partitions(self.union_of(&all).await?, count).await?;
        self.write_files(transaction, &rows, Destination::Feed).await
    }
}
