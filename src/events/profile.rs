//! What a job's operators and tasks have done. It is part of the event log's format.

use std::collections::BTreeMap;
use std::ops::AddAssign;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

/// Further tasks count in their stage, but only the failed ones are listed.
const LISTED_TASKS: usize = 500;

/// A moment since 1970, or a duration.
pub type Millis = f64;

pub fn now() -> Millis {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0.0, |since| since.as_micros() as f64 / 1e3)
}

/// What an operator waits for while it neither computes nor waits for its input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Source,
    /// Nothing but other operators, so its waits are not counted.
    Compute,
    Python,
    Sink,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Running,
    Succeeded,
    Failed,
    /// Its result was no longer wanted.
    Cancelled,
    /// Its process ended without a word.
    Crashed,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Measures {
    pub rows: u64,
    pub bytes: u64,
    pub spilled: u64,
    pub computing: Millis,
    pub waiting: Millis,
}

impl AddAssign for Measures {
    fn add_assign(&mut self, more: Self) {
        self.rows += more.rows;
        self.bytes += more.bytes;
        self.spilled += more.spilled;
        self.computing += more.computing;
        self.waiting += more.waiting;
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OperatorProfile {
    /// The same on the driver and on its executors.
    pub id: u64,
    pub text: String,
    pub role: Role,
    pub inputs: Vec<u64>,
    pub partitions: usize,
    pub measures: Measures,
}

/// One attempt at one partition of a stage.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TaskProfile {
    /// The last operator of its stage.
    pub operator: u64,
    pub partition: usize,
    pub process: String,
    pub status: Status,
    pub began: Millis,
    pub ended: Option<Millis>,
    pub rows: u64,
}

/// The sum of some tasks.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct TaskTotals {
    pub running: u64,
    pub succeeded: u64,
    pub failed: u64,
    pub time: Millis,
    pub longest: Millis,
}

impl TaskTotals {
    fn of(task: &TaskProfile) -> Self {
        let is = |status| u64::from(task.status == status);
        let time = task.ended.map_or(0.0, |ended| ended - task.began);
        let (succeeded, failed) = (is(Status::Succeeded), is(Status::Failed));
        Self { running: is(Status::Running), succeeded, failed, time, longest: time }
    }

    pub fn add(&mut self, more: Self) {
        self.running = self.running.saturating_add(more.running);
        self.succeeded = self.succeeded.saturating_add(more.succeeded);
        self.failed = self.failed.saturating_add(more.failed);
        self.time += more.time;
        self.longest = self.longest.max(more.longest);
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StageProfile {
    pub id: u64,
    pub operator: u64,
    pub began: Millis,
    /// When the latest of its tasks ended.
    pub ended: Millis,
    pub tasks: TaskTotals,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Profile {
    /// Each comes after its inputs.
    pub operators: Vec<OperatorProfile>,
    pub stages: Vec<StageProfile>,
    pub tasks: Vec<TaskProfile>,
    pub processes: BTreeMap<String, TaskTotals>,
}

impl Profile {
    pub fn operator(&self, id: u64) -> Option<&OperatorProfile> {
        self.operators.iter().find(|operator| operator.id == id)
    }

    /// Gives the tasks that never reported their end this one.
    pub fn close(&mut self, status: Status, ended: Millis) {
        for task in self.tasks.iter_mut().filter(|task| task.status == Status::Running) {
            (task.status, task.ended) = (status, Some(ended));
        }
        for stage in self.stages.iter_mut().filter(|stage| stage.tasks.running > 0) {
            (stage.tasks.running, stage.ended) = (0, ended);
        }
        self.processes.values_mut().for_each(|totals| totals.running = 0);
    }

    fn count(&mut self, task: &TaskProfile) {
        static NEXT_STAGE: AtomicU64 = AtomicU64::new(0);
        let TaskProfile { operator, began, .. } = *task;
        let known = self.stages.iter().position(|stage| stage.operator == operator);
        let position = known.unwrap_or_else(|| {
            let (id, tasks) = (NEXT_STAGE.fetch_add(1, Ordering::Relaxed), TaskTotals::default());
            self.stages.push(StageProfile { id, operator, began, ended: began, tasks });
            self.stages.len() - 1
        });
        let stage = &mut self.stages[position];
        stage.began = stage.began.min(began);
        stage.ended = stage.ended.max(task.ended.unwrap_or(began));
        for totals in [&mut stage.tasks, self.processes.entry(task.process.clone()).or_default()] {
            totals.running = totals.running.saturating_sub(u64::from(task.ended.is_some()));
            totals.add(TaskTotals::of(task));
        }
    }
}

/// Sums events into a profile.
#[derive(Debug, Default)]
pub(super) struct Profiler {
    profile: Profile,
    positions: HashMap<u64, usize>,
    running: HashMap<u64, TaskProfile>,
}

impl Profiler {
    pub fn knows(&self, operator: u64) -> bool {
        self.positions.contains_key(&operator)
    }

    pub fn has_plan(&self) -> bool {
        !self.positions.is_empty()
    }

    pub fn plan(&mut self, operator: OperatorProfile) {
        self.positions.entry(operator.id).or_insert_with(|| {
            self.profile.operators.push(operator);
            self.profile.operators.len() - 1
        });
    }

    pub fn measure(&mut self, operator: u64, measures: Measures) {
        if let Some(position) = self.positions.get(&operator) {
            self.profile.operators[*position].measures += measures;
        }
    }

    pub fn task(&mut self, attempt: u64, task: TaskProfile) {
        self.profile.count(&task);
        if task.status == Status::Running {
            self.running.insert(attempt, task);
            return;
        }
        self.running.remove(&attempt);
        let room = if task.status == Status::Failed { 2 * LISTED_TASKS } else { LISTED_TASKS };
        if self.profile.tasks.len() < room {
            self.profile.tasks.push(task);
        }
    }

    pub fn profile(&self) -> Profile {
        let mut profile = self.profile.clone();
        profile.tasks.extend(self.running.values().cloned());
        profile.tasks.sort_by(|a, b| a.began.total_cmp(&b.began));
        profile
    }
}
