//! The part of Hive's Thrift interface that firesteel uses.

use crate::catalog::servers::thrift::Kind::{Flag, Int, List, Properties, Short, Struct, Text};
use crate::catalog::servers::thrift::{Kind, Member};

pub const RESULT: &str = "result";

pub struct Call {
    pub name: &'static str,
    pub arguments: &'static [Member],
    pub result: &'static [Member],
    /// The numbers of its `NoSuchObjectException` and its `AlreadyExistsException`, or 0.
    pub missing: i16,
    pub exists: i16,
}

const TEXTS: Kind = List(&Text);
const COLUMNS: Kind = List(&Struct(&[(1, "Name", Text), (2, "Type", Text), (3, "Comment", Text)]));
const STORAGE: Kind = Struct(&[
    (1, "Columns", COLUMNS),
    (2, "Location", Text),
    (3, "InputFormat", Text),
    (4, "OutputFormat", Text),
    (6, "NumberOfBuckets", Int),
    (7, "SerdeInfo", Struct(&[(2, "SerializationLibrary", Text), (3, "Parameters", Properties)])),
    (8, "BucketColumns", TEXTS),
    (10, "Parameters", Properties),
    (12, "StoredAsSubDirectories", Flag),
]);
const DATABASE: Kind = Struct(&[
    (1, "Name", Text),
    (2, "Description", Text),
    (3, "LocationUri", Text),
    (4, "Parameters", Properties),
    (6, "Owner", Text),
]);
const TABLE: Kind = Struct(&[
    (1, "Name", Text),
    (2, "DatabaseName", Text),
    (3, "Owner", Text),
    (4, "CreateTime", Int),
    (7, "StorageDescriptor", STORAGE),
    (8, "PartitionKeys", COLUMNS),
    (9, "Parameters", Properties),
    (10, "ViewOriginalText", Text),
    (11, "ViewExpandedText", Text),
    (12, "TableType", Text),
]);
const PARTITION_LIST: Kind = List(&Struct(&[
    (1, "Values", TEXTS),
    (2, "DatabaseName", Text),
    (3, "TableName", Text),
    (6, "StorageDescriptor", STORAGE),
    (7, "Parameters", Properties),
]));
const DATABASE_NAME: Member = (1, "database", Text);
const TABLE_NAME: Member = (2, "table", Text);
const CONTEXT: Member = (4, "context", Struct(&[(1, "properties", Properties)]));

pub const SET_USER: Call = Call {
    name: "set_ugi",
    arguments: &[(1, "user", Text), (2, "groups", TEXTS)],
    result: &[(0, RESULT, TEXTS)],
    missing: 0,
    exists: 0,
};
pub const DATABASE_NAMES: Call = Call {
    name: "get_all_databases",
    arguments: &[],
    result: &[(0, RESULT, TEXTS)],
    missing: 0,
    exists: 0,
};
pub const GET_DATABASE: Call = Call {
    name: "get_database",
    arguments: &[DATABASE_NAME],
    result: &[(0, RESULT, DATABASE)],
    missing: 1,
    exists: 0,
};
pub const CREATE_DATABASE: Call = Call {
    name: "create_database",
    arguments: &[(1, "record", DATABASE)],
    result: &[],
    missing: 0,
    exists: 1,
};
pub const ALTER_DATABASE: Call = Call {
    name: "alter_database",
    arguments: &[DATABASE_NAME, (2, "record", DATABASE)],
    result: &[],
    missing: 2,
    exists: 0,
};
pub const DROP_DATABASE: Call = Call {
    name: "drop_database",
    arguments: &[DATABASE_NAME, (2, "deleteData", Flag), (3, "cascade", Flag)],
    result: &[],
    missing: 1,
    exists: 0,
};
pub const TABLE_NAMES: Call = Call {
    name: "get_all_tables",
    arguments: &[DATABASE_NAME],
    result: &[(0, RESULT, TEXTS)],
    missing: 0,
    exists: 0,
};
pub const TABLE_NAMES_BY_TYPE: Call = Call {
    name: "get_tables_by_type",
    arguments: &[DATABASE_NAME, (2, "pattern", Text), (3, "type", Text)],
    result: &[(0, RESULT, TEXTS)],
    missing: 0,
    exists: 0,
};
pub const GET_TABLE: Call = Call {
    name: "get_table_req",
    arguments: &[(1, "request", Struct(&[DATABASE_NAME, TABLE_NAME]))],
    result: &[(0, RESULT, Struct(&[(1, "record", TABLE)]))],
    missing: 2,
    exists: 0,
};
pub const CREATE_TABLE: Call = Call {
    name: "create_table",
    arguments: &[(1, "record", TABLE)],
    result: &[],
    missing: 4,
    exists: 1,
};
pub const ALTER_TABLE: Call = Call {
    name: "alter_table_with_environment_context",
    arguments: &[DATABASE_NAME, TABLE_NAME, (3, "record", TABLE), CONTEXT],
    result: &[],
    missing: 0,
    exists: 0,
};
pub const DROP_TABLE: Call = Call {
    name: "drop_table",
    arguments: &[DATABASE_NAME, TABLE_NAME, (3, "deleteData", Flag)],
    result: &[],
    missing: 1,
    exists: 0,
};
pub const PARTITIONS: Call = Call {
    name: "get_partitions",
    arguments: &[DATABASE_NAME, TABLE_NAME, (3, "most", Short)],
    result: &[(0, RESULT, PARTITION_LIST)],
    missing: 1,
    exists: 0,
};
pub const PARTITIONS_BY_FILTER: Call = Call {
    name: "get_partitions_by_filter",
    arguments: &[DATABASE_NAME, TABLE_NAME, (3, "filter", Text), (4, "most", Short)],
    result: &[(0, RESULT, PARTITION_LIST)],
    missing: 2,
    exists: 0,
};
pub const PARTITIONS_BY_NAMES: Call = Call {
    name: "get_partitions_by_names",
    arguments: &[DATABASE_NAME, TABLE_NAME, (3, "names", TEXTS)],
    result: &[(0, RESULT, PARTITION_LIST)],
    missing: 2,
    exists: 0,
};
pub const ADD_PARTITIONS: Call = Call {
    name: "add_partitions_req",
    arguments: &[(
        1,
        "request",
        Struct(&[
            DATABASE_NAME,
            TABLE_NAME,
            (3, "records", PARTITION_LIST),
            (4, "ifNotExists", Flag),
            (5, "needResult", Flag),
        ]),
    )],
    result: &[(0, RESULT, Struct(&[]))],
    missing: 0,
    exists: 2,
};
pub const ALTER_PARTITIONS: Call = Call {
    name: "alter_partitions_with_environment_context",
    arguments: &[DATABASE_NAME, TABLE_NAME, (3, "records", PARTITION_LIST), CONTEXT],
    result: &[],
    missing: 0,
    exists: 0,
};
pub const DROP_PARTITION: Call = Call {
    name: "drop_partition",
    arguments: &[DATABASE_NAME, TABLE_NAME, (3, "values", TEXTS), (4, "deleteData", Flag)],
    result: &[(0, RESULT, Flag)],
    missing: 1,
    exists: 0,
};
