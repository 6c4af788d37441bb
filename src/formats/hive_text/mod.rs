//! The files of Hive's text tables, as its `LazySimpleSerDe` and `OpenCSVSerde` have them. A row is
//! always one line.

mod read;
mod write;

pub use read::HiveTextDecoder;
pub(super) use write::format;

use crate::error::{Error, Result};
use crate::settings::Options;

/// Properties that firesteel lacks, each with the value that changes nothing.
const REFUSED: [(&str, &str); 7] = [
    ("hive.lazysimple.extended_boolean_literal", "false"),
    ("line.delim", "\n"),
    ("serialization.escape.crlf", "false"),
    ("serialization.extend.nesting.levels", "false"),
    ("serialization.last.column.takes.rest", "false"),
    ("skip.footer.line.count", "0"),
    ("timestamp.formats", ""),
];

#[derive(Clone)]
struct Delimiters {
    /// Between a row's fields, and then between the parts of values that lie ever deeper.
    levels: [u8; 8],
    escape: Option<u8>,
    /// Only `OpenCSVSerde` has one. It has no nested values and no nulls.
    quote: Option<u8>,
    null: String,
    header_lines: usize,
}

impl Delimiters {
    fn new(options: &Options) -> Result<Self> {
        for (key, idle) in REFUSED {
            if options.get(key).is_some_and(|value| !value.eq_ignore_ascii_case(idle)) {
                return Err(Error::unsupported(format!("the table property {key}")));
            }
        }
        let is_quoted = options.flag("firesteel.quoted", false)?;
        let byte = |keys: &[&str]| {
            let Some(text) = keys.iter().find_map(|key| options.get(key)) else { return Ok(None) };
            // Hive takes a number for a byte's value, and of other text only the first character.
            let number = text.parse::<i8>().ok().filter(|_| !is_quoted).map(|number| number as u8);
            match number.or(text.bytes().next()) {
                Some(0x80..) => Err(Error::unsupported(format!("a {} that is not ASCII", keys[0]))),
                byte => Ok(byte),
            }
        };
        let (mut levels, mut escape, mut quote) = ([1, 2, 3, 4, 5, 6, 7, 8], None, None);
        if is_quoted {
            levels[0] = byte(&["separatorChar"])?.unwrap_or(b',');
            quote = byte(&["quoteChar"])?.or(Some(b'"'));
            escape = byte(&["escapeChar"])?.or(quote);
        } else {
            let keys: [&[&str]; 3] = [
                &["field.delim", "serialization.format"],
                &["collection.delim", "colelction.delim"],
                &["mapkey.delim"],
            ];
            for (level, keys) in levels.iter_mut().zip(keys) {
                *level = byte(keys)?.unwrap_or(*level);
            }
            escape = byte(&["escape.delim"])?.or(escape);
        }
        Ok(Self {
            levels,
            escape,
            quote,
            null: options.get("serialization.null.format").unwrap_or("\\N").to_owned(),
            header_lines: options.number("skip.header.line.count")?.unwrap_or(0),
        })
    }

    fn at_level(&self, level: usize) -> Result<u8> {
        let too_deep = || Error::unsupported("types that nest so deeply in a Hive text table");
        self.levels.get(level).copied().ok_or_else(too_deep)
    }
}
