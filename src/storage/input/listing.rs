//! The files that a path stands for. Of a commit that is unfinished or under way, a listing holds
//! either all the old files or all the new.

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use super::glob::{Glob, expand_braces, fixed_start, is_glob};
use super::overlap::ask_each;
use super::survey::Survey;
use super::{Entry, FILE_GONE, InputFile, Store, shown};
use crate::error::{Class, Error, Result};
use crate::storage::address::StoreAddress;
use crate::storage::commit::Journal;
use crate::storage::folder::WORK_DIR;

/// How often a folder is listed in the hope of finding it twice the same.
const ATTEMPTS: usize = 5;

pub fn file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

pub fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(parent, _)| parent)
}

/// Such as `_SUCCESS`, but not the partition `_day=1`.
fn is_bookkeeping(name: &str) -> bool {
    name.starts_with('.') || (name.starts_with('_') && !name.contains('='))
}

fn is_hidden(name: &str) -> bool {
    is_bookkeeping(name) || name.ends_with("._COPYING_")
}

/// The folder that makes its parent a Delta table.
pub const DELTA_LOG: &str = "_delta_log";

/// Of Structured Streaming, Delta Lake, Hudi and Databricks.
fn is_log(name: &str) -> bool {
    matches!(name, "_spark_metadata" | DELTA_LOG | ".hoodie")
        || name.starts_with("_started_")
        || name.starts_with("_committed_")
}

/// The folder that holds the outermost partition, if the path is a partition's.
pub fn table_above(path: &str) -> Option<&str> {
    let folders =
        std::iter::successors(Some(path.trim_end_matches('/')), |path| Some(parent(path)));
    folders.take_while(|folder| file_name(folder).contains('=')).last().map(parent)
}

fn is_journal(path: &str) -> bool {
    path.ends_with(".journal") && file_name(parent(path)) == WORK_DIR
}

/// A file or a folder that a path named or matched.
pub struct Root {
    pub path: String,
    pub is_folder: bool,
    /// In the order of their paths.
    pub files: Vec<InputFile>,
    /// The hidden files in which other programs record which of the files count.
    pub logs: Vec<InputFile>,
    store: Arc<dyn Store>,
}

impl Root {
    /// A file that a log names and the listing lacks. Reading it fails.
    pub fn missing_file(&self, name: &str, size: u64) -> InputFile {
        let path = format!("{}/{name}", self.path);
        InputFile::new(self.store.clone(), Entry::file(path, size, 0))
    }

    /// Whether this folder is in it, even with no files. That is not worth a request to a bucket.
    pub fn has_folder(&self, name: &str) -> Result<bool> {
        if !self.is_folder || matches!(self.store.address(), StoreAddress::S3(_)) {
            return Ok(false);
        }
        Ok(self.store.entry(&format!("{}/{name}", self.path))?.is_some_and(|entry| entry.is_folder))
    }

    /// The log of the Delta table that it is a partition of, if it is.
    pub fn delta_log_above(&self) -> Option<String> {
        let log = table_above(&self.path)
            .filter(|_| self.is_folder)
            .map(|it| format!("{it}/{DELTA_LOG}"));
        // Whoever may read a partition need not be allowed to list the folder above it.
        let is_there = |log: &String| self.store.entry(log).is_ok_and(|entry| entry.is_some());
        log.filter(is_there).map(|log| shown(&*self.store, &log))
    }

    /// What lies in another folder of the same store.
    pub fn names_in(&self, folder: &str) -> Result<Vec<String>> {
        let children = self.store.children(folder)?;
        Ok(children.iter().map(|child| file_name(&child.path).to_owned()).collect())
    }
}

impl fmt::Display for Root {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&shown(&*self.store, &self.path))
    }
}

pub struct Listing {
    pub roots: Vec<Root>,
}

impl Listing {
    pub(super) fn join(listings: Vec<Self>) -> Self {
        Self { roots: listings.into_iter().flat_map(|listing| listing.roots).collect() }
    }

