//! What ORC's dates and timestamps mean.

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::{Decimal128Type, Int64Type};

use crate::error::{Error, Result};
use crate::formats::stored::calendar::{Direction, Kind, Mode, Rebase};
use crate::formats::stored::conform::lost_nanos;
use crate::plan::DataType;
use crate::values::cast::{from_longs, to_longs};
use crate::values::time::Zone;

/// 2015-01-01, from which a timestamp counts on the writer's clock.
const EPOCH_MICROS: i64 = 1_420_070_400_000_000;
const NANOS_PER_SECOND: i128 = 1_000_000_000;

pub fn calendar(is_julian: bool, direction: Direction, zone: Zone) -> Rebase {
    let mode = if is_julian { Mode::Legacy } else { Mode::Corrected };
    Rebase { kind: Kind::Datetime, mode, direction, zone }
}

/// How one stripe's timestamps become instants.
pub struct Clock {
    /// Its zone is the writer's.
    pub rebase: Rebase,
    /// `None` if the values are instants, and so the same for every reader.
    pub reader: Option<Zone>,
    pub truncates_nanos: bool,
}

impl Clock {
    /// `stored` has nanoseconds, as the library counts them for a writer in UTC.
    pub fn instants(&self, stored: &ArrayRef, place: &dyn Fn() -> String) -> Result<ArrayRef> {
        let writer = &self.rebase.zone;
        let shift = i128::from(writer.to_instant(EPOCH_MICROS) - EPOCH_MICROS) * 1000;
        let micros =
            stored.as_primitive::<Decimal128Type>().try_unary::<_, Int64Type, _>(|nanos| {
                // Before 1970, a second with a fraction of a millisecond or more is stored one too high.
                let borrows =
                    |nanos: i128| nanos < 0 && nanos.rem_euclid(NANOS_PER_SECOND) > 999_999;
                let borrowed = i128::from(borrows(nanos)) - i128::from(borrows(nanos + shift));
                let nanos = nanos + shift + borrowed * NANOS_PER_SECOND;
                if nanos % 1000 != 0 && !self.truncates_nanos {
                    return Err(lost_nanos(&place(), ""));
                }
                i64::try_from(nanos.div_euclid(1000)).map_err(|_| out_of_range(&place()))
            })?;
        let instants = self.rebase.apply(&from_longs(micros, &DataType::Timestamp)?, place)?;
        match &self.reader {
            Some(reader) if reader.id() != writer.id() => {
                let moved = to_longs(&instants)?.try_unary(|instant| {
                    let moved =
                        writer.checked_local(instant).and_then(|it| reader.checked_instant(it));
                    moved.ok_or_else(|| out_of_range(&place()))
                });
                from_longs(moved?, &DataType::Timestamp)
            }
            _ => Ok(instants),
        }
    }
}

fn out_of_range(place: &str) -> Error {
    Error::DataLoss(format!("{place} has a timestamp that is out of range."))
}

/// The library writes as a machine in UTC does, so it is given the times on this machine's clock.
pub fn clock_times(instants: &ArrayRef, zone: &Zone, column: &str) -> Result<ArrayRef> {
    let local = to_longs(instants)?.try_unary(|instant| {
        let local = zone.checked_local(instant);
        local.filter(|local| zone.checked_instant(*local) == Some(instant)).ok_or_else(|| {
            Error::DataLoss(format!(
                "The column `{column}` has a time in the hour that comes twice in {}, this \
                 machine's zone, and ORC would store it as the first. Run with TZ=UTC.",
                zone.id()
            ))
        })
    });
    from_longs(local?, &DataType::TimestampNtz)
}
