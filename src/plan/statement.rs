//! SQL statements.

use std::str::FromStr;

use super::changes::{DatabaseChange, TableChange, ViewChange};
use super::expr::ExprRef;
use super::requests::ReadRequest;
use super::routines::Routine;
use super::storage_format::{Buckets, SchemaMode};
use super::storage_level::StorageLevel;
use super::table_commands::{TableCommand, Target};
use super::tree::{Definition, Name, Tree};
use super::types::Field;
use crate::error::{Error, Result};
use crate::settings::Options;

/// The database that global temporary views are in.
pub const GLOBAL_VIEWS: &str = "global_temp";
/// The format of a Hive-style table. Its option [`HIVE_FILE_FORMAT`] names that of the files.
pub const HIVE_FORMAT: &str = "hive";
pub const HIVE_FILE_FORMAT: &str = "fileFormat";

pub enum Statement {
    Query(Tree),
    Explain(ExplainMode, Box<Statement>),
    CreateView {
        name: Name,
        body: ViewBody,
        if_exists: IfExists,
    },
    CreateTable {
        name: Name,
        table: TableSpec,
        body: TableBody,
        if_exists: IfExists,
        must_exist: bool,
    },
    /// After the common table expressions that it may use.
    OnTable(Vec<Definition>, Target, TableCommand),
    CreateDatabase {
        name: Name,
        location: Option<String>,
        /// With its comment.
        properties: Vec<(String, String)>,
        must_be_new: bool,
    },
    AlterTable(Name, TableChange),
    AlterView(Name, ViewChange),
    AlterDatabase(Name, DatabaseChange),
    Analyze(Name, PartitionSpec, Analysis),
    /// Every table of a database.
    AnalyzeAll(Name, Analysis),
    /// Hive's `FROM ... INSERT ... INSERT ...` has several.
    Insert(Vec<(Insert, Tree)>),
    Truncate(Name, PartitionSpec),
    /// A table or a view.
    Drop {
        name: Name,
        must_exist: bool,
        only_a_view: bool,
    },
    DropDatabase {
        name: Name,
        must_exist: bool,
        cascade: bool,
    },
    Use(Name),
    Show(Listing),
    /// With a query, it defines a view first.
    Cache {
        name: Name,
        query: Option<Tree>,
        level: StorageLevel,
        is_lazy: bool,
    },
    Uncache {
        name: Name,
        must_exist: bool,
    },
    ClearCache,
    Refresh(Name),
    RefreshPath(String),
    Routine(Routine),
}

pub enum Analysis {
    /// NOSCAN.
    Size,
    /// With the columns that it names, if any.
    Rows(Vec<String>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ExplainMode {
    Simple,
    Extended,
    Codegen,
    Cost,
    Formatted,
}

impl FromStr for ExplainMode {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Ok(match name.to_lowercase().as_str() {
            "simple" => Self::Simple,
            "extended" => Self::Extended,
            "codegen" => Self::Codegen,
            "cost" => Self::Cost,
            "formatted" => Self::Formatted,
            _ => {
                return Err(Error::argument(format!(
                    "Unknown explain mode: {name}. Use simple, extended, codegen, cost or formatted."
                )));
            }
        })
    }
}

/// What SHOW and DESCRIBE list.
pub enum Listing {
    Databases {
        pattern: Option<String>,
    },
    Tables {
        database: Option<Name>,
        pattern: Option<String>,
    },
    Views {
        database: Option<Name>,
        pattern: Option<String>,
    },
    Partitions(Name, PartitionSpec),
    ColumnNames(Name),
    Table {
        name: Name,
        partition: PartitionSpec,
        is_extended: bool,
    },
    Column {
        table: Name,
        column: Name,
        is_extended: bool,
    },
    Database {
        name: Name,
        is_extended: bool,
    },
    /// SHOW TABLE EXTENDED.
    TableDetails {
        database: Option<Name>,
        pattern: String,
    },
    Properties {
        name: Name,
        key: Option<String>,
    },
    /// SHOW CREATE TABLE.
    Definition {
        name: Name,
        as_serde: bool,
    },
    CurrentDatabase,
    Catalogs {
        pattern: Option<String>,
    },
    QueryColumns(Tree),
}

pub enum ViewBody {
    /// With new names for its columns, if any.
    Query(Tree, Vec<ViewColumn>),
    Source(ReadRequest),
    Permanent(PermanentView),
}

pub struct PermanentView {
    /// The query as it was written, which is what the catalog keeps.
    pub text: String,
    pub tree: Tree,
    pub columns: Vec<ViewColumn>,
    pub comment: Option<String>,
    pub properties: Vec<(String, String)>,
    pub schema_mode: SchemaMode,
}

pub struct ViewColumn {
    pub name: String,
    pub comment: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IfExists {
    Fail,
    Keep,
    Replace,
}

/// Where a new table's columns come from.
pub enum TableBody {
    /// With none, they come from the files at its location.
    Columns(Vec<Field>),
    Query(Tree),
    Like(Name),
}

/// How a table is stored.
#[derive(Clone, Default)]
pub struct TableSpec {
    pub format: Option<String>,
    /// `path` is one of these, for a table outside the warehouse.
    pub options: Vec<(String, String)>,
    pub partition_by: Vec<String>,
    pub comment: Option<String>,
    /// TBLPROPERTIES.
    pub properties: Vec<(String, String)>,
    /// SERDEPROPERTIES. The rest of a Hive table's format is among the options.
    pub serde_properties: Vec<(String, String)>,
    pub buckets: Option<Buckets>,
}

impl TableSpec {
    pub fn is_hive(&self) -> bool {
        self.format.as_ref().is_some_and(|format| format.eq_ignore_ascii_case(HIVE_FORMAT))
    }
}

/// The columns of a PARTITION clause, each with its constant if it has one.
pub type PartitionSpec = Vec<(String, Option<ExprRef>)>;

pub struct Insert {
    pub table: Name,
    pub mode: InsertMode,
    /// The writer's.
    pub options: Options,
    pub matching: Matching,
    pub partition: PartitionSpec,
    /// REPLACE WHERE.
    pub replaced: Option<ExprRef>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum InsertMode {
    Append,
    Overwrite,
    /// IF NOT EXISTS: nothing is written to a partition that is there.
    NewPartition,
}

/// Which of the table's columns each column of the rows goes into.
pub enum Matching {
    ByPosition,
    /// The fields of structs match by name too.
    ByName,
    Listed(Vec<String>),
}
