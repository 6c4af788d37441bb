//! What a Parquet file says about itself, checked and put in a form that the library reads rightly.

use std::ops::Range;
use std::sync::Arc;

use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::basic::{ConvertedType, LogicalType, Type as Physical};
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::metadata::{
    ColumnChunkMetaData, FileMetaData, ParquetMetaData, ParquetMetaDataOptions,
    ParquetMetaDataReader, ParquetStatisticsPolicy, RowGroupMetaData,
};
use parquet::schema::types::{ColumnDescriptor, SchemaDescPtr, SchemaDescriptor, Type, TypePtr};

use super::{VERSION_KEY, footer_cache, int96};
use crate::error::{Error, Result};
use crate::storage::{FILE_DAMAGED, InputFile};

/// Most footers fit in this, and so take one request.
const USUAL_FOOTER_BYTES: u64 = 64 << 10;
const ENCRYPTED_MAGIC: &[u8] = b"PARE";

pub struct Footer {
    /// For the library, with the types of [`relabelled`].
    pub arrow: ArrowReaderMetadata,
    /// The schema as the file has it.
    pub stored: SchemaDescPtr,
}

impl Footer {
    /// The footer of this very version of the file, if it was read lately.
    pub fn cached(file: &InputFile) -> Result<Option<Arc<Self>>> {
        Ok(file.version()?.as_ref().and_then(footer_cache::find))
    }

    pub fn read(file: &InputFile) -> Result<Arc<Self>> {
        let version = file.version()?;
        if let Some(footer) = version.as_ref().and_then(footer_cache::find) {
            return Ok(footer);
        }
        let footer = Arc::new(match Self::parse(file, ParquetStatisticsPolicy::KeepAll) {
            // Rows can be read without statistics.
            Err(error) if error.condition() == Some(FILE_DAMAGED) => {
                Self::parse(file, ParquetStatisticsPolicy::SkipAll)?
            }
            outcome => outcome?,
        });
        version.into_iter().for_each(|version| footer_cache::keep(version, &footer));
        Ok(footer)
    }

    fn parse(file: &InputFile, statistics: ParquetStatisticsPolicy) -> Result<Self> {
        let damaged = |error: ParquetError| file.damaged(format!("it is not Parquet ({error})"));
        let options = ParquetMetaDataOptions::new().with_column_stats_policy(statistics);
        let mut reader = ParquetMetaDataReader::new().with_metadata_options(Some(options));
        let size = file.size();
        let mut parse = |length: u64| {
            let tail = file.ranges(std::slice::from_ref(&(size.saturating_sub(length)..size)))?;
            match tail[0].ends_with(ENCRYPTED_MAGIC) {
                true => Err(Error::unsupported(format!("encrypted Parquet, such as {file}"))),
                false => Ok(reader.try_parse_sized(&tail[0], size)),
            }
        };
        match parse(USUAL_FOOTER_BYTES)? {
            Err(ParquetError::NeedMoreData(length)) => parse(length as u64)?,
            outcome => outcome,
        }
        .map_err(damaged)?;
        let metadata = reader.finish().map_err(damaged)?;
        if let Some(flaw) = metadata.row_groups().iter().find_map(flaw_of) {
            return Err(file.damaged(flaw));
        }
        let stored = metadata.file_metadata().schema_descr_ptr();
        // Like Spark, goes by Parquet's own types and not by an Arrow schema stored beside them.
        let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
        let metadata = Arc::new(for_library(metadata).map_err(damaged)?);
        Ok(Self {
            arrow: ArrowReaderMetadata::try_new(metadata, options).map_err(damaged)?,
            stored,
        })
    }

    pub fn row_group(&self, group: usize) -> &RowGroupMetaData {
        self.arrow.metadata().row_group(group)
    }

    pub fn writer(&self) -> &str {
        self.arrow.metadata().file_metadata().created_by().unwrap_or_default()
    }

    /// True of parquet-java and of us. Other writers have meant other formats by the codec `LZ4`.
    pub fn frames_lz4_as_hadoop(&self) -> bool {
        self.writer().starts_with("parquet-mr")
            || (self.writer().starts_with("parquet-rs") && self.note(VERSION_KEY).is_some())
    }

