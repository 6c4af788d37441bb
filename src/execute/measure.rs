//! Gives a plan's operators their labels, and measures the batches that pass through them.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::task::{Context, Poll};

use arrow::array::RecordBatch;
use datafusion::physical_plan::ExecutionPlan;
use futures::{Stream, StreamExt};
use serde::{Deserialize, Serialize};

use super::{Operator, OperatorExec, Plan, bytes_of, partitions_of};
use crate::error::Result;
use crate::events::{
    Event, Job, Measures, OperatorProfile, Probe, Role, Scope, Status, TaskProfile, now,
};
use crate::io::Batches;

type Node = Arc<dyn ExecutionPlan>;

/// What an operator is called in the UI and the event log. One that has none is not measured: its
/// work counts for the one that reads it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Label {
    pub(super) id: u64,
    /// It holds no secret. Executors do without it.
    #[serde(skip)]
    pub(super) text: String,
}

impl Label {
    pub fn new(text: impl Into<String>) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self { id: NEXT.fetch_add(1, Ordering::Relaxed), text: text.into() }
    }

    pub fn attach(&self, node: &Node) {
        if let Some(own) = node.downcast_ref::<OperatorExec>() {
            own.label.get_or_init(|| self.clone());
        }
    }
}

/// Tells a job of the operators that it does not know yet, and gives the topmost.
#[recursive::recursive]
pub(super) fn announce(node: &Node, job: &Job) -> Vec<u64> {
    let inputs = || node.children().into_iter().flat_map(|input| announce(input, job)).collect();
    let labelled =
        node.downcast_ref::<OperatorExec>().and_then(|own| Some((own, own.label.get()?)));
    let Some((own, label)) = labelled else { return inputs() };
    if !job.knows(label.id) {
        job.add_operator(OperatorProfile {
            id: label.id,
            text: label.text.clone(),
            role: own.operator.role(),
            inputs: inputs(),
            partitions: partitions_of(node),
            measures: Measures::default(),
        });
    }
    vec![label.id]
}

/// Stands in for one of DataFusion's own nodes, which could not be measured otherwise.
pub(super) struct Opaque;

impl Operator for Opaque {
    fn execute(self: Arc<Self>, input: Plan, partition: usize) -> Result<Batches> {
        Ok(input.read(partition))
    }
}

/// One partition of an operator's output.
pub(super) struct Measured {
    batches: Batches,
    own: Scope,
    reader: Scope,
    probe: Arc<Probe>,
    is_wanted: bool,
    job: Job,
    attempt: u64,
    /// If the operator is the last of a stage.
    task: Option<TaskProfile>,
}

impl Measured {
    pub fn new(batches: Batches, operator: u64, role: Role, partition: usize, job: Job) -> Self {
        let (probe, reader) = (Arc::new(Probe::new(operator, role)), Scope::current());
        let attempt = rand::random();
        job.watch(attempt, probe.clone());
        // What an executor's task divides further is still one task.
        let is_task = reader.probe.is_none() || reader.divides && !job.is_forwarding();
        let task = is_task.then(|| TaskProfile {
            operator,
            partition,
            process: job.process(),
            status: Status::Running,
            began: now(),
            ended: None,
            rows: 0,
        });
        task.iter().for_each(|task| job.report(Event::Task(attempt, task.clone())));
        let own = Scope { probe: Some(probe.clone()), divides: false };
        Self { batches, own, reader, probe, is_wanted: false, job, attempt, task }
    }

    fn want(&mut self, is_wanted: bool) {
        if std::mem::replace(&mut self.is_wanted, is_wanted) != is_wanted {
            self.own.change(|clock| clock.is_wanted = is_wanted);
            self.reader.change(|clock| clock.inputs_asked += if is_wanted { 1 } else { -1 });
        }
    }

    /// A sink gives only receipts, so its rows are those that it takes.
    fn take_in(&self, batch: &RecordBatch) {
        let (rows, bytes) = (batch.num_rows() as u64, (bytes_of(batch) - batch.num_rows()) as u64);
        let own = Some(&self.probe).filter(|own| own.role != Role::Sink);
        let sink = self.reader.probe.as_ref().filter(|reader| reader.role == Role::Sink);
        own.into_iter().chain(sink).for_each(|probe| probe.count(rows, bytes));
    }

    fn end(&mut self, status: Status) {
        self.want(false);
        self.job.unwatch(self.attempt);
        if let Some(task) = self.task.take() {
            let task = TaskProfile { status, ended: Some(now()), rows: self.probe.rows(), ..task };
            self.job.report(Event::Task(self.attempt, task));
        }
    }
}

impl Stream for Measured {
    type Item = Result<RecordBatch>;

    fn poll_next(self: Pin<&mut Self>, context: &mut Context) -> Poll<Option<Self::Item>> {
        let this = self.get_mut();
        this.want(true);
        let item = std::task::ready!(this.own.compute(|| this.batches.poll_next_unpin(context)));
        this.want(false);
        match &item {
            Some(Ok(batch)) => this.take_in(batch),
            Some(Err(_)) => this.end(Status::Failed),
            None => this.end(Status::Succeeded),
        }
        Poll::Ready(item)
    }
}

impl Drop for Measured {
    fn drop(&mut self) {
        self.end(Status::Cancelled);
    }
}
