//! Folders named `column=value`, which hold a column in place of the files.

mod discover;
mod group;
mod layout;
mod listed;
mod stored;
mod values;

pub use discover::{Partitioning, partitions_above};
pub use group::by_folder;
pub use layout::Layout;
pub use listed::ListedPartitions;
pub use values::convert as partition_values;

/// The value of a null, and of an empty string.
const NULL_VALUE: &str = "__HIVE_DEFAULT_PARTITION__";

/// `column=value`, as the writer names a partition's folder.
pub fn partition_folder(column: &str, value: Option<&str>) -> String {
    let mut name = label(column);
    push_escaped(&mut name, value.filter(|text| !text.is_empty()).unwrap_or(NULL_VALUE).as_bytes());
    String::from_utf8_lossy(&name).into_owned()
}

/// The column and the value that a folder named `column=value` stands for.
pub fn partition_of(folder: &str) -> Option<(String, Option<String>)> {
    let (name, value) = folder.split_once('=').filter(|(name, _)| !name.is_empty())?;
    Some((unescape(name), (!matches!(value, "" | NULL_VALUE)).then(|| unescape(value))))
}

/// `column=`. A dot in front is escaped, since it would hide the folder from readers.
fn label(column: &str) -> Vec<u8> {
    let (dot, rest) = column.strip_prefix('.').map_or(("", column), |rest| ("%2E", rest));
    let mut label = Vec::from(dot);
    push_escaped(&mut label, rest.as_bytes());
    label.push(b'=');
    label
}

fn push_escaped(out: &mut Vec<u8>, text: &[u8]) {
    for &byte in text {
        match byte.is_ascii_control() || b"\"#%'*/:=?[\\]^{".contains(&byte) {
            true => out.extend(format!("%{byte:02X}").bytes()),
            false => out.push(byte),
        }
    }
}

/// Spark takes each escape for a character of its own. Other writers escape the bytes of UTF-8.
fn unescape(text: &str) -> String {
    let bytes: Vec<_> = percent_encoding::percent_decode_str(text).collect();
    String::from_utf8(bytes)
        .unwrap_or_else(|error| encoding_rs::mem::decode_latin1(error.as_bytes()).into_owned())
}
