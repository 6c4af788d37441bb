//! What MySQL's catalog says about a table.

use crate::connectors::jdbc::connection::{Connection, Parameter};
use crate::connectors::jdbc::options::name_parts;
use crate::error::Result;

/// The table's database, which is empty if it is left out, and its own name.
fn names(table: &str) -> [Parameter; 2] {
    let mut parts = name_parts(table).unwrap_or_default();
    let (name, database) = (parts.pop(), parts.pop());
    [database, name].map(|part| {
        let part = part.unwrap_or_default();
        let unquoted = ["`", "\""].into_iter().find_map(|quote| {
            Some(part.strip_prefix(quote)?.strip_suffix(quote)?.replace(&quote.repeat(2), quote))
        });
        unquoted.as_deref().unwrap_or(part).into()
    })
}

/// The storage engine. A view has none, and nor has a table of one session.
pub async fn engine(connection: &mut Connection, table: &str) -> Result<Option<String>> {
    const ENGINE: &str = "SELECT engine FROM information_schema.tables \
        WHERE table_schema = COALESCE(NULLIF(?, ''), DATABASE()) AND table_name = ?";
    let found = connection.run_with(ENGINE, &names(table)).await?;
    Ok(found.first().and_then(|row| row.get("engine")).map(str::to_owned))
}

/// Whether another table has a foreign key to it.
pub async fn is_referenced(connection: &mut Connection, table: &str) -> Result<bool> {
    const REFERRERS: &str = "SELECT 1 FROM information_schema.referential_constraints \
        WHERE unique_constraint_schema = COALESCE(NULLIF(?, ''), DATABASE()) \
          AND referenced_table_name = ? \
          AND (constraint_schema <> unique_constraint_schema OR table_name <> referenced_table_name)";
    Ok(!connection.run_with(REFERRERS, &names(table)).await?.is_empty())
}
