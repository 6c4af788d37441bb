//! Reading JSON files.

use std::ops::Range;
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;

use super::documents::{Documents, Visitor};
use crate::codecs::json::{JsonInference, JsonRows, JsonSyntax, Shape, Value};
use crate::codecs::records::{Fault, Malformed, Mode, ValueReader};
use crate::error::{Class, Error, Result};
use crate::events::{Event, Job, Phase};
use crate::formats::Setup;
use crate::formats::source::{Decoder, Opened, Sample, Sizing, Wanted, blocking, opened_at_once};
use crate::formats::text_file::{TextInput, Window};
use crate::io::Task;
use crate::plan::{DataType, Field};
use crate::storage::InputFile;

pub struct JsonDecoder {
    input: TextInput,
    syntax: JsonSyntax,
    values: Arc<ValueReader>,
    inference: JsonInference,
    malformed: Malformed,
    /// Whether a given schema may have a key in another case, which the session takes for the same.
    minds_case: bool,
}

impl JsonDecoder {
    pub fn new(given: Option<&[Field]>, setup: &Setup) -> Result<Self> {
        let options = &setup.options;
        let mut malformed =
            Malformed::new(options, Mode::Lossless).for_schema(given.unwrap_or_default())?;
        // Naming the column asks inference to add it.
        if given.is_none()
            && malformed.mode == Mode::Lossless
            && options.get("columnNameOfCorruptRecord").is_some()
        {
            malformed.mode = Mode::Permissive;
        }
        let values = Arc::new(ValueReader::new(options, &setup.rules.zone)?.under(malformed.mode));
        let mut syntax = JsonSyntax::new(options)?;
        syntax.half_pairs = malformed.mode != Mode::Lossless;
        Ok(Self {
            minds_case: given.is_some() && !setup.rules.case_sensitive,
            input: TextInput::new(options, !options.flag("multiLine", false)?)?,
            syntax,
            inference: JsonInference::new(options, values.clone())?,
            values,
            malformed,
        })
    }

    fn documents(&self) -> Documents {
        Documents::new(self.syntax, self.malformed.clone(), self.input.line_end.clone())
    }

    fn shape_of(&self, file: &InputFile, range: Range<u64>, job: &Job) -> Result<Shape> {
        let (mut window, mut documents) =
            (Window::open(file, range, &self.input)?, self.documents());
        let mut observer = Observer { json: self, shape: Shape::default(), rows: 0 };
        while !window.is_done() {
            if job.is_cancelled() {
                return Err(Error::Cancelled);
            }
            window.feed(|chunk| documents.visit(&chunk, &mut observer))?;
            let units = std::mem::take(&mut observer.rows);
            job.report(Event::Advanced { units, bytes: window.take_bytes_read() });
        }
        Ok(observer.shape)
    }

    async fn infer(self: Arc<Self>, sample: Sample<'_>) -> Result<Vec<Field>> {
        let Sample { files, sizing, skipped, task } = sample;
        task.job.report(Event::Began(Phase::Inferring));
        let mut pieces = Vec::new();
        for file in files {
            let ranges = skipped.excuse(self.input.cut(file, sizing.split_bytes).await)?;
            pieces.extend(ranges.into_iter().flatten().map(|range| (file.clone(), range)));
        }
        let all = Arc::new(Mutex::new(Shape::default()));
        let observe = |(file, range): (InputFile, Range<u64>)| {
            let (json, job, all) = (self.clone(), task.job.clone(), all.clone());
            blocking(move || {
                let shape = skipped.excuse(json.shape_of(&file, range, &job))?;
                all.lock().merge(shape.unwrap_or_default());
                Ok(())
            })
        };
        task.for_each_waiting(opened_at_once(files.iter()), pieces, observe).await?;
        Ok(match self.inference.data_type(&all.lock()) {
            Some(DataType::Struct(fields)) => fields.to_vec(),
            _ => Vec::new(),
        })
    }
}

struct Observer<'a> {
    json: &'a JsonDecoder,
    shape: Shape,
    rows: u64,
}

impl Visitor for Observer<'_> {
    fn rows<'a>(
        &mut self,
        mut objects: impl Iterator<Item = Value<'a>>,
        _: &str,
    ) -> Result<(), Fault> {
        objects.try_for_each(|object| {
            self.rows += 1;
            self.json.inference.observe(&mut self.shape, object)
        })
    }

    fn malformed(&mut self, _: &str) {
        if self.json.malformed.mode == Mode::Permissive {
            self.shape.add_text_field(&self.json.malformed.column);
        }
    }
}

impl Visitor for JsonRows {
    fn rows<'a>(
        &mut self,
        objects: impl Iterator<Item = Value<'a>> + Clone,
        record: &str,
    ) -> Result<(), Fault> {
        self.push(objects, record)
    }

    fn malformed(&mut self, record: &str) {
        self.push_malformed(record);
    }

    fn is_full(&self) -> bool {
        self.rows.rows() >= self.rows.batch_rows()
    }
}

#[async_trait]
impl Decoder for JsonDecoder {
    fn name(&self) -> &'static str {
        "JSON"
    }

    fn finds_columns_by_name(&self) -> bool {
        true
    }

    async fn fields(
        self: Arc<Self>,
        given: Option<Vec<Field>>,
        sample: Sample<'_>,
    ) -> Result<Vec<Field>> {
        let fields = match given {
            Some(fields) => fields,
            None => self.clone().infer(sample).await?,
        };
        let row = DataType::Struct(fields[..].into());
        if row.contains(
            &|inner| matches!(inner, DataType::Map { key, .. } if **key != DataType::String),
        ) {
            let message =
                format!("The keys of a map in JSON are strings, unlike one in {}.", row.sql());
            return Err(Class::Analysis.error("INVALID_JSON_SCHEMA_MAP_TYPE", message));
        }
        self.values.check(&row)?;
        self.malformed.for_schema(&fields).map(|_| fields)
    }

    async fn cut(
        self: Arc<Self>,
        file: &InputFile,
        sizing: Sizing,
        _: &Task,
    ) -> Result<Vec<Range<u64>>> {
        self.input.cut(file, sizing.split_bytes).await
    }

    fn needs_every_column(&self, wanted: &Wanted) -> bool {
        wanted.selected().map(|field| field.name).eq([self.malformed.column.clone()])
    }

    fn open(
        self: Arc<Self>,
        file: &InputFile,
        range: Range<u64>,
        wanted: &Arc<Wanted>,
    ) -> Result<Opened> {
        let row = DataType::struct_of(wanted.selected());
        let mut out =
            JsonRows::new(&row, self.values.clone(), &self.syntax, self.malformed.clone(), true);
        if self.minds_case {
            out.mind_case();
        }
        let (mut window, mut documents) =
            (Window::open(file, range, &self.input)?, self.documents());
        Ok(Opened::rows(move || {
            if window.is_done() {
                return Ok(None);
            }
            window.feed(|chunk| documents.visit(&chunk, &mut out))?;
            window.batch(&mut out.rows).map(Some)
        }))
    }
}
