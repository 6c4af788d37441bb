//! What the catalog knows of a permanent view, which shares the names of tables.

use serde::{Deserialize, Serialize};

use super::table::fields_of;
use super::{Entry, Properties, Table, TableName};
use crate::error::{Class, Error, Result};
use crate::plan::{Field, SchemaMode};

const NOT_A_TABLE: &str = "EXPECT_TABLE_NOT_VIEW.NO_ALTERNATIVE";

/// A view's entry.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct View {
    pub query: String,
    /// Where the query's tables are looked for, and the settings that it runs under.
    pub database: String,
    pub settings: Vec<(String, String)>,
    /// Spark's schema JSON, and for each of its fields the query's name for that column. Without
    /// those names, as in a view of Hive's, the columns match by position.
    pub schema: serde_json::Value,
    pub query_columns: Vec<String>,
    pub comment: Option<String>,
    #[serde(default, skip_serializing_if = "Properties::is_empty")]
    pub properties: Properties,
    #[serde(default)]
    pub schema_mode: SchemaMode,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
    /// In seconds since 1970.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub created: Option<i64>,
}

impl View {
    pub fn fields(&self) -> Result<Vec<Field>> {
        fields_of(&self.schema)
    }
}

impl Entry {
    /// So nothing that reads, writes or deletes a table's folder can take a view for one.
    pub(super) fn into_table(self, name: &TableName) -> Result<Table> {
        let message = format!("{name} is a view, and this needs a table.");
        match self {
            Self::Table(table) => Ok(*table),
            Self::View(_) => Err(Class::Analysis.error(NOT_A_TABLE, message)),
        }
    }
}

/// Whether looking for a table found a view.
pub fn found_view(error: &Error) -> bool {
    error.condition() == Some(NOT_A_TABLE)
}
