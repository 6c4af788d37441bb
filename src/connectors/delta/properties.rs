//! A table's properties. Those that start with `delta.` are honoured or refused.

use super::actions::Properties;
use super::protocol::{feature_named, implied_by, refusal};
use crate::error::{Class, Error, Result};

pub const APPEND_ONLY: &str = "delta.appendOnly";
pub const CHANGE_FEED: &str = "delta.enableChangeDataFeed";
pub const CHECKPOINT_INTERVAL: &str = "delta.checkpointInterval";
pub const COMMIT_TIMES: &str = "delta.enableInCommitTimestamps";
pub const CONSTRAINT_PREFIX: &str = "delta.constraints.";
pub const FILE_RETENTION: &str = "delta.deletedFileRetentionDuration";
pub const INDEXED_COLUMNS: &str = "delta.dataSkippingNumIndexedCols";
pub const MAPPING_MODE: &str = "delta.columnMapping.mode";
pub const MAX_COLUMN_ID: &str = "delta.columnMapping.maxColumnId";
pub const STATISTICS_COLUMNS: &str = "delta.dataSkippingStatsColumns";

#[derive(Clone, Copy)]
enum Kind {
    Flag,
    /// A flag that needs this feature when it is on.
    Enables(&'static str),
    /// A whole number, and its least value.
    Number(i64),
    Duration,
    OneOf(&'static [&'static str]),
    Text,
}

const KNOWN: [(&str, Kind); 28] = [
    (APPEND_ONLY, Kind::Enables("appendOnly")),
    (CHANGE_FEED, Kind::Enables("changeDataFeed")),
    (COMMIT_TIMES, Kind::Enables("inCommitTimestamp")),
    ("delta.enableDeletionVectors", Kind::Enables("deletionVectors")),
    ("delta.enableIcebergCompatV1", Kind::Enables("icebergCompatV1")),
    ("delta.enableIcebergCompatV2", Kind::Enables("icebergCompatV2")),
    ("delta.enableRowTracking", Kind::Enables("rowTracking")),
    ("delta.enableTypeWidening", Kind::Enables("typeWidening")),
    (CHECKPOINT_INTERVAL, Kind::Number(1)),
    (FILE_RETENTION, Kind::Duration),
    (INDEXED_COLUMNS, Kind::Number(-1)),
    (MAPPING_MODE, Kind::OneOf(&["none", "name", "id"])),
    (STATISTICS_COLUMNS, Kind::Text),
    ("delta.checkpointPolicy", Kind::OneOf(&["classic", "v2"])),
    ("delta.checkpoint.writeStatsAsJson", Kind::Flag),
    ("delta.checkpoint.writeStatsAsStruct", Kind::Flag),
    ("delta.isolationLevel", Kind::OneOf(&["Serializable"])),
    ("delta.setTransactionRetentionDuration", Kind::Duration),
    // These only tune, and are kept for other writers.
    ("delta.autoOptimize.autoCompact", Kind::Text),
    ("delta.autoOptimize.optimizeWrite", Kind::Flag),
    ("delta.checkpointRetentionDuration", Kind::Duration),
    ("delta.dataSkippingStringPrefixLength", Kind::Number(0)),
    ("delta.enableExpiredLogCleanup", Kind::Flag),
    ("delta.logRetentionDuration", Kind::Duration),
    ("delta.randomizeFilePrefixes", Kind::Flag),
    ("delta.randomPrefixLength", Kind::Number(1)),
    ("delta.targetFileSize", Kind::Text),
    ("delta.tuneFileSizesForRewrites", Kind::Flag),
];

/// Those that give a table duties which its protocol does not show.
const REFUSED: [&str; 2] =
    ["delta.compatibility.symlinkFormatManifest.enabled", "delta.universalFormat.enabledFormats"];

pub fn is_on(properties: &Properties, key: &str) -> bool {
    properties.get(key).is_some_and(|value| value.eq_ignore_ascii_case("true"))
}

pub fn number(properties: &Properties, key: &str) -> Option<i64> {
    properties.get(key)?.trim().parse().ok()
}

