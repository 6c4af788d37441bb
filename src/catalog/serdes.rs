//! Hive's names for formats, and how firesteel reads and writes each.

use super::Properties;
use crate::error::{Error, Result};
use crate::formats::HIVE_TEXT;
use crate::plan::HiveFormat;

pub const LAZY_SIMPLE: &str = "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe";
pub const OPEN_CSV: &str = "org.apache.hadoop.hive.serde2.OpenCSVSerde";
/// Marks a table whose files are buckets by Hive's hash. Its value names their columns.
pub const HIVE_BUCKETS: &str = "firesteel.hiveBuckets";

struct Storage {
    names: &'static [&'static str],
    format: &'static str,
    serde: &'static str,
    input_format: &'static str,
    output_format: &'static str,
}

const TEXT: Storage = Storage {
    names: &["textfile"],
    format: HIVE_TEXT,
    serde: LAZY_SIMPLE,
    input_format: "org.apache.hadoop.mapred.TextInputFormat",
    output_format: "org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat",
};

const STORAGES: [Storage; 5] = [
    Storage {
        names: &["parquet", "parquetfile"],
        format: "parquet",
        serde: "org.apache.hadoop.hive.ql.io.parquet.serde.ParquetHiveSerDe",
        input_format: "org.apache.hadoop.hive.ql.io.parquet.MapredParquetInputFormat",
        output_format: "org.apache.hadoop.hive.ql.io.parquet.MapredParquetOutputFormat",
    },
    Storage {
        names: &["orc", "orcfile"],
        format: "orc",
        serde: "org.apache.hadoop.hive.ql.io.orc.OrcSerde",
        input_format: "org.apache.hadoop.hive.ql.io.orc.OrcInputFormat",
        output_format: "org.apache.hadoop.hive.ql.io.orc.OrcOutputFormat",
    },
    Storage {
        names: &["avro", "avrofile"],
        format: "avro",
        serde: "org.apache.hadoop.hive.serde2.avro.AvroSerDe",
        input_format: "org.apache.hadoop.hive.ql.io.avro.AvroContainerInputFormat",
        output_format: "org.apache.hadoop.hive.ql.io.avro.AvroContainerOutputFormat",
    },
    TEXT,
    Storage { names: &[], serde: OPEN_CSV, ..TEXT },
];

/// How the keys start of the properties that Hive's text SerDes read.
const FOR_TEXT: [&str; 13] = [
    "colelction.delim",
    "collection.delim",
    "escape.delim",
    "escapechar",
    "field.delim",
    "hive.lazysimple.",
    "line.delim",
    "mapkey.delim",
    "quotechar",
    "separatorchar",
    "serialization.",
    "skip.",
    "timestamp.formats",
];

/// The classes that `STORED AS name` stands for.
pub fn stored_as(name: &str) -> Result<HiveFormat> {
    let lower = name.to_lowercase();
    let found = STORAGES.iter().find(|storage| storage.names.contains(&lower.as_str()));
    let storage = found.ok_or_else(|| {
        Error::unsupported(format!(
            "a Hive table that is STORED AS {}. Use PARQUET, ORC, AVRO or TEXTFILE",
            name.to_uppercase()
        ))
    })?;
    Ok(HiveFormat {
        serde: storage.serde.to_owned(),
        input_format: storage.input_format.to_owned(),
        output_format: storage.output_format.to_owned(),
        properties: Properties::new(),
    })
}

/// The SerDe that usually goes with an input format.
pub fn for_input(class: &str) -> Option<String> {
    STORAGES.iter().find(|it| it.input_format == class).map(|it| it.serde.to_owned())
}

/// The format and the options for the files of a Hive table with these TBLPROPERTIES.
pub fn reading(
    hive: &HiveFormat,
    properties: &Properties,
) -> Result<(String, Vec<(String, String)>)> {
    let storage = STORAGES.iter().find(|storage| storage.serde == hive.serde);
    let storage = storage.ok_or_else(|| Error::unsupported(format!("the SerDe {}", hive.serde)))?;
    if hive.input_format != storage.input_format {
        let (input, serde) = (&hive.input_format, &hive.serde);
        return Err(Error::unsupported(format!("the input format {input} with the SerDe {serde}")));
    }
    if hive.output_format != storage.output_format {
        let (output, serde) = (&hive.output_format, &hive.serde);
        return Err(Error::unsupported(format!(
            "the output format {output} with the SerDe {serde}"
        )));
    }
    // As in Hive, the table's properties beat the SerDe's.
    let mut options = Vec::new();
    for (key, value) in hive.properties.iter().chain(properties) {
        let option = option_for(storage.format, &key.to_lowercase(), value)?;
        options.extend(option.map(|option| (option, value.clone())));
    }
    if hive.serde == OPEN_CSV {
        options.push(("firesteel.quoted".to_owned(), "true".to_owned()));
    }
    // Hive overwrites a table partition by partition, whatever the session's setting.
    options.push(("partitionOverwriteMode".to_owned(), "dynamic".to_owned()));
    Ok((storage.format.to_owned(), options))
}

/// The option that a property is to the format, unless it is only a note.
fn option_for(format: &str, key: &str, value: &str) -> Result<Option<String>> {
    let option = match (format, key) {
        (HIVE_TEXT, "serialization.encoding") => "encoding",
        (HIVE_TEXT, "mode") => key,
        (HIVE_TEXT, _) if FOR_TEXT.iter().any(|start| key.starts_with(start)) => key,
        (_, "skip.header.line.count" | "skip.footer.line.count") if value.trim() != "0" => {
            return Err(Error::unsupported(format!("the property {key} of a table in {format}")));
        }
        ("parquet", "parquet.column.index.access") if !value.eq_ignore_ascii_case("false") => {
            return Err(Error::unsupported(format!("the table property {key}")));
        }
        ("parquet" | "orc", "compression") => key,
        ("parquet", _) if key.starts_with("parquet.") => key,
        ("orc", _) if key.starts_with("orc.") => key,
        ("avro", "avro.schema.literal") => "avroSchema",
        ("avro", "avro.schema.url") => "avroSchemaUrl",
        _ => return Ok(None),
    };
    Ok(Some(option.to_owned()))
}
