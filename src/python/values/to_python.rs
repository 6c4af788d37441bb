//! Arrow batches as `Row` objects.

use std::ptr::null_mut;

use arrow::array::{Array, ArrayRef, ArrowPrimitiveType, AsArray, RecordBatch};
use arrow::datatypes::{
    Date32Type, Decimal128Type, DurationMicrosecondType, Float32Type, Float64Type, Int8Type,
    Int16Type, Int32Type, Int64Type, Time64MicrosecondType, TimestampMicrosecondType,
};
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyBytes, PyDate, PyDateTime, PyDelta, PyList, PyTime, PyTuple};
use pyo3::{IntoPyObjectExt, ffi};

use super::{EPOCH_ORDINAL, decimal_class, with_room};
use crate::error::Error;
use crate::plan::{DataType, Field};
use crate::values::arrays::{span, without_hidden_values};
use crate::values::time::{Civil, MICROS_PER_SECOND};

type Value<'py> = Bound<'py, PyAny>;

pub struct RowMaker<'py> {
    py: Python<'py>,
    row_class: Value<'py>,
    /// `Row`'s own `__new__` is Python, and too slow to call for every row.
    new_tuple: Value<'py>,
}

impl<'py> RowMaker<'py> {
    pub fn new(py: Python<'py>) -> PyResult<Self> {
        Ok(Self {
            py,
            row_class: py.import("firesteel.sql.types")?.getattr("Row")?,
            new_tuple: py.get_type::<PyTuple>().getattr("__new__")?,
        })
    }

