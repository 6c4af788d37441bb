//! SQL statements.

use super::expr::ExprRef;
use super::requests::ReadRequest;
use super::tree::{Name, Tree};
use super::types::Field;
use crate::settings::Options;

/// The database that global temporary views are in.
pub const GLOBAL_VIEWS: &str = "global_temp";

pub enum Statement {
    Query(Tree),
    CreateView {
        name: Name,
        body: ViewBody,
        if_exists: IfExists,
    },
    CreateTable {
        name: Name,
        table: TableSpec,
        columns: Vec<Field>,
        query: Option<Tree>,
        if_exists: IfExists,
    },
    CreateDatabase {
        name: String,
        location: Option<String>,
        if_exists: IfExists,
    },
    Insert(Insert, Tree),
    Truncate(Name),
    /// A table or a view.
    Drop {
        name: Name,
        must_exist: bool,
        only_a_view: bool,
    },
    DropDatabase {
        name: String,
        must_exist: bool,
        cascade: bool,
    },
    Use(String),
    ShowDatabases {
        pattern: Option<String>,
    },
    ShowTables {
        database: Option<String>,
        pattern: Option<String>,
    },
    ShowColumns(Name),
    Describe(Name),
    Cache(Name, bool),
    /// REFRESH and MSCK REPAIR: a table's files are listed at each use anyway.
    Refresh(Name),
}

pub enum ViewBody {
    /// With new names for its columns, if any.
    Query(Tree, Vec<String>),
    Source(ReadRequest),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IfExists {
    Fail,
    Keep,
    Replace,
}

/// How a table is stored.
#[derive(Clone, Default)]
pub struct TableSpec {
    pub format: Option<String>,
    /// `path` is one of these, for a table outside the warehouse.
    pub options: Vec<(String, String)>,
    pub partition_by: Vec<String>,
}

pub struct Insert {
    pub table: Name,
    pub overwrite: bool,
    /// The writer's, which may say which partitions an overwrite replaces.
    pub options: Options,
    /// The table's columns that the rows give, in their order. By default all are given.
    pub columns: Vec<String>,
    /// Partition columns that have one value for all rows.
    pub constants: Vec<(String, ExprRef)>,
}
