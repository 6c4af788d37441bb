//! What a connector or a format implements to be read.

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Batches, Filter, Ingredients, Recipe, Selection, Statistics, Task, UsedFields};
use crate::error::{Error, Result};
use crate::plan::{Field, PythonFunction};

/// An opened source. Its `Display` text names it in plans, and holds no secret.
#[async_trait]
pub trait Source: fmt::Display + Send + Sync + 'static {
    fn schema(&self) -> SourceSchema;

    /// Whether the schema is sure to stay as it is, so that no plan needs to watch it.
    fn has_fixed_schema(&self) -> bool {
        false
    }

    /// Whether a scan can add the name of each row's file.
    fn reads_files(&self) -> bool {
        false
    }

    /// The URLs of the files that it reads, if it reads any.
    async fn files(&self, _task: &Task) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// The folders, files and globs that it finds them in.
    fn paths(&self) -> &[String] {
        &[]
    }

    /// Has the next action list the files again, if the source keeps to those that it found.
    fn refresh(&self) {}

    fn identity(&self) -> Identity {
        Identity::Unique
    }

    /// `None` if it cannot tell. A failure is left for the scan to report.
    async fn statistics(&self, _task: &Task) -> Option<Arc<Statistics>> {
        None
    }

    /// Cuts a read into splits, on the driver.
    async fn scan(&self, request: ScanRequest, task: &Task) -> Result<Scan>;

    /// Improves a sampled schema.
    async fn infer(&self, _inference: Inference, _task: &Task) -> Result<()> {
        Ok(())
    }
}

/// Which other sources with the same fields a source equals. The text is what the script asked for.
/// It may hold secrets, and is never shown.
pub enum Identity {
    /// None, as with a database in Spark.
    Unique,
    /// Those with the same text, which all read the data as it is at the action.
    Current(Arc<str>),
    /// Those with the same text, though each keeps to the files that it found.
    Listed(Arc<str>),
}

#[derive(Clone, Debug)]
pub struct SourceSchema {
    pub fields: Arc<[Field]>,
    /// Whether the fields come from a sample, so that a scan may still meet others.
    pub sampled: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Inference {
    /// Finish the scan that met a record outside the schema, for types only.
    AfterMiss,
    /// Read every record.
    Exact,
}

#[derive(Clone)]
pub struct ScanRequest {
    /// The schema that the plan was resolved against.
    pub fields: Arc<[Field]>,
    /// The positions in `fields` of the columns to return.
    pub columns: Vec<usize>,
    /// What is used of each of the `columns`.
    pub used_fields: Vec<UsedFields>,
    /// Whether the result should also hold any column that a sample missed.
    pub open_ended: bool,
    /// The plan checks these again, so a source may return more rows, but never fewer.
    pub filters: Vec<Filter>,
    pub limit: Option<RowLimit>,
    /// Whether nothing shows which split a row is in, or the order of rows.
    pub ignores_order: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum RowLimit {
    /// No row after this many is used.
    Exactly(usize),
    /// This many rows are wanted, but a filter may need more to find them.
    AtLeast(usize),
}

impl RowLimit {
    pub fn rows(self) -> usize {
        let (Self::Exactly(rows) | Self::AtLeast(rows)) = self;
        rows
    }
}

/// One partition for each split.
pub struct Scan {
    pub splits: Vec<Vec<u8>>,
    pub reader: Arc<dyn SplitReader>,
}

pub trait SplitReader: Send + Sync + 'static {
    fn read(self: Arc<Self>, split: &[u8], task: Task) -> Result<Batches>;

    /// Whether [`Self::read_selected`] may be given conditions, and asked for other columns.
    fn applies_conditions(&self) -> bool {
        false
    }

    fn read_selected(self: Arc<Self>, split: &[u8], _: Selection, task: Task) -> Result<Batches> {
        self.read(split, task)
    }

    /// How an executor gets a reader of the same splits.
    fn recipe(&self) -> Result<Recipe<dyn SplitReader>>;

    /// The user's function that gives the rows, if one does.
    fn python_function(&self) -> Option<Arc<PythonFunction>> {
        None
    }

    /// How many rows all the splits hold, if that is certain.
    fn rows(&self) -> Option<usize> {
        None
    }

    /// Roughly how much all the splits hold, if that is known.
    fn bytes(&self) -> Option<usize> {
        None
    }
}

/// A reader that is plain data is its own recipe.
impl<R: SplitReader + Serialize + DeserializeOwned> Ingredients<dyn SplitReader> for R {
    async fn build(self, _: Task) -> Result<Arc<dyn SplitReader>> {
        Ok(Arc::new(self))
    }
}

pub fn encode_splits<T: Serialize>(splits: impl IntoIterator<Item = T>) -> Result<Vec<Vec<u8>>> {
    splits.into_iter().map(|split| serde_json::to_vec(&split).map_err(Error::internal)).collect()
}

pub fn decode_split<T: DeserializeOwned>(split: &[u8]) -> Result<T> {
    serde_json::from_slice(split).map_err(Error::internal)
}
