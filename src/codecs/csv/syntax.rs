//! The options that decide how text is cut into records and fields.

use super::dialect::{character, separator};
use crate::codecs::records::LineEnd;
use crate::error::{Error, Result};
use crate::settings::{Known, Options};

/// A quote that is not closed within this is taken never to be, so that one stray quote does not
/// draw a whole file into memory.
const MAX_QUOTED_BYTES: usize = 64 << 20;

/// Spark's ways with a quote that neither is escaped nor ends its field.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum StrayQuotes {
    StopAtDelimiter,
    StopAtClosingQuote,
    SkipValue,
    RaiseError,
}

#[derive(Clone)]
pub struct CsvSyntax {
    pub separator: Vec<u8>,
    pub line_end: LineEnd,
    /// These four are empty when they are switched off.
    pub quote: Vec<u8>,
    pub(super) escape: Vec<u8>,
    pub(super) escape_of_escape: Vec<u8>,
    pub comment: Vec<u8>,
    /// Whether `""` inside quotes is a quote.
    pub(super) doubles_quotes: bool,
    /// Whether the options leave open if backslashes are escapes or plain text.
    pub(super) detects_quoting: bool,
    /// Unless this is given, quotes may hold line breaks as long as they are closed properly.
    pub multi_line: Option<bool>,
    /// Without this, such quotes are an error.
    pub(super) stray_quotes: Option<StrayQuotes>,
    pub(super) trim_start: bool,
    pub(super) trim_end: bool,
    pub(super) null: String,
    /// What `""` stands for.
    pub(super) empty: String,
    pub(super) max_columns: usize,
    pub(super) max_chars: Option<usize>,
}

impl CsvSyntax {
    pub fn new(options: &Options) -> Result<Self> {
        Known::Csv.check(options.iter())?;
        let optional = |key, default: &[u8]| {
            character(options, key, default).map(|one| if one == [0] { Vec::new() } else { one })
        };
        let (quote, escape) = (optional("quote", b"\"")?, optional("escape", b"\\")?);
        let stray_quotes = |name: &str| match name.to_uppercase().as_str() {
            "STOP_AT_DELIMITER" => Ok(StrayQuotes::StopAtDelimiter),
            "STOP_AT_CLOSING_QUOTE" => Ok(StrayQuotes::StopAtClosingQuote),
            "BACK_TO_DELIMITER" => {
                Err(Error::unsupported("unescapedQuoteHandling=BACK_TO_DELIMITER"))
            }
            "SKIP_VALUE" => Ok(StrayQuotes::SkipValue),
            "RAISE_ERROR" => Ok(StrayQuotes::RaiseError),
            _ => Err(Error::argument(format!(
                "The option unescapedQuoteHandling must be STOP_AT_DELIMITER, \
                 STOP_AT_CLOSING_QUOTE, SKIP_VALUE or RAISE_ERROR, not '{name}'."
            ))),
        };
        let multi_line = options.get("multiLine").map(|_| options.flag("multiLine", false));
        let max_chars = options.number::<i64>("maxCharsPerColumn")?;
        Ok(Self {
            separator: separator(options)?,
            line_end: LineEnd::new(options)?,
            escape_of_escape: optional("charToEscapeQuoteEscaping", &escape)?,
            comment: optional("comment", b"")?,
            doubles_quotes: options.get("escape").is_none() || escape == quote,
            detects_quoting: escape != quote
                && options.get("escape").or(options.get("charToEscapeQuoteEscaping")).is_none(),
            escape: if escape == quote { Vec::new() } else { escape },
            quote,
            multi_line: multi_line.transpose()?,
            stray_quotes: options.get("unescapedQuoteHandling").map(stray_quotes).transpose()?,
            trim_start: options.flag("ignoreLeadingWhiteSpace", false)?,
            trim_end: options.flag("ignoreTrailingWhiteSpace", false)?,
            null: options.get("nullValue").unwrap_or("").to_owned(),
            empty: options.get("emptyValue").unwrap_or("").to_owned(),
            max_columns: options.number("maxColumns")?.unwrap_or(20480),
            max_chars: max_chars.and_then(|limit| limit.try_into().ok()),
        })
    }

    /// Reads broken quoting as Spark does by default, instead of stopping at it.
    pub fn tolerant(self) -> Self {
        Self { stray_quotes: self.stray_quotes.or(Some(StrayQuotes::StopAtDelimiter)), ..self }
    }

    /// For a text that is one record, whatever it holds.
    pub fn for_one_record(self) -> Self {
        let line_end = LineEnd(Some('\u{ffff}'.into()));
        Self { line_end, multi_line: Some(true), ..self.tolerant() }
    }

    pub(super) fn max_quoted_bytes(&self) -> usize {
        MAX_QUOTED_BYTES.max(self.max_chars.unwrap_or(0).saturating_mul(4))
    }
}
