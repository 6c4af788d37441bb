//! How CREATE TABLE says what a table's files look like: Hive's formats, and buckets.

use sqlparser::parser::Parser;

use super::reader::{Reader, not_allowed};
use crate::error::Result;
use crate::plan::{Buckets, HIVE_FILE_FORMAT, TableSpec};

/// The parts of ROW FORMAT DELIMITED in their order, and the property that each sets.
const DELIMITERS: [(&str, &str); 6] = [
    ("FIELDS TERMINATED BY", "field.delim"),
    ("ESCAPED BY", "escape.delim"),
    // Hive's own spelling.
    ("COLLECTION ITEMS TERMINATED BY", "colelction.delim"),
    ("MAP KEYS TERMINATED BY", "mapkey.delim"),
    ("LINES TERMINATED BY", "line.delim"),
    ("NULL DEFINED AS", "serialization.null.format"),
];

impl Reader<'_> {
    pub fn stored_as(&mut self, table: &mut TableSpec) -> Result<()> {
        if !self.take("INPUTFORMAT") {
            table.options.push((HIVE_FILE_FORMAT.to_owned(), self.word()?));
            return Ok(());
        }
        table.options.push(("inputFormat".to_owned(), self.string()?));
        self.require("OUTPUTFORMAT")?;
        table.options.push(("outputFormat".to_owned(), self.string()?));
        Ok(())
    }

    pub fn row_format(&mut self, table: &mut TableSpec) -> Result<()> {
        if let Some(class) = self.after("SERDE", Self::string)? {
            table.options.push(("serde".to_owned(), class));
            table.serde_properties =
                self.after("WITH SERDEPROPERTIES", Self::pairs)?.unwrap_or_default();
            return Ok(());
        }
        self.require("DELIMITED")?;
        for (phrase, key) in DELIMITERS {
            let Some(value) = self.after(phrase, Self::string)? else { continue };
            match key {
                "line.delim" if value != "\n" => {
                    return Err(not_allowed("LINES TERMINATED BY takes only a line feed."));
                }
                "field.delim" => {
                    table.serde_properties.push(("serialization.format".to_owned(), value.clone()));
                }
                _ => {}
            }
            table.serde_properties.push((key.to_owned(), value));
        }
        Ok(())
    }

    /// What follows CLUSTERED BY.
    pub fn buckets(&mut self) -> Result<Buckets> {
        let columns = self.list(Self::word)?;
        let ascending = |reader: &mut Self| {
            let name = reader.word()?;
            match !reader.take("ASC") && reader.take("DESC") {
                true => Err(not_allowed("A bucket's rows can only be sorted in ascending order.")),
                false => Ok(name),
            }
        };
        let sorted_by = self.after("SORTED BY", |reader| reader.list(ascending))?;
        self.require("INTO")?;
        let count = self.parse(Parser::parse_literal_uint)?.try_into().unwrap_or(i64::MAX);
        self.require("BUCKETS")?;
        Buckets::new(count, columns, sorted_by.unwrap_or_default())
    }
}
