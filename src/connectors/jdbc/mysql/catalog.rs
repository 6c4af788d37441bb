//! What MySQL's catalog says about a table.

use crate::connectors::jdbc::connection::Connection;
use crate::connectors::jdbc::failure::Refusable;
use crate::connectors::jdbc::link::Parameter;
use crate::connectors::jdbc::relation::{Relation, name_parts};
use crate::connectors::jdbc::write::TableFacts;
use crate::error::Result;

/// The column of the key that a table gets where one is required.
pub const HIDDEN_KEY: &str = "my_row_id";
pub const IS_REFERENCED: &str = "a foreign key refers to it";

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

/// The storage engine. A view or a subquery has none, and nor has a table of one session.
pub async fn engine_of(connection: &mut Connection, relation: &Relation) -> Result<Option<String>> {
    const ENGINE: &str = "SELECT engine FROM information_schema.tables \
        WHERE table_schema = COALESCE(NULLIF(?, ''), DATABASE()) AND table_name = ?";
    let Some(table) = relation.name() else { return Ok(None) };
    let found = connection.run_with(ENGINE, &names(table)).await?;
    Ok(found.first().and_then(|row| row.get("engine")).map(str::to_owned))
}

/// Whether another table has a foreign key to it. `None` if this account cannot tell, since the
/// catalog lists only the tables that it has some right to.
pub async fn is_referenced(connection: &mut Connection, table: &str) -> Result<Option<bool>> {
    const VISIBLE: &str = "SELECT 1 FROM information_schema.referential_constraints \
        WHERE unique_constraint_schema = COALESCE(NULLIF(?, ''), DATABASE()) \
          AND referenced_table_name = ? \
          AND (constraint_schema <> unique_constraint_schema OR table_name <> referenced_table_name)";
    let names = names(table);
    if !connection.run_with(VISIBLE, &names).await?.is_empty() {
        return Ok(Some(true));
    }
    // InnoDB shows its own list to an account with PROCESS. It spells odd characters its own way.
    let is_plain = table.chars().all(|c| c.is_ascii_alphanumeric() || "_.`".contains(c));
    for list in ["innodb_foreign", "innodb_sys_foreign"].into_iter().filter(|_| is_plain) {
        let query = format!(
            "SELECT 1 FROM information_schema.{list} WHERE for_name <> ref_name \
             AND ref_name = CONCAT(COALESCE(NULLIF(?, ''), DATABASE()), '/', ?)"
        );
        let found = connection.run_with(&query, &names).await.unless_refused()?;
        // MariaDB shows the others an empty list.
        if let Some(rows) = found {
            return Ok(
                (!rows.is_empty() || has_process(connection).await?).then_some(!rows.is_empty())
            );
        }
    }
    Ok(None)
}

async fn has_process(connection: &mut Connection) -> Result<bool> {
    Ok(connection.run("SHOW ENGINE INNODB MUTEX").await.unless_refused()?.is_some())
}

pub async fn inspect(connection: &mut Connection, table: &str) -> Result<TableFacts> {
    let engine = engine_of(connection, &Relation::table(table)).await?;
    let keys = connection.run(&format!("SHOW KEYS FROM {table}")).await?;
    let has_indexes = keys.iter().any(|key| key.get("Column_name") != Some(HIDDEN_KEY));
    let obstacle = match engine.as_deref().map(str::to_uppercase).as_deref() {
        None => Some("it is a view"),
        Some("MRG_MYISAM" | "FEDERATED" | "SPIDER" | "CONNECT") => {
            Some("its engine keeps the rows in other tables")
        }
        Some(_) => (is_referenced(connection, table).await? == Some(true)).then_some(IS_REFERENCED),
    };
    Ok(TableFacts {
        obstacle,
        definition: has_indexes.then_some("its keys and indexes"),
        is_published: false,
        has_transactions: engine.is_none_or(|engine| engine == "InnoDB"),
        takes_bulk_loads: false,
        generated_keys: Vec::new(),
    })
}
