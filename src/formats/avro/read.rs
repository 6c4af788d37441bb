//! Reading Avro files.

use std::io::Cursor;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow_avro::reader::{Reader, ReaderBuilder};
use arrow_avro::schema::SCHEMA_METADATA_KEY;
use async_trait::async_trait;

use super::container::{Blocks, Header, file_of_rows};
use crate::codecs::avro::{RecordSchema, UnionNames, from_library};
use crate::error::{Error, Result};
use crate::formats::Setup;
use crate::formats::source::{Decoder, Opened, Rows, Sample, Sizing, Wanted, even_ranges};
use crate::formats::stored::calendar::{Kind, Mode, Rebase};
use crate::formats::stored::infer::Inference;
use crate::formats::stored::matching::Matcher;
use crate::formats::stored::selection::{Selected, nullable, with_panics_as_damage};
use crate::io::Task;
use crate::plan::{DataType, Field};
use crate::settings::Known;
use crate::storage::InputFile;

/// The library is given blocks until they have so many bytes or rows.
const RUN_BYTES: usize = 2 << 20;
const BATCH_ROWS: usize = 8192;

pub struct AvroDecoder {
    /// `None` if the schema is given.
    inference: Option<Arc<Inference>>,
    /// The option `avroSchema`.
    read_as: Option<RecordSchema>,
    unions: UnionNames,
    matcher: Arc<Matcher>,
    by_position: bool,
    calendar: Mode,
}

fn schema_in(header: &Header, file: &InputFile, unions: &UnionNames) -> Result<RecordSchema> {
    let text = header.note(SCHEMA_METADATA_KEY).ok_or_else(|| file.damaged("it has no schema"))?;
    RecordSchema::of_rows(text, unions).map_err(|error| match error {
        Error::Unsupported(what) => Error::unsupported(format!("{what}, in {file}")),
        other => file.damaged(other.to_string().trim_end_matches('.')),
    })
}

impl AvroDecoder {
    pub(in crate::formats) fn new(given: Option<&[Field]>, setup: &Setup) -> Result<Self> {
        let options = &setup.options;
        Known::Avro.check(options.iter())?;
        let unions = UnionNames::new(options)?;
        let read_as = options.text("avroSchema").map(|text| RecordSchema::of_rows(text, &unions));
        let (read_as, names) = (read_as.transpose()?, unions.clone());
        let inference = Inference::new(setup, move |file| {
            Ok(nullable(&schema_in(&Header::of(file)?, file, &names)?.fields).into())
        })?;
        Ok(Self {
            inference: (given.is_none() && read_as.is_none()).then_some(inference),
            read_as,
            unions,
            matcher: Arc::new(Matcher::by_name(&setup.rules)),
            by_position: given.is_some() && options.flag("positionalFieldMatching", false)?,
            calendar: Mode::parse(Kind::Datetime, options.get(Kind::Datetime.option()))?,
        })
    }
}

#[async_trait]
impl Decoder for AvroDecoder {
    fn name(&self) -> &'static str {
        "Avro"
    }

    async fn fields(
        self: Arc<Self>,
        given: Option<Vec<Field>>,
        sample: Sample<'_>,
    ) -> Result<Vec<Field>> {
        match (&self.inference, &self.read_as) {
            (Some(inference), _) => inference.clone().fields(sample).await,
            (_, Some(schema)) if given.is_none() => Ok(nullable(&schema.fields)),
            _ => Ok(given.unwrap_or_default()),
        }
    }

    async fn sampled_fields(self: Arc<Self>, sample: Sample<'_>) -> Result<Option<Vec<Field>>> {
        match &self.inference {
            Some(inference) => inference.clone().sampled_fields(sample).await,
            None => Ok(None),
        }
    }

    fn finds_columns_by_name(&self) -> bool {
        !self.by_position
    }

    async fn cut(
        self: Arc<Self>,
        file: &InputFile,
        sizing: Sizing,
        _: &Task,
    ) -> Result<Vec<Range<u64>>> {
        Ok(even_ranges(file.size(), sizing.split_bytes))
    }

    fn open(
        self: Arc<Self>,
        file: &InputFile,
        range: Range<u64>,
        wanted: &Arc<Wanted>,
    ) -> Result<Opened> {
        let blocks = Blocks::open(file, range)?;
        let written = schema_in(&blocks.header, file, &self.unions)?;
        if let Some(inference) = &self.inference {
            inference.check(|| Ok(nullable(&written.fields)), file, wanted)?;
        }
        let stored = &self.read_as.as_ref().unwrap_or(&written).fields;
        let mut piece = Piece {
            selected: Selected::new(file, stored, wanted, &self.matcher, self.by_position)?,
            rebase: Rebase::for_file(Kind::Datetime, self.calendar, |key| blocks.header.note(key))?,
            schema: written.plain.to_string(),
            blocks,
            decoder: self,
            rows_without_columns: 0,
        };
        check_voids(&piece.selected)?;
        let file = file.clone();
        Ok(Opened::rows(move || with_panics_as_damage(&file, || piece.next())))
    }
}

