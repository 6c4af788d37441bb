//! ALTER TABLE and ALTER VIEW.

pub(super) mod columns;
mod partitions;

use super::Builder;
use super::store::{change_hive_format, change_properties};
use crate::catalog::{Table, TableName, already_exists};
use crate::error::{Class, Error, Result};
use crate::plan::{
    GLOBAL_VIEWS, IfExists, Name, PermanentView, TableChange, ViewBody, ViewChange, not_for_files,
};
use crate::settings::Options;

impl Builder<'_> {
    pub(super) async fn alter_table(&self, name: &Name, change: TableChange) -> Result<()> {
        if matches!(change, TableChange::Rename(_) | TableChange::Properties(_))
            && self.is_view(name).await?
        {
            let message = format!("`{}` is a view. Use ALTER VIEW.", name.join("."));
            return Err(Class::Analysis.error("EXPECT_TABLE_NOT_VIEW.USE_ALTER_VIEW", message));
        }
        let is_of_entry = matches!(change, TableChange::Rename(_) | TableChange::Location(_));
        if !is_of_entry && let Some(table) = self.find_delta(name, &Options::default()).await? {
            return Box::pin(self.alter_delta(&table, change)).await;
        }
        let (name, mut table) = match is_of_entry && !self.session.has_view(name) {
            true => self.stored(name).await?,
            false => self.target(name).await?,
        };
        match change {
            TableChange::RenameColumn(..) => return Err(not_for_files("RENAME COLUMN")),
            TableChange::DropColumns { .. } => return Err(not_for_files("DROP COLUMN")),
            TableChange::AddConstraint(..) | TableChange::DropConstraint { .. } => {
                return Err(not_for_files("have constraints"));
            }
            TableChange::Rename(new_name) => {
                return self.rename_table(&name, table, &new_name).await;
            }
            TableChange::Location(path) => return self.relocate_table(&name, table, &path).await,
            TableChange::Partitions(change) => {
                return Box::pin(self.alter_partitions(&name, table, change)).await;
            }
            TableChange::Properties(change) => change_properties(&mut table, change)?,
            TableChange::AddColumns(columns) => {
                table = self.add_columns(&name, table, columns).await?
            }
            TableChange::Columns(changes) => {
                table = self.change_columns(&name, table, changes).await?
            }
            TableChange::Serde { class, properties } => {
                let Some(mut hive) = table.hive.clone() else {
                    return Err(Error::unsupported(format!(
                        "a SerDe for {name}, which is not Hive's"
                    )));
                };
                hive.serde = class.unwrap_or(hive.serde);
                hive.properties.extend(properties);
                change_hive_format(&mut table, |table| table.hive = Some(hive))?;
            }
        }
        self.catalog()?.alter_table(&name, table).await?;
        self.session.refresh_table(&name)
    }

    /// The name that a table or a view may take in place of its own.
    async fn free_name(&self, name: &TableName, given: &Name) -> Result<TableName> {
        let new_name =
            Self { database: name.database.clone(), ..self.clone() }.table_name(given)?;
        if new_name.database != name.database {
            let message = format!("{name} cannot move to the database `{}`.", new_name.database);
            return Err(
                Class::Analysis.error("RENAME_TABLE_SOURCE_DESTINATION_DATABASE_MISMATCH", message)
            );
        }
        match self.catalog()?.has(&new_name).await? {
            true => Err(already_exists(&new_name)),
            false => Ok(new_name),
        }
    }

    async fn rename_table(&self, name: &TableName, mut table: Table, given: &Name) -> Result<()> {
        let new_name = self.free_name(name, given).await?;
        if table.is_managed {
            self.spare_the_catalog(&table.location)?;
            let folder = self.location_in(&new_name.database, &new_name.table).await?;
            if !self.is_same_folder(&folder, &table.location)? {
                table.location = folder;
                self.spare_the_catalog(&table.location)?;
                self.refuse_occupied(&new_name, &table).await?;
            }
        }
        self.catalog()?.rename(name, &new_name).await?;
        self.session.uncache_readers_of(name)
    }

    /// No file moves. As in Spark, the partitions that it has stay where they are.
    async fn relocate_table(&self, name: &TableName, mut table: Table, path: &str) -> Result<()> {
        let (catalog, mut staying) = (self.catalog()?, Vec::new());
        if !catalog.is_shared && !table.partition_by.is_empty() {
            staying = catalog.partitions(name, &table, &[]).await?;
        }
        (table.location, table.statistics) = (self.location_in(&name.database, path).await?, None);
        // First, so that a failure leaves no partition behind.
        catalog.metastore.add_partitions(name, &table, &staying).await?;
        table.tracks_partitions |= !staying.is_empty();
        catalog.alter_table(name, table).await?;
        self.session.refresh_table(name)
    }

    pub(super) async fn alter_view(&self, name: &Name, change: ViewChange) -> Result<()> {
        if self.session.has_view(name) {
            return self.alter_temporary_view(name, change).await;
        }
        let Some((name, mut view)) = self.find_view(name).await? else {
            let (name, _) = self.stored(name).await?;
            let condition = match change {
                ViewChange::Rename(_) | ViewChange::Properties(_) => {
                    "EXPECT_VIEW_NOT_TABLE.USE_ALTER_TABLE"
                }
                _ => "EXPECT_VIEW_NOT_TABLE.NO_ALTERNATIVE",
            };
            return Err(Class::Analysis.error(condition, format!("{name} is a table, not a view.")));
        };
        match change {
            ViewChange::Rename(given) => {
                self.catalog()?.rename(&name, &self.free_name(&name, &given).await?).await?;
                return self.session.uncache_view(&name.parts(), true);
            }
            ViewChange::Properties(change) => change.apply(&mut view.properties, &mut view.comment),
            ViewChange::SchemaMode(mode) => view.schema_mode = mode,
            ViewChange::Query { text, tree } => {
                let (columns, comment, schema_mode) = (Vec::new(), view.comment, view.schema_mode);
                let properties = view.properties.into_iter().collect();
                let new = PermanentView { text, tree, columns, comment, properties, schema_mode };
                view = self.define_view(&name, new).await?;
            }
        }
        self.replace_view(&name, view).await
    }

    async fn alter_temporary_view(&self, name: &Name, change: ViewChange) -> Result<()> {
        match change {
            ViewChange::Rename(given) if given.len() == 1 || given[0] == GLOBAL_VIEWS => {
                self.session.rename_view(name, &given)
            }
            ViewChange::Query { tree, .. } => {
                self.create_view(name, ViewBody::Query(tree, Vec::new()), IfExists::Replace).await
            }
            _ => Err(temporary_view(name)),
        }
    }
}

pub(super) fn temporary_view(name: &Name) -> Error {
    let message =
        format!("`{}` is a temporary view, and this needs a permanent one.", name.join("."));
    Class::Analysis.error("EXPECT_PERMANENT_VIEW_NOT_TEMP", message)
}
