//! Spark's functions and operators, by category.
//!
//! Each family in a category lists its functions in one table, from Spark's name to a builder, and
//! the [`registry`] indexes them all. A builder coerces its arguments and returns a DataFusion
//! expression, usually around a [`kernel`].

pub mod aggregates;
mod avro;
mod call;
pub mod cast;
mod ciphers;
mod coercion;
pub mod collections;
mod csv;
mod datetime;
mod evaluator;
mod fields;
pub mod generators;
pub mod group_table;
mod json;
pub mod kernel;
pub mod keys;
pub mod lambdas;
mod legacy;
mod logic;
mod math;
pub mod ordering;
pub mod portable;
pub mod program;
pub mod python;
mod random;
mod records;
pub mod registry;
pub mod series;
mod strings;
mod typed;
pub mod unbuilt;
mod variants;
pub mod windows;
mod xml;
mod xpath;

pub use call::Call;
pub use coercion::wider_type;
pub use datetime::at_start_time;
pub use logic::NORMALIZE_FLOAT;
pub use math::partition_of;
pub use strings::{LikePrefix, like_prefix};
pub use typed::{Rules, Typed};

use self::registry::{Builder, Row};
use crate::error::{Error, Result};

type Build = fn(Call) -> Result<Typed>;
type Function = Row<Build>;

/// The end of an arity that has none.
const MANY: usize = usize::MAX;

/// Calls a function that gives a value for each row, from values alone.
pub fn call(name: &str, args: Vec<Typed>, rules: &Rules) -> Result<Typed> {
    let entry = registry::get(name)?;
    match entry.builder {
        Builder::Scalar(build) => build(entry.call(args, rules)?),
        Builder::HigherOrder { .. } => {
            let mut no_lambda = |_, _: &[_], _| Err(Error::internal("the call has no lambda"));
            lambdas::call(name, args, 0, &mut no_lambda, rules)
        }
        _ => Err(entry.wrong_kind()),
    }
}
