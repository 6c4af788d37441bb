//! Lays out spans of time as bars, in labelled bands.

use serde::Serialize;

use crate::events::Millis;

const LANE: usize = 16;
const BAND_GAP: usize = 8;
/// Bars that would need more lanes overlap.
const MOST_LANES: usize = 32;

pub struct Span {
    pub began: Millis,
    pub ended: Millis,
    /// Until then it only waited.
    pub ready: Millis,
    pub class: String,
    pub title: String,
    pub job: Option<u64>,
}

/// `x`, `width` and `idle` are percentages.
#[derive(Serialize)]
struct Bar {
    x: f64,
    y: usize,
    width: f64,
    idle: f64,
    time: Millis,
    class: String,
    title: String,
    job: Option<u64>,
}

#[derive(Serialize)]
pub struct Timeline {
    #[serde(skip)]
    began: Millis,
    duration: Millis,
    height: usize,
    labels: Vec<(String, usize)>,
    bars: Vec<Bar>,
}

impl Timeline {
    pub fn new(began: Millis, ended: Millis) -> Self {
        let duration = (ended - began).max(0.001);
        Self { began, duration, height: 0, labels: Vec::new(), bars: Vec::new() }
    }

    /// The spans come in the order of their starts, and each takes the first free lane.
    pub fn band(&mut self, label: String, spans: impl IntoIterator<Item = Span>) {
        let percent =
            |moment: Millis| (100.0 * (moment - self.began) / self.duration).clamp(0.0, 100.0);
        let mut lanes: Vec<Millis> = Vec::new();
        for Span { began, ended, ready, class, title, job } in spans {
            let lane = lanes.iter().position(|free| *free <= began).unwrap_or(lanes.len());
            let lane = lane.min(MOST_LANES - 1);
            lanes.resize(lanes.len().max(lane + 1), ended);
            lanes[lane] = ended;
            let (x, y) = (percent(began).min(99.7), self.height + lane * LANE);
            let width = (percent(ended) - x).max(0.3);
            let idle = if ready <= ended { (percent(ready) - x).min(width - 0.3) } else { 0.0 };
            self.bars.push(Bar { x, y, width, idle, time: ended - began, class, title, job });
        }
        self.labels.push((label, self.height));
        self.height += lanes.len().max(1) * LANE + BAND_GAP;
    }
}
