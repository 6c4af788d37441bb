//! Tables that are STORED AS a format of Hive's.

use crate::catalog::{Table, serdes};
use crate::error::{Error, Result};
use crate::plan::{HIVE_FILE_FORMAT, HiveFormat};
use crate::settings::Options;

/// The options of `format("hive")` that stand for a SerDe's properties.
const DELIMITERS: [(&str, &str); 5] = [
    ("fieldDelim", "field.delim"),
    ("escapeDelim", "escape.delim"),
    ("collectionDelim", "colelction.delim"),
    ("mapkeyDelim", "mapkey.delim"),
    ("lineDelim", "line.delim"),
];

/// Makes a new table Hive's, by those of its options that name a format.
pub(super) fn store_as_hive(
    table: &mut Table,
    serde_properties: Vec<(String, String)>,
    hadoop: &Options,
) -> Result<()> {
    if table.buckets.is_some() {
        return Err(Error::unsupported("buckets in a Hive table. Create it with USING"));
    }
    let mut take = |wanted: &str| {
        let found = table.options.extract_if(.., |(key, _)| key.eq_ignore_ascii_case(wanted));
        found.last().map(|(_, value)| value)
    };
    let named = take(HIVE_FILE_FORMAT);
    let usual = named.as_deref().or(hadoop.text("hive.default.fileformat"));
    let usual = serdes::stored_as(usual.unwrap_or("textfile"))?;
    let (serde, input_format) = (take("serde"), take("inputFormat"));
    let mut hive = HiveFormat {
        serde: serde.or_else(|| serdes::for_input(input_format.as_ref()?)).unwrap_or(usual.serde),
        input_format: input_format.unwrap_or(usual.input_format),
        output_format: take("outputFormat").unwrap_or(usual.output_format),
        properties: serde_properties.into_iter().collect(),
    };
    for (option, key) in DELIMITERS {
        hive.properties.extend(take(option).map(|value| (key.to_owned(), value)));
    }
    // As in Spark, the other options are the SerDe's too, which is where a metastore keeps them.
    let is_stored = |(key, _): &&(String, String)| !key.to_lowercase().starts_with("fs.");
    hive.properties.extend(table.options.iter().filter(is_stored).cloned());
    change_hive_format(table, |table| table.hive = Some(hive))
}

/// Makes a change, and then has a Hive table's format and options follow its SerDe and properties.
pub fn change_hive_format(table: &mut Table, change: impl FnOnce(&mut Table)) -> Result<()> {
    let reading = |table: &Table| {
        table.hive.as_ref().map(|hive| serdes::reading(hive, &table.properties)).transpose()
    };
    if let Some((_, old)) = reading(table)? {
        table.options.retain(|option| !old.contains(option));
    }
    change(table);
    if let Some((format, options)) = reading(table)? {
        table.format = format;
        table.options.extend(options);
    }
    Ok(())
}
