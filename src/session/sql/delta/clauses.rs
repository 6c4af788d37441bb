//! Which rows each clause of a statement takes, and the rows that it makes of them. The first clause
//! whose condition holds takes a row.

use arrow::array::{AsArray, RecordBatch};
use arrow::datatypes::{Int32Type, Int64Type};
use futures::TryStreamExt;

use super::assignments::{Assignments, Slots, Subject};
use super::rewrite::Changes;
use super::{DeltaTable, frame_of};
use crate::connectors::delta::{DeltaSource, RowSets, Transaction};
use crate::error::Result;
use crate::execute::Plan;
use crate::formats::FileColumn;
use crate::plan::{Clause, DataType, Expr, ExprRef, RowAction, Step};
use crate::session::Frame;
use crate::session::sql::Builder;

/// The position of the clause that takes a row. It is their number if none does.
const TAKER: &str = "clause of the row";

fn position(at: usize) -> ExprRef {
    Expr::literal(at as i32, DataType::Integer)
}

fn is_taken_by(at: usize) -> ExprRef {
    Expr::call("=", [Expr::named(TAKER), position(at)])
}

fn with_takers(clauses: &[Clause]) -> Step {
    let taker = clauses.iter().enumerate().rfold(position(clauses.len()), |later, (at, clause)| {
        clause
            .condition
            .clone()
            .map_or(position(at), |test| Expr::call("if", [test, position(at), later]))
    });
    Step::WithColumns(vec![(TAKER.to_owned(), taker)])
}

fn only_taken(clauses: &[Clause]) -> Step {
    Step::Filter(Expr::call("<", [Expr::named(TAKER), position(clauses.len())]))
}

/// The table's rows by the clause that takes them, and last those that none does.
#[derive(Clone)]
pub struct Taken {
    by_clause: Vec<RowSets>,
    /// Whether a row came more than once.
    pub has_repeats: bool,
}

impl Taken {
    fn add(mut self, batch: &RecordBatch) -> Self {
        let takers = batch.column(0).as_primitive::<Int32Type>().values();
        let ids = batch.column(1).as_primitive::<Int64Type>().values();
        for (at, rows) in self.by_clause.iter_mut().enumerate() {
            let own = takers.iter().zip(ids).filter(|(taker, _)| **taker == at as i32);
            self.has_repeats |= !rows.insert(own.map(|(_, id)| *id));
        }
        self
    }

    fn join(mut self, other: Self) -> Self {
        self.has_repeats |= other.has_repeats;
        for (own, others) in self.by_clause.iter_mut().zip(&other.by_clause) {
            self.has_repeats |= !own.absorb(others);
        }
        self
    }
}

