//! INSERT and `insertInto`.

use super::partitions::NamedPartitions;
use crate::catalog::TableName;
use crate::error::{Class, Error, Result};
use crate::plan::{Insert, InsertMode, Tree};
use crate::session::Frame;
use crate::session::sql::Builder;
use crate::session::sql::tables::reads_table;
use crate::storage::{Level, Scope};

/// A PARTITION clause names every partition column, and gives constants to the outer ones.
fn check_clause(insert: &Insert, name: &TableName, named: &NamedPartitions) -> Result<()> {
    let keys = named.0.iter().map(|(key, _)| key.as_str()).collect::<Vec<_>>().join(", ");
    if !insert.partition.is_empty() && insert.partition.len() != named.0.len() {
        let message = format!("PARTITION must name every partition column of {name}: {keys}.");
        return Err(Class::Analysis.error("_LEGACY_ERROR_TEMP_1169", message));
    }
    let constants = named.0.iter().filter(|(_, constant)| constant.is_some()).count();
    if constants != named.leading_folders().len() {
        let message =
            format!("In PARTITION, the columns with a value must be the first of: {keys}.");
        return Err(Class::Analysis.error("_LEGACY_ERROR_TEMP_1147", message));
    }
    Ok(())
}

impl Builder<'_> {
    /// The inserts of one statement, in order. None starts until all their queries are resolved.
    pub async fn insert_all(&self, inserts: &[(Insert, Tree)]) -> Result<()> {
        let (mut frames, mut changed) = (Vec::new(), Vec::<TableName>::new());
        for (insert, query) in inserts {
            if let Some(table) = self.find_delta(&insert.table, &insert.options).await? {
                if inserts.len() > 1 {
                    return Err(Error::unsupported(
                        "a Delta table in a statement with several inserts",
                    ));
                }
                let query =
                    self.with_defaults(query, insert, &self.columns_of_delta(&table).await?)?;
                return Box::pin(self.insert_delta(&table, &self.build(&query).await?, insert))
                    .await;
            }
            let (name, table) = self.target(&insert.table).await?;
            let rows = self.build(&self.with_defaults(query, insert, &table.fields()?)?).await?;
            let relation = rows.relation()?;
            if let Some(name) = changed.iter().find(|name| reads_table(&relation, name)) {
                return Err(Error::unsupported(format!(
                    "a statement that inserts into {name} and then reads it for another insert"
                )));
            }
            changed.push(name);
            frames.push(rows);
        }
        for (rows, (insert, _)) in frames.iter().zip(inserts) {
            self.insert(rows, insert).await?;
        }
        Ok(())
    }

    pub async fn insert(&self, rows: &Frame, insert: &Insert) -> Result<()> {
        if let Some(table) = self.find_delta(&insert.table, &insert.options).await? {
            return Box::pin(self.insert_delta(&table, rows, insert)).await;
        }
        let (name, table) = self.target(&insert.table).await?;
        if insert.replaced.is_some() {
            return Err(Error::unsupported(format!(
                "REPLACE WHERE for {name}, which is not a Delta table"
            )));
        }
        let table = self.with_found_partitions(&name, table).await?;
        let named = self.named_partitions(&name, &table, &insert.partition)?;
        check_clause(insert, &name, &named)?;
        let rows = self.as_rows_of(rows, &insert.matching, (&name, &table), &named).await?;
        let outer: Vec<_> = named.leading_folders().into_iter().map(Level::Named).collect();
        let scope = match insert.mode {
            InsertMode::Append => Scope::Nothing,
            InsertMode::NewPartition => {
                match self.partitions_named(&name, &table, &named).await?[..] {
                    [] => Scope::Nothing,
                    _ => return Ok(()),
                }
            }
            // A partition that is named in full is replaced even by no rows, in either mode.
            InsertMode::Overwrite if named.is_single() => Scope::Partitions(outer),
            InsertMode::Overwrite => match self.overwrite_scope(&table, &insert.options)? {
                Scope::Everything if !outer.is_empty() => Scope::Partitions(outer),
                scope => scope,
            },
        };
        if table.tracks_partitions {
            let write = self.write_listed(rows, (&name, &table), (&named, scope), &insert.options);
            return Box::pin(write).await;
        }
        self.write(&rows, (&name, &table), scope, &insert.options).await?;
        self.note_change(&name, &table, &[]).await
    }
}
