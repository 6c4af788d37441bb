//! Reading XML files.

use std::io::Read;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use async_trait::async_trait;
use foldhash::HashMap;
use parking_lot::Mutex;
use regex::bytes::Regex;

use super::row_tag;
use crate::codecs::records::{Fault, Malformed, Mode, ValueReader, excerpt};
use crate::codecs::xml::{
    Element, Found, RecordFinder, Shape, Tree, XmlInference, XmlRows, XmlSyntax,
};
use crate::error::{Error, Result};
use crate::events::{Event, Job, Phase};
use crate::formats::source::{Decoder, Opened, Sample, Sizing, Wanted, blocking, opened_at_once};
use crate::formats::text_file::{Content, TextInput, Window, expanded, read_error};
use crate::formats::{Setup, check_types};
use crate::io::Task;
use crate::plan::{DataType, Field};
use crate::settings::Options;
use crate::storage::InputFile;

const DECLARATION_BYTES: u64 = 256;

pub struct XmlDecoder {
    options: Options,
    syntax: XmlSyntax,
    finder: RecordFinder,
    values: Arc<ValueReader>,
    inference: XmlInference,
    malformed: Malformed,
    /// Finding them reads the file.
    known_ranges: Mutex<HashMap<Cut, Vec<Range<u64>>>>,
}

/// A file's address, size and time, and the size of a split.
type Cut = (String, u64, i64, u64);

/// The records that start in a range of a file.
struct Records {
    window: Window,
    finder: RecordFinder,
    malformed: Malformed,
    /// Only then must the elements around the records start and end within it.
    is_whole_file: bool,
}

/// A record's text and its place in the file. It says whether it takes another of the same chunk.
type Take<'t> = dyn for<'a> FnMut(&mut Tree<'a>, &'a str, u64) -> Result<bool, Fault> + 't;

impl Records {
    fn feed(&mut self, take: &mut Take) -> Result<()> {
        let Self { window, finder, malformed, is_whole_file } = self;
        let position = window.position;
        window.feed(|chunk| {
            let (mut tree, mut from) = (Tree::default(), 0);
            let mut take = |range: Range<usize>| {
                let taken =
                    take(&mut tree, &chunk.text[range.clone()], position + range.start as u64);
                taken.map_err(|fault| Fault { at: range.start, ..fault })
            };
            loop {
                match finder.next(chunk.text, from) {
                    Found::Record(record) if record.start >= chunk.stop => return Ok(record.start),
                    Found::Record(record) if take(record.clone())? => from = record.end,
                    Found::Record(record) => return Ok(record.end),
                    Found::Nothing(rest) if !chunk.last || rest >= chunk.stop => return Ok(rest),
                    Found::Nothing(rest) if rest < chunk.text.len() => {
                        return take(rest..chunk.text.len()).map(|_| chunk.text.len());
                    }
                    Found::Nothing(rest) => return Ok(rest),
                }
            }
        })?;
        if *is_whole_file && window.is_at_file_end() && finder.depth > 0 {
            let root = finder.root.as_deref().unwrap_or_default();
            let problem = format!("The file ends before </{}>", excerpt(root));
            let outcome =
                malformed.tolerate(0, || (problem, "It may be cut short. Fetch it again"));
            outcome.map_err(|fault| window.locate(fault))?;
        }
        Ok(())
    }
}

impl XmlDecoder {
    pub(in crate::formats) fn new(given: Option<&[Field]>, setup: &Setup) -> Result<Self> {
        let options = &setup.options;
        let malformed =
            Malformed::new(options, Mode::Lossless).for_schema(given.unwrap_or_default())?;
        let values = Arc::new(ValueReader::new(options, &setup.rules.zone)?.under(malformed.mode));
        let syntax = XmlSyntax::new(options, setup.rules.case_sensitive)?;
        Ok(Self {
            options: options.clone(),
            finder: RecordFinder::new(row_tag(options)?, &syntax),
            inference: XmlInference::new(options, &syntax, values.clone())?,
            syntax,
            values,
            malformed,
            known_ranges: Mutex::default(),
        })
    }

