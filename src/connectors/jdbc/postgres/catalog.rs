//! What PostgreSQL's catalog says about a table.

use crate::connectors::jdbc::connection::Connection;
use crate::connectors::jdbc::write::TableFacts;
use crate::error::{Error, Result};

/// Columns that older servers lack are read through JSON.
const FACTS: &str = "SELECT relkind, \
      EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid) AS has_indexes, \
      EXISTS (SELECT FROM pg_inherits WHERE inhparent = c.oid) AS has_children, \
      EXISTS (SELECT FROM pg_inherits WHERE inhrelid = c.oid) AS has_parent, \
      EXISTS (SELECT FROM pg_rewrite WHERE ev_class = c.oid AND ev_type = '3') AS has_insert_rules, \
      relrowsecurity AS has_policies, row_security_active(c.oid) AS hides_rows, \
      (SELECT json_agg(attname) FROM pg_attribute a \
       WHERE attrelid = c.oid AND to_json(a) ->> 'attidentity' = 'a') AS generated_keys \
    FROM pg_class c WHERE oid = to_regclass($1)";

const IS_PUBLISHED: &str = "SELECT EXISTS (SELECT FROM pg_publication_tables \
    WHERE to_regclass($1) IN (SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace \
                              WHERE (nspname, relname) = (schemaname, tablename)))";

/// Whether the database sends the changes of any table to subscribers.
pub async fn has_publications(connection: &mut Connection) -> Result<bool> {
    // Without the catalog, which came with version 10, the query would end a transaction.
    let catalog = connection.first("SELECT to_regclass('pg_catalog.pg_publication')").await?;
    Ok(!catalog.at(0).is_empty()
        && connection.first("SELECT EXISTS (SELECT FROM pg_publication)").await?.at(0) == "t")
}

/// One letter of `pg_class`, such as `relkind`.
pub async fn class_letter(
    connection: &mut Connection,
    table: &str,
    column: &str,
) -> Result<String> {
    let query = format!("SELECT {column} FROM pg_class WHERE oid = to_regclass($1)");
    let rows = connection.run_with(&query, &[table.into()]).await?;
    Ok(rows.first().map(|row| row.at(0).to_owned()).unwrap_or_default())
}

pub async fn inspect(connection: &mut Connection, table: &str) -> Result<TableFacts> {
    let row = connection.run_with(FACTS, &[table.into()]).await?.pop().unwrap_or_default();
    let (kind, is) = (row.at(0), |name: &str| row.get(name) == Some("t"));
    let obstacle = match kind {
        "v" | "m" => Some("it is a view"),
        _ if is("hides_rows") => Some(
            "row security applies to this account, and emptying the table would also remove the \
             rows that it hides. Delete your own rows, and append",
        ),
        "r" | "f" if is("has_children") => Some(
            "other tables inherit from it, whose rows it shows but does not own. Empty them \
             yourself, and append",
        ),
        _ => None,
    };
    let definitions = [
        (is("has_indexes"), "its keys and indexes"),
        (is("has_policies"), "its row security"),
        (kind == "p", "its partitions"),
        (is("has_parent"), "its place under its parent table"),
    ];
    let is_published = has_publications(connection).await? && {
        let found = connection.run_with(IS_PUBLISHED, &[table.into()]).await?;
        found.first().is_some_and(|row| row.at(0) == "t")
    };
    let generated_keys = serde_json::from_str(row.get("generated_keys").unwrap_or("[]"));
    Ok(TableFacts {
        obstacle,
        definition: definitions.into_iter().find_map(|(has, what)| has.then_some(what)),
        is_published,
        has_transactions: true,
        // COPY runs triggers and checks constraints, but knows no rules, views or policies.
        takes_bulk_loads: matches!(kind, "r" | "p") && !is("has_insert_rules") && !is("hides_rows"),
        generated_keys: generated_keys.map_err(Error::internal)?,
    })
}
