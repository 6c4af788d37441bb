//! The output of Structured Streaming. `_spark_metadata` has a file for each batch, named by its
//! number. Every so often one is `N.compact`, and repeats all that came before.

use std::collections::{BTreeMap, HashMap};
use std::io::BufRead;

use serde::Deserialize;

use super::{decoded, entries, open, unreadable};
use crate::error::Result;
use crate::storage::{InputFile, Root, file_name, parent};

const LOG_FOLDER: &str = "_spark_metadata";

#[derive(Deserialize)]
struct Entry {
    path: String,
    size: u64,
    action: String,
}

pub fn keep_logged(root: &mut Root) -> Result<()> {
    let folder = format!("{}/{LOG_FOLDER}", root.path);
    let logs: Vec<_> = root.logs.iter().filter(|log| parent(log.path()) == folder).collect();
    if logs.is_empty() && !root.has_folder(LOG_FOLDER)? {
        return Ok(());
    }
    // The size of each file that counts, by its path below the root.
    let mut logged = BTreeMap::new();
    for log in current_batches(&logs)? {
        let (mut text, mut version) = (open(log)?, String::new());
        text.read_line(&mut version).map_err(|error| unreadable(log, error))?;
        if version.trim_end() != "v1" {
            return Err(unreadable(log, "it does not start with the line v1"));
        }
        for entry in entries::<Entry>(log, text) {
            let Entry { path, size, action } = entry?;
            let name = below_root(&decoded(&path), &root.path);
            match action.as_str() {
                "add" => logged.insert(name, size),
                "delete" => logged.remove(&name),
                other => return Err(unreadable(log, format!("it has the action '{other}'"))),
            };
        }
    }
    let listed: HashMap<_, _> =
        root.files.iter().map(|file| (&file.path()[root.path.len() + 1..], file)).collect();
    let file = |(name, size): (String, u64)| match listed.get(name.as_str()) {
        Some(file) => InputFile::clone(file),
        None => root.missing_file(&name, size),
    };
    let files = logged.into_iter().map(file).collect();
    root.files = files;
    Ok(())
}

/// The last compacted file and those after it, in order.
fn current_batches<'a>(logs: &[&'a InputFile]) -> Result<Vec<&'a InputFile>> {
    let number = |log: &&'a InputFile| {
        let name = file_name(log.path());
        let compacted = name.strip_suffix(".compact");
        Some((compacted.unwrap_or(name).parse::<u64>().ok()?, (compacted.is_some(), *log)))
    };
    let batches: BTreeMap<_, _> = logs.iter().filter_map(number).collect();
    let compacted = batches.iter().rfind(|(_, (is_compacted, _))| *is_compacted);
    let first = compacted.map_or(0, |(number, _)| *number);
    let mut current = Vec::new();
    for ((number, &(_, log)), expected) in batches.range(first..).zip(first..=u64::MAX) {
        if *number != expected {
            return Err(unreadable(log, format!("the log of batch {expected} is missing")));
        }
        current.push(log);
    }
    Ok(current)
}

/// The log holds whole paths, which are out of date once the folder is moved or copied. A file lies
/// in the folder itself or in its partitions, so the end of its path is enough.
fn below_root(path: &str, root: &str) -> String {
    let is_partition = |folder: &&str| folder.contains('=');
    let mut names: Vec<_> = parent(path).rsplit('/').take_while(is_partition).collect();
    // The root itself may be named like a partition.
    let root_name = file_name(root);
    names.truncate(names.iter().position(|name| *name == root_name).unwrap_or(names.len()));
    names.reverse();
    names.push(file_name(path));
    names.join("/")
}
