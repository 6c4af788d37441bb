//! TBLPROPERTIES and DBPROPERTIES. Most are notes, and those that are more are honoured or refused.

use super::hive::change_hive_format;
use crate::catalog::Table;
use crate::error::{Class, Error, Result};
use crate::plan::PropertyChange;

/// Properties that Spark reserves for what a clause says.
const RESERVED: [&str; 5] = ["external", "location", "owner", "path", "provider"];

/// How the keys start of properties that change what is read or may be written, each with the value
/// that changes nothing. A Hive table's SerDe decides about those that start with `skip.`.
const REFUSED: [(&str, &str); 10] = [
    ("skip.header.line.count", "0"),
    ("skip.footer.line.count", "0"),
    ("transactional", "false"),
    ("immutable", "false"),
    ("has_encrypted_data", "false"),
    ("table_type", "hive"),
    ("delta.", ""),
    ("firesteel.", ""),
    ("spark.sql.", ""),
    ("partitionoverwritemode", ""),
];

pub fn change_properties(table: &mut Table, change: PropertyChange) -> Result<()> {
    for (key, value) in &change.0 {
        let key = key.to_lowercase();
        if RESERVED.contains(&key.as_str()) {
            let message = format!(
                "`{key}` cannot be a table's property. Use EXTERNAL, LOCATION or USING for what it says."
            );
            return Err(Class::Parse.error("UNSUPPORTED_FEATURE.SET_TABLE_PROPERTY", message));
        }
        let matters = |(start, idle): &(&str, &str)| {
            key.starts_with(start)
                && value.as_ref().is_some_and(|value| !value.trim().eq_ignore_ascii_case(idle))
        };
        if REFUSED.iter().any(matters) && !(table.hive.is_some() && key.starts_with("skip.")) {
            return Err(Error::unsupported(format!("the table property {key}")));
        }
    }
    change_hive_format(table, |table| change.apply(&mut table.properties, &mut table.comment))
}

pub fn check_database_properties(change: &PropertyChange) -> Result<()> {
    match change.0.iter().any(|(key, _)| key.eq_ignore_ascii_case("location")) {
        true => Err(Class::Parse.error(
            "UNSUPPORTED_FEATURE.SET_NAMESPACE_PROPERTY",
            "A database's location is not a property. Use LOCATION.",
        )),
        false => Ok(()),
    }
}
