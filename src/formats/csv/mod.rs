//! Writing CSV. The bytes are Spark's, except where Spark would lose something: `docs/files.md`
//! lists those cases.

mod charset;
mod dialect;
mod object_ids;
mod write;

use std::sync::Arc;

use super::compression::Codec;
use super::{Encoder, Format};
use crate::error::{Error, Result};
use crate::functions::Rules;
use crate::functions::text::TimePatterns;
use crate::functions::time::{Pattern, Zone};
use crate::plan::Field;
use crate::settings::{Options, Settings};
use charset::Charset;
use dialect::Dialect;

pub struct Csv {
    fields: Vec<Field>,
    dialect: Dialect,
    header: bool,
    patterns: TimePatterns,
    zone: Zone,
    charset: Charset,
    codec: Option<Codec>,
    extension: String,
}

impl Csv {
    pub fn new(fields: &[Field], options: &Options, settings: &Settings) -> Result<Self> {
        let pattern = |key| options.get(key).map(Pattern::parse).transpose();
        let patterns = TimePatterns {
            date: pattern("dateFormat")?.map(|pattern| pattern.without_zone(false)).transpose()?,
            timestamp: pattern("timestampFormat")?,
            timestamp_ntz: pattern("timestampNTZFormat")?
                .map(|pattern| pattern.without_zone(true))
                .transpose()?,
        };
        let uses_words = [&patterns.date, &patterns.timestamp, &patterns.timestamp_ntz]
            .into_iter()
            .flatten()
            .any(Pattern::has_words);
        if let Some(locale) =
            options.text("locale").filter(|locale| uses_words && !matches!(*locale, "en" | "en-US"))
        {
            return Err(Error::unsupported(format!(
                "names of months and days in the locale {locale}"
            )));
        }
        let extension = options.get("extension").unwrap_or("csv");
        if extension.is_empty() || !extension.chars().all(char::is_alphanumeric) {
            return Err(Error::argument(format!(
                "The option extension must be letters, such as tsv, not '{extension}'."
            )));
        }
        Ok(Self {
            fields: fields
                .iter()
                .map(|field| Field::new(&field.name, object_ids::type_as_hex(&field.data_type)))
                .collect(),
            dialect: Dialect::new(options)?,
            header: options.flag("header", false)?,
            patterns,
            zone: options
                .get("timeZone")
                .map_or_else(|| Ok(Rules::new(settings)?.zone), Zone::parse)?,
            charset: Charset::named(
                options.get("encoding").or(options.get("charset")).unwrap_or("UTF-8"),
            )?,
            codec: Codec::from_options(options)?,
            extension: extension.to_owned(),
        })
    }
}

impl Format for Csv {
    fn extension(&self) -> String {
        format!(".{}{}", self.extension, self.codec.map_or("", Codec::suffix))
    }

    fn encoder(self: Arc<Self>) -> Result<Box<dyn Encoder>> {
        let codec = self.codec;
        let encoder = Box::new(write::CsvEncoder::new(self));
        match codec {
            Some(codec) => codec.around(encoder),
            None => Ok(encoder),
        }
    }
}
