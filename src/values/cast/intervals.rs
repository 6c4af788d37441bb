//! Casts to and from intervals. As a number, an interval counts its last field.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, IntervalMonthDayNanoArray, PrimitiveArray};
use arrow::datatypes::{Decimal128Type, Int64Type};

use super::convert::{Conversion, Converter, Mode};
use super::longs::{from_longs, to_longs};
use super::numbers::{Failure, Number, read_numbers};
use crate::error::{Error, Result};
use crate::plan::{DataType, Span, Unit, read_interval_fields};
use crate::values::decimal::Exact;

impl Conversion<'_> {
    pub fn intervals(&self) -> Result<ArrayRef> {
        if *self.to == DataType::CalendarInterval {
            let spans = self.array.as_string::<i32>().iter().map(|text| Span::parse(text?));
            let intervals = spans.map(|span| span.map(Span::to_calendar).transpose());
            return Ok(Arc::new(intervals.collect::<Result<IntervalMonthDayNanoArray>>()?));
        }
        // These casts fail whether or not ANSI is on.
        let mode = if self.converter.mode == Mode::Try { Mode::Try } else { Mode::Ansi };
        let converter = Converter { mode, ..*self.converter };
        let strict = Conversion { converter: &converter, ..*self };
        match (self.from.interval_fields(), self.to.interval_fields()) {
            (_, Some((start, end))) => from_longs(strict.amounts(start, end)?, self.to),
            (Some((_, end)), None) => strict.counts(end),
            _ => Err(Error::internal("an impossible cast")),
        }
    }

    fn amounts(&self, start: Unit, end: Unit) -> Result<PrimitiveArray<Int64Type>> {
        if self.from.is_interval() {
            let step = if end == Unit::Second { 1 } else { end.size() };
            return Ok(to_longs(self.array)?.unary(|amount| amount - amount % step));
        }
        let number = read_numbers(self.array, self.from)?;
        self.each(|row| {
            let amount = match number(row) {
                Number::Text(text) => return read_text(text, start, end).ok_or(Failure::Malformed),
                Number::Decimal(unscaled, scale) => Exact::new(unscaled, scale)
                    .times(end.size())
                    .and_then(|amount| amount.rounded(19, 0)?.try_into().ok()),
                whole => whole.to_integer(64, false)?.checked_mul(end.size()),
            };
            let fits = |amount: &i64| end > Unit::Month || i32::try_from(*amount).is_ok();
            amount.filter(fits).ok_or(Failure::Overflow)
        })
    }

    fn counts(&self, end: Unit) -> Result<ArrayRef> {
        let amounts = to_longs(self.array)?;
        let count = |row| match end {
            Unit::Second => Number::Decimal(amounts.value(row).into(), 6),
            _ => Number::Integer(amounts.value(row) / end.size()),
        };
        if let DataType::Decimal(precision, scale) = *self.to {
            return self
                .primitives::<Decimal128Type>(|row| count(row).to_decimal(precision, scale));
        }
        let bits = self.to.bits();
        from_longs(self.each(|row| count(row).to_integer(bits, false))?, self.to)
    }
}

/// `1 02`, or all of `INTERVAL '1 02' DAY TO HOUR`.
fn read_text(text: &str, start: Unit, end: Unit) -> Option<i64> {
    let Some((keyword, rest)) = text.split_once('\'') else {
        return read_interval_fields(text, start, end);
    };
    let (value, fields) = rest.split_once('\'')?;
    let sign = match keyword.to_ascii_lowercase().strip_prefix("interval")?.trim() {
        "" | "+" => 1,
        "-" => -1,
        _ => return None,
    };
    (DataType::interval_named(fields)?.interval_fields()? == (start, end)).then_some(())?;
    read_interval_fields(value, start, end)?.checked_mul(sign)
}
