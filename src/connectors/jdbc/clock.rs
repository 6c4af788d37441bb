//! What a time without a zone means on a connection.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::values::time::{Civil, Zone, push_date, push_fraction, push_time};

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum ZeroDates {
    Fail,
    Null,
    /// The first day of the year 1.
    Round,
}

/// Zones are given by name, so that a task on another machine uses the driver's.
#[derive(Clone, Serialize, Deserialize)]
pub struct Clock {
    /// The zone of a date with a time.
    pub connection: String,
    /// The zone of a time of day.
    pub process: String,
    pub zero_dates: ZeroDates,
}

pub struct Zones {
    pub connection: Zone,
    pub process: Zone,
    pub zero_dates: ZeroDates,
}

/// A moment at which a zone's offset changes. All in seconds.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct ClockChange {
    pub at: i64,
    pub offset_before: i64,
    pub offset_after: i64,
}

impl ClockChange {
    /// How far the clocks go back, or 0.
    pub fn setback(&self) -> i64 {
        (self.offset_before - self.offset_after).max(0)
    }

    /// The instants whose local time comes twice.
    pub fn ambiguous_instants(&self) -> Range<i64> {
        self.at - self.setback()..self.at + self.setback()
    }

    pub fn repeated_local_times(&self) -> Range<i64> {
        let start = self.at + self.offset_after;
        start..start + self.setback()
    }
}

impl Clock {
    pub fn local() -> Self {
        let zone = Zone::system().id().to_owned();
        Self { connection: zone.clone(), process: zone, zero_dates: ZeroDates::Fail }
    }

    pub fn zones(&self) -> Result<Zones> {
        // A system's zone may have rules that its name does not give.
        let system = Zone::system();
        let find = |id: &str| if id == system.id() { Ok(system.clone()) } else { Zone::parse(id) };
        let (connection, process) = (find(&self.connection)?, find(&self.process)?);
        Ok(Zones { connection, process, zero_dates: self.zero_dates })
    }
}

/// `2024-03-09`, or `2024-03-09 01:02:03.45`.
pub fn push_local(out: &mut Vec<u8>, civil: &Civil, has_time: bool) {
    push_date(out, civil);
    if has_time {
        out.push(b' ');
        push_time(out, civil);
        push_fraction(out, civil.micro);
    }
}

/// A date, or with `has_time` a date and time, if both servers can read it.
pub fn literal(local: i64, has_time: bool) -> Option<String> {
    let (civil, mut out) = (Civil::from_micros(local), Vec::new());
    (1..=9999).contains(&civil.year).then(|| {
        push_local(&mut out, &civil, has_time);
        String::from_utf8_lossy(&out).into_owned()
    })
}
