//! The unresolved plan, its expressions and Spark's types: plain data.

mod changes;
mod expr;
mod limits;
mod observer;
mod python;
mod requests;
mod rewrite;
mod routines;
mod statement;
mod step;
mod storage_format;
mod storage_level;
mod subquery;
mod table_commands;
mod table_function;
mod tree;
mod types;
mod types_arrow;
mod types_interval;
mod types_json;
mod types_text;

pub use changes::{
    ColumnChange, DatabaseChange, PartitionChange, PropertyChange, TableChange, ViewChange,
    not_for_files,
};
pub use expr::{
    Binding, Bound, Expr, ExprRef, Literal, Modifiers, RelationId, WindowFrame, WindowSpec,
    parse_name,
};
pub use observer::Observer;
pub use python::{AddedFile, Batching, Broadcast, PythonFunction, Udf, UdfKind};
pub use requests::{ReadRequest, SaveMode, WriteRequest};
pub use routines::{Declaration, FunctionBody, FunctionKinds, Routine, SqlFunction};
pub use statement::{
    Analysis, ExplainMode, GLOBAL_VIEWS, HIVE_FILE_FORMAT, HIVE_FORMAT, IfExists, Insert,
    InsertMode, Listing, Matching, PartitionSpec, PermanentView, Statement, TableBody, TableSpec,
    ViewBody, ViewColumn,
};
pub use step::{Grouping, JoinKind, JoinOn, LocalData, Pivot, Query, SetOperation, Step};
pub use storage_format::{Buckets, HiveFormat, SchemaMode, table_layout};
pub use storage_level::StorageLevel;
pub use subquery::{Subquery, SubqueryBody, SubqueryKind};
pub use table_commands::{AsOf, Clause, Merge, RowAction, TableCommand, Target, When};
pub use table_function::{
    TABLE_ARGUMENT, TableFunction, TableFunctionAnalysis, TableFunctionArgument, TableFunctionCall,
};
pub use tree::{Definition, Name, Select, Tree};
pub use types::{
    COMMENT_KEY, DEFAULT_KEY, DataType, Field, GENERATION_KEY, MAX_PRECISION, MISSING_DEFAULT_KEY,
    Metadata,
};
pub use types_arrow::{
    arrow_fields, arrow_schema, is_variant, list_element, map_entries, variant_parts,
};
pub use types_interval::{Span, Unit, read_interval_fields};
pub use types_text::TextType;
