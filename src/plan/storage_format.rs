//! What a table's definition says about its files, beyond a format and its options.

use std::collections::BTreeMap;

use datafusion::common::ScalarValue;
use serde::{Deserialize, Serialize};

use super::expr::{Expr, ExprRef};
use super::types::DataType;
use crate::error::{Class, Error, Result};

/// The Java classes by which Hive names a table's format, and their settings.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct HiveFormat {
    pub serde: String,
    pub input_format: String,
    pub output_format: String,
    /// SERDEPROPERTIES, and what ROW FORMAT DELIMITED says, under Hive's keys.
    pub properties: BTreeMap<String, String>,
}

/// Each file holds the rows of one bucket, by Spark's hash of the columns.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Buckets {
    pub count: u32,
    pub columns: Vec<String>,
    pub sorted_by: Vec<String>,
}

impl Buckets {
    const MOST: i64 = 100_000;

    pub fn new(count: i64, columns: Vec<String>, sorted_by: Vec<String>) -> Result<Self> {
        if !(1..=Self::MOST).contains(&count) {
            let message = format!("A table has 1 to {} buckets, not {count}.", Self::MOST);
            return Err(Class::Analysis.error("INVALID_BUCKET_COUNT", message));
        }
        Ok(Self { count: count as u32, columns, sorted_by })
    }

    /// The number of a row's bucket.
    pub fn number(&self) -> ExprRef {
        let hash = Expr::call("hash", self.columns.iter().map(|column| Expr::named(column)));
        Expr::call("pmod", [hash, Expr::literal(self.count as i32, DataType::Integer)])
    }
}

/// The partition columns and the buckets that `partitionedBy` asks for.
pub fn table_layout(transforms: &[ExprRef]) -> Result<(Vec<String>, Option<Buckets>)> {
    let name = |expr: &ExprRef| match &**expr {
        Expr::Column { path, .. } if path.len() == 1 => Ok(path[0].clone()),
        other => Err(Error::unsupported(format!(
            "partitioning a table by {other}. Add that as a column, and partition by the column"
        ))),
    };
    let (mut partition_by, mut buckets) = (Vec::new(), None);
    for transform in transforms {
        match transform.as_call() {
            Some(("bucket", [count, column]))
                if buckets.is_none()
                    && let Expr::Literal(count) = &**count
                    && let ScalarValue::Int32(Some(count)) = count.value =>
            {
                buckets = Some(Buckets::new(count.into(), vec![name(column)?], Vec::new())?);
            }
            _ => partition_by.push(name(transform)?),
        }
    }
    Ok((partition_by, buckets))
}

/// What a view does once its query gives other columns than at first.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum SchemaMode {
    /// Only a type that widens without loss is cast back.
    Binding,
    /// Any type is cast back.
    #[default]
    Compensation,
    /// The view takes the new types.
    TypeEvolution,
    /// The view takes the new columns.
    Evolution,
}

impl SchemaMode {
    pub const ALL: [Self; 4] =
        [Self::Binding, Self::Compensation, Self::TypeEvolution, Self::Evolution];

    /// What follows WITH SCHEMA.
    pub fn words(self) -> &'static str {
        match self {
            Self::Binding => "BINDING",
            Self::Compensation => "COMPENSATION",
            Self::TypeEvolution => "TYPE EVOLUTION",
            Self::Evolution => "EVOLUTION",
        }
    }
}