/// The library would call such a file damaged.
fn check_voids(selected: &Selected) -> Result<()> {
    let hides_void = |field: &&Field| {
        field.data_type.is_nested() && field.data_type.contains(&|inner| *inner == DataType::Null)
    };
    selected.fields.iter().find(hides_void).map_or(Ok(()), |Field { name, .. }| {
        Err(Error::unsupported(format!(
            "Avro's type null inside the column `{name}` of {}. Select the other columns",
            selected.file
        )))
    })
}

struct Piece {
    decoder: Arc<AvroDecoder>,
    selected: Selected,
    rebase: Rebase,
    /// As the library is to see it.
    schema: String,
    blocks: Blocks,
    /// Rows that were counted and are not yet given, where no column is read.
    rows_without_columns: usize,
}

impl Piece {
    fn next(&mut self) -> Result<Option<Rows>> {
        let (start, mut rows, mut count) =
            (self.blocks.position(), Vec::new(), self.rows_without_columns);
        while rows.len() < RUN_BYTES && count < BATCH_ROWS && !self.blocks.is_done() {
            count = count.saturating_add(self.blocks.append_next(&mut rows)?);
        }
        let columns = match self.selected.places.is_empty() {
            _ if count == 0 && rows.is_empty() => return Ok(None),
            true => {
                self.rows_without_columns = count.saturating_sub(BATCH_ROWS);
                count -= self.rows_without_columns;
                Vec::new()
            }
            false => self.columns(&self.decode(&rows, count)?)?,
        };
        let (columns, bytes) =
            (self.selected.wanted(&columns, count)?, self.blocks.position() - start);
        Ok(Some(Rows { columns, count, bytes, held: 0 }))
    }

    fn decode(&self, rows: &[u8], count: usize) -> Result<RecordBatch> {
        let file = &self.selected.file;
        let miscounted = || file.damaged("a block miscounts its rows");
        if count == 0 || count > rows.len() {
            return Err(miscounted());
        }
        let mut reader = self.reader(file_of_rows(&self.schema, rows, count), count)?;
        let batch = reader.next().transpose().map_err(|error| file.damaged(error))?;
        batch.filter(|_| reader.next().is_none()).ok_or_else(miscounted)
    }

    fn reader(&self, run: Vec<u8>, count: usize) -> Result<Reader<Cursor<Vec<u8>>>> {
        let mut builder = ReaderBuilder::new().with_batch_size(count);
        if let Some(schema) = &self.decoder.read_as {
            builder = builder.with_reader_schema(schema.for_library());
        }
        if !self.selected.is_everything {
            builder = builder.with_projection(self.selected.places.clone());
        }
        let file = &self.selected.file;
        builder.build(Cursor::new(run)).map_err(|error| match self.decoder.read_as {
            Some(_) => {
                Error::argument(format!("The option avroSchema does not fit {file}: {error}"))
            }
            None => file.damaged(error),
        })
    }

    fn columns(&self, batch: &RecordBatch) -> Result<Vec<ArrayRef>> {
        let column = |(column, field): (&ArrayRef, &Field)| {
            let place = || self.selected.place(field);
            self.rebase.apply_within(&from_library(column, &field.data_type)?, &place)
        };
        batch.columns().iter().zip(&self.selected.fields).map(column).collect()
    }
}
