//! What the date functions share in taking their arguments.

use crate::error::{Class, Error, Result};
use crate::functions::kernel::{Args, Parsed, Run};
use crate::functions::{Call, Rules, Typed};
use crate::plan::DataType;
use crate::values::time::Zone;

impl Call<'_> {
    /// A kernel that gives null for bad input unless ANSI is on, which a `try_` function turns off.
    pub(super) fn fallible(self, output: DataType, run: Run) -> Result<Typed> {
        let rules = Rules {
            ansi: self.rules.ansi && !self.function.starts_with("try_"),
            ..self.rules.clone()
        };
        let result = Call { rules: &rules, ..self }.kernel(output, run)?;
        Ok(Typed { nullable: result.nullable || !rules.ansi, ..result })
    }
}

pub fn zones(args: &Args, index: usize) -> Result<Parsed<Zone>> {
    Parsed::new(args, index, |id| {
        Zone::find(id)
            .map(Some)
            .ok_or_else(|| Class::DateTime.error("INVALID_TIMEZONE", Zone::unknown(id)))
    })
}

/// The zone whose clocks show an argument. UTC leaves a local time as it is.
pub fn zone_of(args: &Args, index: usize) -> Zone {
    if args.types[index] == DataType::Timestamp { args.rules.zone.clone() } else { Zone::utc() }
}

/// A local time stays one, and anything else becomes an instant.
pub fn timestamp_type(given: &DataType) -> DataType {
    if *given == DataType::TimestampNtz { DataType::TimestampNtz } else { DataType::Timestamp }
}

/// Requires an argument of a type that converts to `to` with no parsing or rounding.
pub fn require(
    call: &mut Call,
    index: usize,
    to: &DataType,
    accepts: fn(&DataType) -> bool,
) -> Result<()> {
    match call.arg_type(index) {
        given if accepts(given) || *given == DataType::Null => call.cast(index, to),
        _ => Err(call.unexpected(index, &to.sql())),
    }
}

/// The text of an argument that must be known before execution.
pub fn constant_text<'a>(call: &'a Call, index: usize) -> Result<Option<&'a str>> {
    match call.args[index].value() {
        Some(value) if value.is_null() => Ok(None),
        Some(value) => value.try_as_str().ok_or_else(|| call.unexpected(index, "STRING")),
        None => Err(call.mismatch(
            "NON_FOLDABLE_ARGUMENT",
            format!("argument {} must be a constant", index + 1),
        )),
    }
}

pub fn in_range(value: Option<i64>) -> Result<Option<i64>> {
    value.map(Some).ok_or_else(time_overflow)
}

pub fn time_overflow() -> Error {
    Class::Arithmetic.error("DATETIME_OVERFLOW", "A date or a timestamp is out of range.")
}
