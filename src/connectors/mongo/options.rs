//! The options of a read, under connector 3 and under connector 10 and later.

use std::collections::BTreeMap;

use mongodb::bson::{self, Bson, doc};
use mongodb::options::{Collation, Hint};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};

use super::address::{Access, Address, Generation};
use super::json::Flavour;
use super::pipeline::{Pipeline, parse_value};
use super::types::MapRule;
use super::uri::Uri;
use crate::error::{Error, Result};
use crate::plan::{DataType, Field, ReadRequest};
use crate::settings::{Options, Settings};
use crate::sql::parse_schema;
use crate::values::time::Zone;

/// Our own option: infer the schema from every document before anything is read.
pub const EXACT_SCHEMA: &str = "exactSchema";

/// What the user asked for, as plain data from which the options follow.
#[derive(Clone, Serialize, Deserialize)]
pub struct Given {
    pub address: Address,
    options: Vec<(String, String)>,
    /// The fields that the user's schema declares NOT NULL.
    required: Vec<String>,
}

impl Given {
    pub fn new(generation: Generation, request: &ReadRequest, settings: &Settings) -> Result<Self> {
        let (mut address, options) =
            Address::settle(generation, Access::Read, &request.options, settings)?;
        apply_read_preference(&mut address.uri, &generation.divide(&options).0)?;
        address.uri.leave_out_orphans();
        let required = request.schema.iter().flatten().filter(|field| !field.nullable);
        Ok(Self {
            address,
            options: options.iter().map(|(key, value)| (key.into(), value.into())).collect(),
            required: required.map(|field| field.name.clone()).collect(),
        })
    }
}

/// What happens to a value that does not fit a type that the user declared.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    FailFast,
    Permissive,
    DropMalformed,
}

pub struct MongoOptions {
    pub generation: Generation,
    pub given: Given,
    pub pipeline: Pipeline,
    pub allow_disk_use: bool,
    pub hint: Option<Hint>,
    /// As the driver takes it, and as a command does.
    pub collation: Option<(Collation, Bson)>,
    pub comment: Option<Bson>,
    pub batch_size: Option<u32>,
    pub pushdown: bool,
    pub partition_bytes: u64,
    pub partitions: Option<u64>,
    pub sample_size: u64,
    pub exact_schema: bool,
    pub map_rule: MapRule,
    pub schema_hints: Vec<Field>,
    pub mode: Mode,
    pub corrupt_column: Option<String>,
    /// How a value that is not a string reads in a string column.
    pub flavour: Flavour,
    /// The zone in which an instant falls on a date.
    pub zone: Zone,
}

impl MongoOptions {
    pub fn new(given: Given, zone: Zone) -> Result<Self> {
        let generation = given.address.generation;
        let options: Options = given.options.iter().cloned().collect();
        let (three, ten) = generation.divide(&options);
        let mode = parse_mode(ten.text("mode").unwrap_or("FAILFAST"))?;
        let partitioner = options.text("partitioner").unwrap_or_default();
        let partitions = match partitioner {
            _ if partitioner.contains("Single") => Some(1),
            _ if partitioner.contains("PaginateByCount")
                || partitioner.contains("PaginateIntoPartitions") =>
            {
                let key = generation.pick(
                    "partitionerOptions.numberOfPartitions",
                    "partitioner.options.max.number.of.partitions",
                );
                Some(options.number::<u64>(key)?.unwrap_or(64).max(1))
            }
            _ => None,
        };
        let partition_size = generation
            .pick("partitionerOptions.partitionSizeMB", "partitioner.options.partition.size");
        let partition_size =
            options.number::<u32>(partition_size)?.or(ten.number("partitioner.options.chunkSize")?);
        let minimum_keys = generation.pick(
            "sql.inferSchema.mapTypes.minimumKeys",
            "sql.inferSchema.mapTypes.minimum.key.size",
        );
        let maps_enabled = options.flag("sql.inferSchema.mapTypes.enabled", true)?;
        let minimum_keys = options.number(minimum_keys)?.unwrap_or(250);
        Ok(Self {
            generation,
            pipeline: pipeline(generation, &options, &given.required)?,
            allow_disk_use: options
                .flag(generation.pick("allowDiskUse", "aggregation.allowDiskUse"), true)?,
            hint: three.text("hint").map(parse_hint).transpose()?,
            collation: three.text("collation").map(parse_collation).transpose()?,
            comment: ten.text("comment").map(Bson::from),
            batch_size: three.number("batchSize")?.filter(|size| *size > 0),
            pushdown: three.flag("sql.pipeline.includeFiltersAndProjections", true)?,
            partition_bytes: u64::from(partition_size.unwrap_or(64).max(1)) << 20,
            partitions,
            sample_size: options.number::<u32>("sampleSize")?.unwrap_or(1000).max(1).into(),
            exact_schema: options.flag(EXACT_SCHEMA, false)?,
            map_rule: MapRule::new(maps_enabled.then_some(minimum_keys), generation),
            schema_hints: ten.text("schemaHints").map(parse_hints).transpose()?.unwrap_or_default(),
            mode,
            corrupt_column: ten
                .text("columnNameOfCorruptRecord")
                .filter(|_| mode == Mode::Permissive)
                .map(str::to_owned),
            flavour: generation.pick(
                Flavour::Legacy,
                if ten.flag("outputExtendedJson", false)? {
                    Flavour::Canonical
                } else {
                    Flavour::Plain
                },
            ),
            zone,
            given,
        })
    }

