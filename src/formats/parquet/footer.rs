//! What a Parquet file says about itself.

use std::sync::Arc;

use arrow::datatypes::{DataType as Arrow, FieldRef, Schema, TimeUnit};
use datafusion::common::ScalarValue;
use parquet::arrow::arrow_reader::statistics::StatisticsConverter;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::basic::Type as Physical;
use parquet::errors::ParquetError;
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaDataReader, RowGroupMetaData};

use super::{SCHEMA_KEY, VERSION_KEY};
use crate::error::Result;
use crate::formats::source::Bounds;
use crate::plan::{DataType, Field};
use crate::storage::InputFile;

/// Most footers fit in this, and so take one request.
const USUAL_FOOTER_BYTES: u64 = 64 << 10;

pub struct Footer(pub ArrowReaderMetadata);

impl Footer {
    pub fn read(file: &InputFile) -> Result<Self> {
        let damaged = |error: ParquetError| file.damaged(format!("it is not Parquet ({error})"));
        let (size, mut reader) = (file.size(), ParquetMetaDataReader::new());
        let mut parse = |length: u64| {
            let tail = file.ranges(std::slice::from_ref(&(size.saturating_sub(length)..size)));
            tail.map(|tail| reader.try_parse_sized(&tail[0], size))
        };
        match parse(USUAL_FOOTER_BYTES)? {
            Err(ParquetError::NeedMoreData(length)) => parse(length as u64)?,
            outcome => outcome,
        }
        .map_err(damaged)?;
        let metadata = Arc::new(reader.finish().map_err(damaged)?);
        // The library panics at these.
        let is_negative = |chunk: &ColumnChunkMetaData| {
            let start = chunk.dictionary_page_offset().unwrap_or(chunk.data_page_offset());
            start < 0 || chunk.compressed_size() < 0
        };
        if metadata.row_groups().iter().flat_map(RowGroupMetaData::columns).any(is_negative) {
            return Err(file.damaged("its footer has a negative position"));
        }
        // Like Spark, goes by Parquet's own types and not by an Arrow schema stored beside them.
        let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
        let plain =
            ArrowReaderMetadata::try_new(metadata.clone(), options.clone()).map_err(damaged)?;
        let mut leaves = plain.parquet_schema().columns().iter().map(|leaf| leaf.physical_type());
        if !leaves.clone().any(|leaf| leaf == Physical::INT96) {
            return Ok(Self(plain));
        }
        let fields =
            plain.schema().fields().iter().map(|field| with_int96_as_micros(field, &mut leaves));
        let options = options.with_schema(Arc::new(Schema::new(fields.collect::<Vec<_>>())));
        ArrowReaderMetadata::try_new(metadata, options).map(Self).map_err(damaged)
    }

    fn note(&self, key: &str) -> Option<&str> {
        let notes = self.0.metadata().file_metadata().key_value_metadata()?;
        Some(notes.iter().find(|note| note.key == key)?.value.as_deref().unwrap_or_default())
    }

    /// Whether old dates are on the Julian calendar, as Spark wrote them before version 3.
    pub fn has_julian_dates(&self) -> bool {
        self.note("org.apache.spark.legacyDateTime").is_some()
            || self.note("org.apache.spark.legacyINT96").is_some()
            || self.note(VERSION_KEY).is_some_and(|version| version.starts_with("2."))
    }

    /// Spark's own schema if it is there, since that also has the columns' metadata.
    pub fn fields(&self, binary_as_string: bool) -> Result<Vec<Field>> {
        let row = match self.note(SCHEMA_KEY).map(DataType::from_json) {
            Some(Ok(row @ DataType::Struct(_))) => row,
            _ => {
                let row = DataType::from_arrow(&Arrow::Struct(self.0.schema().fields().clone()))?;
                let binary = if binary_as_string { DataType::String } else { DataType::Binary };
                row.replacing(&DataType::Null, &DataType::Integer)
                    .replacing(&DataType::Binary, &binary)
            }
        };
        Ok(match row.nullable() {
            DataType::Struct(fields) => fields.to_vec(),
            _ => Vec::new(),
        })
    }

    /// The statistics of a top-level column, for the types that every writer orders alike.
    pub fn bounds(&self, column: &FieldRef, group: &RowGroupMetaData) -> Option<Bounds> {
        let converter =
            StatisticsConverter::try_new(column.name(), self.0.schema(), self.0.parquet_schema())
                .ok()?;
        let statistics = group.column(converter.parquet_column_index()?).statistics()?;
        let is_ordered = match (statistics.physical_type(), column.data_type()) {
            (Physical::INT32 | Physical::INT64, stored) => !stored.is_unsigned_integer(),
            (_, stored) => *stored == Arrow::Utf8 && !statistics.is_min_max_deprecated(),
        };
        let nulls = statistics.null_count_opt().filter(|_| is_ordered);
        is_ordered.then_some(Bounds {
            min: ScalarValue::try_from_array(&converter.row_group_mins([group]).ok()?, 0).ok()?,
            max: ScalarValue::try_from_array(&converter.row_group_maxes([group]).ok()?, 0).ok()?,
            may_have_nulls: nulls != Some(0),
            may_have_values: nulls != Some(group.num_rows() as u64),
        })
    }
}

/// Arrow would read INT96 as nanoseconds with no zone, which wrap outside 1677 to 2262.
fn with_int96_as_micros(field: &FieldRef, leaves: &mut dyn Iterator<Item = Physical>) -> FieldRef {
    let data_type = match field.data_type() {
        Arrow::Struct(members) => Arrow::Struct(
            members.iter().map(|member| with_int96_as_micros(member, leaves)).collect(),
        ),
        Arrow::List(element) => Arrow::List(with_int96_as_micros(element, leaves)),
        Arrow::Map(entries, sorted) => Arrow::Map(with_int96_as_micros(entries, leaves), *sorted),
        _ if leaves.next() == Some(Physical::INT96) => {
            Arrow::Timestamp(TimeUnit::Microsecond, Some("UTC".into()))
        }
        other => other.clone(),
    };
    Arc::new(field.as_ref().clone().with_data_type(data_type))
}
