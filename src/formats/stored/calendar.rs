//! Old dates on the calendar of Spark 2 and Hive, which is Julian before 1582-10-15 and knows no
//! local mean time. Rebasing moves a value to the day and time of the same name on the other one.

use arrow::array::ArrayRef;
use arrow::compute::cast;
use arrow::datatypes::{DataType as Arrow, Int64Type, TimeUnit};

use super::{VERSION_KEY, ZONE_KEY};
use crate::error::{Class, Error, Result};
use crate::plan::DataType;
use crate::values::cast::{from_longs, to_longs};
use crate::values::leaves::map_leaves;
use crate::values::time::{Civil, MICROS_PER_DAY, Zone, days_from_civil, micros_on};

/// 1582-10-15, and 1900-01-01, before which Java's old time zones have one fixed offset.
const FIRST_GREGORIAN_DAY: i64 = -141_427;
const FIRST_STANDARD_MICROS: i64 = -25_567 * MICROS_PER_DAY;
/// From the Julian 0000-03-01, after which every fourth year ends with a leap day, to 1970-01-01.
const JULIAN_DAYS_TO_EPOCH: i64 = 719_470;
const DAYS_PER_FOUR_YEARS: i64 = 1461;

/// The values that have a rebase mode of their own.
#[derive(Clone, Copy)]
pub enum Kind {
    /// Dates, and timestamps in 64 bits.
    Datetime,
    Int96,
}

