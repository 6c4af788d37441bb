//! Casts from and to a time of day, which is microseconds since midnight.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::{Decimal128Type, Time64MicrosecondType, TimestampMicrosecondType};

use super::convert::Conversion;
use super::numbers::Failure;
use super::to_longs;
use crate::error::Result;
use crate::plan::DataType::{self, *};
use crate::values::time::{Zone, cut_time, now, parse_time};

/// Seconds since midnight.
const SECONDS: DataType = Decimal(11, 6);

impl Conversion<'_> {
    pub fn times_of_day(&self) -> Result<ArrayRef> {
        let has_zone = [self.from, self.to].contains(&&Timestamp);
        let zone = if has_zone { self.converter.zone.clone() } else { Zone::utc() };
        if let (Some(texts), Time(digits)) = (self.array.as_string_opt::<i32>(), self.to) {
            return self.primitives::<Time64MicrosecondType>(|row| {
                let time = parse_time(texts.value(row)).ok_or(Failure::Malformed)?;
                Ok(cut_time(time, *digits))
            });
        }
        let micros = to_longs(self.array)?;
        match self.to {
            Time(digits) => self.primitives::<Time64MicrosecondType>(|row| {
                Ok(cut_time(zone.day_and_time(micros.value(row)).1, *digits))
            }),
            Timestamp | TimestampNtz => {
                let today = self.converter.zone.day_and_time(now()).0;
                self.primitives::<TimestampMicrosecondType>(|row| {
                    zone.instant_on(today, micros.value(row)).ok_or(Failure::Overflow)
                })
            }
            _ => {
                let seconds = micros.unary::<_, Decimal128Type>(i128::from);
                let seconds: ArrayRef = Arc::new(seconds.with_data_type(SECONDS.to_arrow()));
                self.converter.convert(&seconds, &SECONDS, self.to)
            }
        }
    }
}
