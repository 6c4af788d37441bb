//! Where a table's folder is, and whether a new table may have it.

use crate::catalog::{Table, TableName};
use crate::error::{Class, Error, Result};
use crate::session::files::is_relative;
use crate::session::sql::Builder;
use crate::storage::Directory;

impl Builder<'_> {
    /// A folder as the catalog keeps it. As in Spark, a relative path starts at the database's.
    pub async fn location_in(&self, database: &str, path: &str) -> Result<String> {
        self.location_under(&self.catalog()?.location(database).await?, path)
    }

    pub fn location_under(&self, folder: &str, path: &str) -> Result<String> {
        let is_s3 = path.to_lowercase().starts_with("s3") && !is_relative(path);
        if is_s3 && path.split('/').nth(2).is_some_and(|authority| authority.contains(':')) {
            return Err(Error::argument(
                "A location is stored in the catalog, so it cannot hold keys. Use the fs.s3a settings.",
            ));
        }
        match path {
            _ if path.trim().is_empty() => Err(Error::argument("A location cannot be empty.")),
            _ if is_relative(path) => Ok(format!("{}/{path}", folder.trim_end_matches('/'))),
            _ => Ok(path.to_owned()),
        }
    }

    /// A table over files that lie only under the working folder would seem empty.
    pub(super) async fn refuse_misread_path(&self, path: &str, table: &Table) -> Result<()> {
        let files = self.files_of(table);
        if is_relative(path)
            && std::path::Path::new(path).exists()
            && files.status(&table.location).await?.is_none()
        {
            return Err(Error::argument(format!(
                "A relative location starts at the database's folder, and {} does not exist. For \
                 {path} in the working folder, give its absolute path.",
                table.location
            )));
        }
        Ok(())
    }

    /// Files that the catalog does not know must not become a table's, and be deleted with it.
    pub async fn refuse_occupied(&self, name: &TableName, table: &Table) -> Result<()> {
        let folder = Directory::open(&table.location, &table.hadoop(&self.settings())).await?;
        if folder.is_vacant().await? {
            return Ok(());
        }
        let advice = match table.is_managed {
            true => {
                "Remove it, or give the table a path of its own. A table from an earlier session \
                 is only known with enableHiveSupport()"
            }
            false => {
                "Use mode(\"overwrite\") to replace its files, or mode(\"append\") to keep them"
            }
        };
        let message = format!(
            "The folder {} for the new table {name} is not empty. {advice}.",
            table.location
        );
        Err(Class::Runtime.error("LOCATION_ALREADY_EXISTS", message))
    }

    /// Whether a folder is another or lies in it, however the two are spelt.
    pub(super) fn lies_in(&self, inner: &str, outer: &str) -> Result<bool> {
        Ok(self.session.plain_location(inner)?.starts_with(&self.session.plain_location(outer)?))
    }

    pub fn is_same_folder(&self, a: &str, b: &str) -> Result<bool> {
        Ok(self.session.plain_location(a)? == self.session.plain_location(b)?)
    }
}
