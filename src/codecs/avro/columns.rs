//! Columns between the library's types and Spark's.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, DictionaryArray, Int32Array, ListArray, MapArray, StringArray,
    StructArray, UnionArray, new_null_array,
};
use arrow::buffer::NullBuffer;
use arrow::compute::kernels::zip::zip;
use arrow::compute::{CastOptions, cast_with_options, is_not_null, take};
use arrow::datatypes::{DataType as Arrow, Field as ArrowField, Fields, Int64Type, TimeUnit};
use arrow_avro::schema::AVRO_ENUM_SYMBOLS_METADATA_KEY;

use crate::error::{Class, Error, Result};
use crate::plan::{DataType, arrow_fields};
use crate::values::cast::{from_longs, to_longs};
use crate::values::leaves::{convert_leaves, in_use};

fn exactly(array: &dyn Array, to: &Arrow) -> Result<ArrayRef> {
    Ok(cast_with_options(array, to, &CastOptions { safe: false, ..CastOptions::default() })?)
}

/// `to` is the type that [`super::RecordSchema`] gives the column.
pub fn from_library(column: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    convert_leaves(column, to, &|leaf, to| match (leaf.data_type(), to) {
        (Arrow::Union(..), _) => from_union(leaf.as_union(), to),
        (_, DataType::YearMonth(..) | DataType::DayTime(..)) => from_longs(to_longs(leaf)?, to),
        _ => exactly(leaf, &to.to_arrow()),
    })
}

fn from_union(union: &UnionArray, to: &DataType) -> Result<ArrayRef> {
    let Arrow::Union(branches, _) = union.data_type() else {
        return Err(Error::internal("a union has branches"));
    };
    let branches = branches.iter().filter(|(_, branch)| *branch.data_type() != Arrow::Null);
    let spread = branches.map(|(id, _)| {
        let place = |row| (union.type_id(row) == id).then(|| union.value_offset(row) as i32);
        take(union.child(id), &Int32Array::from_iter((0..union.len()).map(place)), None)
    });
    let members = spread.collect::<Result<Vec<_>, _>>()?;
    if let (DataType::Struct(fields), [_, _, ..]) = (to, &members[..]) {
        let pairs = members.iter().zip(fields.iter());
        let members = pairs.map(|(member, field)| from_library(member, &field.data_type));
        let members = members.collect::<Result<Vec<_>>>()?;
        let has_value = |row| members.iter().any(|member| member.is_valid(row));
        let nulls = NullBuffer::from_iter((0..union.len()).map(has_value));
        return Ok(Arc::new(StructArray::try_new(arrow_fields(fields), members, Some(nulls))?));
    }
    members.iter().try_fold(new_null_array(&to.to_arrow(), union.len()), |merged, member| {
        Ok(zip(&is_not_null(member)?, &from_library(member, to)?, &merged)?)
    })
}

/// Gives columns the types that the library wants for an Avro schema.
#[derive(Clone, Copy)]
pub struct Fitter {
    pub by_position: bool,
    pub case_sensitive: bool,
}

impl Fitter {
    /// The members in the order of `to`. `path` is what precedes their names in an error.
    pub fn members(self, from: &StructArray, to: &Fields, path: &str) -> Result<Vec<ArrayRef>> {
        let names = from.column_names();
        let place = |at: usize, wanted: &str| match self.by_position {
            true => (at < names.len()).then_some(at),
            false => names.iter().position(|name| *name == wanted).or_else(|| {
                let is_similar = |name: &&str| name.to_lowercase() == wanted.to_lowercase();
                names.iter().position(is_similar).filter(|_| !self.case_sensitive)
            }),
        };
        let places: Vec<_> = to.iter().enumerate().map(|(at, it)| place(at, it.name())).collect();
        if let Some(extra) = (0..names.len()).find(|at| !places.contains(&Some(*at))) {
            return Err(misfit(&format!("{path}{}", names[extra]), "the schema has no such field"));
        }
        let member = |(field, place): (&Arc<ArrowField>, Option<usize>)| {
            let path = format!("{path}{}", field.name());
            match place {
                Some(at) => self.fit(from.column(at), field, from.nulls(), &path),
                None if field.is_nullable() => Ok(new_null_array(field.data_type(), from.len())),
                None => Err(misfit(&path, "the schema requires it, and there is no such column")),
            }
        };
        to.iter().zip(places).map(member).collect()
    }