    /// Whether the read may go through the `_id` index, a part at a time.
    pub fn is_divisible(&self) -> bool {
        self.pipeline.is_per_document() && self.hint.is_none() && self.collation.is_none()
    }

    /// Whether a bad value in one column shows in another, so that none may be pruned.
    pub fn judges_whole_documents(&self) -> bool {
        self.mode == Mode::DropMalformed || self.corrupt_column.is_some()
    }
}

fn pipeline(generation: Generation, options: &Options, required: &[String]) -> Result<Pipeline> {
    // The connectors ignore each other's name for it, and then read the whole collection.
    let keys =
        generation.pick(["pipeline", "aggregation.pipeline"], ["aggregation.pipeline", "pipeline"]);
    let given = keys.into_iter().find_map(|key| Some(Pipeline::parse(options.text(key)?, key)));
    let mut pipeline = given.transpose()?.unwrap_or_default();
    if generation == Generation::Three && options.flag("sql.pipeline.includeNullFilters", false)? {
        for name in required {
            pipeline.stages.push(doc! {"$match": {name: {"$ne": null}}});
        }
    }
    Ok(pipeline)
}

/// Connector 3 has options for what the URI can also say.
fn apply_read_preference(uri: &mut Uri, options: &Options) -> Result<()> {
    let encode = |text: &str| utf8_percent_encode(text, NON_ALPHANUMERIC).to_string();
    for (key, name) in [
        ("readPreference.name", "readpreference"),
        ("readConcern.level", "readconcernlevel"),
        ("localThreshold", "localthresholdms"),
    ] {
        if let Some(value) = options.text(key) {
            uri.set(name, [encode(value)]);
        }
    }
    if let Some(text) = options.text("readPreference.tagSets") {
        let invalid = |_| {
            Error::argument(
                "The option readPreference.tagSets must be a list of documents of strings.",
            )
        };
        let sets: Vec<BTreeMap<String, String>> =
            bson::deserialize_from_bson(parse_value(text, "readPreference.tagSets")?)
                .map_err(invalid)?;
        let tags = |set: &BTreeMap<String, String>| {
            set.iter()
                .map(|(tag, value)| format!("{}:{}", encode(tag), encode(value)))
                .collect::<Vec<_>>()
        };
        uri.set("readpreferencetags", sets.iter().map(|set| tags(set).join(",")));
    }
    Ok(())
}

fn parse_mode(name: &str) -> Result<Mode> {
    match name.to_uppercase().as_str() {
        "FAILFAST" => Ok(Mode::FailFast),
        "PERMISSIVE" => Ok(Mode::Permissive),
        "DROPMALFORMED" => Ok(Mode::DropMalformed),
        _ => Err(Error::argument(format!(
            "The option mode must be FAILFAST, PERMISSIVE or DROPMALFORMED, not '{name}'."
        ))),
    }
}

fn parse_hint(text: &str) -> Result<Hint> {
    match parse_value(text, "hint")? {
        Bson::Document(keys) => Ok(Hint::Keys(keys)),
        _ => Err(Error::argument("The option hint must be a document of an index's keys.")),
    }
}

fn parse_collation(text: &str) -> Result<(Collation, Bson)> {
    let given = parse_value(text, "collation")?;
    let mut collation = Collation::default();
    let mut set = |(key, value): (&String, &Bson)| {
        match key.as_str() {
            "locale" => collation.locale = value.as_str()?.to_owned(),
            "strength" => {
                collation.strength = Some(value.as_i32()?.cast_unsigned().try_into().ok()?)
            }
            "caseFirst" => collation.case_first = Some(value.as_str()?.parse().ok()?),
            "alternate" => collation.alternate = Some(value.as_str()?.parse().ok()?),
            "maxVariable" => collation.max_variable = Some(value.as_str()?.parse().ok()?),
            "caseLevel" => collation.case_level = Some(value.as_bool()?),
            "numericOrdering" => collation.numeric_ordering = Some(value.as_bool()?),
            "normalization" => collation.normalization = Some(value.as_bool()?),
            "backwards" => collation.backwards = Some(value.as_bool()?),
            _ => return None,
        }
        Some(())
    };
    match given.as_document().and_then(|given| given.iter().try_for_each(&mut set)) {
        Some(()) => Ok((collation, given)),
        None => Err(Error::argument(format!(
            "The option collation is not a valid collation document: {text}"
        ))),
    }
}

fn parse_hints(text: &str) -> Result<Vec<Field>> {
    match if text.starts_with('{') { DataType::from_json(text)? } else { parse_schema(text)? } {
        DataType::Struct(fields) => Ok(fields.to_vec()),
        _ => Err(Error::argument("The option schemaHints must name fields and their types.")),
    }
}
