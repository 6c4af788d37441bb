//! The options of a write, under connector 3 and under connector 10 and later.

use mongodb::bson::{Bson, Document, doc};
use serde::{Deserialize, Serialize};

use crate::connectors::mongo::address::{Address, Generation};
use crate::connectors::mongo::pipeline::parse_value;
use crate::error::{Error, Result};
use crate::settings::Options;

/// Our own option: let timestamps lose what is finer than BSON's milliseconds.
pub const TRUNCATE_TIMESTAMPS: &str = "truncateTimestamps";

/// How long a staged write waits for a majority of members, unless `wTimeoutMS` is given.
const MAJORITY_TIMEOUT_MS: i64 = 120_000;

/// What becomes of a row that has every field of the key. Any other is inserted.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Operation {
    Insert,
    Replace,
    Update,
}

/// Which strings are parsed as JSON.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum ConvertJson {
    None,
    Nested,
    Any,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct WriteOptions {
    pub operation: Operation,
    /// Whether the user chose the operation, and with it what rows of one key do to each other.
    pub is_operation_given: bool,
    pub key: Vec<String>,
    pub upsert: bool,
    pub ordered: bool,
    pub ignores_duplicates: bool,
    pub batch_rows: usize,
    pub omits_null_fields: bool,
    /// In arrays and maps.
    pub omits_null_elements: bool,
    /// Whether a struct such as `struct<oid:string>` stands for a BSON type, even with no mark.
    pub special_structs: bool,
    pub convert_json: ConvertJson,
    pub truncates_timestamps: bool,
    pub comment: Option<String>,
    acknowledgers: Option<String>,
    journal: Option<bool>,
    timeout_ms: Option<u32>,
}

/// The value that an option names, in any case. The first is the default.
fn choice<T: Copy>(options: &Options, key: &str, choices: &[(&str, T)]) -> Result<T> {
    let given = options.text(key).unwrap_or(choices[0].0);
    let found = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(given));
    found.map(|(_, value)| *value).ok_or_else(|| {
        let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
        Error::argument(format!(
            "The option {key} must be one of {}, not '{given}'.",
            names.join(", ")
        ))
    })
}

impl WriteOptions {
    pub fn new(address: &Address, options: &Options) -> Result<Self> {
        let is_three = address.generation == Generation::Three;
        let (three, ten) = address.generation.divide(options);
        let operations = [
            ("replace", Operation::Replace),
            ("update", Operation::Update),
            ("insert", Operation::Insert),
        ];
        // Connector 3 ignores this option, and would then replace what was meant to be updated.
        let operation = match choice(options, "operationType", &operations)? {
            _ if three.flag("forceInsert", false)? => Operation::Insert,
            _ if !three.flag("replaceDocument", true)? => Operation::Update,
            operation => operation,
        };
        // Both modes keep the indexes here.
        choice(&ten, "truncateMode", &[("drop", ()), ("truncate", ())])?;
        let conversions = [
            ("false", ConvertJson::None),
            ("any", ConvertJson::Any),
            ("objectOrArrayOnly", ConvertJson::Nested),
            ("true", ConvertJson::Any),
            ("object_or_array_only", ConvertJson::Nested),
        ];
        let (ordered, omits_nulls) =
            (options.flag("ordered", true)?, ten.flag("ignoreNullValues", false)?);
        let from_uri = address.uri.write_concern.iter();
        let from_uri = from_uri.map(|(name, value)| (name.as_str(), value.as_str()));
        let concern: Options = from_uri.chain(options.under("writeConcern.")).collect();
        Ok(Self {
            operation,
            is_operation_given: options
                .text("operationType")
                .or(three.text("replaceDocument"))
                .is_some(),
            key: key(&three, &ten)?,
            upsert: ten.flag("upsertDocument", true)?,
            ordered,
            ignores_duplicates: ten.flag("ignoreDuplicatesOnInsert", false)?
                && !ordered
                && operation == Operation::Insert,
            batch_rows: options
                .number::<usize>("maxBatchSize")?
                .unwrap_or(10_000)
                .clamp(1, 100_000),
            omits_null_fields: is_three || omits_nulls,
            omits_null_elements: omits_nulls,
            special_structs: is_three && three.flag("extendedBsonTypes", true)?,
            convert_json: choice(&ten, "convertJson", &conversions)?,
            truncates_timestamps: options.flag(TRUNCATE_TIMESTAMPS, false)?,
            comment: ten.text("comment").map(str::to_owned),
            acknowledgers: concern.text("w").map(str::to_owned),
            journal: concern.text("journal").map(|_| concern.flag("journal", false)).transpose()?,
            timeout_ms: concern.number("wTimeoutMS")?,
        })
    }

    /// The write concern, which is empty where the server's default applies.
    pub fn concern(&self) -> Document {
        // With `w=0`, the server would keep every failure to itself.
        let members =
            |w: &String| w.parse::<i32>().map_or(w.into(), |count| Bson::from(count.max(1)));
        let parts = [
            ("w", self.acknowledgers.as_ref().map(members)),
            ("j", self.journal.map(Bson::from)),
            ("wtimeout", self.timeout_ms.map(|millis| i64::from(millis).into())),
        ];
        parts.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect()
    }

    /// A concern that survives an election.
    pub fn durable_concern(&self) -> Document {
        let mut concern = doc! {"wtimeout": MAJORITY_TIMEOUT_MS};
        concern.extend(self.concern());
        concern.insert("w", "majority");
        concern
    }

    /// Whether the user has agreed that some rows may not become documents of their own.
    pub fn may_merge_rows(&self) -> bool {
        match self.operation {
            Operation::Insert => self.ignores_duplicates,
            _ => self.is_operation_given || !self.upsert,
        }
    }
}

fn key(three: &Options, ten: &Options) -> Result<Vec<String>> {
    let names: Vec<String> = match three.text("shardKey") {
        Some(text) => {
            let key = parse_value(text, "shardKey")?;
            key.as_document().into_iter().flat_map(Document::keys).cloned().collect()
        }
        None => {
            let names = ten.text("idFieldList").unwrap_or("_id").split(',').map(str::trim);
            names.filter(|name| !name.is_empty()).map(str::to_owned).collect()
        }
    };
    // An empty key would match every document.
    match names.is_empty() {
        true => Err(Error::argument(
            "The option shardKey or idFieldList must name a field, as in {sku: 1} or in sku,day.",
        )),
        false => Ok(names),
    }
}
