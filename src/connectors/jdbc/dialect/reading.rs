//! The part of a dialect that a read needs.

use std::sync::Arc;

use async_trait::async_trait;

use crate::connectors::jdbc::cells::Cells;
use crate::connectors::jdbc::column::{Column, Wire};
use crate::connectors::jdbc::connection::Connection;
use crate::connectors::jdbc::failure::Outcome;
use crate::connectors::jdbc::link::{Heading, Parameter};
use crate::connectors::jdbc::relation::{Query, Relation};
use crate::connectors::jdbc::server::Server;
use crate::error::Result;
use crate::plan::DataType;

/// What a read asks of a snapshot for its splits.
pub struct Sharing<'a> {
    pub query: &'a Query,
    /// How many splits may be read at once.
    pub readers: usize,
    /// Whether the user chose the partitions, so that they are kept even if they must take turns.
    pub is_requested: bool,
    pub tasks_are_remote: bool,
}

pub enum SharedSnapshot {
    /// Any connection can take it up by its name, for as long as the holder's transaction lasts.
    Exported { name: String, holder: Connection },
    /// Only these connections see it, and the splits borrow them.
    Lent(Vec<Connection>),
}

/// One split's part of a query.
#[derive(Clone, Copy)]
pub struct SplitQuery<'a> {
    pub query: &'a Query,
    pub condition: Option<&'a str>,
    /// The name of the exported snapshot to read in.
    pub snapshot: Option<&'a str>,
}

/// Mends values that a server is known to send wrong.
#[async_trait]
pub trait Correction: Send {
    async fn correct(&mut self, cells: Cells, is_last: bool) -> Result<Cells>;
}

#[async_trait]
pub trait Reading {
    /// SQL for the text that the server prints for a column's value.
    fn as_text(&self, column: &str) -> String;

    /// SQL that is null just where the column is read as null.
    fn null_operand(&self, column: &Column) -> String;

    /// The type to which the text of a decimal, a date or a timestamp is cast.
    fn constant_type(&self, of: &DataType) -> String;

    /// Whether a result's column still has the form that was found for it.
    fn is_sent_as(&self, heading: &Heading, wire: &Wire) -> bool;

    /// How many rows the server expects a query to give.
    async fn estimate_rows(
        &self,
        connection: &mut Connection,
        query: &str,
        parameters: &[Parameter],
    ) -> Outcome<u64>;

    /// Conditions that cut a table of so many rows into about `pieces` even ones, or none.
    async fn even_ranges(
        &self,
        connection: &mut Connection,
        table: &str,
        rows: u64,
        pieces: u64,
    ) -> Result<Vec<String>>;

    /// `None` if there is none to be had, so that one query must read all.
    async fn share_snapshot(
        &self,
        connection: Connection,
        sharing: Sharing<'_>,
    ) -> Result<Option<SharedSnapshot>>;

    /// A connection that is ready for the query, and has run its `sessionInitStatement`.
    async fn begin_read(&self, server: &Arc<Server>, split: SplitQuery<'_>) -> Result<Connection>;

    /// Follows the last row on a connection from `begin_read`.
    async fn end_read(&self, connection: &mut Connection, split: SplitQuery<'_>) -> Result<()>;

    async fn correction(
        &self,
        _connection: &mut Connection,
        _split: SplitQuery<'_>,
        _columns: &[Column],
    ) -> Result<Option<Box<dyn Correction>>> {
        Ok(None)
    }
}

impl<'a> SplitQuery<'a> {
    pub fn whole(query: &'a Query) -> Self {
        Self { query, condition: None, snapshot: None }
    }

    pub fn relation(&self) -> &'a Relation {
        &self.query.relation
    }

    pub fn sql(&self) -> String {
        self.query.sql(self.condition)
    }
}
