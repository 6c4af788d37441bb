//! Riding out a network's faults: requests that fail for a while, and answers that never come.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use tokio::time::{sleep, timeout};

/// How long a request keeps failing before the job does. An election takes about 12 s.
const PATIENCE: Duration = Duration::from_secs(60);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// How long to wait on a silent server that will not say what it is doing.
const BLIND_PATIENCE: Duration = Duration::from_secs(3600);
const MOST_DOUBLINGS: u32 = 4;

/// A run of transient failures.
#[derive(Default)]
pub struct Outage(Option<Instant>);

impl Outage {
    /// Waits for the next try, or returns false if there should be none.
    pub async fn wait(&mut self) -> bool {
        let failing_for = self.0.get_or_insert_with(Instant::now).elapsed();
        if failing_for > PATIENCE {
            return false;
        }
        sleep(failing_for.clamp(Duration::from_millis(20), LONGEST_PAUSE)).await;
        true
    }
}

/// What a server says, on another connection, about a request that is still unanswered.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Activity {
    Working,
    /// It is not at work on one, or cannot be reached.
    Idle,
    Unknown,
}

/// Tells a stalled connection from a slow query, which no timeout can: it asks the server.
#[derive(Clone, Serialize, Deserialize)]
pub struct Watch {
    interval: Duration,
    /// A very slow link looks like a stall, so each one doubles the interval.
    #[serde(skip)]
    stalls: Arc<AtomicU32>,
}

impl Watch {
    /// It takes two looks at an idle server to call a stall, since an answer may be on its way.
    pub fn new(interval: Duration) -> Self {
        Self { interval, stalls: Arc::default() }
    }

    /// The request's outcome, or `None` if its connection has stalled. `look` asks about requests
    /// that have run for at least the time that it is given.
    pub async fn wait<T, F: Future<Output = Activity>>(
        &self,
        request: impl Future<Output = T>,
        look: impl Fn(Duration) -> F,
    ) -> Option<T> {
        let stall = async {
            let doublings = self.stalls.load(Ordering::Relaxed).min(MOST_DOUBLINGS);
            let interval = self.interval * (1 << doublings);
            let (mut last, mut last_working) = (Activity::Working, Instant::now());
            loop {
                sleep(interval).await;
                let seen = timeout(interval, Box::pin(look(self.interval / 2))).await;
                match (last, seen.unwrap_or(Activity::Idle)) {
                    (Activity::Idle, Activity::Idle) => break,
                    (_, Activity::Working) => {
                        (last, last_working) = (Activity::Working, Instant::now())
                    }
                    _ if last_working.elapsed() > BLIND_PATIENCE => break,
                    (_, seen) => last = seen,
                }
            }
            self.stalls.store(doublings + 1, Ordering::Relaxed);
        };
        tokio::select! {
            biased;
            outcome = request => Some(outcome),
            () = stall => None,
        }
    }
}
