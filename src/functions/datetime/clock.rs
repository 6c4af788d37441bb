//! The present time, and conversions between zones.

use arrow::array::ArrayRef;

use super::arguments::{in_range, zones};
use super::start_time::start_time;
use crate::error::Result;
use crate::functions::cast::implicit_cast;
use crate::functions::kernel::Args;
use crate::functions::{Call, Function, Typed};
use crate::plan::DataType::{self, Date, String, Timestamp, TimestampNtz};
use crate::values::time::Zone;

pub const FUNCTIONS: &[Function] = &[
    ("current_timestamp", 0..=0, |call| present(call, Timestamp)),
    ("now", 0..=0, |call| present(call, Timestamp)),
    ("localtimestamp", 0..=0, |call| present(call, TimestampNtz)),
    ("current_date", 0..=0, |call| present(call, Date)),
    ("curdate", 0..=0, |call| present(call.spelt("current_date"), Date)),
    ("current_timezone", 0..=0, |call| Ok(session_zone(&call))),
    ("from_utc_timestamp", 2..=2, |call| {
        call.taking(&[Timestamp, String])?
            .kernel(Timestamp, |args| shift(args, Zone::checked_local))
    }),
    ("to_utc_timestamp", 2..=2, |call| {
        call.taking(&[Timestamp, String])?
            .kernel(Timestamp, |args| shift(args, Zone::checked_instant))
    }),
    ("convert_timezone", 2..=3, convert_timezone),
];

fn present(call: Call, to: DataType) -> Result<Typed> {
    let instant =
        Typed { expr: start_time(), data_type: Timestamp, nullable: false, name: call.name };
    implicit_cast(instant, &to, call.rules)
}

fn session_zone(call: &Call) -> Typed {
    Typed::text(call.rules.zone.id()).named("current_timezone()")
}

fn shift(args: &Args, apply: fn(&Zone, i64) -> Option<i64>) -> Result<ArrayRef> {
    let (times, zones) = (args.longs(0)?, zones(args, 1)?);
    args.long_rows(&[&times], |row| {
        zones.get(row).map_or(Ok(None), |zone| in_range(apply(zone, times.value(row))))
    })
}

fn convert_timezone(mut call: Call) -> Result<Typed> {
    if call.args.len() == 2 {
        call.args.insert(0, session_zone(&call));
    }
    call.spelt("convert_timezone").taking(&[String, String, TimestampNtz])?.kernel(
        TimestampNtz,
        |args| {
            let (sources, targets, times) = (zones(args, 0)?, zones(args, 1)?, args.longs(2)?);
            args.long_rows(&[&times], |row| {
                let zones = sources.get(row).zip(targets.get(row));
                zones.map_or(Ok(None), |(source, target)| {
                    let instant = source.checked_instant(times.value(row));
                    in_range(instant.and_then(|instant| target.checked_local(instant)))
                })
            })
        },
    )
}
