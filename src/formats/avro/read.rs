//! Reading Avro files.

use std::io::Cursor;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow_avro::reader::{Reader, ReaderBuilder};
use arrow_avro::schema::SCHEMA_METADATA_KEY;
use async_trait::async_trait;

use super::container::{Blocks, Header};
use crate::codecs::avro::{RecordSchema, UnionNames, from_library};
use crate::error::{Error, Result};
use crate::formats::Setup;
use crate::formats::source::{Decoder, Opened, Rows, Sample, Sizing, Wanted, even_ranges};
use crate::formats::stored::calendar::{Kind, Mode, Rebase};
use crate::formats::stored::infer::Inference;
use crate::formats::stored::matching::Matcher;
use crate::formats::stored::selection::{Selected, nullable, with_panics_as_damage};
use crate::io::Task;
use crate::plan::Field;
use crate::settings::Known;
use crate::storage::InputFile;

/// The library is given about so much of a file at a time.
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
            header: blocks.header.with_schema(&written.plain),
            blocks,
            decoder: self,
            run: None,
        };
        let file = file.clone();
        Ok(Opened::rows(move || with_panics_as_damage(&file, || piece.next())))
    }
}

/// Some blocks that are being decoded.
struct Run {
    reader: Reader<Cursor<Vec<u8>>>,
    rows_left: usize,
}

struct Piece {
    decoder: Arc<AvroDecoder>,
    selected: Selected,
    rebase: Rebase,
    /// As the library is to see it.
    header: Vec<u8>,
    blocks: Blocks,
    run: Option<Run>,
}

impl Piece {
    fn next(&mut self) -> Result<Option<Rows>> {
        let (mut bytes, file) = (0, &self.selected.file);
        let mut run = match self.run.take().filter(|run| run.rows_left > 0) {
            Some(run) => run,
            None if self.blocks.is_done() => return Ok(None),
            None => {
                let (mut text, mut rows) = (self.header.clone(), 0_usize);
                while text.len() < self.header.len() + RUN_BYTES && !self.blocks.is_done() {
                    rows = rows.saturating_add(self.blocks.append_next(&mut text)?);
                }
                bytes = (text.len() - self.header.len()) as u64;
                Run { reader: self.reader(text)?, rows_left: rows }
            }
        };
        // The blocks' counts say how many rows there are, even if those have no bytes.
        let (columns, count) = match self.selected.places.is_empty() || run.rows_left == 0 {
            true => (Vec::new(), run.rows_left.min(BATCH_ROWS)),
            false => {
                let batch = run.reader.next().transpose().map_err(|error| file.damaged(error))?;
                let batch = batch.filter(|batch| batch.num_rows() <= run.rows_left);
                let batch = batch.ok_or_else(|| file.damaged("a block miscounts its rows"))?;
                (self.columns(&batch)?, batch.num_rows())
            }
        };
        run.rows_left -= count;
        self.run = Some(run);
        Ok(Some(Rows {
            columns: self.selected.wanted(&columns, count)?,
            count,
            bytes,
            held: RUN_BYTES,
        }))
    }

    fn reader(&self, run: Vec<u8>) -> Result<Reader<Cursor<Vec<u8>>>> {
        let mut builder = ReaderBuilder::new().with_batch_size(BATCH_ROWS);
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
