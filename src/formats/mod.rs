//! File formats, the source that reads their files and the sink that writes them.

mod avro;
mod csv;
mod hadoop_blocks;
mod hive_text;
mod json;
mod orc;
mod parquet;
mod partitions;
mod sink;
mod source;
mod stored;
mod summary;
mod text;
mod text_file;
mod whole_files;
mod write;
mod writer;
mod xml;

use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::RecordBatch;

use partitions::Layout;
pub use partitions::{ListedPartitions, partition_folder, partition_of, partition_values};
use serde::{Deserialize, Serialize};
pub use sink::FileSink;
pub use source::{
    Bounds, FileColumn, FileRows, Files, LoggedFile, RowMask, blocking, by_name, may_hold,
};
use source::{Decoder, FileSource};
pub use stored::{FIELD_ID_KEY, STORED_NAME_KEY};
pub use summary::{Bound, FileSummary, LeafSummary};
pub use write::FileWrite;

use crate::error::{Class, Error, Result};
use crate::functions::Rules;
use crate::io::Task;
use crate::plan::{DataType, Field, ReadRequest};
use crate::settings::{CASE_SENSITIVE, Known, Options, Settings, TIME_ZONE};

/// A format with its options read and checked against the columns.
pub trait Format: Send + Sync {
    /// What follows `-c000` in a file's name.
    fn extension(&self) -> String;

    /// Whether files are named `part-00000` and so on, with one even for an empty partition.
    fn has_hadoop_names(&self) -> bool {
        false
    }

    fn encoder(self: Arc<Self>) -> Result<Box<dyn Encoder>>;
}

/// Turns batches into the bytes of one file.
pub trait Encoder: Send {
    /// Appends to `out` whatever bytes are ready.
    fn encode(&mut self, batch: &RecordBatch, out: &mut Vec<u8>) -> Result<()>;

    /// The bytes held back in memory.
    fn buffered(&self) -> usize {
        0
    }

    /// What the format knows of all the values. It may append to `out`, and no rows may follow.
    fn summarize(&mut self, _out: &mut Vec<u8>) -> Result<Vec<LeafSummary>> {
        Ok(Vec::new())
    }

    fn finish(self: Box<Self>, out: &mut Vec<u8>) -> Result<()>;
}

/// The format that an RDD is saved in.
const PART_FILES: &str = "firesteel.parts";
/// The format of Hive's text tables, whose options are the properties of their SerDe.
pub const HIVE_TEXT: &str = "firesteel.hive";

/// Options, and the settings that give their defaults in every format.
const SETTINGS: &[(&str, &str)] = &[
    ("columnNameOfCorruptRecord", "spark.sql.columnNameOfCorruptRecord"),
    ("ignoreCorruptFiles", "spark.sql.files.ignoreCorruptFiles"),
    ("ignoreInvalidPartitionPaths", "spark.sql.files.ignoreInvalidPartitionPaths"),
    ("ignoreMissingFiles", "spark.sql.files.ignoreMissingFiles"),
    ("ignoreNullFields", "spark.sql.jsonGenerator.ignoreNullFields"),
    ("ignoreStoredPartitionColumns", "spark.firesteel.files.ignoreStoredPartitionColumns"),
    ("ignoreTableLogs", "spark.firesteel.files.ignoreTableLogs"),
    ("timeParserPolicy", "spark.sql.legacy.timeParserPolicy"),
    ("truncateNanoseconds", "spark.firesteel.parquet.truncateNanoseconds"),
];

