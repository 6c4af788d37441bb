//! The stopwatch of one operator on one partition.
//!
//! An operator *computes* while a thread runs its own code. It *waits* while its rows are wanted,
//! none of its code runs, and it has asked no input for rows. So no moment counts for both an
//! operator and its input, and one that a slow reader holds back counts nothing.

use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;

use super::{Measures, Role};

tokio::task_local! {
    static CURRENT: Scope;
}

#[derive(Debug)]
pub struct Clock {
    pub is_wanted: bool,
    pub inputs_asked: i32,
    pub measures: Measures,
    /// `measures` starts again whenever it is reported, but this does not.
    rows: u64,
    threads: i32,
    since: Instant,
}

#[derive(Debug)]
pub struct Probe {
    pub operator: u64,
    pub role: Role,
    clock: Mutex<Clock>,
}

impl Probe {
    pub fn new(operator: u64, role: Role) -> Self {
        let (measures, since) = (Measures::default(), Instant::now());
        let clock =
            Clock { is_wanted: false, inputs_asked: 0, measures, rows: 0, threads: 0, since };
        Self { operator, role, clock: Mutex::new(clock) }
    }

    pub fn count(&self, rows: u64, bytes: u64) {
        let mut clock = self.clock.lock();
        clock.rows += rows;
        clock.measures += Measures { rows, bytes, ..Measures::default() };
    }

    pub fn rows(&self) -> u64 {
        self.clock.lock().rows
    }

    /// Books the time since the last change, and then makes this one.
    pub fn change<T>(&self, change: impl FnOnce(&mut Clock) -> T) -> T {
        let (mut clock, now) = (self.clock.lock(), Instant::now());
        let passed = (now - std::mem::replace(&mut clock.since, now)).as_secs_f64() * 1e3;
        if clock.threads > 0 {
            clock.measures.computing += passed * f64::from(clock.threads);
        } else if clock.is_wanted && clock.inputs_asked == 0 && self.role != Role::Compute {
            clock.measures.waiting += passed;
        }
        change(&mut clock)
    }
}

/// The operator that running code works for.
#[derive(Clone, Default)]
pub struct Scope {
    pub probe: Option<Arc<Probe>>,
    /// Whether the operator reads its input's partitions apart, which makes each a task.
    pub divides: bool,
}

/// Counts as one more or one less computing thread, until it is dropped.
struct Threads<'a>(&'a Scope, i32);

impl Drop for Threads<'_> {
    fn drop(&mut self) {
        self.0.change(|clock| clock.threads -= self.1);
    }
}

impl Scope {
    pub fn current() -> Self {
        CURRENT.try_with(Self::clone).unwrap_or_default()
    }

    pub fn change(&self, change: impl FnOnce(&mut Clock)) {
        if let Some(probe) = &self.probe {
            probe.change(change);
        }
    }

    fn threads(&self, more: i32) -> Threads<'_> {
        self.change(|clock| clock.threads += more);
        Threads(self, more)
    }

    /// Counts `work` for this operator, and not for the one that calls it.
    pub fn compute<T>(&self, work: impl FnOnce() -> T) -> T {
        let caller = Self::current();
        let _counted = (self.threads(1), caller.threads(-1));
        CURRENT.sync_scope(self.clone(), work)
    }

    /// For work that is spawned.
    pub async fn carry<T>(self, work: impl Future<Output = T>) -> T {
        let mut work = std::pin::pin!(work);
        std::future::poll_fn(|context| self.compute(|| work.as_mut().poll(context))).await
    }
}

/// For a call that blocks its thread on a disk or a server.
pub fn waiting<T>(call: impl FnOnce() -> T) -> T {
    Scope::default().compute(call)
}

/// Lets other tasks run. Waiting for a core is not waiting for a server, so it counts as computing.
pub async fn give_way() {
    let scope = Scope::current();
    let _queued = scope.threads(1);
    tokio::task::yield_now().await;
}
