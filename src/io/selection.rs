//! What the plan uses of a scan's rows and columns, for a reader that can spare decoding the rest.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::KeyFilter;
use crate::functions::program::Program;

/// Every column is named by its position among those that the scan requested.
#[derive(Clone)]
pub struct Selection {
    /// In the order in which they apply. Nothing applies them again.
    pub conditions: Arc<[Condition]>,
    /// A reader may ignore these.
    pub key_filters: Vec<(usize, Arc<KeyFilter>)>,
    /// The columns to return, each at most once.
    pub outputs: Arc<[usize]>,
    /// The columns that follow those. Each is a function of one column, and sees only rows that pass.
    pub computed: Arc<[Arc<Program>]>,
}

impl Selection {
    pub fn everything(columns: usize) -> Self {
        let (conditions, key_filters, computed) = Default::default();
        Self { conditions, key_filters, outputs: (0..columns).collect(), computed }
    }
}

pub struct Condition {
    pub predicate: Predicate,
    /// `None` if it cannot fail.
    pub on_failure: Option<OnFailure>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OnFailure {
    Raise,
    /// It is a tentative copy of a later filter.
    KeepRows,
}

/// An expression, cut where that leaves parts that read one column each.
pub enum Predicate {
    Program(Arc<Program>),
    All(Vec<Predicate>),
    Any(Vec<Predicate>),
}

/// The fields that are used of a struct, or of the structs in an array. A map counts as an array
/// of keys and values, whose keys are always used. A source may give null for the other fields.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum UsedFields {
    All,
    /// By their positions.
    Only(BTreeMap<usize, UsedFields>),
}

impl UsedFields {
    pub const MAP_VALUES: usize = 1;

    /// It matters only where the value is null, and how many items it has.
    pub fn nothing() -> Self {
        Self::Only(BTreeMap::new())
    }

    /// The use of a struct whose field at this position is used in this way.
    pub fn inside(self, position: usize) -> Self {
        Self::Only(BTreeMap::from([(position, self)]))
    }

    #[recursive::recursive]
    pub fn include(&mut self, other: Self) {
        match (self, other) {
            (Self::Only(own), Self::Only(others)) => {
                for (position, used) in others {
                    own.entry(position).or_insert_with(Self::nothing).include(used);
                }
            }
            (own, _) => *own = Self::All,
        }
    }
}
