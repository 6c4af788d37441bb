//! The first records of a file: they name the columns, and show how it is quoted and whether the
//! options fit it.

use std::collections::HashMap;

use super::read::CsvDecoder;
use crate::codecs::csv::{Quoting, Tokenizer};
use crate::codecs::records::{Fault, Mode, excerpt};
use crate::error::Result;
use crate::formats::text_file::{Chunk, Window};
use crate::functions::Rules;
use crate::storage::InputFile;

const HEAD_BYTES: u64 = 64 << 10;
const HEAD_RECORDS: usize = 50;
/// How far a file is searched for a value that shows how it is quoted.
const QUOTING_BYTES: u64 = 16 << 20;

/// A field's text, and whether it is a null.
type Cell = (String, bool);

struct Line {
    start: usize,
    cells: Vec<Cell>,
}

impl Line {
    /// The number of fields up to the last that holds anything.
    fn reach(&self) -> usize {
        self.cells.iter().rposition(|(text, _)| !text.is_empty()).map_or(0, |last| last + 1)
    }

    /// Whether the first line has words above another's numbers.
    fn heads(lines: &[Self]) -> bool {
        let has_number =
            |line: &Self| line.cells.iter().any(|(text, _)| text.parse::<f64>().is_ok());
        matches!(lines, [first, rest @ ..] if first.could_be_header() && rest.iter().any(has_number))
    }

    fn filled(&self) -> usize {
        self.cells.iter().filter(|(text, _)| !text.is_empty()).count()
    }

    fn could_be_header(&self) -> bool {
        self.cells.iter().all(|(text, _)| text.contains(char::is_alphabetic))
    }
}

fn have_one_width(lines: &[Line]) -> bool {
    lines.iter().all(|line| line.cells.len() == lines[0].cells.len())
}

impl CsvDecoder {
    /// `width` is the number of columns in the user's schema.
    pub(super) fn first_record(
        &self,
        file: &InputFile,
        width: Option<usize>,
    ) -> Result<Option<Vec<Cell>>> {
        let first = self.first_record_in(Quoting::Spark, file, width)?;
        // Only a backslash is worth the search for the file's way of quoting.
        match self.header && first.iter().flatten().any(|(name, _)| name.contains('\\')) {
            true => self.first_record_in(self.quoting_of(file)?, file, width),
            false => Ok(first),
        }
    }

    fn first_record_in(
        &self,
        quoting: Quoting,
        file: &InputFile,
        width: Option<usize>,
    ) -> Result<Option<Vec<Cell>>> {
        let (mut window, mut first) = (Window::open(file, 0..HEAD_BYTES, &self.input)?, None);
        window.chunk_bytes = HEAD_BYTES as usize;
        while first.is_none() && !window.is_at_file_end() {
            window.feed(|chunk| {
                let mut tokens = Tokenizer::new(&self.syntax, chunk.text, chunk.last);
                (tokens.table, tokens.quoting) = (Some(self.table(file, width)), Some(quoting));
                let (lines, fault) = self.head(tokens);
                self.check_separator(&lines, &chunk, width)?;
                self.check_title(&lines, &chunk, width)?;
                match (lines.into_iter().next(), fault) {
                    (Some(line), _) => first = Some(line.cells),
                    (None, Some(fault)) => return Err(fault),
                    (None, None) => {}
                }
                Ok(if chunk.last || first.is_some() { chunk.text.len() } else { 0 })
            })?;
        }
        Ok(first)
    }

    /// The way of quoting that the start of a file shows, or else Spark's. Every range of the
    /// file gets the same answer.
    pub(super) fn quoting_of(&self, file: &InputFile) -> Result<Quoting> {
        if let Some(known) = self.quotings.lock().get(&file.url()) {
            return Ok(*known);
        }
        let mut window = Window::open(file, 0..QUOTING_BYTES, &self.input)?;
        let (syntax, mut found) = (self.syntax.clone().tolerant(), None);
        let mut lines_to_skip = self.skip_rows;
        while found.is_none() && !window.is_done() && window.position < QUOTING_BYTES {
            window.feed(|chunk| {
                let mut tokens = Tokenizer::new(&syntax, chunk.text, chunk.last);
                while lines_to_skip > 0 && tokens.skip_line() {
                    lines_to_skip -= 1;
                }
                while lines_to_skip == 0 && tokens.next(usize::MAX)?.is_some() {}
                found = tokens.evidence.quoting();
                Ok(tokens.position)
            })?;
        }
        let quoting = found.unwrap_or(Quoting::Spark);
        self.quotings.lock().insert(file.url(), quoting);
        Ok(quoting)
    }

    /// The first records, and the error that ended them early.
    fn head(&self, mut tokens: Tokenizer) -> (Vec<Line>, Option<Fault>) {
        let mut lines = Vec::new();
        let is_past_title = (0..self.skip_rows).all(|_| tokens.skip_line());
        while is_past_title && lines.len() < HEAD_RECORDS {
            match tokens.next(usize::MAX) {
                Ok(Some(record)) => {
                    let cell = |at| (record.text(at).to_owned(), record.value(at).is_none());
                    lines.push(Line {
                        start: record.start,
                        cells: (0..record.width()).map(cell).collect(),
                    });
                }
                end => return (lines, end.err()),
            }
        }
        (lines, None)
    }

