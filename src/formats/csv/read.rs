//! Reading CSV files.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use parking_lot::Mutex;

use super::head::column_names;
use crate::codecs::csv::{CsvRows, CsvSyntax, Quoting, Record, Table, Tokenizer};
use crate::codecs::records::{Fault, Malformed, Mode, ValueReader};
use crate::error::{Class, Result};
use crate::formats::source::{Decoder, Opened, Sample, Sizing, Wanted, blocking, job_of};
use crate::formats::text_file::{TextInput, Window};
use crate::formats::{Setup, check_types};
use crate::functions::Rules;
use crate::io::Task;
use crate::plan::{DataType, Field};
use crate::settings::Options;
use crate::storage::InputFile;

const COLUMN_PRUNING: &str = "spark.sql.csv.parser.columnPruning.enabled";

pub struct CsvDecoder {
    pub(super) options: Options,
    pub(super) rules: Rules,
    pub(super) input: TextInput,
    pub(super) syntax: CsvSyntax,
    pub(super) values: Arc<ValueReader>,
    pub(super) malformed: Malformed,
    pub(super) header: bool,
    /// The lines above each file's header.
    pub(super) skip_rows: usize,
    pub(super) prefers_dates: bool,
    enforces_schema: Option<bool>,
    prunes_columns: bool,
    /// The names that every file's header is checked against.
    expected_header: OnceLock<Vec<String>>,
    /// The number of columns, once the schema is known.
    pub(super) width: OnceLock<usize>,
    /// By URL, how a file is quoted, for those with a value that leaves it open.
    pub(super) quotings: Mutex<HashMap<String, Quoting>>,
    /// By URL, the ranges of whole records that a survey found.
    pub(super) ranges: Mutex<HashMap<String, Vec<Range<u64>>>>,
}

impl CsvDecoder {
    pub fn new(given: Option<&[Field]>, setup: &Setup) -> Result<Self> {
        let options = &setup.options;
        let mut malformed =
            Malformed::new(options, Mode::Lossless).for_schema(given.unwrap_or_default())?;
        if given.is_none() {
            // A header's column is data, whatever it is called.
            malformed.column.clear();
        }
        let syntax = CsvSyntax::new(options)?;
        let enforces_schema =
            options.get("enforceSchema").map(|_| options.flag("enforceSchema", true));
        let prunes_by_default = setup.settings.parsed(COLUMN_PRUNING)?.unwrap_or(true)
            && syntax.multi_line != Some(true);
        Ok(Self {
            options: options.clone(),
            rules: setup.rules.clone(),
            input: TextInput::new(options, true)?,
            syntax: if malformed.mode == Mode::Lossless { syntax } else { syntax.tolerant() },
            values: Arc::new(ValueReader::new(options, &setup.rules.zone)?.under(malformed.mode)),
            malformed,
            header: options.flag("header", false)?,
            skip_rows: options.number("skipRows")?.unwrap_or(0),
            prefers_dates: options.flag("preferDate", true)?,
            enforces_schema: enforces_schema.transpose()?,
            prunes_columns: options.flag("columnPruning", prunes_by_default)?,
            expected_header: OnceLock::new(),
            width: OnceLock::new(),
            quotings: Mutex::default(),
            ranges: Mutex::default(),
        })
    }

    pub(super) fn table(&self, file: &InputFile, width: Option<usize>) -> Table {
        Table { width, mode: self.malformed.mode, is_well_quoted: job_of(file).is_some() }
    }

    /// Spark matches the files of one read by position, even if their headers disagree.
    fn check_header(&self, header: &Record) -> Result<(), Fault> {
        let Some(expected) = self.expected_header.get() else {
            return Ok(());
        };
        let found: Vec<_> = (0..header.width()).map(|index| header.text(index)).collect();
        let same = |a: &str, b: &str| self.rules.same_name(a, b);
        let mut differing = found.iter().zip(expected).filter(|(name, wanted)| !same(name, wanted));
        let disagree =
            || format!("The header names {}, not {}.", found.join(", "), expected.join(", "));
        let fix = "To match columns by position anyway, set the option enforceSchema to true.";
        match self.enforces_schema {
            Some(false) if found.len() != expected.len() || differing.next().is_some() => {
                let message = format!("{} {fix}", disagree());
                let error = Class::Runtime.error("FAILED_READ_FILE.NO_HINT", message);
                Err(Fault { at: header.start, error })
            }
            None if differing.any(|(name, wanted)| {
                let (name, wanted) = (name.trim(), wanted.trim());
                !name.is_empty() && !wanted.is_empty() && !same(name, wanted)
            }) =>
            {
                let fix = format!("Read such files apart and join them with unionByName. {fix}");
                Err(Fault::loss(header.start, format!("{} {fix}", disagree())))
            }
            _ => Ok(()),
        }
    }
}

/// The data records of a range.
pub(super) struct Records {
    csv: Arc<CsvDecoder>,
    file: InputFile,
    pub window: Window,
    table: Table,
    quoting: Option<Quoting>,
    lines_to_skip: usize,
    awaits_header: bool,
    windows: bool,
}

impl Records {
    pub fn open(
        csv: Arc<CsvDecoder>,
        file: &InputFile,
        range: Range<u64>,
        width: Option<usize>,
    ) -> Result<Self> {
        let is_first = range.start == 0;
        Ok(Self {
            file: file.clone(),
            window: Window::open(file, range, &csv.input)?,
            table: csv.table(file, width),
            quoting: None,
            lines_to_skip: if is_first { csv.skip_rows } else { 0 },
            awaits_header: is_first && csv.header,
            windows: false,
            csv,
        })
    }

