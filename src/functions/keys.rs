//! Values as bytes that compare the way Spark's values do, for sorting, grouping and joining.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, MapArray, UInt32Array, make_array};
use arrow::compute::{SortOptions, take};
use arrow::datatypes::{DataType as Arrow, Float32Type, Float64Type};
use arrow::row::{RowConverter, Rows, SortField};

use crate::error::Result;

pub struct Encoder {
    converter: RowConverter,
    /// With no columns, every row has the same key.
    is_empty: bool,
}

impl Encoder {
    pub fn new(types: impl IntoIterator<Item = Arrow>) -> Result<Self> {
        Self::ordered(types.into_iter().map(|data_type| (data_type, SortOptions::default())))
    }

    pub fn ordered(keys: impl IntoIterator<Item = (Arrow, SortOptions)>) -> Result<Self> {
        let field = |(data_type, options)| SortField::new_with_options(data_type, options);
        let mut fields: Vec<_> = keys.into_iter().map(field).collect();
        let is_empty = fields.is_empty();
        fields.extend(is_empty.then(|| SortField::new(Arrow::Boolean)));
        Ok(Self { converter: RowConverter::new(fields)?, is_empty })
    }

    /// Equal values give equal bytes: -0.0 is 0.0, there is one NaN, above every number, and a
    /// map's entries have no order.
    pub fn keys(&self, columns: &[ArrayRef], rows: usize) -> Result<Rows> {
        if self.is_empty {
            return self.values(&[Arc::new(BooleanArray::new_null(rows))]);
        }
        self.values(&columns.iter().map(normalized).collect::<Result<Vec<_>>>()?)
    }

    /// Bytes that decode to exactly these values.
    pub fn values(&self, columns: &[ArrayRef]) -> Result<Rows> {
        Ok(self.converter.convert_columns(columns)?)
    }

    pub fn decode<'a>(&self, rows: impl IntoIterator<Item = &'a [u8]>) -> Result<Vec<ArrayRef>> {
        if self.is_empty {
            return Ok(Vec::new());
        }
        let parser = self.converter.parser();
        Ok(self.converter.convert_rows(rows.into_iter().map(|bytes| parser.parse(bytes)))?)
    }
}

/// The same values with one zero, one NaN and each map in the order of its keys, at any depth.
pub fn normalized(array: &ArrayRef) -> Result<ArrayRef> {
    Ok(match array.data_type() {
        Arrow::Float32 => {
            let normalize = |x: f32| if x.is_nan() { f32::NAN } else { x + 0.0 };
            Arc::new(array.as_primitive::<Float32Type>().unary::<_, Float32Type>(normalize))
        }
        Arrow::Float64 => {
            let normalize = |x: f64| if x.is_nan() { f64::NAN } else { x + 0.0 };
            Arc::new(array.as_primitive::<Float64Type>().unary::<_, Float64Type>(normalize))
        }
        nested if nested.is_nested() && has_variants(nested) => {
            let data = array.to_data();
            let child = |child: &_| Ok(normalized(&make_array(Clone::clone(child)))?.to_data());
            let children = data.child_data().iter().map(child).collect::<Result<_>>()?;
            let array = make_array(data.into_builder().child_data(children).build()?);
            array.as_map_opt().map_or(Ok(array.clone()), sorted_by_key)?
        }
        _ => array.clone(),
    })
}

fn sorted_by_key(maps: &MapArray) -> Result<ArrayRef> {
    let (entry, offsets, entries, nulls, _) = maps.clone().into_parts();
    let keys = Encoder::new([maps.key_type().clone()])?.values(&entries.columns()[..1])?;
    let mut order: Vec<_> = (0..entries.len() as u32).collect();
    for ends in offsets.windows(2) {
        order[ends[0] as usize..ends[1] as usize].sort_by_key(|at| keys.row(*at as usize));
    }
    let entries = take(&entries, &UInt32Array::from(order), None)?.as_struct().clone();
    Ok(Arc::new(MapArray::try_new(entry, offsets, entries, nulls, false)?))
}

/// Whether equal values of a type may be stored differently.
fn has_variants(data_type: &Arrow) -> bool {
    match data_type {
        Arrow::Map(..) => true,
        Arrow::List(inner) => has_variants(inner.data_type()),
        Arrow::Struct(fields) => fields.iter().any(|field| has_variants(field.data_type())),
        other => other.is_floating(),
    }
}