    /// Where a leaf's pages lie in the file.
    pub fn chunk_range(&self, group: usize, leaf: usize) -> Range<u64> {
        let (start, length) = self.row_group(group).column(leaf).byte_range();
        start..start + length
    }

    pub fn note(&self, key: &str) -> Option<&str> {
        let notes = self.arrow.metadata().file_metadata().key_value_metadata()?;
        Some(notes.iter().find(|note| note.key == key)?.value.as_deref().unwrap_or_default())
    }
}

fn flaw_of(group: &RowGroupMetaData) -> Option<&'static str> {
    // The library panics at these.
    let is_negative = |chunk: &ColumnChunkMetaData| {
        let start = chunk.dictionary_page_offset().unwrap_or(chunk.data_page_offset());
        start < 0 || chunk.compressed_size() < 0
    };
    // A column outside any list has a value or a null for each row.
    let flat = group.columns().iter().filter(|chunk| chunk.column_descr().max_rep_level() == 0);
    let mut counts = flat.map(ColumnChunkMetaData::num_values).peekable();
    if group.num_rows() < 0 || group.columns().iter().any(is_negative) {
        Some("its footer has a negative position or count")
    } else if group.num_rows() >= i64::from(u32::MAX) {
        Some("a row group claims over four billion rows")
    } else if counts.peek().is_some() && counts.all(|values| values != group.num_rows()) {
        Some("a row group and its columns disagree about the number of rows")
    } else {
        None
    }
}

/// Some writers leave the file's count of rows at 0. Only those of the row groups are believed.
fn for_library(metadata: ParquetMetaData) -> ParquetResult<ParquetMetaData> {
    let (file, counts) = (metadata.file_metadata(), metadata.row_groups().iter());
    let rows = counts.map(RowGroupMetaData::num_rows).fold(0, i64::saturating_add);
    let is_relabelled = |leaf: &Arc<ColumnDescriptor>| {
        leaf.physical_type() == Physical::INT96
            || leaf.converted_type() == ConvertedType::ENUM
            || leaf.logical_type_ref() == Some(&LogicalType::Unknown)
    };
    let schema = match file.schema_descr().columns().iter().any(is_relabelled) {
        true => {
            Arc::new(SchemaDescriptor::new(relabelled(&file.schema_descr().root_schema_ptr())?))
        }
        false => file.schema_descr_ptr(),
    };
    let file = FileMetaData::new(
        file.version(),
        rows,
        file.created_by().map(str::to_owned),
        file.key_value_metadata().cloned(),
        schema,
        file.column_orders().cloned(),
    );
    let mut groups = metadata.into_builder().take_row_groups();
    for chunk in groups.iter_mut().flat_map(RowGroupMetaData::columns_mut) {
        // Some writers give this position for a dictionary that is not there.
        if chunk.dictionary_page_offset() == Some(0) {
            *chunk = chunk.clone().into_builder().set_dictionary_page_offset(None).build()?;
        }
    }
    Ok(ParquetMetaData::new(file, groups))
}

/// The type with twelve bytes for each INT96, and a string for each ENUM. Spark stores void as
/// booleans, whose pages the library would decode as integers, so those become plain booleans.
#[recursive::recursive]
fn relabelled(node: &TypePtr) -> ParquetResult<TypePtr> {
    let info = node.get_basic_info();
    let leaf = match &**node {
        Type::GroupType { basic_info, fields } => {
            let fields = fields.iter().map(relabelled).collect::<ParquetResult<_>>()?;
            return Ok(Arc::new(Type::GroupType { basic_info: basic_info.clone(), fields }));
        }
        Type::PrimitiveType { physical_type: Physical::INT96, .. } => int96::as_bytes(info.name()),
        Type::PrimitiveType { physical_type: Physical::BOOLEAN, .. } => {
            Type::primitive_type_builder(info.name(), Physical::BOOLEAN)
        }
        _ if info.converted_type() == ConvertedType::ENUM => {
            Type::primitive_type_builder(info.name(), Physical::BYTE_ARRAY)
                .with_logical_type(Some(LogicalType::String))
        }
        _ => return Ok(node.clone()),
    };
    let id = info.has_id().then(|| info.id());
    leaf.with_repetition(info.repetition()).with_id(id).build().map(Arc::new)
}