    /// The first range reaches at least to the header's end.
    pub fn is_done(&self) -> bool {
        let has_begun = self.lines_to_skip == 0 && !self.awaits_header;
        self.window.is_at_file_end() || (has_begun && self.window.is_done())
    }

    /// Visits the records of the next chunk, but `most` at most.
    pub fn feed(
        &mut self,
        mut most: usize,
        mut visit: impl FnMut(&Record) -> Result<(), Fault>,
    ) -> Result<()> {
        let mut needs_quoting = false;
        self.window.feed(|chunk| {
            let mut tokens = Tokenizer::new(&self.csv.syntax, chunk.text, chunk.last);
            (tokens.windows, tokens.table, tokens.quoting) =
                (self.windows, Some(self.table), self.quoting);
            while self.lines_to_skip > 0 && tokens.skip_line() {
                self.lines_to_skip -= 1;
            }
            if self.lines_to_skip == 0
                && self.awaits_header
                && let Some(header) = tokens.next(usize::MAX)?
            {
                self.csv.check_header(header)?;
                self.awaits_header = false;
            }
            while self.lines_to_skip == 0
                && !self.awaits_header
                && most > 0
                && let Some(record) = tokens.next(chunk.stop)?
            {
                visit(record)?;
                most -= 1;
            }
            (self.windows, needs_quoting) = (tokens.windows, tokens.needs_quoting);
            Ok(tokens.position)
        })?;
        if needs_quoting {
            self.quoting = Some(self.csv.quoting_of(&self.file)?);
        }
        Ok(())
    }
}

#[async_trait]
impl Decoder for CsvDecoder {
    fn name(&self) -> &'static str {
        "CSV"
    }

    fn expected_header(&self) -> Option<&OnceLock<Vec<String>>> {
        Some(&self.expected_header)
    }

    async fn fields(
        self: Arc<Self>,
        given: Option<Vec<Field>>,
        sample: Sample<'_>,
    ) -> Result<Vec<Field>> {
        let is_stored = |field: &&Field| field.name != self.malformed.column;
        let names: Option<Vec<_>> = given.as_ref().map(|fields| {
            fields.iter().filter(is_stored).map(|field| field.name.clone()).collect()
        });
        // Spark starts with the largest file too.
        let mut files = sample.files.to_vec();
        files.sort_by_key(|file| std::cmp::Reverse(file.size()));
        let (csv, width, skipped) = (self.clone(), names.as_ref().map(Vec::len), sample.skipped);
        let first = blocking(move || {
            let mut heads = files.iter().map(|file| skipped.excuse(csv.first_record(file, width)));
            heads.find_map(|head| head.map(Option::flatten).transpose()).transpose()
        });
        let first = first.await?.unwrap_or_default();
        self.width.get_or_init(|| width.unwrap_or(first.len()));
        if let Some(fields) = given {
            check_types(self.name(), &fields, |data_type| {
                !data_type.is_nested() && *data_type != DataType::Null
            })?;
            fields.iter().try_for_each(|field| self.values.check(&field.data_type))?;
            if self.enforces_schema == Some(false) {
                self.expected_header.get_or_init(|| names.unwrap_or_default());
            }
            return Ok(fields);
        }
        let names = column_names(&first, self.header, &self.rules);
        self.expected_header.get_or_init(|| first.into_iter().map(|(text, _)| text).collect());
        let types = match self.options.flag("inferSchema", false)? {
            true => self.infer_types(names.len(), &sample).await?,
            false => vec![DataType::String; names.len()],
        };
        Ok(names
            .into_iter()
            .zip(types)
            .map(|(name, data_type)| Field::new(name, data_type))
            .collect())
    }

    async fn cut(
        self: Arc<Self>,
        file: &InputFile,
        sizing: Sizing,
        task: &Task,
    ) -> Result<Vec<Range<u64>>> {
        const ROOM_FOR_HEADER: u64 = 1 << 20;
        if let Some(known) = self.ranges.lock().get(&file.url()) {
            return Ok(known.clone());
        }
        let is_by_lines = self.syntax.multi_line == Some(false) || self.syntax.quote.is_empty();
        let starts_plainly = self.skip_rows == 0 && self.syntax.comment.is_empty();
        if is_by_lines && starts_plainly && sizing.split_bytes >= ROOM_FOR_HEADER {
            return self.input.cut(file, sizing.split_bytes).await;
        }
        // Finding records takes a pass over the file, which is only worth it to busy idle cores.
        let bytes = if file.size() > sizing.core_bytes { sizing.split_bytes } else { u64::MAX };
        match self.input.cut(file, bytes).await? {
            ranges if ranges.len() > 1 => self.find_records(file, ranges, task).await,
            whole => Ok(whole),
        }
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
        let mut out =
            CsvRows::new(&wanted.fields, &wanted.columns, self.values.clone(), &self.malformed)?;
        out.counts_fields |= !self.prunes_columns;
        let mut records = Records::open(self, file, range, Some(out.width))?;
        Ok(Opened::rows(move || {
            if records.is_done() {
                return Ok(None);
            }
            records.feed(out.rows.batch_rows(), |record| out.push(record))?;
            records.window.batch(&mut out.rows).map(Some)
        }))
    }
}
