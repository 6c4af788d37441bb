//! What a running job reports about itself, and the switch that cancels it.

mod metrics;
mod probe;
mod profile;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, OnceLock};
use std::time::Instant;

use foldhash::{HashMap, HashSet};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

pub use metrics::{Metrics, MetricsOrigin, MetricsPart, OpenMetrics};
pub use probe::{Probe, Scope, give_way, waiting};
pub use profile::{
    Measures, Millis, OperatorProfile, Profile, Role, StageProfile, Status, TaskProfile,
    TaskTotals, now,
};

use self::profile::Profiler;
use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Phase {
    Inferring,
    WaitingForLock,
    Running,
    Committing,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Event {
    Began(Phase),
    /// More work is known to lie ahead: rows to read, or files to commit.
    Expected(u64),
    /// A split ended, so its real count replaces its share of the estimate.
    Settled {
        expected: u64,
        actual: u64,
    },
    Advanced {
        units: u64,
        bytes: u64,
    },
    /// A Python operator completed a partition, with these pickled updates to accumulators.
    Accumulated {
        operator: u64,
        partition: usize,
        #[serde(with = "serde_bytes")]
        updates: Vec<u8>,
    },
    Observed(MetricsPart),
    /// What the operator with this identity has done since it last said.
    Measured(u64, Measures),
    /// The attempt with this number began or ended.
    Task(u64, TaskProfile),
}

#[derive(Debug, Default)]
struct Accumulated {
    /// A partition that runs twice counts once.
    counted: HashSet<(u64, usize)>,
    unread: Vec<Vec<u8>>,
}

/// The sum of one phase's events.
#[derive(Clone, Copy, Debug)]
pub struct Tally {
    pub phase: Phase,
    pub began: Instant,
    pub expected: u64,
    pub units: u64,
    pub bytes: u64,
}

/// Whether a job goes on after its action has returned, as an iterator's does.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Afterlife {
    #[default]
    None,
    Held,
    Released(Millis),
}

/// Keeps a job running until it is dropped.
pub struct Hold(Job);

impl Drop for Hold {
    fn drop(&mut self) {
        *self.0.observed.afterlife.lock() = Afterlife::Released(now());
    }
}

#[derive(Debug, Default)]
struct Observed {
    number: OnceLock<u64>,
    profiler: Mutex<Profiler>,
    /// Those of the partitions that are open.
    probes: Mutex<HashMap<u64, Arc<Probe>>>,
    afterlife: Mutex<Afterlife>,
}

/// A handle to one action, shared by everything that works on it.
#[derive(Clone, Debug, Default)]
pub struct Job {
    phases: Arc<Mutex<Vec<Tally>>>,
    accumulated: Arc<Mutex<Accumulated>>,
    observed: Arc<Observed>,
    metrics: Arc<Metrics>,
    /// On an executor, the events that the driver has yet to hear of.
    unsent: Option<Arc<Mutex<Vec<Event>>>>,
    cancellation: CancellationToken,
    has_millisecond_clock: Arc<AtomicBool>,
    table_versions: Arc<Mutex<HashMap<String, u64>>>,
}

impl Job {
    /// A task's stand-in for its driver's job.
    pub fn forwarding() -> Self {
        Self { unsent: Some(Arc::default()), ..Self::default() }
    }

    pub fn is_forwarding(&self) -> bool {
        self.unsent.is_some()
    }

    /// Has `current_timestamp` give whole milliseconds, for a target that holds nothing finer.
    pub fn keep_clock_to_milliseconds(&self) {
        self.has_millisecond_clock.store(true, Ordering::Relaxed);
    }

    pub fn has_millisecond_clock(&self) -> bool {
        self.has_millisecond_clock.load(Ordering::Relaxed)
    }

    /// The name of this process, as the one that runs the job's tasks.
    pub fn process(&self) -> String {
        static HOST: LazyLock<Option<String>> = LazyLock::new(sysinfo::System::host_name);
        match self.is_forwarding() {
            true => format!("{}, pid {}", HOST.as_deref().unwrap_or("?"), std::process::id()),
            false => "driver".to_owned(),
        }
    }

