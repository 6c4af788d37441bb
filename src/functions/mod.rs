//! Spark's functions and operators, by category.
//!
//! Each family in a category lists its functions in one table, from Spark's name to a builder. A
//! builder coerces its arguments and returns a DataFusion expression, usually around a [`kernel`].

pub mod aggregates;
mod call;
pub mod cast;
mod coercion;
pub mod collections;
mod csv;
mod datetime;
mod fields;
pub mod generators;
mod json;
pub mod kernel;
pub mod keys;
pub mod lambdas;
mod lazy_logic;
mod legacy;
mod logic;
mod math;
pub mod portable;
pub mod program;
pub mod python;
mod random;
mod records;
pub mod series;
mod strings;
mod typed;
pub mod windows;

use std::ops::RangeInclusive;

pub use call::Call;
pub use coercion::wider_type;
pub use datetime::at_start_time;
pub use logic::NORMALIZE_FLOAT;
pub use math::partition_of;
pub use strings::{LikePrefix, like_prefix};
pub use typed::{Rules, Typed};

use crate::error::{Class, Result, near_names};

/// Spark's name, how many arguments it takes, and its builder.
type Function = (&'static str, RangeInclusive<usize>, fn(Call) -> Result<Typed>);

const MANY: usize = usize::MAX;

const CATEGORIES: &[&[&[Function]]] = &[
    &[cast::FUNCTIONS, csv::FUNCTIONS, fields::FUNCTIONS],
    collections::FAMILIES,
    datetime::FAMILIES,
    json::FAMILIES,
    logic::FAMILIES,
    math::FAMILIES,
    strings::FAMILIES,
];

pub fn call(name: &str, args: Vec<Typed>, rules: &Rules) -> Result<Typed> {
    let all = || CATEGORIES.iter().copied().flatten().copied().flatten();
    let Some((name, arity, build)) = all().find(|(known, ..)| *known == name) else {
        let near =
            near_names(name, all().map(|(known, ..)| *known).filter(|known| known.len() > 3));
        let message = format!("firesteel has no function `{name}`. The nearest names are {near}.");
        return Err(Class::Analysis.error("UNRESOLVED_ROUTINE", message));
    };
    check_arity(name, arity, args.len())?;
    build(Call::new(name, args, rules))
}

pub fn check_arity(name: &str, arity: &RangeInclusive<usize>, given: usize) -> Result<()> {
    if !arity.contains(&given) {
        let takes = match (*arity.start(), *arity.end()) {
            (least, MANY) => format!("at least {least}"),
            (least, most) if least == most => least.to_string(),
            (least, most) => format!("{least} to {most}"),
        };
        let message = format!("`{name}` takes {takes} arguments, but was given {}.", given);
        return Err(Class::Analysis.error("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", message));
    }
    Ok(())
}
