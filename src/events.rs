//! What a running job reports about itself, and the switch that cancels it.

use std::sync::Arc;
use std::time::Instant;

use foldhash::HashSet;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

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

/// A handle to one action, shared by everything that works on it.
#[derive(Clone, Debug, Default)]
pub struct Job {
    phases: Arc<Mutex<Vec<Tally>>>,
    accumulated: Arc<Mutex<Accumulated>>,
    /// On an executor, the events that the driver has yet to hear of.
    unsent: Option<Arc<Mutex<Vec<Event>>>>,
    cancellation: CancellationToken,
}

impl Job {
    /// A task's stand-in for its driver's job.
    pub fn forwarding() -> Self {
        Self { unsent: Some(Arc::default()), ..Self::default() }
    }

    pub fn take_events(&self) -> Vec<Event> {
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
            (Event::Accumulated { operator, partition, updates }, _) => {
                let mut accumulated = self.accumulated.lock();
                if accumulated.counted.insert((operator, partition)) {
                    accumulated.unread.push(updates);
                }
            }
            (
                Event::Began(Phase::WaitingForLock),
                Some(Tally { phase: Phase::WaitingForLock, .. }),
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

    pub fn cancel(&self) {
        self.cancellation.cancel();
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancellation.is_cancelled()
    }

    /// Runs `work`, dropping it if the job is cancelled first.
    pub async fn unless_cancelled<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let outcome = self.cancellation.run_until_cancelled(work).await;
        outcome.unwrap_or(Err(Error::Cancelled))
    }
}