/// The same for one format.
const FORMAT_SETTINGS: &[(&str, &str, &str)] = &[
    ("avro", "compression", "spark.sql.avro.compression.codec"),
    ("avro", "datetimeRebaseMode", "spark.sql.legacy.avro.datetimeRebaseModeInRead"),
    ("avro", "datetimeRebaseMode", "spark.sql.avro.datetimeRebaseModeInRead"),
    ("orc", "mergeSchema", "spark.sql.orc.mergeSchema"),
    ("parquet", "datetimeRebaseMode", "spark.sql.legacy.parquet.datetimeRebaseModeInRead"),
    ("parquet", "datetimeRebaseMode", "spark.sql.parquet.datetimeRebaseModeInRead"),
    ("parquet", "int96RebaseMode", "spark.sql.legacy.parquet.int96RebaseModeInRead"),
    ("parquet", "int96RebaseMode", "spark.sql.parquet.int96RebaseModeInRead"),
    ("parquet", "mergeSchema", "spark.sql.parquet.mergeSchema"),
];

/// The options of one read or write, and the settings in force.
struct Setup<'a> {
    options: Options,
    settings: &'a Settings,
    rules: Rules,
}

impl<'a> Setup<'a> {
    fn new(format: &str, options: &Options, settings: &'a Settings) -> Result<Self> {
        Known::Files.check(options.iter())?;
        let format = short_name(format);
        let own = FORMAT_SETTINGS.iter().filter(|(name, ..)| *name == format);
        let keys = SETTINGS.iter().copied().chain(own.map(|(_, option, key)| (*option, *key)));
        let defaults = keys.filter_map(|(option, key)| Some((option, settings.get(key)?)));
        let options = defaults.chain(options.iter()).collect();
        Ok(Self { options, settings, rules: Rules::new(settings)? })
    }
}

/// A format's name in lower case, without its package.
pub fn short_name(format: &str) -> String {
    let lower = format.to_lowercase();
    let prefixes = ["org.apache.spark.sql.", "com.databricks.spark."];
    prefixes.iter().find_map(|prefix| lower.strip_prefix(prefix)).unwrap_or(&lower).to_owned()
}

/// An executor's machine may be in another zone than the driver's.
fn with_own_zone(settings: &Settings) -> Result<Settings> {
    Ok(settings.with(TIME_ZONE, Rules::new(settings)?.zone.id()))
}

/// What a decoder is made from.
#[derive(Serialize, Deserialize)]
struct Decoding {
    format: String,
    schema: Option<Vec<Field>>,
    options: Options,
    settings: Settings,
}

impl Decoding {
    fn decoder(&self) -> Result<Arc<dyn Decoder>> {
        let (name, given) = (&self.format, self.schema.as_deref());
        let setup = Setup::new(name, &self.options, &self.settings)?;
        check_rare_types(name, given.unwrap_or_default())?;
        Ok(match short_name(name).as_str() {
            "avro" => Arc::new(avro::AvroDecoder::new(given, &setup)?),
            "binaryfile" => Arc::new(whole_files::BinaryFiles::new(&setup)),
            "csv" => Arc::new(csv::CsvDecoder::new(given, &setup)?),
            HIVE_TEXT => Arc::new(hive_text::HiveTextDecoder::new(&setup)?),
            "json" => Arc::new(json::JsonDecoder::new(given, &setup)?),
            "orc" => Arc::new(orc::OrcDecoder::new(given, &setup)?),
            "parquet" => Arc::new(parquet::ParquetDecoder::new(given, &setup)?),
            "text" => Arc::new(text::TextDecoder::new(&setup)?),
            "xml" => Arc::new(xml::XmlDecoder::new(given, &setup)?),
            _ => return Err(Error::unsupported(format!("reading the format {name}"))),
        })
    }
}

/// Lists the files of a read and finds their schema.
pub async fn open(
    name: &str,
    request: &ReadRequest,
    settings: &Settings,
    task: &Task,
) -> Result<FileSource> {
    open_table(name, request, Files::AtPaths, settings, task).await
}