    /// A value may be null wherever its `parent` is.
    #[recursive::recursive]
    fn fit(
        self,
        array: &ArrayRef,
        to: &ArrowField,
        parent: Option<&NullBuffer>,
        path: &str,
    ) -> Result<ArrayRef> {
        let (nulls, wanted) = (array.logical_nulls(), to.data_type());
        let is_covered = |nulls: &NullBuffer| {
            nulls.null_count() == 0 || parent.is_some_and(|parent| parent.contains(nulls))
        };
        if !to.is_nullable() && !nulls.iter().all(is_covered) {
            let message = format!("`{path}` has a null, which its Avro schema does not allow.");
            return Err(Class::Runtime.error("AVRO_CANNOT_WRITE_NULL_FIELD", message));
        }
        Ok(match (array.data_type(), wanted) {
            (_, Arrow::Union(..)) => {
                let what =
                    format!("writing `{path}` as an Avro union of more than a type and null");
                return Err(Error::unsupported(what));
            }
            (Arrow::Null, _) => new_null_array(wanted, array.len()),
            (Arrow::Struct(_), Arrow::Struct(fields)) => {
                let members = self.members(array.as_struct(), fields, &format!("{path}."))?;
                let fields = fields.clone();
                Arc::new(StructArray::try_new_with_length(fields, members, nulls, array.len())?)
            }
            (Arrow::List(_), Arrow::List(element)) => {
                let lists = array.as_list::<i32>();
                let (offsets, items) = in_use(lists.offsets(), lists.values().as_ref());
                let items = self.fit(&items, element, None, path)?;
                Arc::new(ListArray::try_new(element.clone(), offsets, items, nulls)?)
            }
            (Arrow::Map(..), Arrow::Map(entry, _)) => {
                let (offsets, entries) = in_use(array.as_map().offsets(), array.as_map().entries());
                let entries = entries.as_struct();
                let Arrow::Struct(pair) = entry.data_type() else {
                    return Err(Error::internal("a map holds pairs"));
                };
                let sides = entries.columns().iter().zip(pair);
                let sides = sides.map(|(side, field)| self.fit(side, field, None, path));
                let pairs =
                    StructArray::try_new(pair.clone(), sides.collect::<Result<_>>()?, None)?;
                Arc::new(MapArray::try_new(entry.clone(), offsets, pairs, nulls, false)?)
            }
            (Arrow::Utf8, Arrow::Dictionary(..)) => as_symbols(array.as_string(), to, path)?,
            _ => fit_scalars(array, wanted, path)?,
        })
    }
}

fn fit_scalars(array: &ArrayRef, to: &Arrow, path: &str) -> Result<ArrayRef> {
    let own = DataType::from_arrow(array.data_type())?;
    let values: ArrayRef = match (&own, to) {
        _ if array.data_type() == to => return Ok(array.clone()),
        // As in Spark, a plain long holds milliseconds.
        (DataType::Timestamp, Arrow::Int64 | Arrow::Timestamp(TimeUnit::Millisecond, Some(_)))
        | (DataType::TimestampNtz, Arrow::Int64 | Arrow::Timestamp(TimeUnit::Millisecond, None)) => {
            Arc::new(to_longs(array)?.unary::<_, Int64Type>(|micros| micros.div_euclid(1000)))
        }
        (DataType::Timestamp, Arrow::Timestamp(_, Some(_)))
        | (DataType::YearMonth(..) | DataType::Date, Arrow::Int32)
        | (DataType::DayTime(..), Arrow::Int64) => Arc::new(to_longs(array)?),
        (DataType::Byte | DataType::Short, Arrow::Int32)
        | (DataType::Binary, Arrow::FixedSizeBinary(_)) => array.clone(),
        _ => {
            let wanted = DataType::from_arrow(to)?.sql();
            return Err(misfit(path, format!("it is {}, and the schema has {wanted}", own.sql())));
        }
    };
    exactly(&values, to).map_err(|error| misfit(path, error))
}

fn as_symbols(texts: &StringArray, to: &ArrowField, path: &str) -> Result<ArrayRef> {
    let listed = to.metadata().get(AVRO_ENUM_SYMBOLS_METADATA_KEY).map_or("[]", String::as_str);
    let symbols: Vec<String> = serde_json::from_str(listed).map_err(Error::internal)?;
    let number = |text: &str| match symbols.iter().position(|symbol| symbol == text) {
        Some(at) => Ok(at as i32),
        None => Err(misfit(path, format!("'{text}' is none of the symbols {listed}"))),
    };
    let numbers = texts.iter().map(|text| text.map(number).transpose());
    let numbers = numbers.collect::<Result<Int32Array>>()?;
    Ok(Arc::new(DictionaryArray::try_new(numbers, Arc::new(StringArray::from(symbols)))?))
}

fn misfit(path: &str, why: impl std::fmt::Display) -> Error {
    Error::argument(format!("`{path}` does not fit the Avro schema: {why}."))
}
