//! Every function by name, with its kind, its arity and its builder. The families' tables are
//! indexed here once, and nothing else looks a name up in them.
//!
//! A helper that only firesteel itself calls has a `$` before its name, so that it takes no name
//! from users and is never suggested.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use foldhash::HashMap;

use super::{
    Call, Function, MANY, Rules, Typed, aggregates, avro, cast, ciphers, collections, csv,
    datetime, fields, generators, json, lambdas, logic, math, series, strings, variants, windows,
    xml, xpath,
};
use crate::error::{Class, Error, Result, near_names};
use crate::plan::Expr;

/// A row of a family's table: Spark's name, how many arguments it takes, and its builder.
pub(super) type Row<Build> = (&'static str, RangeInclusive<usize>, Build);

pub struct Entry {
    pub name: &'static str,
    /// How many arguments it takes, lambdas included.
    pub arity: RangeInclusive<usize>,
    pub(super) builder: Builder,
}

/// A function's kind, with what builds a call of it.
#[derive(Clone, Copy)]
pub(super) enum Builder {
    Scalar(super::Build),
    Aggregate(aggregates::Build),
    Window(windows::Build),
    Generator(generators::Build),
    /// Takes so many values, and then lambdas.
    HigherOrder {
        values: usize,
        build: lambdas::Build,
    },
    Series(series::Build),
    /// The resolver builds it, since it needs more than the values of its arguments.
    Special,
}

const SCALARS: &[&[&[Function]]] = &[
    &[cast::FUNCTIONS, csv::FUNCTIONS, fields::FUNCTIONS],
    &[avro::FUNCTIONS, ciphers::FUNCTIONS],
    collections::FAMILIES,
    datetime::FAMILIES,
    json::FAMILIES,
    logic::FAMILIES,
    math::FAMILIES,
    strings::FAMILIES,
    variants::FAMILIES,
    &[xml::FUNCTIONS, xpath::FUNCTIONS],
];

const SPECIAL: &[Row<()>] = &[
    (Expr::NAMED_ARGUMENT, 2..=2, ()),
    ("grouping", 1..=1, ()),
    ("grouping_id", 0..=MANY, ()),
    ("input_file_name", 0..=0, ()),
    ("struct", 0..=MANY, ()),
];

static REGISTRY: LazyLock<HashMap<&str, Entry>> = LazyLock::new(|| {
    let mut registry = HashMap::default();
    for entry in all_rows() {
        let earlier = registry.insert(entry.name, entry);
        debug_assert_eq!(earlier.map(|entry| entry.name), None, "a name is in two tables");
    }
    registry
});

fn all_rows() -> impl Iterator<Item = Entry> {
    let higher_order = lambdas::FUNCTIONS.iter().cloned().map(|(name, arity, values, build)| {
        Entry { name, arity, builder: Builder::HigherOrder { values, build } }
    });
    entries_of(SCALARS.iter().copied().flatten().copied().flatten(), Builder::Scalar)
        .chain(entries_of(aggregates::FAMILIES.iter().copied().flatten(), Builder::Aggregate))
        .chain(entries_of(windows::FUNCTIONS, Builder::Window))
        .chain(entries_of(generators::FUNCTIONS, Builder::Generator))
        .chain(higher_order)
        .chain(entries_of(series::FUNCTIONS, Builder::Series))
        .chain(entries_of(SPECIAL, |()| Builder::Special))
}

fn entries_of<Build: Clone + 'static>(
    rows: impl IntoIterator<Item = &'static Row<Build>>,
    kind: fn(Build) -> Builder,
) -> impl Iterator<Item = Entry> {
    rows.into_iter().cloned().map(move |(name, arity, build)| Entry {
        name,
        arity,
        builder: kind(build),
    })
}

/// In no order.
pub fn entries() -> impl Iterator<Item = &'static Entry> {
    REGISTRY.values()
}

pub(super) fn find(name: &str) -> Option<&'static Entry> {
    REGISTRY.get(name)
}

/// The function with this name, or an error with the nearest names.
pub fn get(name: &str) -> Result<&'static Entry> {
    find(name).ok_or_else(|| {
        let is_word = |name: &&str| name.bytes().all(|c| c.is_ascii_alphanumeric() || c == b'_');
        let near = near_names(name, entries().map(|entry| entry.name).filter(is_word));
        let message = format!("firesteel has no function `{name}`. The nearest names are {near}.");
        Class::Analysis.error("UNRESOLVED_ROUTINE", message)
    })
}

pub fn has(name: &str) -> bool {
    find(name).is_some()
}

pub fn is_aggregate(name: &str) -> bool {
    find(name).is_some_and(|entry| matches!(entry.builder, Builder::Aggregate(_)))
}

/// Whether it exists only over a window, as an aggregate does not.
pub fn is_window(name: &str) -> bool {
    find(name).is_some_and(|entry| matches!(entry.builder, Builder::Window(_)))
}

pub fn is_generator(name: &str) -> bool {
    find(name).is_some_and(|entry| matches!(entry.builder, Builder::Generator(_)))
}

/// How many values come before the lambdas, if it takes any.
pub fn values_before_lambdas(name: &str) -> Option<usize> {
    match find(name)?.builder {
        Builder::HigherOrder { values, .. } => Some(values),
        _ => None,
    }
}

pub fn is_series(name: &str) -> bool {
    find(name).is_some_and(|entry| matches!(entry.builder, Builder::Series(_)))
}

impl Entry {
    pub fn kind(&self) -> &'static str {
        match self.builder {
            Builder::Scalar(_) => "scalar",
            Builder::Aggregate(_) => "aggregate",
            Builder::Window(_) => "window",
            Builder::Generator(_) => "generator",
            Builder::HigherOrder { .. } => "higher-order",
            Builder::Series(_) => "series",
            Builder::Special => "special",
        }
    }

    /// Starts a call, if the function takes so many arguments.
    pub(super) fn call<'a>(&self, args: Vec<Typed>, rules: &'a Rules) -> Result<Call<'a>> {
        self.check_arity(args.len())?;
        Ok(Call::new(self.name.trim_start_matches('$'), args, rules))
    }

    pub(super) fn check_arity(&self, given: usize) -> Result<()> {
        if self.arity.contains(&given) {
            return Ok(());
        }
        let takes = match (*self.arity.start(), *self.arity.end()) {
            (least, MANY) => format!("at least {least}"),
            (least, most) if least == most => least.to_string(),
            (least, most) => format!("{least} to {most}"),
        };
        let message = format!("`{}` takes {takes} arguments, but was given {given}.", self.name);
        Err(Class::Analysis.error("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", message))
    }

    /// The error for a caller that did not ask for the kind first.
    pub(super) fn wrong_kind(&self) -> Error {
        Error::internal(format!(
            "the {} function `{}` was called as another kind",
            self.kind(),
            self.name
        ))
    }
}
