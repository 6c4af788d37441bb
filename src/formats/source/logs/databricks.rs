//! The output of Databricks, which leaves replaced files in place. A write puts `_started_ID` in
//! each of its folders, names its files `part-N-tid-ID-...`, and ends with `_committed_ID`.

use std::collections::{HashMap, HashSet};

use serde::Deserialize;

use super::read_all;
use crate::error::Result;
use crate::storage::{InputFile, Root, file_name, parent};

#[derive(Deserialize)]
struct Commit {
    added: HashSet<String>,
    #[serde(default)]
    removed: HashSet<String>,
}

fn write_of(file: &InputFile) -> Option<&str> {
    file_name(file.path()).split_once("-tid-")?.1.split('-').next()
}

/// The folder and the write that a marker of this kind stands for.
fn marked<'a>(log: &'a InputFile, kind: &str) -> Option<(&'a str, &'a str)> {
    Some((parent(log.path()), file_name(log.path()).strip_prefix(kind)?))
}

pub fn keep_committed(root: &mut Root) -> Result<()> {
    let started: HashSet<_> = root.logs.iter().filter_map(|log| marked(log, "_started_")).collect();
    let (logs, writes): (Vec<_>, Vec<_>) =
        root.logs.iter().filter_map(|log| Some((log, marked(log, "_committed_")?))).unzip();
    let (mut added, mut removed) = (HashMap::new(), HashSet::new());
    for ((folder, write), commits) in writes.into_iter().zip(read_all::<Commit>(&logs)?) {
        for commit in commits {
            removed.extend(commit.removed.iter().map(|name| format!("{folder}/{name}")));
            added.insert(format!("{folder}/{write}"), commit.added);
        }
    }
    let is_committed = |file: &InputFile| {
        let (folder, Some(write)) = (parent(file.path()), write_of(file)) else { return true };
        match added.get(&format!("{folder}/{write}")) {
            Some(names) => names.contains(file_name(file.path())),
            None => !started.contains(&(folder, write)),
        }
    };
    root.files.retain(|file| !removed.contains(file.path()) && is_committed(file));
    Ok(())
}
