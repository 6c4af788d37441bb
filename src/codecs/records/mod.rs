//! What JSON, CSV and XML share as text records become rows: lines, values, columns under
//! construction, and what becomes of a record that cannot be read.

mod builder;
mod digits;
mod lines;
mod malformed;
mod values;

pub use builder::Builder;
pub(super) use digits::Digits;
pub use lines::LineEnd;
pub use malformed::{Fault, Malformed, Mode, excerpt};
pub(super) use values::{ISO_DATE, boolean};
pub use values::{ValueReader, fix_for, time_patterns, zone_of};
