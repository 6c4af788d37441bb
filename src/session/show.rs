//! The table that `show` prints.

use super::{Frame, Table};
use crate::error::Result;
use crate::events::Job;
use crate::plan::Step;
use crate::values::text::{Style, value_text};
use crate::values::time::Zone;

const MIN_WIDTH: usize = 3;

pub struct ShowOptions {
    pub rows: usize,
    /// The most characters in a cell, or 0 for no limit.
    pub truncate: usize,
    pub vertical: bool,
}

/// The first rows, as text.
pub struct Cells {
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
    pub has_more: bool,
}

impl Frame {
    pub async fn cells(&self, most: usize, truncate: usize, job: &Job) -> Result<Cells> {
        let one_more = i64::try_from(most).unwrap_or(i64::MAX).saturating_add(1);
        let table = self.then(Step::Limit(one_more), job).await?.collect(job).await?;
        let header = table.fields.iter().map(|field| escape(&field.name)).collect();
        let mut rows = texts(&table, truncate, &self.session.configuration().context.rules.zone);
        let has_more = rows.len() > most;
        rows.truncate(most);
        Ok(Cells { header, rows, has_more })
    }

    pub async fn show(&self, options: &ShowOptions, job: &Job) -> Result<String> {
        let Cells { header, rows, has_more } =
            self.cells(options.rows, options.truncate, job).await?;
        let mut text = if options.vertical {
            vertical(&header, &rows)
        } else {
            grid(&header, &rows, options.truncate > 0)
        };
        if options.vertical && rows.is_empty() {
            text += "(0 rows)";
        } else if has_more {
            text += &format!(
                "only showing top {} row{}",
                options.rows,
                if options.rows == 1 { "" } else { "s" }
            );
        }
        Ok(text)
    }
}

fn texts(table: &Table, truncate: usize, zone: &Zone) -> Vec<Vec<String>> {
    let rows =
        table.batches.iter().flat_map(|batch| (0..batch.num_rows()).map(move |row| (batch, row)));
    rows.map(|(batch, row)| {
        let columns = batch.columns().iter().zip(&table.fields);
        columns
            .map(|(column, field)| {
                shorten(
                    escape(&value_text(column, row, &field.data_type, Style::Show, zone)),
                    truncate,
                )
            })
            .collect()
    })
    .collect()
}

fn escape(text: &str) -> String {
    const ESCAPES: [(char, &str); 7] = [
        ('\n', r"\n"),
        ('\r', r"\r"),
        ('\t', r"\t"),
        ('\u{c}', r"\f"),
        ('\u{8}', r"\b"),
        ('\u{b}', r"\v"),
        ('\u{7}', r"\a"),
    ];
    ESCAPES.iter().fold(text.to_owned(), |text, (control, spelt)| text.replace(*control, spelt))
}

/// Lengths are Java's, in UTF-16 units.
fn shorten(text: String, limit: usize) -> String {
    let units: Vec<_> = text.encode_utf16().take(limit.saturating_add(1)).collect();
    match limit {
        _ if limit == 0 || units.len() <= limit => text,
        ..4 => String::from_utf16_lossy(&units[..limit]),
        _ => String::from_utf16_lossy(&units[..limit - 3]) + "...",
    }
}

/// Spark counts East Asian characters as two columns.
fn width(text: &str) -> usize {
    let is_wide = |unit: &u16| matches!(unit, 0x1100..=0x115F | 0x2E80..=0xA4CF | 0xAC00..=0xD7A3 | 0xF900..=0xFAFF | 0xFE10..=0xFE19 | 0xFE30..=0xFE6F | 0xFF00..=0xFF60 | 0xFFE0..=0xFFE6);
    text.encode_utf16().map(|unit| 1 + usize::from(is_wide(&unit))).sum()
}

fn widest<'a>(cells: impl Iterator<Item = &'a String>) -> usize {
    cells.map(|cell| width(cell)).fold(MIN_WIDTH, usize::max)
}

fn pad(text: &str, to: usize, right_aligned: bool) -> String {
    let padding = " ".repeat(to - width(text));
    if right_aligned { padding + text } else { format!("{text}{padding}") }
}

fn grid(header: &[String], rows: &[Vec<String>], right_aligned: bool) -> String {
    let widths: Vec<_> = (0..header.len())
        .map(|column| widest(rows.iter().map(|row| &row[column]).chain([&header[column]])))
        .collect();
    let rule = format!(
        "+{}+\n",
        widths.iter().map(|width| "-".repeat(*width)).collect::<Vec<_>>().join("+")
    );
    let line = |cells: &[String]| {
        let cells = cells.iter().zip(&widths).map(|(cell, width)| pad(cell, *width, right_aligned));
        format!("|{}|\n", cells.collect::<Vec<_>>().join("|"))
    };
    format!(
        "{rule}{}{rule}{}{rule}",
        line(header),
        rows.iter().map(|row| line(row)).collect::<String>()
    )
}

fn vertical(header: &[String], rows: &[Vec<String>]) -> String {
    let (names, values) = (widest(header.iter()), widest(rows.iter().flatten()));
    let mut text = String::new();
    for (number, row) in rows.iter().enumerate() {
        let title = format!("-RECORD {number}");
        text +=
            &format!("{title}{}\n", "-".repeat((names + values + 5).saturating_sub(title.len())));
        for (name, value) in header.iter().zip(row) {
            text += &format!(" {} | {} \n", pad(name, names, false), pad(value, values, false));
        }
    }
    text
}
