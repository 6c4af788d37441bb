//! The results of SHOW and DESCRIBE.

use std::sync::Arc;

use arrow::array::StringArray;
use regex::Regex;

use crate::error::Result;
use crate::execute::batch_of;
use crate::plan::{
    COMMENT_KEY, DEFAULT_KEY, DataType, Expr, Field, GLOBAL_VIEWS, Listing, LocalData, Name, Step,
    arrow_schema,
};
use crate::session::Frame;
use crate::session::sql::Builder;

const DESCRIPTION: [&str; 3] = ["col_name", "data_type", "comment"];

/// The patterns of SHOW are regular expressions in which `*` stands for any text.
fn matches(pattern: Option<&str>, name: &str) -> bool {
    let accepts = |choice: &str| {
        let whole = Regex::new(&format!("(?i)^(?:{})$", choice.replace('*', ".*")));
        whole.is_ok_and(|whole| whole.is_match(name))
    };
    pattern.is_none_or(|pattern| pattern.trim().split('|').any(accepts))
}

fn described(field: &Field) -> [Option<String>; 3] {
    let comment = field.metadata_text(COMMENT_KEY).map(str::to_owned);
    [Some(field.name.clone()), Some(field.declared_type()), comment]
}

impl Builder<'_> {
    pub(super) async fn show(&self, listing: Listing) -> Result<Frame> {
        match listing {
            Listing::Databases { pattern } => {
                let mut names = self.catalog()?.databases(&self.hadoop()).await?;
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
                self.names_listing("partition", self.partitions_of(&name, &partition).await?)
            }
            Listing::ColumnNames(name) => {
                let fields = self.table(&name).await?.fields(self.job).await?;
                self.names_listing("col_name", fields.into_iter().map(|field| field.name).collect())
            }
            Listing::TableColumns(name) => self.describe(&name).await,
            Listing::QueryColumns(query) => {
                let fields = self.build(&query).await?.fields(self.job).await?;
                self.listing(DESCRIPTION, &fields.iter().map(described).collect::<Vec<_>>())
            }
        }
    }

    async fn show_tables(
        &self,
        database: Name,
        pattern: Option<&str>,
        with_tables: bool,
    ) -> Result<Frame> {
        let (database, hadoop) = (self.database_name(&database)?, &self.hadoop());
        let mut found = Vec::new();
        if database != GLOBAL_VIEWS {
            self.catalog()?.location(&database, hadoop).await?;
            for name in self.catalog()?.tables(&database, hadoop).await? {
                if with_tables || self.catalog()?.view(&name, hadoop).await?.is_some() {
                    found.push((name.database, name.table, false));
                }
            }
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
        let rows: Vec<_> = found
            .into_iter()
            .map(|(database, name, is_view)| [database, name, is_view.to_string()].map(Some))
            .collect();
        let heading = if with_tables { "tableName" } else { "viewName" };
        let as_flag = Expr::named("isTemporary").cast(DataType::Boolean);
        let listing = self.listing(["namespace", heading, "isTemporary"], &rows)?;
        listing.then(Step::WithColumns(vec![("isTemporary".to_owned(), as_flag)]), self.job).await
    }

    async fn describe(&self, name: &Name) -> Result<Frame> {
        let fields = self.table(name).await?.fields(self.job).await?;
        let mut rows: Vec<_> = fields.iter().map(described).collect();
        let stored = if self.is_view(name).await? { None } else { self.find_stored(name).await? };
        let Some((_, table)) = stored else { return self.listing(DESCRIPTION, &rows) };
        let row = |texts: [&str; 3]| texts.map(|text| Some(text.to_owned()));
        if let count @ 1.. = table.partition_by.len() {
            let headings =
                [["# Partition Information", "", ""], ["# col_name", "data_type", "comment"]];
            rows.extend(headings.map(row));
            rows.extend(fields[fields.len().saturating_sub(count)..].iter().map(described));
        }
        let default = |field: &Field| {
            Some(row([&field.name, &field.declared_type(), field.metadata_text(DEFAULT_KEY)?]))
        };
        let defaults: Vec<_> = fields.iter().filter_map(default).collect();
        if !defaults.is_empty() {
            rows.extend([["", "", ""], ["# Column Default Values", "", ""]].map(row));
            rows.extend(defaults);
        }
        self.listing(DESCRIPTION, &rows)
    }

    fn names_listing(&self, heading: &str, names: Vec<String>) -> Result<Frame> {
        self.listing([heading], &names.into_iter().map(|name| [Some(name)]).collect::<Vec<_>>())
    }

    /// A result of text columns.
    pub(super) fn listing<const N: usize>(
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
