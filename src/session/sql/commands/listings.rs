//! The results of SHOW.

use std::sync::Arc;

use arrow::array::StringArray;
use regex::Regex;

use crate::catalog::SESSION_CATALOG;
use crate::error::Result;
use crate::execute::batch_of;
use crate::plan::{
    DataType, Expr, Field, GLOBAL_VIEWS, Listing, LocalData, Name, Step, arrow_schema,
};
use crate::session::Frame;
use crate::session::sql::Builder;
use crate::settings::Options;

/// The patterns of SHOW are regular expressions in which `*` stands for any text.
pub fn matches(pattern: Option<&str>, name: &str) -> bool {
    let accepts = |choice: &str| {
        let whole = Regex::new(&format!("(?i)^(?:{})$", choice.replace('*', ".*")));
        whole.is_ok_and(|whole| whole.is_match(name))
    };
    pattern.is_none_or(|pattern| pattern.trim().split('|').any(accepts))
}

impl Builder<'_> {
    pub(super) async fn show(&self, listing: Listing) -> Result<Frame> {
        match listing {
            Listing::Databases { pattern } => {
                let mut names = self.catalog()?.databases().await?;
                names.retain(|name| matches(pattern.as_deref(), name));
                self.names_listing("namespace", names)
            }
            Listing::Tables { database, pattern } => {
                self.show_tables(database.unwrap_or_default(), pattern.as_deref(), true).await
            }
            Listing::Views { database, pattern } => {
                self.show_tables(database.unwrap_or_default(), pattern.as_deref(), false).await
            }
            Listing::Partitions(name, partition) => {
                if let Some(table) = self.find_delta(&name, &Options::default()).await? {
                    return Box::pin(self.delta_partitions(&table, &partition)).await;
                }
                self.names_listing("partition", self.partitions_of(&name, &partition).await?)
            }
            Listing::ColumnNames(name) => {
                let fields = self.table(&name).await?.fields(self.job).await?;
                self.names_listing("col_name", fields.into_iter().map(|field| field.name).collect())
            }
            Listing::Table { name, partition, is_extended } => {
                self.describe_table(&name, &partition, is_extended).await
            }
            Listing::Column { table, column, is_extended } => {
                self.describe_column(&table, &column, is_extended).await
            }
            Listing::Database { name, is_extended } => {
                self.describe_database(&name, is_extended).await
            }
            Listing::QueryColumns(query) => self.describe_query(&query).await,
            Listing::TableDetails { database, pattern } => {
                self.show_details(database.unwrap_or_default(), &pattern).await
            }
            Listing::Properties { name, key } => self.show_properties(&name, key).await,
            Listing::Definition { name, as_serde } => self
                .names_listing("createtab_stmt", vec![self.definition_of(&name, as_serde).await?]),
            Listing::CurrentDatabase => {
                let row = [SESSION_CATALOG.to_owned(), self.database.clone()].map(Some);
                self.listing(["catalog", "namespace"], &[row])
            }
            Listing::Catalogs { pattern } => {
                let names = matches(pattern.as_deref(), SESSION_CATALOG)
                    .then(|| SESSION_CATALOG.to_owned());
                self.names_listing("catalog", Vec::from_iter(names))
            }
        }
    }

    /// The database and the name of each, and whether it is a temporary view.
    async fn tables_like(
        &self,
        database: Name,
        pattern: Option<&str>,
        with_tables: bool,
    ) -> Result<Vec<(String, String, bool)>> {
        let (database, mut found) = (self.database_name(&database)?, Vec::new());
        if database != GLOBAL_VIEWS {
            let catalog = self.catalog()?;
            catalog.database(&database).await?;
            let names = match with_tables {
                true => catalog.tables(&database).await?,
                false => catalog.views(&database).await?,
            };
            found.extend(names.into_iter().map(|name| (name.database, name.table, false)));
        }
        for key in self.session.names.view_keys() {
            match key.split_once('.').filter(|(first, _)| *first == GLOBAL_VIEWS) {
                Some((first, name)) if first == database => {
                    found.push((first.to_owned(), name.to_owned(), true))
                }
                Some(_) => {}
                None => found.push((String::new(), key.clone(), true)),
            }
        }
        found.retain(|(_, name, _)| matches(pattern, name));
        Ok(found)
    }

    async fn show_tables(
        &self,
        database: Name,
        pattern: Option<&str>,
        with_tables: bool,
    ) -> Result<Frame> {
        let found = self.tables_like(database, pattern, with_tables).await?;
        let rows: Vec<_> = found
            .into_iter()
            .map(|(database, name, is_view)| [database, name, is_view.to_string()].map(Some))
            .collect();
        let heading = if with_tables { "tableName" } else { "viewName" };
        self.with_flag(self.listing(["namespace", heading, "isTemporary"], &rows)?).await
    }

    /// SHOW TABLE EXTENDED.
    async fn show_details(&self, database: Name, pattern: &str) -> Result<Frame> {
        let mut rows = Vec::new();
        for (database, name, is_temporary) in
            self.tables_like(database, Some(pattern), true).await?
        {
            let details = match is_temporary {
                true => vec![("Table", name.clone()), ("Type", "VIEW".to_owned())],
                false => {
                    let (name, entry) = self.entry(&[database.clone(), name.clone()]).await?;
                    self.details(&name, &entry)
                }
            };
            let text: String =
                details.iter().map(|(key, value)| format!("{key}: {value}\n")).collect();
            rows.push([database, name, is_temporary.to_string(), text].map(Some));
        }
        self.with_flag(
            self.listing(["namespace", "tableName", "isTemporary", "information"], &rows)?,
        )
        .await
    }

    async fn with_flag(&self, listing: Frame) -> Result<Frame> {
        let as_flag = Expr::named("isTemporary").cast(DataType::Boolean);
        listing.then(Step::WithColumns(vec![("isTemporary".to_owned(), as_flag)]), self.job).await
    }

    pub(in crate::session::sql) fn names_listing(
        &self,
        heading: &str,
        names: Vec<String>,
    ) -> Result<Frame> {
        self.listing([heading], &names.into_iter().map(|name| [Some(name)]).collect::<Vec<_>>())
    }

    /// A result of text columns.
    pub(in crate::session::sql) fn listing<const N: usize>(
        &self,
        names: [&str; N],
        rows: &[[Option<String>; N]],
    ) -> Result<Frame> {
        let fields: Vec<_> = names.iter().map(|name| Field::new(*name, DataType::String)).collect();
        let column = |index: usize| {
            Arc::new(rows.iter().map(|row| row[index].as_deref()).collect::<StringArray>()) as _
        };
        let batch = batch_of(arrow_schema(&fields), (0..N).map(column).collect(), rows.len())?;
        self.session.local(&LocalData { fields, batches: vec![batch] })
    }
}