    pub fn take_events(&self) -> Vec<Event> {
        self.read_probes();
        self.metrics.take_parts().into_iter().for_each(|part| self.report(Event::Observed(part)));
        self.unsent.as_ref().map(|events| std::mem::take(&mut *events.lock())).unwrap_or_default()
    }

    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.phases, &other.phases)
    }

    pub fn report(&self, event: Event) {
        if let Some(unsent) = &self.unsent {
            return unsent.lock().push(event);
        }
        let mut phases = self.phases.lock();
        match (event, phases.last_mut()) {
            (Event::Measured(operator, measures), _) => {
                self.observed.profiler.lock().measure(operator, measures)
            }
            (Event::Task(attempt, task), _) => self.observed.profiler.lock().task(attempt, task),
            (Event::Observed(part), _) => self.metrics.add([part]),
            (Event::Accumulated { operator, partition, updates }, _) => {
                let mut accumulated = self.accumulated.lock();
                if accumulated.counted.insert((operator, partition)) {
                    accumulated.unread.push(updates);
                }
            }
            (
                Event::Began(Phase::WaitingForLock),
                Some(Tally { phase: Phase::WaitingForLock, .. }),
            )
            | (
                Event::Began(Phase::Committing),
                Some(Tally { phase: Phase::Committing, expected: 0, .. }),
            ) => {}
            (Event::Began(phase), _) => {
                phases.push(Tally { phase, began: Instant::now(), expected: 0, units: 0, bytes: 0 })
            }
            (Event::Expected(units), Some(tally)) => tally.expected += units,
            (Event::Settled { expected, actual }, Some(tally)) => {
                tally.expected = (tally.expected + actual).saturating_sub(expected)
            }
            (Event::Advanced { units, bytes }, Some(tally)) => {
                (tally.units, tally.bytes) = (tally.units + units, tally.bytes + bytes)
            }
            (_, None) => {}
        }
    }

    /// The phases so far. The last is still under way.
    pub fn phases(&self) -> Vec<Tally> {
        self.phases.lock().clone()
    }

    /// The updates to accumulators since the last call.
    pub fn take_accumulated(&self) -> Vec<Vec<u8>> {
        std::mem::take(&mut self.accumulated.lock().unread)
    }

    /// By their URLs, the versions of tables that all the job's scans keep to.
    pub fn table_versions(&self) -> &Mutex<HashMap<String, u64>> {
        &self.table_versions
    }

    pub fn metrics(&self) -> &Metrics {
        &self.metrics
    }

    /// Its number among an application's jobs, once it has proved to be one.
    pub fn number(&self) -> &OnceLock<u64> {
        &self.observed.number
    }

    pub fn knows(&self, operator: u64) -> bool {
        self.observed.profiler.lock().knows(operator)
    }

    pub fn add_operator(&self, operator: OperatorProfile) {
        self.observed.profiler.lock().plan(operator);
    }

    pub fn has_run_a_plan(&self) -> bool {
        self.observed.profiler.lock().has_plan()
    }

    pub fn watch(&self, key: u64, probe: Arc<Probe>) {
        self.observed.probes.lock().insert(key, probe);
    }

    pub fn unwatch(&self, key: u64) {
        let probe = self.observed.probes.lock().remove(&key);
        probe.iter().for_each(|probe| self.read_probe(probe));
    }

    fn read_probe(&self, probe: &Probe) {
        let measures = probe.change(|clock| std::mem::take(&mut clock.measures));
        self.report(Event::Measured(probe.operator, measures));
    }

    fn read_probes(&self) {
        self.observed.probes.lock().values().for_each(|probe| self.read_probe(probe));
    }

    /// Up to this moment, so that an operator that is stuck shows as waiting.
    pub fn profile(&self) -> Profile {
        self.read_probes();
        self.observed.profiler.lock().profile()
    }

    pub fn hold(&self) -> Hold {
        *self.observed.afterlife.lock() = Afterlife::Held;
        Hold(self.clone())
    }

    pub fn afterlife(&self) -> Afterlife {
        *self.observed.afterlife.lock()
    }

    pub fn cancel(&self) {
        self.cancellation.cancel();
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancellation.is_cancelled()
    }

    /// For a long loop that never waits, and so cannot be dropped.
    pub fn check_cancelled(&self) -> Result<()> {
        if self.is_cancelled() { Err(Error::Cancelled) } else { Ok(()) }
    }

    /// Runs `work`, dropping it if the job is cancelled first.
    pub async fn unless_cancelled<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let outcome = self.cancellation.run_until_cancelled(work).await;
        outcome.unwrap_or(Err(Error::Cancelled))
    }
}
