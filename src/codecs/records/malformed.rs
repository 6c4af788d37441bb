//! What becomes of a record that cannot be read.

use std::fmt::Display;

use crate::error::{Class, Error, Result};
use crate::plan::{DataType, Field};
use crate::settings::Options;

/// An error, and the position in the text that it is about.
pub struct Fault {
    pub at: usize,
    pub error: Error,
}

impl Fault {
    pub fn loss(at: usize, message: impl Display) -> Self {
        Self { at, error: Error::DataLoss(message.to_string()) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// No mode was given: stop wherever Spark would lose something.
    Lossless,
    Permissive,
    DropMalformed,
    FailFast,
}

#[derive(Clone)]
pub struct Malformed {
    pub mode: Mode,
    /// The name of the column that holds the text of malformed records.
    pub column: String,
}

impl Malformed {
    /// As in Spark, an unknown mode counts as none.
    pub fn new(options: &Options, default: Mode) -> Self {
        let mode = match options.text("mode").map(str::to_uppercase).as_deref() {
            Some("PERMISSIVE") => Mode::Permissive,
            Some("DROPMALFORMED") => Mode::DropMalformed,
            Some("FAILFAST") => Mode::FailFast,
            _ => default,
        };
        let column = options.get("columnNameOfCorruptRecord").unwrap_or("_corrupt_record");
        Self { mode, column: column.to_owned() }
    }

    /// A schema with a column for malformed records asks to keep them there.
    pub fn for_schema(&self, fields: &[Field]) -> Result<Self> {
        match fields.iter().find(|field| field.name == self.column) {
            Some(Field { name, data_type, .. }) if *data_type != DataType::String => {
                let message = format!(
                    "The column `{name}` holds malformed records, so it must be a STRING, not {}.",
                    data_type.sql()
                );
                Err(Class::Analysis.error("INVALID_CORRUPT_RECORD_TYPE", message))
            }
            Some(_) if self.mode == Mode::Lossless => {
                Ok(Self { mode: Mode::Permissive, ..self.clone() })
            }
            _ => Ok(self.clone()),
        }
    }

    /// Fails if the mode stops at malformed records. `fix` is the likeliest way to read this one.
    pub fn tolerate(
        &self,
        at: usize,
        explain: impl FnOnce() -> (String, &'static str),
    ) -> Result<(), Fault> {
        if matches!(self.mode, Mode::Permissive | Mode::DropMalformed) {
            return Ok(());
        }
        let (problem, fix) = explain();
        let error = match self.mode {
            Mode::FailFast => Class::Runtime.error(
                "MALFORMED_RECORD_IN_PARSING.WITHOUT_SUGGESTION",
                format!("{problem}, and the option mode is FAILFAST. {fix}."),
            ),
            _ => Error::DataLoss(format!(
                "{problem}. {fix}, or set the option mode to PERMISSIVE to carry on without what \
                 cannot be read, or to DROPMALFORMED to skip such records."
            )),
        };
        Err(Fault { at, error })
    }
}

/// The start of a text, for a message.
pub fn excerpt(text: &str) -> String {
    let shown = |text: &str| text.replace('\n', "\\n").replace('\r', "\\r").replace('\t', "\\t");
    match text.char_indices().nth(80) {
        Some((end, _)) => format!("{}...", shown(&text[..end])),
        None => shown(text),
    }
}
