//! S3 has no folders, so programs mark them with objects. A marker is never a file.
//!
//! | The marker of `a` | Written by |
//! | --- | --- |
//! | `a/` | S3A, the stores' consoles and firesteel |
//! | `a_$folder$` | EMRFS, Glue and `s3n` |
//! | `a/_firesteel_folder` | Earlier releases of firesteel |
//! | An empty `a`, if there are keys under `a/` | Some FUSE file systems and gateways |

use axum::http::StatusCode;

use super::client::Client;
use super::errors::Attempt;
use super::objects::Object;

const EMRFS_SUFFIX: &str = "_$folder$";
const INNER_SUFFIX: &str = "/_firesteel_folder";

/// What the keys in a folder start with. The top of a bucket is `""`.
pub fn prefix_of(folder: &str) -> String {
    if folder.is_empty() { String::new() } else { format!("{folder}/") }
}

/// The key of EMRFS's marker.
pub fn key_beside(folder: &str) -> String {
    format!("{folder}{EMRFS_SUFFIX}")
}

/// The folder that a key marks by its form alone.
pub fn marked_folder(key: &str) -> Option<&str> {
    match key.strip_suffix(EMRFS_SUFFIX) {
        Some(folder) => Some(folder.strip_suffix('/').unwrap_or(folder)),
        None => key.strip_suffix('/').or_else(|| key.strip_suffix(INNER_SUFFIX)),
    }
}

/// The objects under a folder, at any depth.
pub struct Tree {
    pub files: Vec<Object>,
    /// The folders that have a marker. One may come twice.
    pub marked: Vec<String>,
}

impl Tree {
    pub fn new(mut objects: Vec<Object>) -> Self {
        objects.sort_by(|a, b| a.key.cmp(&b.key));
        let has_keys_under = |key: &str| {
            let prefix = prefix_of(key);
            let first = objects.partition_point(|object| object.key < prefix);
            objects.get(first).is_some_and(|object| object.key.starts_with(&prefix))
        };
        let folder_of = |object: &Object| {
            let twin = (object.size == 0 && has_keys_under(&object.key)).then_some(&*object.key);
            marked_folder(&object.key).or(twin).map(str::to_owned)
        };
        let folders: Vec<_> = objects.iter().map(folder_of).collect();
        let mut tree = Self { files: Vec::new(), marked: Vec::new() };
        for (object, folder) in objects.into_iter().zip(folders) {
            match folder {
                Some(folder) => tree.marked.push(folder),
                None => tree.files.push(object),
            }
        }
        tree
    }
}

impl Client {
    /// EMRFS's marker of a folder, which lies beside the folder and not in it.
    pub async fn marker_beside(&self, folder: &str) -> Attempt<Option<Object>> {
        if folder.is_empty() {
            return Ok(None);
        }
        // A HEAD would fail on a plain marker if it brought a key for SSE-C.
        let key = key_beside(folder);
        match self.list_first(&key).await {
            // A policy may confine its user to the folder.
            Err(failure) if failure.has_status(StatusCode::FORBIDDEN) => Ok(None),
            first => Ok(first?.filter(|object| object.key == key)),
        }
    }
}
