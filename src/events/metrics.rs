//! What the `observe` steps of a job have aggregated, on its way to the driver.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::error::Result;

/// One attempt at one partition of an observed step.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct MetricsOrigin {
    pub observer: u64,
    /// A plan that uses the DataFrame twice has two operators for it. A later plan's are greater.
    pub operator: u64,
    pub partition: usize,
    pub attempt: u64,
}

/// The partial aggregates of some of an attempt's rows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MetricsPart {
    pub origin: MetricsOrigin,
    pub rows: Range<usize>,
    /// A batch of one row, encoded.
    pub partial: Result<ByteBuf>,
}

/// An attempt under way. A limit may leave it unfinished, so the job asks it for what it has.
pub trait OpenMetrics: Send + Sync {
    /// `None` if no row has passed since the last part.
    fn take_part(&self) -> Option<MetricsPart>;
}

#[derive(Default)]
pub struct Metrics {
    /// By attempt.
    open: Mutex<HashMap<u64, Arc<dyn OpenMetrics>>>,
    parts: Mutex<Vec<MetricsPart>>,
}

impl fmt::Debug for Metrics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Metrics")
    }
}

impl Metrics {
    pub fn open(&self, attempt: u64, metrics: Arc<dyn OpenMetrics>) {
        self.open.lock().insert(attempt, metrics);
    }

    pub fn close(&self, attempt: u64) {
        let mut open = self.open.lock();
        self.add(open.remove(&attempt).and_then(|metrics| metrics.take_part()));
    }

    pub fn add(&self, parts: impl IntoIterator<Item = MetricsPart>) {
        self.parts.lock().extend(parts);
    }

    /// Every part since the last call, up to this moment.
    pub(super) fn take_parts(&self) -> Vec<MetricsPart> {
        let open = self.open.lock();
        let latest: Vec<_> = open.values().filter_map(|metrics| metrics.take_part()).collect();
        self.add(latest);
        std::mem::take(&mut *self.parts.lock())
    }

    /// For each observer, the parts that count each of its rows once, in the order of those rows.
    /// Of a partition's attempts, and then of the observer's operators, the one that got furthest counts.
    pub fn finish(&self) -> HashMap<u64, Vec<MetricsPart>> {
        let mut parts = self.take_parts();
        self.open.lock().clear();
        parts.sort_by_key(|MetricsPart { origin: it, rows, .. }| {
            (it.observer, it.operator, it.partition, it.attempt, rows.start)
        });
        let of_operator = |parts: &[MetricsPart]| -> Vec<MetricsPart> {
            let partitions = grouped(parts, |origin| origin.partition as u64);
            let best = partitions.map(|parts| furthest(grouped(parts, |origin| origin.attempt)));
            best.flatten().flatten().cloned().collect()
        };
        let of_observer = |parts: &[MetricsPart]| {
            let operators = grouped(parts, |origin| origin.operator).map(of_operator);
            (parts[0].origin.observer, furthest(operators).unwrap_or_default())
        };
        grouped(&parts, |origin| origin.observer).map(of_observer).collect()
    }
}

fn grouped(
    parts: &[MetricsPart],
    key: fn(&MetricsOrigin) -> u64,
) -> impl Iterator<Item = &[MetricsPart]> {
    parts.chunk_by(move |a, b| key(&a.origin) == key(&b.origin))
}

/// The last of those with the most rows.
fn furthest<T: AsRef<[MetricsPart]>>(runs: impl Iterator<Item = T>) -> Option<T> {
    runs.max_by_key(|parts| parts.as_ref().iter().map(|part| part.rows.len()).sum::<usize>())
}
