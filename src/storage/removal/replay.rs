//! A dead writer's journal may wait for weeks, while programs that know nothing of it use the folder.

use std::collections::{BTreeSet, HashSet};

use futures::{StreamExt, TryStreamExt};

use crate::error::Result;
use crate::storage::address::FolderAddress;
use crate::storage::folder::{Folder, SUCCESS, Staged};
use crate::storage::input::parent;

const CONCURRENT_LOOKUPS: usize = 32;

/// Whether a name in a journal could lead out of its folder. A key on S3 may hold `//`.
pub fn leaves_folder(folder: &dyn Folder, name: &str) -> bool {
    let mut parts = name.strip_suffix('/').unwrap_or(name).split('/');
    parts.any(|part| {
        part == ".." || (part.is_empty() && !matches!(folder.address(), FolderAddress::S3(_)))
    })
}

/// A file written after the journal, which finishing its commit would delete, replace, or mix with
/// older rows.
pub async fn newer_file(
    folder: &dyn Folder,
    journal: &str,
    new: &[Staged],
    old: &[String],
) -> Result<Option<String>> {
    let Some(journal) = folder.status(journal).await? else {
        return Ok(None);
    };
    let mut others: HashSet<_> = folder.list("").await?.into_iter().collect();
    let mut suspects: BTreeSet<_> = old.iter().cloned().collect();
    // A rename keeps a file's time, while completing an upload may set it.
    suspects.extend(new.iter().filter(|file| file.upload.is_none()).map(|file| file.name.clone()));
    // Old files go last, so if some are gone this early, another program has overwritten them.
    if !new.iter().all(|file| others.contains(&file.name)) {
        let gone = old.iter().filter(|name| !others.contains(*name));
        let overwritten: HashSet<_> = gone.map(|name| parent(name)).collect();
        for file in new {
            others.remove(&file.name);
        }
        others.retain(|name| {
            name != SUCCESS && !name.ends_with('/') && overwritten.contains(parent(name))
        });
        suspects.extend(others);
    }
    let if_newer = |name: String| async move {
        let status = folder.status(&name).await?;
        let is_newer = status.is_some_and(|it| !it.is_folder && it.modified > journal.modified);
        Result::<_>::Ok(is_newer.then_some(name))
    };
    let lookups = futures::stream::iter(suspects).map(if_newer).buffered(CONCURRENT_LOOKUPS);
    Ok(lookups.try_collect::<Vec<_>>().await?.into_iter().flatten().next())
}
