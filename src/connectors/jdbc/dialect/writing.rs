//! The part of a dialect that a write needs.

use arrow::array::RecordBatch;
use async_trait::async_trait;

use crate::connectors::jdbc::connection::Connection;
use crate::connectors::jdbc::failure::Outcome;
use crate::connectors::jdbc::write::{
    Change, Chunk, Layout, Publication, TableFacts, WriteOptions,
};
use crate::error::Result;
use crate::plan::DataType;

/// The statements by which a writer shows that its staging tables are in use.
pub struct StagingLock {
    /// Lets the connection idle for as long as the write takes.
    pub stay: String,
    /// Gives 1 if it has taken the lock.
    pub try_take: String,
    /// Keeps the statements after it from waiting long for a table.
    pub impatience: &'static str,
}

#[async_trait]
pub trait Writing {
    /// What the catalog says of a table that exists.
    async fn inspect(&self, connection: &mut Connection, table: &str) -> Result<TableFacts>;

    /// The type of a new table's column.
    fn column_type(&self, of: &DataType) -> Option<String>;

    /// Opens a transaction in which a value that does not fit its column is an error.
    async fn begin_write(&self, connection: &mut Connection, isolation: Option<&str>)
    -> Result<()>;

    fn encode(&self, layout: &Layout, batch: &RecordBatch) -> Result<Vec<Chunk>>;

    fn staging_lock(&self, id: u64) -> StagingLock;

    /// A query for the names that match a `LIKE` pattern, among the tables beside the target.
    fn list_tables(&self, options: &WriteOptions, pattern: &str) -> String;

    /// Creates the staging table and its ledger.
    async fn create_staging(
        &self,
        connection: &mut Connection,
        publication: &Publication,
    ) -> Outcome<()>;

    /// The statement that creates a staging table which only its own session sees, for a target
    /// that is kept.
    fn create_temporary(&self, publication: &Publication) -> Result<String>;

    /// Statements that count the staged rows, and keep them as they are until the commit, as far as
    /// the server can.
    fn count_staged(&self, publication: &Publication) -> String;

    /// Whether publishing commits the open transaction before it has done its work.
    fn commits_early(&self, change: Change) -> bool;

    /// Puts the staged rows in place, and commits the open transaction.
    async fn publish(&self, connection: &mut Connection, publication: &Publication) -> Outcome<()>;
}
