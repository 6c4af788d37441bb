//! The end of an ORC file, which has its types and says where its stripes are.

use std::io::{self, Read};
use std::ops::Range;

use bytes::{Buf, Bytes};
use orc_rust::compression::Decompressor;
use orc_rust::proto::{CalendarKind, Footer, PostScript};
use orc_rust::reader::ChunkReader;
use orc_rust::reader::metadata::{FileMetadata, read_metadata};
use orc_rust::schema::{DataType as Stored, NamedColumn};
use prost::Message;

use crate::error::{Error, Result};
use crate::formats::stored::selection::with_panics_as_damage;
use crate::plan::{DataType, Field};
use crate::sql::parse_schema;
use crate::storage::InputFile;

/// The attribute that holds a type of Spark's which ORC lacks.
const SPARK_TYPE: &str = "spark.sql.catalyst.type";
/// Most tails are shorter, and so take one request.
const USUAL_BYTES: u64 = 64 << 10;

/// Parts of a file that were fetched together, for the library to read from.
pub struct Fetched {
    pub file_size: u64,
    /// Each with its position.
    pub parts: Vec<(u64, Bytes)>,
}

impl Fetched {
    pub fn new(file: &InputFile, ranges: &[Range<u64>]) -> Result<Self> {
        let parts = ranges.iter().map(|range| range.start).zip(file.ranges(ranges)?).collect();
        Ok(Self { file_size: file.size(), parts })
    }
}

impl ChunkReader for Fetched {
    type T = bytes::buf::Reader<Bytes>;

    fn len(&self) -> u64 {
        self.file_size
    }

    fn get_read(&self, start: u64) -> io::Result<Self::T> {
        self.get_bytes(start, self.file_size.saturating_sub(start)).map(Buf::reader)
    }

    fn get_bytes(&self, start: u64, length: u64) -> io::Result<Bytes> {
        let within = |(first, bytes): &(u64, Bytes)| {
            let start = start.checked_sub(*first)? as usize;
            let end = start.checked_add(length as usize).filter(|end| *end <= bytes.len())?;
            Some(bytes.slice(start..end))
        };
        let found = self.parts.iter().find_map(within).or((length == 0).then(Bytes::new));
        found.ok_or_else(|| io::Error::other("it points to the wrong place"))
    }
}

pub struct Tail {
    pub metadata: FileMetadata,
    footer: Footer,
    /// The first writers cut long strings' statistics wrongly.
    pub has_sound_statistics: bool,
}

impl Tail {
    pub fn read(file: &InputFile) -> Result<Self> {
        with_panics_as_damage(file, || {
            let last = |bytes: u64| file.size().saturating_sub(bytes)..file.size();
            let mut tail = Fetched::new(file, &[last(USUAL_BYTES)])?;
            let found = tail.parts[0].1.split_last().and_then(|(length, rest)| {
                let script = rest.get(rest.len().checked_sub(usize::from(*length))?..)?;
                Some((PostScript::decode(script).ok()?, u64::from(*length) + 1))
            });
            let (script, script_bytes) = found
                .filter(|(script, _)| script.footer_length.is_some())
                .ok_or_else(|| file.damaged("it is not an ORC file, or it is cut short"))?;
            let footer_bytes = script.footer_length().saturating_add(script_bytes);
            let tail_bytes = footer_bytes.saturating_add(script.metadata_length());
            if tail_bytes > file.size() {
                return Err(file.damaged("it points past its own start"));
            } else if tail_bytes > USUAL_BYTES {
                tail = Fetched::new(file, &[last(tail_bytes)])?;
            }
            let metadata = read_metadata(&mut tail).map_err(|error| file.damaged(error))?;
            let footer = tail.get_bytes(file.size() - footer_bytes, script.footer_length());
            let footer: Footer = message(footer, &metadata, file)?;
            if footer.encryption.is_some() {
                return Err(Error::unsupported(format!("the encrypted columns of {file}")));
            }
            Ok(Self { metadata, footer, has_sound_statistics: script.writer_version() > 0 })
        })
    }

    pub fn is_julian(&self) -> bool {
        self.footer.calendar() != CalendarKind::ProlepticGregorian
    }

    pub fn fields(&self, file: &InputFile) -> Result<Vec<Field>> {
        let columns = self.metadata.root_data_type().children();
        let names: Vec<_> = columns.iter().map(NamedColumn::name).collect();
        if let ["operation", "originalTransaction", "bucket", "rowId", _, "row"] = names[..] {
            return Err(Error::unsupported(format!("{file}, of a transactional Hive table")));
        }
        columns.iter().map(|column| self.field(column, file, 0)).collect()
    }

    fn field(&self, column: &NamedColumn, file: &InputFile, depth: usize) -> Result<Field> {
        Ok(Field::new(column.name(), self.data_type(column.data_type(), file, depth)?))
    }

    #[recursive::recursive]
    fn data_type(&self, stored: &Stored, file: &InputFile, depth: usize) -> Result<DataType> {
        let depth = DataType::deeper(depth)?;
        let inner = |stored: &Stored| self.data_type(stored, file, depth);
        let attributes = &self.footer.types[stored.column_index()].attributes;
        let own = attributes.iter().find(|attribute| attribute.key() == SPARK_TYPE);
        let own = |plain| own.map_or(Ok(plain), |attribute| parse_schema(attribute.value()));
        Ok(match stored {
            Stored::Boolean { .. } => DataType::Boolean,
            Stored::Byte { .. } => DataType::Byte,
            Stored::Short { .. } => DataType::Short,
            Stored::Int { .. } => own(DataType::Integer)?,
            Stored::Long { .. } => own(DataType::Long)?,
            Stored::Float { .. } => DataType::Float,
            Stored::Double { .. } => DataType::Double,
            Stored::String { .. } | Stored::Varchar { .. } | Stored::Char { .. } => {
                DataType::String
            }
            Stored::Binary { .. } => DataType::Binary,
            Stored::Decimal { precision, scale, .. } => {
                DataType::decimal((*precision).into(), (*scale).into())?
            }
            Stored::Timestamp { .. } | Stored::TimestampWithLocalTimezone { .. } => {
                DataType::Timestamp
            }
            Stored::Date { .. } => DataType::Date,
            Stored::Struct { children, .. } => {
                let fields = children.iter().map(|child| self.field(child, file, depth));
                DataType::Struct(fields.collect::<Result<_>>()?)
            }
            Stored::List { child, .. } => DataType::array(inner(child)?, true),
            Stored::Map { key, value, .. } => DataType::map(inner(key)?, inner(value)?, true),
            Stored::Union { .. } => {
                return Err(Error::unsupported(format!("the uniontype in {file}")));
            }
        })
    }
}

/// A part of the file's structure, which is compressed like its data.
pub fn message<M: Message + Default>(
    stored: io::Result<Bytes>,
    metadata: &FileMetadata,
    file: &InputFile,
) -> Result<M> {
    let decode = || -> io::Result<M> {
        let mut plain = Vec::new();
        Decompressor::new(stored?, metadata.compression(), Vec::new()).read_to_end(&mut plain)?;
        Ok(M::decode(&plain[..])?)
    };
    decode().map_err(|error| file.damaged(error))
}
