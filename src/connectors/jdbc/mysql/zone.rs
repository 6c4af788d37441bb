//! The session's time zone, by the server's own rules for it.
//!
//! MySQL stores a `TIMESTAMP` as an instant, but passes it around as a local time. When the clocks
//! go back, two instants have the same one. Under a fixed offset, none do.

use crate::connectors::jdbc::clock::ClockChange;
use crate::connectors::jdbc::connection::Connection;
use crate::error::{Error, Result};

/// Each round looks at 64 steps of every stretch in which the last one saw the offset change.
const STEP_SECONDS: [i64; 4] = [1 << 18, 1 << 12, 1 << 6, 1];

fn numbers(values: impl Iterator<Item = i64>) -> String {
    let selects: Vec<_> = values.map(|value| format!("SELECT {value} AS n")).collect();
    format!("({})", selects.join(" UNION ALL "))
}

fn offset_at(instant: &str) -> String {
    format!("TIMESTAMPDIFF(SECOND, '1970-01-01', FROM_UNIXTIME({instant})) - ({instant})")
}

/// Over the years that a `TIMESTAMP` can hold.
pub async fn clock_changes(connection: &mut Connection) -> Result<Vec<ClockChange>> {
    let zone = "SELECT IF(@@time_zone = 'SYSTEM', NULLIF(@@system_time_zone, 'UTC'), @@time_zone)";
    let zone = connection.first(zone).await?;
    if matches!(zone.at(0), "" | "UTC") || zone.at(0).contains(':') {
        return Ok(Vec::new());
    }
    let (mut starts, mut changes): (Vec<i64>, _) =
        ((0..128).map(|n| n << 24).collect(), Vec::new());
    for step in STEP_SECONDS {
        let (before, after, digits) =
            (offset_at("n"), offset_at(&format!("n + {step}")), numbers(0..8));
        let query = format!(
            "SELECT n, {before}, {after} FROM (SELECT s.n + (a.n * 8 + b.n) * {step} AS n \
             FROM {} s, {digits} a, {digits} b) steps WHERE {before} <> {after} ORDER BY n",
            numbers(starts.iter().copied())
        );
        changes.clear();
        for row in connection.run(&query).await? {
            let number = |at| row.at(at).parse::<i64>().map_err(Error::internal);
            let (offset_before, offset_after) = (number(1)?, number(2)?);
            changes.push(ClockChange { at: number(0)? + step, offset_before, offset_after });
        }
        starts = changes.iter().map(|change| change.at - step).collect();
        if starts.is_empty() {
            break;
        }
    }
    Ok(changes)
}

/// The statement that gives the session a fixed offset, and remembers its zone.
pub fn fix_offset(seconds: i64) -> String {
    let (sign, minutes) = (if seconds < 0 { '-' } else { '+' }, seconds.abs() / 60);
    let offset = format!("{sign}{:02}:{:02}", minutes / 60, minutes % 60);
    format!("SET @firesteel_zone = @@time_zone; SET time_zone = '{offset}'")
}

pub const RESTORE_ZONE: &str = "SET time_zone = @firesteel_zone";