    /// A listing takes time, and a whole commit can fall within it, so it is made until two agree.
    /// A folder that others keep adding to never does, and its last listing counts.
    pub(super) fn of(store: Arc<dyn Store>, path: &str) -> Result<Self> {
        let mut listing = Self::attempt(&store, path, false)?;
        for repeat in 1..ATTEMPTS {
            if matches!(&listing, Some(Self { roots }) if roots.iter().all(|root| root.path == path && !root.is_folder))
            {
                break;
            }
            // To find the same files in it again shows that the folder is still there.
            let is_folder = repeat == 1
                && store.is_remote()
                && listing.as_ref().is_some_and(|listing| listing.is_filled_folder(path));
            let earlier = std::mem::replace(&mut listing, Self::attempt(&store, path, is_folder)?);
            if earlier.zip(listing.as_ref()).is_some_and(|(a, b)| a.paths().eq(b.paths())) {
                break;
            }
        }
        let place = shown(&*store, path);
        match listing {
            Some(listing) if listing.roots.is_empty() => {
                Err(Class::Analysis.error("PATH_NOT_FOUND", format!("Nothing exists at {place}.")))
            }
            Some(listing) => Ok(listing),
            None => Err(Error::External(format!(
                "A commit to {place} was interrupted, and both old and new files have since been removed."
            ))),
        }
    }

    fn is_filled_folder(&self, path: &str) -> bool {
        matches!(&self.roots[..], [root] if root.path == path && root.is_folder && !root.files.is_empty())
    }

    fn paths(&self) -> impl Iterator<Item = &str> {
        self.roots.iter().flat_map(|root| root.files.iter().chain(&root.logs)).map(InputFile::path)
    }

    /// `None` if a commit is in a state that allows neither view. `is_folder` says that the path is
    /// known to name one.
    fn attempt(store: &Arc<dyn Store>, path: &str, is_folder: bool) -> Result<Option<Self>> {
        let (mut roots, mut journals) = (Vec::new(), Vec::new());
        let mut survey = Survey::new(&**store, path);
        let matched = match is_folder {
            true => vec![Entry::folder(path.to_owned())],
            false => find_matches(&mut survey, path, is_hidden)?,
        };
        survey.prepare_for(&matched)?;
        let surveyed = survey.store();
        let enters = |name: &str| name == WORK_DIR || is_log(name) || !is_hidden(name);
        let trees = ask_each(surveyed, &matched, |root| match root.is_folder {
            true => surveyed.tree(&root.path, enters),
            false => Ok(vec![root.clone()]),
        })?;
        for (root, mut files) in matched.into_iter().zip(trees) {
            let mut logs = Vec::new();
            if root.is_folder {
                journals.extend(files.iter().filter(|file| is_journal(&file.path)).cloned());
                files.sort_by(|a, b| a.path.cmp(&b.path));
                files.retain(|file| {
                    let hidden =
                        file.path[root.path.len()..].split('/').find(|name| is_hidden(name));
                    logs.extend(hidden.is_some_and(is_log).then(|| file.clone()));
                    hidden.is_none()
                });
            }
            let inputs = |entries: Vec<Entry>| -> Vec<InputFile> {
                entries.into_iter().map(|entry| InputFile { store: store.clone(), entry }).collect()
            };
            let (files, logs, store) = (inputs(files), inputs(logs), store.clone());
            roots.push(Root { path: root.path, is_folder: root.is_folder, files, logs, store });
        }
        let named_file = |root: &&Root| root.path == path && !root.is_folder;
        let outputs = outputs_around(roots.iter().filter(|root| !named_file(root)), path);
        let work = ask_each(surveyed, &Vec::from_iter(outputs), |folder| {
            // Whoever may read one partition need not be allowed to list the folder above it.
            Ok(surveyed.children(&format!("{folder}/{WORK_DIR}")).unwrap_or_default())
        })?;
        journals.extend(work.into_iter().flatten().filter(|file| is_journal(&file.path)));
        for journal in journals {
            let Some(uncommitted) = uncommitted(&**store, &journal)? else {
                return Ok(None);
            };
            for root in &mut roots {
                root.files.retain(|file| !uncommitted.contains(file.path()));
            }
        }
        Ok(Some(Self { roots }))
    }
}

