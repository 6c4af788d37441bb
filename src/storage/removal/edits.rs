//! What `FileSystem`'s `delete`, `rename` and `create` may remove. Each function blocks.

use crate::error::{Error, Result};
use crate::storage::address::StoreAddress;
use crate::storage::file_system::{Editor, in_the_way, url};
use crate::storage::input::{Entry, file_name, parent};

/// Returns whether anything was there.
pub fn delete(store: &dyn Editor, path: &str, recursive: bool) -> Result<bool> {
    let refusal = |why| Error::argument(format!("Cannot delete {}: {why}.", url(store, path)));
    if path.is_empty() {
        return Err(refusal("it is the top of its file system"));
    }
    let Some(entry) = store.entry(path)? else {
        return Ok(false);
    };
    if entry.is_folder && !recursive && !store.is_empty(path)? {
        return Err(refusal("the folder is not empty"));
    }
    store.remove(&entry).map(|()| true)
}

/// Returns false, and changes nothing, if the source is missing or has nowhere to go.
pub fn rename(store: &dyn Editor, from: &str, to: &str) -> Result<bool> {
    let Some(source) = store.entry(from)?.filter(|_| !from.is_empty()) else {
        return Ok(false);
    };
    match destination(store, &source, to)? {
        Some(to) if to == from => Ok(true),
        Some(to) if !to.starts_with(&format!("{from}/")) => {
            store.rename(&source, &to).map(|()| true)
        }
        _ => Ok(false),
    }
}

/// The path that the source will have. Hadoop's file systems differ from each other here.
fn destination(store: &dyn Editor, source: &Entry, to: &str) -> Result<Option<String>> {
    let (is_local, is_hdfs) = match store.address() {
        StoreAddress::Local => (true, false),
        StoreAddress::Hdfs(_) => (false, true),
        StoreAddress::S3(_) => (false, false),
    };
    let is_real_folder = |entry: &Entry| entry.is_folder && !store.is_link(&entry.path);
    let takes_the_name = match store.entry(to)? {
        _ if to == source.path => true,
        None if is_hdfs => store.entry(parent(to))?.is_some_and(|above| above.is_folder),
        None if source.is_folder && store.is_link(to) => false,
        None => store.entry(parent(to))?.is_none_or(|above| above.is_folder),
        Some(target) if !target.is_folder => false,
        Some(target)
            if !is_hdfs
                && is_real_folder(source)
                && is_real_folder(&target)
                && store.is_empty(to)? =>
        {
            true
        }
        Some(_) => {
            let inside = format!("{to}/{}", file_name(&source.path));
            // A link must not replace the very file that it leads to.
            let replaces_file = is_local && !source.is_folder && !store.is_link(&source.path);
            let is_free = (inside == source.path && (is_hdfs || !source.is_folder))
                || store.entry(&inside)?.is_none_or(|old| replaces_file && !old.is_folder);
            return Ok(is_free.then_some(inside));
        }
    };
    Ok(takes_the_name.then(|| to.to_owned()))
}

/// A new file never replaces a folder, and replaces a file only on request.
pub fn check_room(store: &dyn Editor, path: &str, overwrite: bool) -> Result<()> {
    match store.entry(path)? {
        Some(old) if old.is_folder || !overwrite => Err(in_the_way(store, &old)),
        _ => Ok(()),
    }
}

/// Whether a folder is `top` or lies in it, with no link on the way.
pub fn lies_in(store: &dyn Editor, top: &str, folder: &str) -> bool {
    let below = std::iter::successors(Some(folder), |folder| Some(parent(folder)));
    let mut below = below.take_while(|folder| folder.len() > top.len());
    format!("{folder}/").starts_with(&format!("{top}/")) && !below.any(|it| store.is_link(it))
}