impl Kind {
    /// The reader's option. The settings have the same name, with `InRead` or `InWrite`.
    pub fn option(self) -> &'static str {
        match self {
            Self::Datetime => "datetimeRebaseMode",
            Self::Int96 => "int96RebaseMode",
        }
    }

    /// The writer's setting, and its older name.
    pub fn write_settings(self) -> [&'static str; 2] {
        match self {
            Self::Datetime => [
                "spark.sql.parquet.datetimeRebaseModeInWrite",
                "spark.sql.legacy.parquet.datetimeRebaseModeInWrite",
            ],
            Self::Int96 => [
                "spark.sql.parquet.int96RebaseModeInWrite",
                "spark.sql.legacy.parquet.int96RebaseModeInWrite",
            ],
        }
    }

    /// A footer has this key if Spark 3 or later wrote the values on the old calendar.
    pub fn legacy_key(self) -> &'static str {
        match self {
            Self::Datetime => "org.apache.spark.legacyDateTime",
            Self::Int96 => "org.apache.spark.legacyINT96",
        }
    }

    /// The first version of Spark that wrote them on today's calendar.
    pub fn first_gregorian_spark(self) -> [u32; 2] {
        match self {
            Self::Datetime => [3, 0],
            Self::Int96 => [3, 1],
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// The file is on today's calendar.
    Corrected,
    Legacy,
    /// A value that the calendars disagree about is an error.
    Exception,
}

impl Mode {
    pub fn parse(kind: Kind, text: Option<&str>) -> Result<Self> {
        match text.map(|text| text.trim().to_uppercase()).as_deref() {
            None | Some("CORRECTED") => Ok(Self::Corrected),
            Some("LEGACY") => Ok(Self::Legacy),
            Some("EXCEPTION") => Ok(Self::Exception),
            Some(other) => Err(Error::argument(format!(
                "{} must be CORRECTED, LEGACY or EXCEPTION, not '{other}'.",
                kind.option()
            ))),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Read,
    Write,
}

#[derive(Clone)]
pub struct Rebase {
    pub kind: Kind,
    pub mode: Mode,
    pub direction: Direction,
    /// The zone on whose clocks a timestamp keeps its day and time.
    pub zone: Zone,
}

impl Rebase {
    /// Spark's version among a file's notes settles the calendar, whatever the options say.
    pub fn for_file<'a>(
        kind: Kind,
        unknown_writer: Mode,
        note: impl Fn(&str) -> Option<&'a str>,
    ) -> Result<Self> {
        let is_old = |version: &str| {
            let numbers = version.split('.').map_while(|number| number.parse::<u32>().ok());
            numbers.lt(kind.first_gregorian_spark())
        };
        let mode = match note(VERSION_KEY) {
            _ if note(kind.legacy_key()).is_some() => Mode::Legacy,
            Some(version) if is_old(version) => Mode::Legacy,
            Some(_) => Mode::Corrected,
            None => unknown_writer,
        };
        let zone = match mode {
            // Spark 2 noted no zone. Like Spark, takes it to be this machine's.
            Mode::Legacy => note(ZONE_KEY).map_or_else(|| Ok(Zone::system()), Zone::parse)?,
            _ => Zone::utc(),
        };
        Ok(Self { kind, mode, direction: Direction::Read, zone })
    }

    /// To every date and every timestamp with a zone, at any depth.
    pub fn apply_within(&self, column: &ArrayRef, place: &dyn Fn() -> String) -> Result<ArrayRef> {
        if self.mode == Mode::Corrected {
            return Ok(column.clone());
        }
        map_leaves(column, &mut |leaf| match leaf.data_type() {
            Arrow::Date32 | Arrow::Timestamp(TimeUnit::Microsecond, Some(_)) => {
                self.apply(leaf, place)
            }
            _ => Ok(leaf.clone()),
        })
    }

    /// Whether all of these dates, or timestamps in microseconds, stay as they are.
    pub fn spares(&self, values: &ArrayRef) -> Result<bool> {
        if self.mode == Mode::Corrected {
            return Ok(true);
        }
        let is_date = *values.data_type() == Arrow::Date32;
        let first_agreed = if is_date { FIRST_GREGORIAN_DAY } else { FIRST_STANDARD_MICROS };
        Ok(arrow::compute::min(&to_longs(values)?).is_none_or(|least| least >= first_agreed))
    }

    /// `place` names the column in an error.
    pub fn apply(&self, values: &ArrayRef, place: &dyn Fn() -> String) -> Result<ArrayRef> {
        if self.spares(values)? {
            return Ok(values.clone());
        } else if self.mode == Mode::Exception {
            return Err(self.ambiguous(&place()));
        }
        let too_old = || Error::DataLoss(format!("{} has a value too old to rebase.", place()));
        if *values.data_type() == Arrow::Date32 {
            let day = |day| i32::try_from(self.day(day)).map(i64::from).map_err(|_| too_old());
            return from_longs(to_longs(values)?.try_unary(day)?, &DataType::Date);
        }
        let offset = standard_offset(&self.zone);
        let instant = |micros| self.instant(micros, offset).ok_or_else(too_old);
        Ok(cast(&to_longs(values)?.try_unary::<_, Int64Type, _>(instant)?, values.data_type())?)
    }

    fn day(&self, day: i64) -> i64 {
        match self.direction {
            _ if day >= FIRST_GREGORIAN_DAY => day,
            Direction::Read => from_julian(day),
            Direction::Write => to_julian(day),
        }
    }

    fn instant(&self, micros: i64, old_offset: i32) -> Option<i64> {
        if micros >= FIRST_STANDARD_MICROS {
            return Some(micros);
        }
        let offset = self.zone.offset_at(micros);
        let local = Civil::at(micros, old_offset);
        match self.direction {
            // This also keeps apart the minutes that came twice as a zone took up standard time.
            _ if offset == old_offset && local.days >= FIRST_GREGORIAN_DAY => Some(micros),
            Direction::Read => {
                let time = micros.checked_sub(micros_on(local.days, 0, old_offset)?)?;
                self.zone.instant_on(self.day(local.days), time)
            }
            Direction::Write => {
                let (day, time) = self.zone.day_and_time(micros);
                micros_on(self.day(day), time, old_offset)
            }
        }
    }

    fn ambiguous(&self, place: &str) -> Error {
        let (condition, suffix) = match self.direction {
            Direction::Read => {
                ("INCONSISTENT_BEHAVIOR_CROSS_VERSION.READ_ANCIENT_DATETIME", "InRead")
            }
            Direction::Write => {
                ("INCONSISTENT_BEHAVIOR_CROSS_VERSION.WRITE_ANCIENT_DATETIME", "InWrite")
            }
        };
        let message = format!(
            "{place} has a date before 1582-10-15 or a timestamp before 1900, which Spark 2 and \
             Hive store on another calendar. Set spark.sql.parquet.{}{suffix}, or the same under \
             spark.sql.avro, to LEGACY for their calendar, or to CORRECTED for today's.",
            self.kind.option()
        );
        Class::Upgrade.error(condition, message)
    }
}

/// The offset that a zone has nowadays outside its summer, which old Java extends into the past.
fn standard_offset(zone: &Zone) -> i32 {
    // The first days of January and July 2037.
    let [january, july] = [24_472, 24_653].map(|day| zone.offset_at(day * MICROS_PER_DAY));
    january.min(july)
}

/// A leap day that today's calendar lacks becomes the first of March.
fn from_julian(day: i64) -> i64 {
    let days = day + JULIAN_DAYS_TO_EPOCH;
    let year = (4 * days + 3).div_euclid(DAYS_PER_FOUR_YEARS);
    march_first(year) + day - julian_march_first(year)
}

/// The ten days that the reform left out become its first.
fn to_julian(day: i64) -> i64 {
    let civil = Civil::from_days(day);
    let year = civil.year - i64::from(civil.month <= 2);
    (julian_march_first(year) + day - march_first(year)).min(FIRST_GREGORIAN_DAY)
}

/// From March on, both calendars have the same months until the next leap day.
fn march_first(year: i64) -> i64 {
    days_from_civil(year, 3, 1).unwrap_or_default()
}

fn julian_march_first(year: i64) -> i64 {
    (DAYS_PER_FOUR_YEARS * year).div_euclid(4) - JULIAN_DAYS_TO_EPOCH
}
