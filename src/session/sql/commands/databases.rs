//! Creating, changing and dropping databases.

use crate::catalog::{DEFAULT_DATABASE, Database, Entry};
use crate::error::{Class, Error, Result};
use crate::plan::{DatabaseChange, GLOBAL_VIEWS, Name, PropertyChange};
use crate::session::sql::Builder;
use crate::session::sql::store::check_database_properties;

impl Builder<'_> {
    /// The name of a database that is created or dropped, which the catalog's own cannot stand for.
    fn whole_database_name(&self, name: &Name) -> Result<String> {
        let database = self.database_name(name)?;
        match name.last() {
            Some(last)
                if last.to_lowercase() == database.to_lowercase() && database != GLOBAL_VIEWS =>
            {
                Ok(database)
            }
            _ => Err(Class::Analysis.error(
                "RESERVED_DATABASE_NAME",
                format!("`{}` cannot be the name of a database.", name.join(".")),
            )),
        }
    }

    pub(super) async fn create_database(
        &self,
        name: &Name,
        location: Option<String>,
        properties: PropertyChange,
        must_be_new: bool,
    ) -> Result<()> {
        check_database_properties(&properties)?;
        let (name, catalog) = (self.whole_database_name(name)?, self.catalog()?);
        // A job may be allowed to use a database that it could not create.
        if !must_be_new && catalog.metastore.database(&name).await?.is_some() {
            return Ok(());
        }
        let location = match location {
            Some(path) => self.location_in(DEFAULT_DATABASE, &path).await?,
            None => catalog.usual_location(&name),
        };
        let mut database = Database { location, ..Database::default() };
        properties.apply(&mut database.properties, &mut database.comment);
        match catalog.metastore.create_database(&name, &database).await {
            Err(error) if !must_be_new && error.condition() == Some("SCHEMA_ALREADY_EXISTS") => {
                Ok(())
            }
            outcome => outcome,
        }
    }

    /// A new location is only for new tables.
    pub(super) async fn alter_database(&self, name: &Name, change: DatabaseChange) -> Result<()> {
        let (name, catalog) = (self.whole_database_name(name)?, self.catalog()?);
        let mut database = catalog.database(&name).await?;
        match change {
            DatabaseChange::Location(path) => {
                database.location = self.location_in(DEFAULT_DATABASE, &path).await?
            }
            DatabaseChange::Properties(change) => {
                check_database_properties(&change)?;
                change.apply(&mut database.properties, &mut database.comment)
            }
        }
        catalog.metastore.alter_database(&name, &database).await
    }

    /// Only the files of its managed tables go, and whatever else is in its folder stays.
    pub(super) async fn drop_database(
        &self,
        name: &Name,
        must_exist: bool,
        cascade: bool,
    ) -> Result<()> {
        let (name, catalog) = (self.whole_database_name(name)?, self.catalog()?);
        if name == DEFAULT_DATABASE {
            return Err(Error::argument("The default database cannot be dropped."));
        }
        if !must_exist && catalog.metastore.database(&name).await?.is_none() {
            return Ok(());
        }
        catalog.database(&name).await?;
        // All are opened first, since one may be refused.
        let mut entries = Vec::new();
        for name in catalog.tables(&name).await? {
            if !cascade {
                return Err(Class::Analysis.error(
                    "SCHEMA_NOT_EMPTY",
                    format!("The database still has the table {name}. Drop it, or add CASCADE."),
                ));
            }
            entries.extend(catalog.entry(&name).await?.map(|entry| (name, entry)));
        }
        for (name, entry) in entries {
            match entry {
                Entry::View(_) => self.drop_permanent_view(&name).await?,
                Entry::Table(table) => self.drop_table(&name, &table).await?,
            }
        }
        catalog.metastore.drop_database(&name).await
    }
}
