//! What a worker calls to turn the engine's Arrow streams into Python's values, and back.

use pyo3::prelude::*;
use pyo3::types::PyBytes;
use pyo3_arrow::{PySchema, PyTable};

use super::session::parse_fields;
use super::values::{self, RowMaker};
use crate::error::Result;
use crate::execute::batch_of;
use crate::plan::{DataType, Field, LocalData, arrow_schema};
use crate::portable::{batch_from_bytes, batch_to_bytes};
use crate::session::Table;
use crate::values::time::Zone;

fn decode(stream: &[u8]) -> Result<Table> {
    let batch = batch_from_bytes(stream)?;
    let field = |field: &arrow::datatypes::FieldRef| {
        Ok(Field::new(field.name(), DataType::from_arrow(field.data_type())?))
    };
    let fields = batch.schema().fields().iter().map(field).collect::<Result<_>>()?;
    Ok(Table { fields, batches: vec![batch] })
}

fn encode<'py>(py: Python<'py>, data: &LocalData) -> PyResult<Vec<Bound<'py, PyBytes>>> {
    data.batches.iter().map(|batch| Ok(PyBytes::new(py, &batch_to_bytes(batch)?))).collect()
}

fn fields_of(schema: &str) -> Result<Vec<Field>> {
    Ok(parse_fields(Some(schema))?.unwrap_or_default())
}

/// A list of values for each column.
#[pyfunction]
pub fn decode_columns<'py>(
    py: Python<'py>,
    stream: &[u8],
) -> PyResult<Vec<Vec<Bound<'py, PyAny>>>> {
    let (Table { fields, batches }, maker) = (decode(stream)?, RowMaker::new(py)?);
    let columns = batches.iter().flat_map(|batch| batch.columns()).zip(&fields);
    columns.map(|(column, field)| maker.values(column, &field.data_type)).collect()
}

/// A `pyarrow.Table`. With a zone, timestamps become the naive times that its clocks show.
#[pyfunction]
pub fn decode_table<'py>(
    py: Python<'py>,
    stream: &[u8],
    zone: Option<&str>,
) -> PyResult<Bound<'py, PyAny>> {
    let zone = zone.map(Zone::parse).transpose()?;
    let (batches, schema) = values::to_arrow(&decode(stream)?, zone.as_ref())?;
    PyTable::try_new(batches, schema)?.into_pyarrow(py)
}

/// The `pyarrow.Schema` for schema JSON, with naive timestamps.
#[pyfunction]
pub fn naive_arrow_schema<'py>(py: Python<'py>, schema: &str) -> PyResult<Bound<'py, PyAny>> {
    let naive = |field: &Field| field.replacing(&DataType::Timestamp, &DataType::TimestampNtz);
    let fields: Vec<_> = fields_of(schema)?.iter().map(naive).collect();
    PySchema::new(arrow_schema(&fields)).into_pyarrow(py)
}

#[pyfunction]
pub fn encode_rows<'py>(
    py: Python<'py>,
    rows: Vec<Bound<'py, PyAny>>,
    schema: &str,
) -> PyResult<Vec<Bound<'py, PyBytes>>> {
    encode(py, &values::from_rows(&rows, Some(fields_of(schema)?), Vec::new())?)
}

/// The schema has one field.
#[pyfunction]
pub fn encode_column<'py>(
    py: Python<'py>,
    values: Vec<Bound<'py, PyAny>>,
    schema: &str,
) -> PyResult<Vec<Bound<'py, PyBytes>>> {
    let fields = fields_of(schema)?;
    let columns =
        fields.iter().map(|field| values::array(&values, field)).collect::<PyResult<_>>()?;
    let batches = vec![batch_of(arrow_schema(&fields), columns, values.len())?];
    encode(py, &LocalData { fields, batches })
}

/// Columns match the schema by position. A timestamp with no zone is taken to be in `zone`.
#[pyfunction]
pub fn encode_table<'py>(
    py: Python<'py>,
    table: PyTable,
    schema: &str,
    zone: &str,
) -> PyResult<Vec<Bound<'py, PyBytes>>> {
    let (batches, found) = table.into_inner();
    encode(
        py,
        &values::from_arrow(&batches, &found, Some(fields_of(schema)?), &Zone::parse(zone)?)?,
    )
}

/// Schema JSON that holds these rows and the `earlier` schemas. It may still have void fields.
#[pyfunction]
pub fn infer_schema(rows: Vec<Bound<PyAny>>, earlier: Vec<String>) -> PyResult<String> {
    let earlier = earlier.iter().map(|schema| fields_of(schema)).collect::<Result<_>>()?;
    Ok(DataType::struct_of(values::widened(earlier, &rows)?).to_json().to_string())
}