/// The folders whose commits may have put these roots in place: a file's own, and those above
/// partitions.
fn outputs_around<'a>(roots: impl Iterator<Item = &'a Root>, path: &str) -> HashSet<&'a str> {
    let above = |root: &'a Root| {
        let is_inside = !root.is_folder || file_name(&root.path).contains('=') || root.path != path;
        std::iter::successors(is_inside.then(|| parent(&root.path)), |folder| {
            file_name(folder).contains('=').then(|| parent(folder))
        })
    };
    roots.flat_map(above).collect()
}

/// The paths that a reader must pass over because of this journal.
fn uncommitted(store: &dyn Store, journal: &Entry) -> Result<Option<HashSet<String>>> {
    let content = match store.ranges(journal, std::slice::from_ref(&(0..journal.size))) {
        // The commit has just ended.
        Err(error) if error.condition() == Some(FILE_GONE) => return Ok(None),
        content => content?.concat(),
    };
    let parsed = Journal::parse(&content).map_err(|why| {
        Error::External(format!(
            "Cannot read past the commit in {}: {why}.",
            shown(store, &journal.path)
        ))
    })?;
    let folder = parent(parent(&journal.path));
    let files = store.tree(folder, |_| true)?;
    let present = files.iter().map(|file| &file.path[folder.len() + 1..]).collect();
    let names = parsed.invisible(&present);
    Ok(names.map(|names| names.into_iter().map(|name| format!("{folder}/{name}")).collect()))
}

/// What a path names. A wildcard passes over hidden names, but a name that is spelt out is read.
pub(in crate::storage) fn matches(
    store: &dyn Store,
    path: &str,
    is_hidden: fn(&str) -> bool,
) -> Result<Vec<Entry>> {
    find_matches(&mut Survey::new(store, path), path, is_hidden)
}

fn find_matches(
    survey: &mut Survey,
    path: &str,
    is_hidden: fn(&str) -> bool,
) -> Result<Vec<Entry>> {
    let choices = expand_braces(path)?;
    let mut found = Vec::new();
    if is_glob(path) {
        // Choices with no wildcard, such as the days of a month, take one call each.
        let store = survey.store();
        let starts = ask_each(store, &choices, |choice| store.entry(fixed_start(choice)))?;
        for (choice, start) in choices.iter().zip(starts) {
            let mut entries = Vec::from_iter(start);
            for part in choice[fixed_start(choice).len()..].split('/').skip(1) {
                entries.retain(|entry| entry.is_folder);
                survey.prepare_for(&entries)?;
                entries = matches_in(survey.store(), &entries, part, is_hidden)?;
            }
            found.append(&mut entries);
        }
    }
    if found.is_empty() {
        found.extend(survey.store().entry(path)?);
    }
    found.sort_by(|a, b| a.path.cmp(&b.path));
    found.dedup();
    Ok(found)
}

/// What one part of a path names in each of the folders.
fn matches_in(
    store: &dyn Store,
    folders: &[Entry],
    part: &str,
    is_hidden: fn(&str) -> bool,
) -> Result<Vec<Entry>> {
    let glob = Glob::new(part)?;
    let is_match = |child: &Entry| {
        let name = file_name(&child.path);
        glob.matches(name) && (!is_hidden(name) || is_hidden(part))
    };
    let found = ask_each(store, folders, |folder| match is_glob(part) {
        true => Ok(Vec::from_iter(store.children(&folder.path)?.into_iter().filter(is_match))),
        false => Ok(Vec::from_iter(store.entry(&format!("{}/{part}", folder.path))?)),
    })?;
    Ok(found.into_iter().flatten().collect())
}
