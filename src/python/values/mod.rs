//! Python's values to and from Arrow, by PySpark's rules.

mod from_python;
mod infer;
mod tables;
mod to_python;
pub mod variants;

use arrow::array::{AsArray, RecordBatch};
use datafusion::common::ScalarValue;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{
    PyBool, PyByteArray, PyBytes, PyDate, PyDateTime, PyDelta, PyDict, PyFloat, PyInt, PyList,
    PyString, PyTime, PyTuple, PyType,
};

pub use from_python::array;
pub use infer::widened;
pub use tables::{from_arrow, to_arrow};
pub use to_python::RowMaker;

use crate::error::{Class, Result};
use crate::plan::{DataType, Field, Literal, LocalData};
use crate::values::decimal::Exact;

const BATCH_ROWS: usize = 8192;
/// `date.toordinal()` of 1970-01-01.
const EPOCH_ORDINAL: i64 = 719_163;

/// Arrow recurses into nested types, and a Python thread may have a small stack. One of the usual
/// size is kept, since Python checks its own recursion against it.
fn with_room<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(4 << 20, 8 << 20, work)
}

fn decimal_class(py: Python<'_>) -> PyResult<&Bound<'_, PyType>> {
    static DECIMAL: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    DECIMAL.import(py, "decimal", "Decimal")
}

fn packed_class(py: Python<'_>) -> PyResult<&Bound<'_, PyType>> {
    static ARRAY: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    ARRAY.import(py, "array", "array")
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    None,
    Bool,
    Int,
    Float,
    Text,
    Bytes,
    Decimal,
    DateTime,
    Date,
    Time,
    Delta,
    Dict,
    List,
    Tuple,
    /// An `array.array`.
    Packed,
    Variant,
    Other,
}

impl Kind {
    fn of(value: &Bound<PyAny>) -> PyResult<Self> {
        Ok(match value {
            _ if value.is_none() => Self::None,
            _ if value.is_instance_of::<PyString>() => Self::Text,
            _ if value.is_instance_of::<PyBool>() => Self::Bool,
            _ if value.is_instance_of::<PyInt>() => Self::Int,
            _ if value.is_instance_of::<PyTuple>() => Self::Tuple,
            _ if value.is_instance_of::<PyList>() => Self::List,
            _ if value.is_instance_of::<PyDict>() => Self::Dict,
            _ if value.is_instance_of::<PyFloat>() => Self::Float,
            _ if value.is_instance_of::<PyBytes>() || value.is_instance_of::<PyByteArray>() => {
                Self::Bytes
            }
            _ if value.is_instance_of::<PyDateTime>() => Self::DateTime,
            _ if value.is_instance_of::<PyDate>() => Self::Date,
            _ if value.is_instance_of::<PyTime>() => Self::Time,
            _ if value.is_instance_of::<PyDelta>() => Self::Delta,
            _ if value.is_instance(decimal_class(value.py())?)? => Self::Decimal,
            _ if value.is_instance(packed_class(value.py())?)? => Self::Packed,
            _ if value.is_instance(variants::variant_class(value.py())?)? => Self::Variant,
            _ => Self::Other,
        })
    }
}

/// With no `fields` they are inferred, and `names` replace the first inferred names.
pub fn from_rows(
    rows: &[Bound<PyAny>],
    fields: Option<Vec<Field>>,
    names: Vec<String>,
) -> PyResult<LocalData> {
    let inferred = fields.is_none();
    let mut fields = fields.map_or_else(|| with_room(|| infer::fields(rows)), Ok)?;
    let row = Field::new("", DataType::Struct(fields.as_slice().into())).with_nullable(false);
    let batch = |rows| Ok(RecordBatch::from(from_python::array(rows, &row)?.as_struct()));
    let batches = with_room(|| rows.chunks(BATCH_ROWS).map(batch).collect::<PyResult<_>>())?;
    if inferred && names.len() > fields.len() {
        let message =
            format!("{} names were given for rows of {} values.", names.len(), fields.len());
        return Err(Class::Value.error("AXIS_LENGTH_MISMATCH", message).into());
    }
    fields.iter_mut().zip(names).for_each(|(field, name)| field.name = name);
    Ok(LocalData { fields, batches })
}

/// A literal takes the narrowest of `int`, `bigint` and `decimal` that holds its number.
pub fn literal(value: &Bound<PyAny>) -> PyResult<Literal> {
    static ENUM: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    if value.is_instance(ENUM.import(value.py(), "enum", "Enum")?)? {
        return literal(&value.getattr("value")?);
    }
    let data_type = match Kind::of(value)? {
        Kind::Int if value.extract::<i32>().is_ok() => DataType::Integer,
        Kind::Int if value.extract::<i64>().is_ok() => DataType::Long,
        Kind::Int | Kind::Decimal => own_decimal_type(&value.str()?.to_cow()?)?,
        Kind::Dict | Kind::List | Kind::Tuple | Kind::Other => {
            let message =
                format!("A value of type {} cannot be a literal.", value.get_type().name()?);
            return Err(Class::Runtime.error("UNSUPPORTED_FEATURE.LITERAL_TYPE", message).into());
        }
        _ => infer::data_type(value, 0)?,
    };
    let array =
        from_python::array(std::slice::from_ref(value), &Field::new("literal", data_type.clone()))?;
    Ok(Literal {
        value: ScalarValue::try_from_array(&array, 0).map_err(crate::error::Error::from)?,
        data_type,
    })
}

fn own_decimal_type(text: &str) -> Result<DataType> {
    let exact = Exact::parse(text).ok_or_else(|| {
        Class::Value.error("VALUE_OUT_OF_BOUNDS", format!("No decimal type holds {text}."))
    })?;
    let scale = exact.scale.max(0) as u32;
    DataType::decimal(
        (exact.precision().saturating_add_signed(-exact.scale) + scale).max(1).into(),
        scale.into(),
    )
}
