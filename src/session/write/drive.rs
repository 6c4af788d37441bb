//! The steps of every write: prepare, write, and commit or abort. A rerun neither repeats nor
//! loses a row.

use crate::error::{Error, Result};
use crate::events::{Event, Job, Phase};
use crate::execute::{Plan, WritePartitions};
use crate::io::{Inference, Receipt, Sink, Task};
use crate::plan::{Field, StorageLevel};
use crate::session::Frame;
use crate::session::frame::collect_partitions;

/// Prepares a sink and writes every partition to it.
async fn send(
    sink: &mut dyn Sink,
    fields: &[Field],
    plan: Plan,
    task: &Task,
) -> Result<Vec<Receipt>> {
    let write =
        WritePartitions { writer: sink.prepare(fields, task).await?, target: sink.to_string() };

    Ok(WritePartitions::receipts(&collect_partitions(&plan.then(write)?, task).await?))
}

impl Frame {
    pub(in crate::session) async fn write_to(&self, sink: &mut dyn Sink, job: &Job) -> Result<()> {
        let written = async {
            let rows = self.ready_for(sink, job).await?;
            let receipts = match sink.is_staged() {
                true => rows.write_staged(sink, job).await?,
                false => rows.write_in_place(sink, job).await?,
            };
            if !sink.commits_in_turn() {
                job.report(Event::Began(Phase::Committing));
            }
            sink.commit(receipts, &self.session.task(job)).await
        };
        let outcome = written.await;
        if outcome.is_err() {
            sink.abort().await;
        }
        outcome
    }

    /// The same rows. They are computed first if their keys must be checked, and before a write in
    /// place if a sampled schema may yet widen or the job would read what it writes.
    async fn ready_for(&self, sink: &dyn Sink, job: &Job) -> Result<Self> {
        if sink.reads_metadata() {
            self.infer_from_rows_read(job).await?;
        }
        let (relation, target) = (self.relation()?, sink.to_string());
        let is_unsettled = !sink.is_staged()
            && relation
                .sources()
                .any(|source| source.schema().sampled || source.to_string() == target);
        let rows = Self::sharing(self.session.clone(), relation);
        if is_unsettled || sink.check(&rows.known_fields()?)?.is_some() {
            if rows.storage_level()? == StorageLevel::NONE {
                rows.keep_rows()?;
            }
            rows.fill(job).await?;
        }
        if let Some(key) = sink.check(&rows.known_fields()?)? {
            rows.check_key(&key, &target, job).await?;
        }
        Ok(rows)
    }

    /// Plans the scans and has each sampled source go through them for types alone. Unlike exact
    /// inference, this reads no more than the filters and limits leave.
    async fn infer_from_rows_read(&self, job: &Job) -> Result<()> {
        let relation = self.relation()?;
        let sampled: Vec<_> = relation.sources().filter(|source| source.schema().sampled).collect();
        if sampled.is_empty() {
            return Ok(());
        }
        self.run(job, async |_, _, task| {
            for source in &sampled {
                source.infer(Inference::AfterMiss, task).await?;
            }
            Ok(())
        })
        .await
    }

    /// A rerun starts from empty staging, made for the fields as they are by then.
    async fn write_staged(&self, sink: &mut dyn Sink, job: &Job) -> Result<Vec<Receipt>> {
        let mut is_rerun = false;
        self.run(job, async |fields, plan, task| {
            if std::mem::replace(&mut is_rerun, true) {
                sink.start_over().await?;
            }
            send(sink, &fields, plan, task).await
        })
        .await
    }

    /// Rows that have left cannot be taken back, so this never runs twice.
    async fn write_in_place(&self, sink: &mut dyn Sink, job: &Job) -> Result<Vec<Receipt>> {
        let target = sink.to_string();
        self.run(job, async |fields, plan, task| match send(sink, &fields, plan, task).await {
            Err(Error::SchemaMiss(cause) | Error::Restart(cause)) => Err(Error::DataLoss(format!(
                "{cause} The source changed as it was read, and some rows may already be in \
                 {target}, so the write did not start again. To read everything first, call cache() \
                 and count() on the DataFrame."
            ))),
            outcome => outcome,
        })
        .await
    }
}