    pub fn rows(&self, batch: &RecordBatch, fields: &[Field]) -> PyResult<Vec<Value<'py>>> {
        with_room(|| (0..batch.num_rows()).map(self.row_maker(batch.columns(), fields)?).collect())
    }

    fn row_maker(
        &self,
        columns: &[ArrayRef],
        fields: &[Field],
    ) -> PyResult<impl Fn(usize) -> PyResult<Value<'py>>> {
        let names = PyList::new(self.py, fields.iter().map(|field| &field.name))?;
        // The rows share one `__dict__`, which a `Row` never changes in place.
        let attributes = [("__fields__", names)].into_py_dict(self.py)?;
        let is_flat = fields.iter().all(|field| !field.data_type.is_nested());
        let columns =
            columns.iter().zip(fields).map(|(column, field)| self.values(column, &field.data_type));
        let columns = columns.collect::<PyResult<Vec<_>>>()?;
        Ok(move |index: usize| {
            let row = self.new_tuple.call1((
                &self.row_class,
                PyTuple::new(self.py, columns.iter().map(|column| &column[index]))?,
            ))?;
            // SAFETY: both are live objects, and the first is of a class with a `__dict__`.
            if unsafe {
                ffi::PyObject_GenericSetDict(row.as_ptr(), attributes.as_ptr(), null_mut())
            } < 0
            {
                return Err(PyErr::fetch(self.py));
            }
            if is_flat {
                // Python's collector would go through all the rows so far, again and again.
                // SAFETY: such a row is in no cycle, and Python does the same to its own tuples.
                unsafe { ffi::PyObject_GC_UnTrack(row.as_ptr().cast()) };
            }
            Ok(row)
        })
    }

    fn each(
        &self,
        array: &ArrayRef,
        convert: impl Fn(usize) -> PyResult<Value<'py>>,
    ) -> PyResult<Vec<Value<'py>>> {
        let nulls = array.logical_nulls();
        let is_null = |row| nulls.as_ref().is_some_and(|nulls| nulls.is_null(row));
        (0..array.len())
            .map(
                |row| {
                    if is_null(row) { Ok(self.py.None().into_bound(self.py)) } else { convert(row) }
                },
            )
            .collect()
    }

    fn primitives<T: ArrowPrimitiveType>(
        &self,
        array: &ArrayRef,
        convert: impl Fn(T::Native) -> PyResult<Value<'py>>,
    ) -> PyResult<Vec<Value<'py>>> {
        let values = array.as_primitive::<T>();
        self.each(array, |row| convert(values.value(row)))
    }

    fn numbers<T: ArrowPrimitiveType<Native: IntoPyObject<'py>>>(
        &self,
        array: &ArrayRef,
    ) -> PyResult<Vec<Value<'py>>> {
        self.primitives::<T>(array, |number| number.into_bound_py_any(self.py))
    }

    #[recursive::recursive]
    pub fn values(&self, array: &ArrayRef, data_type: &DataType) -> PyResult<Vec<Value<'py>>> {
        let py = self.py;
        match data_type {
            DataType::Null | DataType::Boolean => {
                self.each(array, |row| array.as_boolean().value(row).into_bound_py_any(py))
            }
            DataType::Byte => self.numbers::<Int8Type>(array),
            DataType::Short => self.numbers::<Int16Type>(array),
            DataType::Integer => self.numbers::<Int32Type>(array),
            DataType::Long => self.numbers::<Int64Type>(array),
            DataType::Float => self.numbers::<Float32Type>(array),
            DataType::Double => self.numbers::<Float64Type>(array),
            DataType::Decimal(_, scale) => self.primitives::<Decimal128Type>(array, |unscaled| {
                decimal_class(py)?.call1((format!("{unscaled}E-{scale}"),))
            }),
            DataType::String => {
                let texts = array.as_string::<i32>();
                self.each(array, |row| texts.value(row).into_bound_py_any(py))
            }
            DataType::Binary => self.each(array, |row| {
                Ok(PyBytes::new(py, array.as_binary::<i32>().value(row)).into_any())
            }),
            DataType::Date => {
                let from_ordinal = py.get_type::<PyDate>().getattr("fromordinal")?;
                self.primitives::<Date32Type>(array, |days| {
                    from_ordinal.call1((i64::from(days) + EPOCH_ORDINAL,))
                })
            }
            DataType::Timestamp => {
                let from_timestamp = py.get_type::<PyDateTime>().getattr("fromtimestamp")?;
                self.primitives::<TimestampMicrosecondType>(array, |micros| {
                    instant(&from_timestamp, micros)
                })
            }
            DataType::TimestampNtz => {
                self.primitives::<TimestampMicrosecondType>(array, |micros| {
                    let Civil { year, month, day, hour, minute, second, micro, .. } =
                        Civil::from_micros(micros);
                    py.get_type::<PyDateTime>()
                        .call1((year, month, day, hour, minute, second, micro))
                })
            }
            DataType::Time(_) => self.primitives::<Time64MicrosecondType>(array, |micros| {
                let Civil { hour, minute, second, micro, .. } = Civil::from_micros(micros);
                py.get_type::<PyTime>().call1((hour, minute, second, micro))
            }),
            DataType::DayTime(..) => self.primitives::<DurationMicrosecondType>(array, |micros| {
                py.get_type::<PyDelta>().call1((0, 0, micros))
            }),
            DataType::YearMonth(..) | DataType::CalendarInterval => self.each(array, |_| {
                let what =
                    format!("{data_type} values in Python, nor does PySpark; cast them to string");
                Err(Error::unsupported(what).into())
            }),
            DataType::Variant => self.each(array, |row| {
                let part = |at| {
                    PyBytes::new(py, array.as_struct().column(at).as_binary::<i32>().value(row))
                };
                super::variants::variant_class(py)?.call1((part(0), part(1)))
            }),
            DataType::Array { element, .. } => {
                // Without the items that a slice or a null hides.
                let lists = without_hidden_values(array)?;
                let (offsets, items) =
                    (lists.as_list().value_offsets(), lists.as_list::<i32>().values());
                let items = self.values(items, element)?;
                self.each(array, |row| {
                    PyList::new(py, &items[span(offsets, row)]).map(Bound::into_any)
                })
            }
            DataType::Map { key, value, .. } => {
                let maps = without_hidden_values(array)?;
                let (offsets, maps) = (maps.as_map().value_offsets(), maps.as_map());
                let (keys, values) =
                    (self.values(maps.keys(), key)?, self.values(maps.values(), value)?);
                self.each(array, |row| {
                    let pairs = span(offsets, row).map(|at| (&keys[at], &values[at]));
                    pairs.into_py_dict(py).map(Bound::into_any)
                })
            }
            DataType::Struct(fields) => {
                self.each(array, self.row_maker(array.as_struct().columns(), fields)?)
            }
        }
    }
}

/// A naive datetime in the zone of the process, as in PySpark.
fn instant<'py>(from_timestamp: &Value<'py>, micros: i64) -> PyResult<Value<'py>> {
    // Until the year 2106, a double tells microseconds apart.
    if micros.unsigned_abs() < (1 << 32) * MICROS_PER_SECOND as u64 {
        return from_timestamp.call1((micros as f64 / MICROS_PER_SECOND as f64,));
    }
    let fraction = [("microsecond", micros.rem_euclid(MICROS_PER_SECOND))]
        .into_py_dict(from_timestamp.py())?;
    from_timestamp.call1((micros.div_euclid(MICROS_PER_SECOND),))?.call_method(
        "replace",
        (),
        Some(&fraction),
    )
}
