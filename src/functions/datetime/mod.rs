//! Functions of dates, times and intervals.

mod arguments;
mod calendar;
mod clock;
mod epoch;
mod intervals;
mod make;
mod operators;
mod parts;
mod start_time;
mod text;
mod time_of_day;
mod windows;

pub use arguments::time_overflow;
pub use intervals::negate_interval;
pub use operators::time_operator;
pub use start_time::at_start_time;

use super::Function;

pub const FAMILIES: &[&[Function]] = &[
    calendar::FUNCTIONS,
    clock::FUNCTIONS,
    epoch::FUNCTIONS,
    make::FUNCTIONS,
    parts::FUNCTIONS,
    text::FUNCTIONS,
    time_of_day::FUNCTIONS,
    windows::FUNCTIONS,
];
