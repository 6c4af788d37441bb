//! Files as bytes: Spark's `binaryFile` source, and an output of bytes that an RDD has encoded.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{
    ArrayRef, AsArray, BinaryArray, Int64Array, RecordBatch, StringArray, TimestampMicrosecondArray,
};
use async_trait::async_trait;

use super::source::{Decoder, Opened, Rows, Sample, Sizing, Wanted};
use super::text_file::{Content, Lines, TextOutput, read_expanded};
use super::{Encoder, Format, Setup, check_types};
use crate::error::{Class, Error, Result};
use crate::io::Task;
use crate::plan::{DataType, Field};
use crate::storage::InputFile;

/// The option by which an RDD asks for files decompressed, as `text` or as `bytes`.
const DECOMPRESS: &str = "firesteel.decompress";
/// Arrow's binary values have 32-bit offsets.
const MAX_CONTENT_BYTES: u64 = i32::MAX as u64;

pub struct BinaryFiles {
    decompressed: Option<Content>,
}

fn file_fields() -> Vec<Field> {
    vec![
        Field::new("path", DataType::String),
        Field::new("modificationTime", DataType::Timestamp),
        Field::new("length", DataType::Long),
        Field::new("content", DataType::Binary),
    ]
}

impl BinaryFiles {
    pub(super) fn new(setup: &Setup) -> Self {
        let content = |kind| if kind == "text" { Content::Text } else { Content::Bytes };
        Self { decompressed: setup.options.get(DECOMPRESS).map(content) }
    }

    fn content(&self, file: &InputFile) -> Result<ArrayRef> {
        let bytes = match self.decompressed {
            _ if file.size() > MAX_CONTENT_BYTES => None,
            _ if file.size() == 0 => Some(Vec::new()),
            Some(content) => read_expanded(file, content, MAX_CONTENT_BYTES)?,
            None => Some(file.ranges(std::slice::from_ref(&(0..file.size())))?.concat()),
        };
        let too_large =
            || Error::argument(format!("{file} is over 2 GB, too large to be read whole."));
        Ok(Arc::new(BinaryArray::from_vec(vec![&bytes.ok_or_else(too_large)?])))
    }
}

#[async_trait]
impl Decoder for BinaryFiles {
    fn name(&self) -> &'static str {
        "binaryFile"
    }

    async fn fields(
        self: Arc<Self>,
        given: Option<Vec<Field>>,
        _: Sample<'_>,
    ) -> Result<Vec<Field>> {
        let is_own = |field: &Field| {
            file_fields()
                .iter()
                .any(|own| (&own.name, &own.data_type) == (&field.name, &field.data_type))
        };
        let fields = given.unwrap_or_else(file_fields);
        match fields.iter().find(|field| !is_own(field)) {
            Some(Field { name, data_type, .. }) => {
                let message =
                    format!("A binary file has no column `{name}` of {}.", data_type.sql());
                Err(Class::Analysis.error("UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE", message))
            }
            None => Ok(fields),
        }
    }

    async fn cut(
        self: Arc<Self>,
        file: &InputFile,
        _: Sizing,
        _: &Task,
    ) -> Result<Vec<Range<u64>>> {
        Ok(std::iter::once(0..file.size()).collect())
    }

    fn open(
        self: Arc<Self>,
        file: &InputFile,
        _: Range<u64>,
        wanted: &Arc<Wanted>,
    ) -> Result<Opened> {
        let column = |field: Field| -> Result<ArrayRef> {
            Ok(match field.data_type {
                DataType::String => Arc::new(StringArray::from(vec![file.url()])),
                DataType::Long => Arc::new(Int64Array::from(vec![file.size() as i64])),
                DataType::Binary => self.content(file)?,
                _ => Arc::new(
                    TimestampMicrosecondArray::from(vec![file.modified() / 1000 * 1000])
                        .with_data_type(field.data_type.to_arrow()),
                ),
            })
        };
        let columns = wanted.selected().map(column).collect::<Result<_>>()?;
        let mut row = Some(Rows { columns, count: 1, bytes: file.size(), held: 0 });
        Ok(Opened::rows(move || Ok(row.take())))
    }
}

/// Each partition's values, one after another, in a file that is named as Hadoop names it.
pub struct PartFiles(Arc<TextOutput>);

impl PartFiles {
    pub(super) fn new(fields: &[Field], setup: &Setup) -> Result<Self> {
        check_types("part", fields, |data_type| *data_type == DataType::Binary)?;
        Ok(Self(Arc::new(TextOutput::new(Verbatim, fields, "", setup)?)))
    }
}

impl Format for PartFiles {
    fn extension(&self) -> String {
        self.0.extension()
    }

    fn has_hadoop_names(&self) -> bool {
        true
    }

    fn encoder(self: Arc<Self>) -> Result<Box<dyn Encoder>> {
        self.0.clone().encoder()
    }
}

struct Verbatim;

impl Lines for Verbatim {
    fn push_rows(&self, out: &mut Vec<u8>, batch: &RecordBatch) -> Result<()> {
        batch.column(0).as_binary::<i32>().iter().flatten().for_each(|bytes| out.extend(bytes));
        Ok(())
    }
}