    /// Stops if the options name no separator, and another than the comma cuts every record alike.
    fn check_separator(
        &self,
        lines: &[Line],
        chunk: &Chunk,
        width: Option<usize>,
    ) -> Result<(), Fault> {
        let first_line = chunk.text.lines().next().unwrap_or_default();
        if let Some(named) = first_line.strip_prefix("sep=").filter(|named| named.len() == 1)
            && self.options.get("skipRows").is_none()
            && self.header
        {
            let fix = format!("Set the option sep to '{}' and skipRows to 1", excerpt(named));
            return Err(Fault::loss(0, format!("The first line names the separator. {fix}.")));
        }
        if self.options.get("sep").or(self.options.get("delimiter")).is_some() || width == Some(1) {
            return Ok(());
        }
        let by_commas = lines.first().map_or(1, |line| line.cells.len());
        if by_commas > 1 && have_one_width(lines) && (!self.header || width == Some(by_commas)) {
            return Ok(());
        }
        for candidate in [";", "\t", "|"] {
            let mut syntax = self.syntax.clone();
            syntax.separator = candidate.into();
            let (others, _) = self.head(Tokenizer::new(&syntax, chunk.text, chunk.last));
            if let Some(table) = self.table_start(&others, by_commas, width) {
                let shown = excerpt(candidate);
                let message = format!(
                    "The columns seem to be separated by '{shown}', not by commas. Set the option \
                     sep to '{shown}', or to ',' to read the file as it is."
                );
                return Err(Fault::loss(table, message));
            }
        }
        Ok(())
    }

    /// Where the table starts that these records form, if it is wider than commas make it.
    fn table_start(&self, lines: &[Line], by_commas: usize, width: Option<usize>) -> Option<usize> {
        let title = lines.iter().position(|line| line.cells.len() > 1)?;
        let (first, table) = (&lines[title], &lines[title..]);
        let alike = table.iter().filter(|line| line.cells.len() == first.cells.len()).count();
        let is_table = match (title, self.header) {
            (0, true) => alike == table.len() || (by_commas == 1 && alike > table.len() / 2),
            (0, false) => alike == table.len() && (alike > 1 || width.is_some()),
            (_, true) => alike == table.len() && Line::heads(table),
            (_, false) => false,
        };
        (is_table && first.cells.len() > by_commas).then_some(first.start)
    }

    /// Stops if what would be taken for the header, or would set the number of columns, is a title.
    fn check_title(
        &self,
        lines: &[Line],
        chunk: &Chunk,
        width: Option<usize>,
    ) -> Result<(), Fault> {
        let Some(first) = lines.first().filter(|_| self.options.get("skipRows").is_none()) else {
            return Ok(());
        };
        let widest = lines.iter().map(Line::reach).max().unwrap_or(0);
        let is_full = |line: &Line| line.reach() == widest && 2 * line.filled() > widest;
        let Some(table) = lines.iter().position(is_full).filter(|at| *at > 0) else {
            return Ok(());
        };
        // One long record among short ones is only that.
        let is_table =
            lines.len() > table + 1 && lines[table..].iter().all(|line| line.cells.len() >= widest);
        let is_lone =
            self.header && first.reach() <= 1 && width != Some(1) && lines[table].could_be_header();
        let is_title = match first.cells.len() {
            // Headings over groups of columns, or a note of several cells.
            _ if self.header
                && width.is_none()
                && first.filled() + 2 <= widest
                && Line::heads(&lines[table..]) =>
            {
                true
            }
            // A spreadsheet pads a title to the table's width.
            padded if padded >= widest => {
                is_lone && (padded > 2 || first.cells[0].0.contains(' ') || first.reach() == 0)
            }
            _ if width.is_none() && self.malformed.mode == Mode::Lossless => {
                (table == 1 && first.cells.len() == 1)
                    || (is_table && lines[table].could_be_header())
            }
            _ => is_lone && is_table,
        };
        if !is_title {
            return Ok(());
        }
        let (mut above, mut skip) = (&chunk.text.as_bytes()[..lines[table].start], 0);
        while let Some((_, length)) = self.syntax.line_end.first_line(above, false) {
            (above, skip) = (&above[length..], skip + 1);
        }
        let (shown, line) = (excerpt(&first.cells[0].0), skip + 1);
        let message = format!(
            "The first record, '{shown}', fills {} of the {widest} columns that line {line} has. If \
             it is a title, set the option skipRows to {skip}. If it is not, set skipRows to 0, and \
             to keep every column give a schema, or to drop some set the option mode to PERMISSIVE.",
            first.filled()
        );
        Err(Fault::loss(first.start, message))
    }
}

/// What two names have in common if they count as the same.
fn name_key(name: &str, rules: &Rules) -> String {
    if rules.case_sensitive { name.to_owned() } else { name.to_lowercase() }
}

/// A blank name becomes `_c` and its position, and a repeated one is followed by its position.
pub fn column_names(first: &[Cell], is_header: bool, rules: &Rules) -> Vec<String> {
    let mut counts = HashMap::<_, usize>::new();
    first.iter().for_each(|(text, _)| *counts.entry(name_key(text, rules)).or_default() += 1);
    let name = |(position, (text, is_null)): (usize, &Cell)| {
        if !is_header || *is_null || text.is_empty() {
            format!("_c{position}")
        } else if counts[&name_key(text, rules)] > 1 {
            format!("{text}{position}")
        } else {
            text.clone()
        }
    };
    first.iter().enumerate().map(name).collect()
}
