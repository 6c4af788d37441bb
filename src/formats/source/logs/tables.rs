//! The folders of table formats. They keep old versions of rows in Parquet files beside the new.

use super::WITHOUT_LOGS;
use crate::error::{Error, Result};
use crate::storage::{DELTA_LOG, InputFile, Root, file_name, not_plain, parent};

pub fn check(root: &Root) -> Result<()> {
    let refuse = |kind: &str, sign: &str| {
        Err(Error::unsupported(format!(
            "{kind} tables, and {sign} shows that this folder is one. Read as plain Parquet, it \
             may give rows that were changed or deleted. {WITHOUT_LOGS}"
        )))
    };
    let below = |file: &'_ InputFile| file.path()[root.path.len()..].to_owned();
    for log in &root.logs {
        if below(log).contains("/.hoodie/") {
            return refuse("Hudi", &log.to_string());
        } else if file_name(parent(log.path())) == DELTA_LOG {
            return Err(not_plain(
                log,
                "Read as plain Parquet, it may give rows that were changed or deleted",
            ));
        }
    }
    if let Some(log) = root.delta_log_above() {
        return Err(not_plain(log, "Read the table's folder, and filter by the partition"));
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
