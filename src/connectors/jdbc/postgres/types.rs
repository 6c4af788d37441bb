//! The ids of PostgreSQL's built-in types, which never change.

use crate::plan::DataType;

/// Leaves a parameter's type to the server.
pub const INFERRED: u32 = 0;
pub const BOOL: u32 = 16;
pub const BYTEA: u32 = 17;
pub const INT8: u32 = 20;
pub const INT2: u32 = 21;
pub const INT4: u32 = 23;
pub const TEXT: u32 = 25;
pub const OID: u32 = 26;
pub const FLOAT4: u32 = 700;
pub const FLOAT8: u32 = 701;
pub const BPCHAR: u32 = 1042;
pub const VARCHAR: u32 = 1043;
pub const DATE: u32 = 1082;
pub const TIME: u32 = 1083;
pub const TIMESTAMP: u32 = 1114;
pub const TIMESTAMPTZ: u32 = 1184;
pub const TIMETZ: u32 = 1266;
pub const BIT: u32 = 1560;
pub const NUMERIC: u32 = 1700;

/// The type as which pgjdbc binds a value, and that of an array of them. Text and times are left
/// to the column that takes them.
pub fn bound_as(data_type: &DataType) -> (u32, u32) {
    match data_type {
        DataType::Boolean => (BOOL, 1000),
        DataType::Binary => (BYTEA, 1001),
        DataType::Byte | DataType::Short => (INT4, 1005),
        DataType::Integer => (INT4, 1007),
        DataType::Long => (INT8, 1016),
        DataType::Float => (FLOAT4, 1021),
        DataType::Double => (FLOAT8, 1022),
        DataType::Decimal(..) => (NUMERIC, 1231),
        DataType::Array { element, .. } => {
            let (_, array) = bound_as(element);
            (array, array)
        }
        _ => (INFERRED, INFERRED),
    }
}
