//! The statistics of a file that was written. A wrong bound would hide rows from every engine, so
//! one that cannot be stated exactly is left out.

use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

use super::definition::Definition;
use super::properties::{self, INDEXED_COLUMNS, STATISTICS_COLUMNS};
use crate::error::{Error, Result};
use crate::formats::{Bound, FileSummary};
use crate::plan::{DataType, Field};

const USUAL_COLUMNS: usize = 32;

#[derive(Serialize)]
#[serde(untagged)]
enum Node {
    Value(Box<RawValue>),
    Struct(Tree),
}

type Tree = BTreeMap<String, Node>;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Statistics {
    num_records: u64,
    min_values: Tree,
    max_values: Tree,
    null_count: Tree,
}

fn insert(tree: &mut Tree, path: &[String], value: Box<RawValue>) {
    let Some((name, rest)) = path.split_first() else { return };
    if rest.is_empty() {
        tree.insert(name.clone(), Node::Value(value));
    } else if let Node::Struct(inner) =
        tree.entry(name.clone()).or_insert(Node::Struct(Tree::new()))
    {
        insert(inner, rest, value);
    }
}

/// The leaves that have statistics, by their physical paths.
pub struct Indexed(HashMap<Vec<String>, DataType>);

impl Indexed {
    pub fn of(table: &Definition) -> Self {
        // Where some columns are named or clustered, to cover all is simplest, and always allowed.
        let covers_all =
            table.properties().contains_key(STATISTICS_COLUMNS) || table.protocol.has("clustering");
        let count = match properties::number(table.properties(), INDEXED_COLUMNS) {
            _ if covers_all => usize::MAX,
            Some(count) => usize::try_from(count).unwrap_or(usize::MAX),
            None => USUAL_COLUMNS,
        };
        let stored = table.fields.iter().filter(|field| !table.is_partition_column(field));
        let mut open: Vec<_> =
            stored.rev().map(|it| (Vec::new(), table.mapping().to_write(it))).collect();
        let mut leaves = HashMap::new();
        while let Some((mut path, Field { name, data_type, .. })) =
            open.pop().filter(|_| leaves.len() < count)
        {
            path.push(name);
            match data_type {
                DataType::Struct(fields) => {
                    open.extend(fields.iter().rev().map(|field| (path.clone(), field.clone())))
                }
                leaf => drop(leaves.insert(path, leaf)),
            }
        }
        Self(leaves)
    }

    /// As JSON text.
    pub fn statistics(&self, file: &FileSummary) -> Result<String> {
        let mut all = Statistics { num_records: file.rows, ..Statistics::default() };
        for leaf in &file.leaves {
            let Some(data_type) = self.0.get(&leaf.path) else { continue };
            let nulls = to_raw_value(&leaf.nulls).map_err(Error::internal)?;
            insert(&mut all.null_count, &leaf.path, nulls);
            if let Some((least, greatest)) = &leaf.bounds
                && let Some(least) = stated(least, data_type, false)
                && let Some(greatest) = stated(greatest, data_type, true)
            {
                insert(&mut all.min_values, &leaf.path, least);
                insert(&mut all.max_values, &leaf.path, greatest);
            }
        }
        serde_json::to_string(&all).map_err(Error::internal)
    }
}

/// Times have milliseconds, and are rounded away from the values.
fn stated(bound: &Bound, data_type: &DataType, is_upper: bool) -> Option<Box<RawValue>> {
    let time = |millis: i128, pattern: &str| {
        let text = Timestamp::from_millisecond(millis.try_into().ok()?)
            .ok()?
            .strftime(pattern)
            .to_string();
        to_raw_value(&text).ok().filter(|_| !text.starts_with('-') && !text.starts_with("0000"))
    };
    let millis = |micros: &i128| (micros + if is_upper { 999 } else { 0 }).div_euclid(1000);
    match (bound, data_type) {
        (Bound::Text(text), DataType::String) => to_raw_value(text).ok(),
        (Bound::Float(number), _) if number.is_finite() => to_raw_value(number).ok(),
        (Bound::Whole(number), _) if data_type.is_integral() => to_raw_value(number).ok(),
        (Bound::Whole(digits), DataType::Decimal(_, scale)) => {
            let padded = format!("{:01$}", digits.unsigned_abs(), usize::from(*scale) + 1);
            let (whole, fraction) = padded.split_at(padded.len() - usize::from(*scale));
            let text = format!("{}{whole}.{fraction}", if *digits < 0 { "-" } else { "" });
            RawValue::from_string(text.trim_end_matches('.').to_owned()).ok()
        }
        (Bound::Whole(days), DataType::Date) => time(days * 86_400_000, "%Y-%m-%d"),
        (Bound::Whole(micros), DataType::Timestamp) => {
            time(millis(micros), "%Y-%m-%dT%H:%M:%S%.3fZ")
        }
        (Bound::Whole(micros), DataType::TimestampNtz) => {
            time(millis(micros), "%Y-%m-%dT%H:%M:%S%.3f")
        }
        _ => None,
    }
}
