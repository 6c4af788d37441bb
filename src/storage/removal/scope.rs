//! The old files that a write replaces.

use std::collections::{BTreeSet, HashSet};

use crate::error::Result;
use crate::storage::folder::{Folder, SUCCESS, Staged, is_work};
use crate::storage::input::parent;

/// The part of a folder that a write replaces. Within it everything goes, hidden files too.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Scope {
    Nothing,
    Everything,
    /// The partitions that get new rows.
    WrittenPartitions,
    /// The partitions whose outer folders match these levels, whether or not they get rows.
    Partitions(Vec<Level>),
}

/// The folders that are meant at one depth. Names are escaped, as they are in the store.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Level {
    /// Such as `day=1`.
    Named(String),
    /// Every value of this column.
    Any(String),
}

impl Level {
    fn matches(&self, folder: &str) -> bool {
        match self {
            Self::Named(name) => folder == name,
            Self::Any(column) => folder.split_once('=').is_some_and(|(name, _)| name == column),
        }
    }
}

/// Where a name lies, seen from the folders that are replaced.
enum Place {
    Inside,
    /// It has the name of one.
    At,
    /// It has the name of a folder on the way to one.
    Above,
    Outside,
}

/// `a` and `a/b`, for `a/b/c`.
pub fn folders_above(name: &str) -> impl Iterator<Item = &str> {
    name.match_indices('/').map(|(at, _)| &name[..at])
}

/// The folders of a write's new files.
struct Written<'a> {
    partitions: HashSet<&'a str>,
    /// The partitions, and the folders above them.
    folders: HashSet<&'a str>,
}

impl<'a> Written<'a> {
    fn new(files: &'a [Staged]) -> Self {
        Self {
            partitions: files.iter().map(|file| parent(&file.name)).collect(),
            folders: files.iter().flat_map(|file| folders_above(&file.name)).collect(),
        }
    }

    fn place(&self, name: &str) -> Place {
        if folders_above(name).any(|folder| self.partitions.contains(folder)) {
            Place::Inside
        } else if self.partitions.contains(name) {
            Place::At
        } else if self.folders.contains(name) {
            Place::Above
        } else {
            Place::Outside
        }
    }
}

fn place_among(levels: &[Level], name: &str) -> Place {
    if !levels.iter().zip(name.split('/')).all(|(level, part)| level.matches(part)) {
        return Place::Outside;
    }
    match name.split('/').count().cmp(&levels.len()) {
        std::cmp::Ordering::Greater => Place::Inside,
        std::cmp::Ordering::Equal => Place::At,
        std::cmp::Ordering::Less => Place::Above,
    }
}

/// What one write will remove.
pub struct Removal {
    scope: Scope,
    /// Spark empties a folder before its job starts, and so keeps what arrives during the job.
    found_at_start: HashSet<String>,
}

impl Removal {
    pub fn new(scope: Scope) -> Self {
        let scope = match scope {
            Scope::Partitions(levels) if levels.is_empty() => Scope::Everything,
            scope => scope,
        };
        Self { scope, found_at_start: HashSet::new() }
    }

    pub fn scope(&self) -> &Scope {
        &self.scope
    }

    /// Call this once the write has the folder to itself, and before it reads any row.
    pub async fn survey(&mut self, folder: &dyn Folder) -> Result<()> {
        if self.scope == Scope::Everything {
            self.found_at_start = folder.list("").await?.into_iter().collect();
            self.found_at_start.retain(|name| !is_work(name));
        }
        Ok(())
    }

    /// The names that go once the new files are in place. Those of folders end in a slash.
    pub async fn old_names(&self, folder: &dyn Folder, new: &[Staged]) -> Result<Vec<String>> {
        let written = Written::new(new);
        let mut old = match &self.scope {
            Scope::Nothing => BTreeSet::new(),
            Scope::Everything if self.found_at_start.is_empty() => BTreeSet::new(),
            Scope::Everything => {
                let present = folder.list("").await?.into_iter();
                present.filter(|name| self.found_at_start.contains(name)).collect()
            }
            Scope::WrittenPartitions => {
                in_partitions(folder, &written, |name| written.place(name)).await?
            }
            Scope::Partitions(levels) => {
                in_partitions(folder, &written, |name| place_among(levels, name)).await?
            }
        };
        // The commit sees to the marker, and a new file may have an old one's name.
        for name in new.iter().map(|file| file.name.as_str()).chain([SUCCESS]) {
            old.remove(name);
        }
        Ok(old.into_iter().collect())
    }
}

/// As in Hadoop, a link on the way to a partition is followed, and one that is the partition goes
/// without its target.
async fn in_partitions(
    folder: &dyn Folder,
    written: &Written<'_>,
    place: impl Fn(&str) -> Place,
) -> Result<BTreeSet<String>> {
    let (mut old, mut unlisted) = (BTreeSet::new(), vec![String::new()]);
    while let Some(dir) = unlisted.pop() {
        for name in folder.list(&dir).await? {
            let goes = match place(&name) {
                Place::Inside => true,
                // A plain file is no partition, and goes only to make room for one.
                Place::At => folder.status(&name).await?.is_some_and(|status| {
                    status.is_folder || written.folders.contains(name.as_str())
                }),
                Place::Above => {
                    if folder.status(&name).await?.is_some_and(|status| status.is_folder) {
                        unlisted.push(name.clone());
                    }
                    false
                }
                Place::Outside => false,
            };
            if goes {
                old.insert(name);
            }
        }
    }
    Ok(old)
}