/// The same for files that a catalog or a log may name.
pub async fn open_table(
    name: &str,
    request: &ReadRequest,
    files: Files<'_>,
    settings: &Settings,
    task: &Task,
) -> Result<FileSource> {
    let decoding = Decoding {
        format: name.to_owned(),
        schema: request.schema.clone(),
        options: request.options.clone(),
        settings: with_own_zone(settings)?,
    };
    let setup = Setup::new(name, &request.options, settings)?;
    FileSource::open(decoding, request, files, &setup, task).await
}

/// `fields` are the columns that go into the files.
fn for_writing(
    name: &str,
    fields: &[Field],
    options: &Options,
    settings: &Settings,
) -> Result<Arc<dyn Format>> {
    if fields.is_empty() {
        return Err(empty_schema("A DataFrame with no columns"));
    }
    let setup = Setup::new(name, options, settings)?;
    check_rare_types(name, fields)?;
    Ok(match short_name(name).as_str() {
        "avro" => Arc::new(avro::Avro::new(fields, &setup)?),
        "csv" => Arc::new(csv::format(fields, &setup)?),
        HIVE_TEXT => Arc::new(hive_text::format(fields, &setup)?),
        "json" => Arc::new(json::format(fields, &setup)?),
        "orc" => Arc::new(orc::Orc::new(fields, &setup)?),
        "parquet" => Arc::new(parquet::Parquet::new(fields, &setup)?),
        PART_FILES => Arc::new(whole_files::PartFiles::new(fields, &setup)?),
        "text" => Arc::new(text::format(fields, &setup)?),
        "xml" => Arc::new(xml::format(fields, &setup)?),
        _ => return Err(Error::unsupported(format!("writing the format {name}"))),
    })
}

fn check_distinct(fields: &[Field], rules: &Rules) -> Result<()> {
    let mut names = HashSet::new();
    let key = |name: &str| if rules.case_sensitive { name.to_owned() } else { name.to_lowercase() };
    match fields.iter().find(|field| !names.insert(key(&field.name))) {
        Some(Field { name, .. }) => {
            let message = format!(
                "The column `{name}` appears twice. Rename one, or set {CASE_SENSITIVE} to true if only their case differs."
            );
            Err(Class::Analysis.error("COLUMN_ALREADY_EXISTS", message))
        }
        None => Ok(()),
    }
}

/// Few formats hold variants, or times of day.
pub fn check_rare_types(format: &str, fields: &[Field]) -> Result<()> {
    let format = short_name(format);
    let is_missing = |inner: &DataType| match inner {
        DataType::Variant => !matches!(&*format, "parquet" | "json"),
        DataType::Time(_) => !matches!(&*format, "parquet" | "json" | "csv" | "xml"),
        _ => false,
    };
    match fields.iter().find(|field| field.data_type.contains(&is_missing)) {
        Some(Field { name, data_type, .. }) => {
            let message = format!(
                "The format {format} cannot hold the column `{name}`, which is {}. Keep it as text.",
                data_type.sql()
            );
            Err(Class::Analysis.error("UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE", message))
        }
        _ => Ok(()),
    }
}

fn check_types(format: &str, fields: &[Field], holds: fn(&DataType) -> bool) -> Result<()> {
    match fields.iter().find(|field| !holds(&field.data_type)) {
        Some(Field { name, data_type, .. }) => {
            let message = format!(
                "A {format} file cannot hold the column `{name}`, which is {}.",
                data_type.sql()
            );
            Err(Class::Analysis.error("UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE", message))
        }
        None => Ok(()),
    }
}

fn empty_schema(what: &str) -> Error {
    Class::Analysis
        .error("EMPTY_SCHEMA_NOT_SUPPORTED_FOR_DATASOURCE", format!("{what} cannot be written."))
}

fn unknown_codec(codec: &str, known: &str) -> Error {
    let message =
        format!("There is no compression codec '{codec}' for this format. Use one of {known}.");
    Class::IllegalArgument.error("CODEC_NOT_AVAILABLE.WITH_AVAILABLE_CODECS_SUGGESTION", message)
}
