//! What Python's `VariantVal` calls.

use arrow::array::ArrayRef;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBytes, PyDate, PyDateTime, PyDict, PyList, PyType, PyTzInfo};

use super::{EPOCH_ORDINAL, decimal_class};
use crate::codecs::json::{Tape, parse_variant};
use crate::error::Result;
use crate::values::time::{Civil, Zone};
use crate::values::variant::{Node, Scalar, Variant, decode, to_json, variant_column};

pub(super) fn variant_class(py: Python<'_>) -> PyResult<&Bound<'_, PyType>> {
    static VARIANT: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    VARIANT.import(py, "firesteel._variant", "VariantVal")
}

/// From the value and the metadata of each row.
pub(super) fn column_of(rows: &[Option<[impl AsRef<[u8]>; 2]>]) -> Result<ArrayRef> {
    variant_column(rows.len(), |row, put| match &rows[row] {
        Some([value, metadata]) => put(&Node::of(decode(value.as_ref(), metadata.as_ref())?)),
        None => Ok(()),
    })
}

/// The value and the metadata.
#[pyfunction]
pub fn variant_from_json(text: &str) -> Result<(Vec<u8>, Vec<u8>)> {
    parse_variant(&mut Tape::default(), text)?.encode()
}

#[pyfunction]
pub fn variant_to_json(value: &[u8], metadata: &[u8], zone: &str) -> Result<String> {
    Ok(to_json(&decode(value, metadata)?, &Zone::parse(zone)?))
}

#[pyfunction]
pub fn variant_to_python<'py>(
    py: Python<'py>,
    value: &[u8],
    metadata: &[u8],
) -> PyResult<Bound<'py, PyAny>> {
    to_python(py, &decode(value, metadata)?)
}

#[recursive::recursive]
fn to_python<'py>(py: Python<'py>, variant: &Variant) -> PyResult<Bound<'py, PyAny>> {
    let time = |micros, zone: Option<Bound<'py, PyTzInfo>>| {
        let Civil { year, month, day, hour, minute, second, micro, .. } =
            Civil::from_micros(micros);
        py.get_type::<PyDateTime>().call1((year, month, day, hour, minute, second, micro, zone))
    };
    if let Variant::List(items) = variant {
        let items = items.iter().map(|item| to_python(py, &item));
        return PyList::new(py, items.collect::<PyResult<Vec<_>>>()?).map(Bound::into_any);
    }
    if let Variant::Object(members) = variant {
        let dict = PyDict::new(py);
        members.iter().try_for_each(|(key, it)| dict.set_item(key, to_python(py, &it)?))?;
        return Ok(dict.into_any());
    }
    match Scalar::of(variant).unwrap_or(Scalar::Null) {
        Scalar::Null => Ok(py.None().into_bound(py)),
        Scalar::Boolean(value) => value.into_bound_py_any(py),
        Scalar::Long(value) => value.into_bound_py_any(py),
        Scalar::Decimal(digits, scale) => decimal_class(py)?.call1((format!("{digits}E-{scale}"),)),
        Scalar::Float(value) => value.into_bound_py_any(py),
        Scalar::Double(value) => value.into_bound_py_any(py),
        Scalar::Text(text) => text.into_bound_py_any(py),
        Scalar::Binary(bytes) => Ok(PyBytes::new(py, bytes).into_any()),
        Scalar::Date(days) => {
            py.get_type::<PyDate>().call_method1("fromordinal", (i64::from(days) + EPOCH_ORDINAL,))
        }
        Scalar::Timestamp(micros) => time(micros, Some(PyTzInfo::utc(py)?.to_owned())),
        Scalar::TimestampNtz(micros) => time(micros, None),
    }
}
