//! Folders named `column=value`, which hold a column in place of the files.

mod discover;
mod group;
mod layout;

pub use discover::{Partitioning, partitions_above};
pub use group::by_folder;
pub use layout::Layout;

/// The value of a null, and of an empty string.
const NULL_VALUE: &str = "__HIVE_DEFAULT_PARTITION__";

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