    /// In the charset that the option names, or else the file's declaration. It may block.
    fn input(&self, file: &InputFile) -> Result<TextInput> {
        static DECLARED: LazyLock<Option<Regex>> =
            LazyLock::new(|| Regex::new(r#"\A\s*<\?xml[^>]*encoding\s*=\s*["']([^"']+)"#).ok());
        let mut head = Vec::new();
        if self.options.get("encoding").or(self.options.get("charset")).is_none() {
            expanded(file, file.stream(0..file.size().min(DECLARATION_BYTES))?, Content::Text)
                .and_then(|plain| plain.take(DECLARATION_BYTES).read_to_end(&mut head))
                .map_err(|error| read_error(file, error))?;
        }
        let declared = DECLARED.as_ref().and_then(|pattern| pattern.captures(&head));
        let declared = declared.map(|found| String::from_utf8_lossy(&found[1]).to_uppercase());
        // A declaration that could be read byte by byte is not in UTF-16, whatever it says.
        let declared = declared.filter(|name| !name.starts_with("UTF"));
        let encoding = declared.as_deref().map(|name| ("encoding", name));
        TextInput::new(&self.options.iter().chain(encoding).collect(), false)
    }

    fn records(&self, file: &InputFile, range: Range<u64>) -> Result<Records> {
        Ok(Records {
            is_whole_file: range.start == 0 && range.end >= file.size(),
            window: Window::open_exactly(file, range, &self.input(file)?)?,
            finder: self.finder.clone(),
            malformed: self.malformed.clone(),
        })
    }

    /// A tag in the middle of a file may be part of a comment or of another record, so the places
    /// where records start are found from the file's start, which takes little beside parsing them.
    fn survey(&self, file: &InputFile, bytes: u64, job: &Job) -> Result<Vec<Range<u64>>> {
        let (mut records, mut starts, mut last) = (self.records(file, 0..file.size())?, vec![0], 0);
        while !records.window.is_done() {
            if job.is_cancelled() {
                return Err(Error::Cancelled);
            }
            records.feed(&mut |_, _, position| {
                if position - last >= bytes {
                    starts.push(position);
                    last = position;
                }
                Ok(true)
            })?;
        }
        starts.push(file.size());
        Ok(starts.array_windows().map(|[start, end]| *start..*end).collect())
    }

    fn observe(
        &self,
        shape: &mut Shape,
        parsed: Result<Element, String>,
        record: &str,
    ) -> Result<(), Fault> {
        let problem = match parsed {
            Ok(element) => {
                self.inference.observe(shape, element, &mut String::new());
                return Ok(());
            }
            Err(problem) => format!("'{}' is no XML record: {problem}", excerpt(record)),
        };
        if self.malformed.mode == Mode::Permissive {
            self.inference.field(shape, &self.malformed.column);
        }
        self.malformed.tolerate(0, || (problem, "Repair the file"))
    }

    fn shape_of(&self, file: &InputFile, range: Range<u64>, job: &Job) -> Result<Shape> {
        let (mut records, mut shape) = (self.records(file, range)?, Shape::default());
        while !records.window.is_done() {
            if job.is_cancelled() {
                return Err(Error::Cancelled);
            }
            let mut units = 0;
            records.feed(&mut |tree, record, _| {
                units += 1;
                self.observe(&mut shape, tree.parse(record), record).map(|()| true)
            })?;
            job.report(Event::Advanced { units, bytes: records.window.take_bytes_read() });
        }
        Ok(shape)
    }

    async fn infer(self: Arc<Self>, sample: Sample<'_>) -> Result<Vec<Field>> {
        let Sample { files, sizing, skipped, task } = sample;
        task.job.report(Event::Began(Phase::Inferring));
        let mut pieces = Vec::new();
        for file in files {
            let ranges = skipped.excuse(self.clone().cut(file, sizing, task).await)?;
            pieces.extend(ranges.into_iter().flatten().map(|range| (file.clone(), range)));
        }
        let observe = |(file, range): (InputFile, Range<u64>)| {
            let (xml, job) = (self.clone(), task.job.clone());
            blocking(move || skipped.excuse(xml.shape_of(&file, range, &job)))
        };
        let (mut all, at_once) = (Shape::default(), opened_at_once(files.iter()));
        // In their order, so that a name is spelt as it first was.
        for some in pieces.chunks(256) {
            let shapes = task.for_each_waiting(at_once, some.to_vec(), observe).await?;
            shapes.into_iter().flatten().for_each(|shape| self.inference.merge(&mut all, shape));
        }
        Ok(self.inference.fields(&all))
    }
}

#[async_trait]
impl Decoder for XmlDecoder {
    fn name(&self) -> &'static str {
        "XML"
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
        check_types("XML", &fields, XmlRows::can_read)?;
        self.values.check(&DataType::Struct(fields[..].into())).map(|()| fields)
    }

    async fn cut(
        self: Arc<Self>,
        file: &InputFile,
        sizing: Sizing,
        task: &Task,
    ) -> Result<Vec<Range<u64>>> {
        let whole = Vec::from_iter((file.size() > 0).then_some(0..file.size()));
        let key = (file.url(), file.size(), file.modified(), sizing.split_bytes);
        if file.size() <= sizing.split_bytes.max(sizing.core_bytes) {
            return Ok(whole);
        } else if let Some(ranges) = self.known_ranges.lock().get(&key) {
            return Ok(ranges.clone());
        }
        let (xml, own) = (self.clone(), file.clone());
        if !blocking(move || xml.input(&own)).await?.is_plain(file).await? {
            return Ok(whole);
        }
        let (xml, own, job) = (self.clone(), file.clone(), task.job.clone());
        let ranges = blocking(move || xml.survey(&own, sizing.split_bytes, &job)).await?;
        self.known_ranges.lock().insert(key, ranges.clone());
        Ok(ranges)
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
        let types =
            (&DataType::struct_of(wanted.selected()), &DataType::struct_of(wanted.fields.clone()));
        let mut out =
            XmlRows::new(types, &self.syntax, self.values.clone(), self.malformed.clone());
        let mut records = self.records(file, range)?;
        Ok(Opened::rows(move || {
            if records.window.is_done() {
                return Ok(None);
            }
            records.feed(&mut |tree, record, _| {
                out.push(tree.parse(record), record)?;
                Ok(out.rows.rows() < out.rows.batch_rows())
            })?;
            records.window.batch(&mut out.rows).map(Some)
        }))
    }
}
