//! Which partition each row goes to.

use std::sync::Arc;

use arrow::array::AsArray;
use arrow::datatypes::{Int32Type, Schema};
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::execute::batches::{columns_at, positions_of};
use crate::execute::spill::Assign;
use crate::functions::group_table::parts_of;
use crate::functions::program::Id;
use crate::logical::{Printer, SortKey, sort_keys};

/// Not that of a hash table or a spill, which would find all the keys of a partition alike.
const HASH_SEED: u64 = 0x9e37_79b9_7f4a_7c15;

/// Rows keep the order of the input's partitions, and their order within each.
#[derive(Clone, Serialize, Deserialize)]
pub enum Distribution {
    /// All the rows in one partition.
    Single,
    /// Neighbouring partitions become one. Each is read only when its turn comes.
    InOrder(usize),
    /// Each of so many partitions gets all the rows.
    Broadcast(usize),
    /// A column gives the partition, or else rows are dealt out in turn.
    Assigned { partitions: usize, target: Option<Id> },
    /// In one process, few rows all go to the first partition.
    Hash { keys: Vec<Id>, partitions: usize },
    Range {
        #[serde(with = "sort_keys")]
        keys: Vec<SortKey>,
        partitions: usize,
        /// Whether few rows may all go to the first partition.
        is_optional: bool,
    },
}

impl Distribution {
    pub fn partitions(&self) -> usize {
        match self {
            Self::Single => 1,
            Self::InOrder(partitions)
            | Self::Broadcast(partitions)
            | Self::Assigned { partitions, .. }
            | Self::Hash { partitions, .. }
            | Self::Range { partitions, .. } => *partitions,
        }
    }

    pub fn text(&self, printer: &mut Printer) -> String {
        let how = match self {
            Self::Single | Self::InOrder(1) => return "to one partition".to_owned(),
            Self::InOrder(_) => "in order".to_owned(),
            Self::Broadcast(_) => "by broadcast".to_owned(),
            Self::Assigned { target: None, .. } => "in turn".to_owned(),
            Self::Assigned { target: Some(id), .. } => format!("by {}", printer.column(id)),
            Self::Hash { keys, .. } => format!("by hash of {}", printer.columns(keys)),
            Self::Range { keys, .. } => format!("by range of {}", printer.sort_keys(keys)),
        };
        format!("to {} partitions {how}", self.partitions())
    }
}

pub fn assigned(
    schema: &Schema,
    target: &Option<Id>,
    inputs: usize,
    outputs: usize,
) -> Result<Assign> {
    Ok(match positions_of(schema, target)?.pop() {
        Some(column) => Arc::new(move |batch, _, _| {
            let targets = batch.column(column).as_primitive::<Int32Type>().values();
            Ok(targets.iter().map(|target| *target as usize).collect())
        }),
        None => Arc::new(move |batch, partition, seen| {
            let first = partition * outputs / inputs + seen;
            Ok((first..first + batch.num_rows()).map(|turn| turn % outputs).collect())
        }),
    })
}

/// The same in every process that runs this build.
pub fn hashed(schema: &Schema, keys: &[Id], outputs: usize) -> Result<Assign> {
    let keys = positions_of(schema, keys)?;
    Ok(Arc::new(move |batch, _, _| {
        parts_of(&columns_at(batch, &keys), batch.num_rows(), outputs, HASH_SEED)
    }))
}
