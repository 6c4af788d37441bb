//! Removing a MySQL table's old rows, and no other table's.
//!
//! `TRUNCATE` would do that, but cannot be undone. `DELETE` can, but cascades and runs triggers,
//! and an account need not be able to see either.

use super::catalog::{IS_REFERENCED, is_referenced};
use crate::connectors::jdbc::connection::Connection;
use crate::connectors::jdbc::failure::{Failure, Outcome};
use crate::connectors::jdbc::link::Request;
use crate::connectors::jdbc::write::{Publication, WriteOptions};
use crate::error::{Error, Result};

const HAS_SIDE_EFFECTS: &str = "deleting its rows would change other rows, through a trigger or a \
    foreign key. Truncate it yourself, and append";

fn is_held_by_foreign_key(failure: &Failure) -> bool {
    matches!(failure.number(), Some(1217 | 1451 | 3730))
}

/// How many rows of any table this session has deleted or updated.
async fn rows_changed(connection: &mut Connection) -> Outcome<u64> {
    let counters =
        "SHOW SESSION STATUS WHERE Variable_name IN ('Handler_delete', 'Handler_update')";
    let counters = connection.run(counters).await?;
    Ok(counters.iter().filter_map(|counter| counter.at(1).parse::<u64>().ok()).sum())
}

async fn delete(connection: &mut Connection, options: &WriteOptions) -> Result<()> {
    let before = rows_changed(connection).await?;
    let delete = format!("DELETE FROM {}", options.table);
    let own_rows = match connection.request(Request::Script(&delete)).await {
        Err(failure) if is_held_by_foreign_key(&failure) => {
            return Err(options.cannot_overwrite(IS_REFERENCED));
        }
        answers => answers?.first().map_or(0, |answer| answer.summary.rows),
    };
    match rows_changed(connection).await? > before + own_rows {
        true => Err(options.cannot_overwrite(HAS_SIDE_EFFECTS)),
        false => Ok(()),
    }
}

/// Deletes every row, in the open transaction. After an error that must be undone.
pub async fn empty(connection: &mut Connection, options: &WriteOptions) -> Result<()> {
    match is_referenced(connection, &options.table).await? {
        Some(true) => return Err(options.cannot_overwrite(IS_REFERENCED)),
        Some(false) => {}
        // A trial shows a hidden key that forbids the deletion.
        None => {
            connection.run("SAVEPOINT trial").await?;
            delete(connection, options).await?;
            connection.run("ROLLBACK TO trial").await?;
        }
    }
    // Without the checks, nothing cascades.
    connection.run("SET @firesteel_checks = @@foreign_key_checks, foreign_key_checks = 0").await?;
    delete(connection, options).await?;
    connection.run("SET foreign_key_checks = @firesteel_checks").await?;
    Ok(())
}

/// Puts a new table in the target's place. A hidden foreign key follows the old table to its new
/// name, and shows when that cannot be dropped.
pub async fn swap(connection: &mut Connection, publication: &Publication, new: &str) -> Result<()> {
    let (table, old) = (&publication.options.table, format!("{}_old", publication.stem()));
    connection.run(&format!("RENAME TABLE {table} TO {old}, {new} TO {table}; COMMIT")).await?;
    match connection.run(&format!("SET foreign_key_checks = 1; DROP TABLE {old}")).await {
        Err(failure) if is_held_by_foreign_key(&failure) => {
            let back = format!("RENAME TABLE {table} TO {new}, {old} TO {table}");
            // Another try would take the swap for a success.
            connection.run(&back).await.map_err(|failure| {
                let cause = failure.error;
                Error::External(format!("{cause} The old rows of {table} may be in {old}."))
            })?;
            Err(publication.options.cannot_overwrite(IS_REFERENCED))
        }
        // The write has succeeded, and its tidying drops what is left.
        _ => Ok(()),
    }
}
