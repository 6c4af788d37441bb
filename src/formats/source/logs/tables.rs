//! The folders of table formats. They keep old versions of rows in Parquet files beside the new.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{WITHOUT_LOGS, decoded, read_all};
use crate::error::{Error, Result};
use crate::storage::{InputFile, Root, file_name, parent};

pub fn check(root: &Root) -> Result<()> {
    let refuse = |kind: &str, sign: &str| {
        Err(Error::unsupported(format!(
            "{kind} tables, and {sign} shows that this folder is one. Read as plain Parquet, it \
             may give rows that were changed or deleted. {WITHOUT_LOGS}"
        )))
    };
    let below = |file: &'_ InputFile| file.path()[root.path.len()..].to_owned();
    let mut delta_logs = BTreeMap::<_, Vec<_>>::new();
    for log in &root.logs {
        if below(log).contains("/.hoodie/") {
            return refuse("Hudi", &log.to_string());
        } else if file_name(parent(log.path())) == "_delta_log" {
            delta_logs.entry(parent(parent(log.path()))).or_default().push(log);
        }
    }
    for (table, logs) in delta_logs {
        if !holds_only_live_files(table, &logs, &root.files)? {
            return refuse("Delta", &logs[0].to_string());
        }
    }
    for file in &root.files {
        if is_iceberg_metadata(&below(file)) {
            return refuse("Iceberg", &file.to_string());
        } else if parent(&below(file)).split('/').any(is_acid_folder) {
            return refuse("Hive ACID", &file.to_string());
        }
    }
    if root.is_folder && file_name(&root.path) == "data" {
        // Whoever may read this folder need not be allowed to list the one beside it.
        let folder = format!("{}/metadata", parent(&root.path));
        let names = root.names_in(&folder).unwrap_or_default().into_iter();
        let mut paths = names.map(|name| format!("{folder}/{name}"));
        if let Some(path) = paths.find(|path| is_iceberg_metadata(path)) {
            return refuse("Iceberg", &path);
        }
    }
    Ok(())
}

fn is_iceberg_metadata(path: &str) -> bool {
    file_name(parent(path)) == "metadata" && path.ends_with(".metadata.json")
}

/// Such as `base_0000005` or `delete_delta_0000006_0000006_0000`.
fn is_acid_folder(name: &str) -> bool {
    // Hive pads a write's number to seven digits, which tells it from a date.
    let is_write = |number: &str| number.len() == 7 && number.bytes().all(|b| b.is_ascii_digit());
    match name.strip_prefix("delete_").unwrap_or(name).split('_').collect::<Vec<_>>()[..] {
        ["base", write, ..] => is_write(write),
        ["delta", first, last, ..] => is_write(first) && is_write(last),
        _ => false,
    }
}

/// A line of a Delta table's log.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct DeltaAction {
    add: Option<DeltaFile>,
    remove: Option<DeltaFile>,
    meta_data: Option<DeltaMetadata>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct DeltaFile {
    path: String,
    deletion_vector: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct DeltaMetadata {
    configuration: Option<HashMap<String, Option<String>>>,
}

impl DeltaMetadata {
    fn renames_columns(&self) -> bool {
        let mode = self.configuration.as_ref().and_then(|all| all.get("delta.columnMapping.mode"));
        mode.and_then(Option::as_deref).is_some_and(|mode| mode != "none")
    }
}

/// Whether a Delta table's whole log is there, and shows its Parquet files to be just its rows.
fn holds_only_live_files(table: &str, logs: &[&InputFile], files: &[InputFile]) -> Result<bool> {
    let version =
        |log: &InputFile| file_name(log.path()).strip_suffix(".json")?.parse::<u64>().ok();
    let commits: BTreeMap<_, _> =
        logs.iter().filter_map(|log| Some((version(log)?, *log))).collect();
    if !commits.keys().copied().eq(0..commits.len() as u64) {
        return Ok(false);
    }
    let path = |file: &DeltaFile| format!("{table}/{}", decoded(&file.path));
    let (commits, mut live) = (Vec::from_iter(commits.into_values()), HashSet::new());
    for DeltaAction { add, remove, meta_data } in
        read_all::<DeltaAction>(&commits)?.into_iter().flatten()
    {
        if add.as_ref().is_some_and(|file| file.deletion_vector.is_some())
            || meta_data.is_some_and(|metadata| metadata.renames_columns())
        {
            return Ok(false);
        }
        live.extend(add.as_ref().map(path));
        if let Some(file) = &remove {
            live.remove(&path(file));
        }
    }
    let inside = format!("{table}/");
    let present = files.iter().map(InputFile::path).filter(|path| path.starts_with(&inside));
    Ok(present.collect::<HashSet<_>>() == live.iter().map(String::as_str).collect::<HashSet<_>>())
}
