//! The part of a predicate that a source can understand.

use datafusion::common::ScalarValue;
use serde::{Deserialize, Serialize};

use crate::plan::DataType;
use crate::portable;

/// A condition that holds for every row that the plan keeps. Negations are already resolved.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Filter {
    And(Box<Filter>, Box<Filter>),
    Or(Box<Filter>, Box<Filter>),
    Test {
        /// A column, and then fields inside it.
        path: Vec<String>,
        data_type: DataType,
        test: Test,
    },
}

impl Filter {
    /// Whether it tests one of these columns.
    #[recursive::recursive]
    pub fn tests(&self, is_wanted: &dyn Fn(&str) -> bool) -> bool {
        match self {
            Self::And(a, b) | Self::Or(a, b) => a.tests(is_wanted) || b.tests(is_wanted),
            Self::Test { path, .. } => path.first().is_some_and(|column| is_wanted(column)),
        }
    }
}

/// Values are not null, and have the field's type. A list is not empty.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Test {
    IsNull,
    IsNotNull,
    Compare(Comparison, #[serde(with = "portable::value")] ScalarValue),
    In(#[serde(with = "portable::values")] Vec<ScalarValue>),
    StartsWith(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Comparison {
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}
