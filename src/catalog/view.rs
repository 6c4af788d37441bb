//! What the catalog knows of a permanent view, which shares the names of tables.

use serde::{Deserialize, Serialize};

use super::{Catalog, Table, TableName};
use crate::error::{Class, Error, Result};
use crate::settings::Options;

const NOT_A_TABLE: &str = "EXPECT_TABLE_NOT_VIEW.NO_ALTERNATIVE";

/// Version 1 of a view's entry.
#[derive(Clone, Serialize, Deserialize)]
pub struct View {
    pub query: String,
    /// Where the query's tables are looked for, and the settings that it runs under.
    pub database: String,
    pub settings: Vec<(String, String)>,
    /// Spark's schema JSON, and for each of its fields the query's name for that column.
    pub schema: serde_json::Value,
    pub query_columns: Vec<String>,
    pub comment: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged)]
pub(super) enum Entry {
    Table(Table),
    View(View),
}

impl Entry {
    /// So nothing that reads, writes or deletes a table's folder can take a view for one.
    pub(super) fn into_table(self, name: &TableName) -> Result<Table> {
        let message = format!("{name} is a view, and this needs a table.");
        match self {
            Self::Table(table) => Ok(table),
            Self::View(_) => Err(Class::Analysis.error(NOT_A_TABLE, message)),
        }
    }
}

/// Whether looking for a table found a view.
pub fn found_view(error: &Error) -> bool {
    error.condition() == Some(NOT_A_TABLE)
}

impl Catalog {
    /// Whether a table or a view has the name.
    pub async fn has(&self, name: &TableName, hadoop: &Options) -> Result<bool> {
        Ok(self.entries.get::<Entry>(&name.key(), hadoop).await?.is_some())
    }

    pub async fn view(&self, name: &TableName, hadoop: &Options) -> Result<Option<View>> {
        Ok(match self.entries.get(&name.key(), hadoop).await? {
            Some(Entry::View(view)) => Some(view),
            _ => None,
        })
    }

    pub async fn put_view(&self, name: &TableName, view: &View, hadoop: &Options) -> Result<()> {
        self.entries.put(&name.key(), view, hadoop).await
    }
}