impl Builder<'_> {
    /// The table as it was at the start, with the id of each row.
    pub(super) async fn target_rows(
        &self,
        transaction: &Transaction,
        table: &DeltaTable,
    ) -> Result<Frame> {
        let rows = frame_of(self.session, transaction.source()?.with_row_ids())?;
        self.steps(rows, [Step::Alias(table.qualifier.clone())]).await
    }

    /// Only bitmaps of the ids are kept, so the rows may be any number.
    async fn taken(&self, rows: &Frame, clauses: usize) -> Result<Taken> {
        let pairs = Step::Select([TAKER, FileColumn::RowId.name()].map(Expr::named).into());
        let none = Taken { by_clause: vec![RowSets::default(); clauses + 1], has_repeats: false };
        let read = |plan: &Plan, partition| {
            plan.read(partition)
                .try_fold(none.clone(), |taken, batch| async move { Ok(taken.add(&batch)) })
        };
        let pairs = rows.then(pairs, self.job).await?;
        let parts = pairs.run(self.job, async |_, plan, task| {
            task.for_each(0..plan.partitions(), |partition| read(&plan, partition)).await
        });
        let mut taken = parts.await?.into_iter().fold(none, Taken::join);
        let mut all = RowSets::default();
        taken.has_repeats |= !taken.by_clause.iter().all(|rows| all.absorb(rows));
        Ok(taken)
    }

    /// For rows of the table alone. Those that are updated are read again as they are written.
    pub(super) async fn apply_to_own_rows(
        &self,
        transaction: &Transaction,
        rows: Frame,
        clauses: &[Clause],
        subject: &Subject<'_>,
        changes: &mut Changes,
    ) -> Result<()> {
        let rows = self.steps(rows, [with_takers(clauses), only_taken(clauses)]).await?;
        self.note_own_rows(transaction, &rows)?;
        let (taken, files) = (self.taken(&rows, clauses.len()).await?, transaction.files().await?);
        for (clause, ids) in clauses.iter().zip(&taken.by_clause) {
            let RowAction::Assign(given) = &clause.action else {
                changes.deleted.absorb(ids);
                continue;
            };
            let mut slots = Slots::default();
            let assignments = Assignments::new(given, subject, &mut slots, None)?;
            let source =
                DeltaSource::of_parts(&transaction.log, subject.definition, ids.parts(&files));
            let steps = [
                Step::Alias(subject.table.qualifier.clone()),
                Step::Select(slots.columns().collect()),
            ];
            let rows = self.steps(frame_of(self.session, source)?, steps).await?;
            self.note_own_rows(transaction, &rows)?;
            changes
                .new_versions
                .push(self.assigned_rows(&rows, &assignments, subject.definition).await?);
            changes.updated.absorb(ids);
        }
        Ok(())
    }

    /// Computes the values of all clauses once. Gives those rows with the `kept` columns, and each
    /// clause's new rows.
    async fn computed(
        &self,
        rows: Frame,
        clauses: &[Clause],
        subject: &Subject<'_>,
        kept: &[&str],
    ) -> Result<(Frame, Vec<Frame>)> {
        let (mut slots, mut assigning) = (Slots::default(), Vec::new());
        for (at, clause) in clauses.iter().enumerate() {
            if let RowAction::Assign(given) = &clause.action {
                assigning.push((
                    at,
                    Assignments::new(given, subject, &mut slots, Some(&is_taken_by(at)))?,
                ));
            }
        }
        let columns = kept.iter().map(|name| Expr::named(name)).chain(slots.columns());
        let rows = self.steps(rows, [Step::Select(columns.collect())]).await?;
        rows.keep_rows()?;
        let mut made = Vec::new();
        for (at, assignments) in &assigning {
            let own = rows.then(Step::Filter(is_taken_by(*at)), self.job).await?;
            made.push(self.assigned_rows(&own, assignments, subject.definition).await?);
        }
        Ok((rows, made))
    }

    /// For pairs of a row of the table and one of a source.
    pub(super) async fn apply_to_pairs(
        &self,
        pairs: Frame,
        clauses: &[Clause],
        subject: &Subject<'_>,
        changes: &mut Changes,
    ) -> Result<Taken> {
        let pairs = self.steps(pairs, [with_takers(clauses)]).await?;
        let (pairs, made) =
            self.computed(pairs, clauses, subject, &[TAKER, FileColumn::RowId.name()]).await?;
        let taken = self.taken(&pairs, clauses.len()).await?;
        for (clause, ids) in clauses.iter().zip(&taken.by_clause) {
            match clause.action {
                RowAction::Delete => changes.deleted.absorb(ids),
                _ => changes.updated.absorb(ids),
            };
        }
        changes.new_versions.extend(made);
        Ok(taken)
    }

    /// For rows of a source alone.
    pub(super) async fn apply_to_new_rows(
        &self,
        rows: Frame,
        clauses: &[Clause],
        subject: &Subject<'_>,
        changes: &mut Changes,
    ) -> Result<()> {
        let rows = self.steps(rows, [with_takers(clauses), only_taken(clauses)]).await?;
        let (rows, made) = self.computed(rows, clauses, subject, &[TAKER]).await?;
        (changes.inserted_count, changes.inserted) = (rows.count(self.job).await? as u64, made);
        Ok(())
    }
}