/// Such as `interval 1 week 2 days`, in milliseconds.
pub fn duration(text: &str) -> Option<i64> {
    let lower = text.to_lowercase();
    let span: jiff::Span = lower.trim().trim_start_matches("interval").trim().parse().ok()?;
    let length = span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok()?;
    i64::try_from(length.as_millis()).ok().filter(|millis| *millis >= 0)
}

pub fn require_writable(properties: &Properties) -> Result<()> {
    let is_set = |key: &&str| {
        properties.get(*key).is_some_and(|it| !it.is_empty() && !it.eq_ignore_ascii_case("false"))
    };
    let refuse = |key| Err(Error::unsupported(format!("the table property {key}")));
    REFUSED.into_iter().find(is_set).map_or(Ok(()), refuse)
}

/// The features that the properties need.
pub fn features_of(properties: &Properties) -> impl Iterator<Item = &'static str> {
    let enabled = KNOWN.iter().filter_map(|(key, kind)| match kind {
        Kind::Enables(feature) if is_on(properties, key) => Some(*feature),
        _ => None,
    });
    let has_constraints = properties.keys().any(|key| key.starts_with(CONSTRAINT_PREFIX));
    let has_new_checkpoints = properties.get("delta.checkpointPolicy").is_some_and(|it| it == "v2");
    enabled
        .chain(has_constraints.then_some("checkConstraints"))
        .chain(has_new_checkpoints.then_some("v2Checkpoint"))
}

/// A key in its own case.
pub fn spelt(key: &str) -> &str {
    KNOWN.iter().map(|(known, _)| *known).find(|it| it.eq_ignore_ascii_case(key)).unwrap_or(key)
}

/// Sets a property as a user gave it. One that only asks for features gives those, and is not kept.
pub fn set(properties: &mut Properties, key: &str, value: &str) -> Result<Vec<String>> {
    let (key, lower) = (spelt(key), key.to_lowercase());
    let invalid =
        || Error::argument(format!("'{value}' is no value for the table property {key}."));
    if let Some(feature) = lower.strip_prefix("delta.feature.") {
        let is_asked = ["supported", "enabled"].iter().any(|it| it.eq_ignore_ascii_case(value));
        let feature =
            feature_named(feature).map_err(|_| refusal(&key[key.len() - feature.len()..]))?;
        return is_asked.then(|| vec![feature.to_owned()]).ok_or_else(invalid);
    }
    let version = value.trim().parse::<u32>();
    let kind = KNOWN.iter().find(|(known, _)| *known == key).map(|(_, kind)| *kind);
    let is_flag = value.to_lowercase().parse::<bool>().is_ok();
    let is_valid = match (lower.as_str(), kind) {
        ("delta.minreaderversion", _) if matches!(version, Ok(1..=3)) => return Ok(Vec::new()),
        ("delta.minwriterversion", _) if let Ok(writer @ 1..=7) = version => {
            return Ok(Vec::from_iter(implied_by(writer)));
        }
        ("delta.minreaderversion" | "delta.minwriterversion", _) => false,
        (_, Some(Kind::Flag | Kind::Enables(_))) => is_flag,
        (_, Some(Kind::Number(least))) => value.trim().parse().is_ok_and(|it: i64| it >= least),
        (_, Some(Kind::Duration)) => duration(value).is_some(),
        (_, Some(Kind::OneOf(values))) => values.contains(&value),
        (_, None) if REFUSED.iter().any(|refused| refused.eq_ignore_ascii_case(key)) => {
            return Err(Error::unsupported(format!("the table property {key}")));
        }
        (_, None) if lower.starts_with("delta.") => {
            let message = format!("{key} is not a property that a Delta table can be given.");
            return Err(Class::Analysis.error("DELTA_UNKNOWN_CONFIGURATION", message));
        }
        (_, None | Some(Kind::Text)) => true,
    };
    is_valid.then(|| properties.insert(key.to_owned(), value.to_owned())).ok_or_else(invalid)?;
    Ok(Vec::new())
}
