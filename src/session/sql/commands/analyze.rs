//! ANALYZE TABLE. It notes a table's size and its rows, by which joins are ordered where the files
//! are not at hand. No figures are kept for columns or partitions.

use crate::catalog::{Entry, Table, TableName, TableStatistics};
use crate::error::Result;
use crate::plan::{Analysis, Name, PartitionSpec};
use crate::session::sql::Builder;
use crate::session::sql::store::no_partition;
use crate::storage::{InputFile, list_each};

impl Builder<'_> {
    pub(super) async fn analyze(
        &self,
        name: &Name,
        partition: &PartitionSpec,
        analysis: &Analysis,
    ) -> Result<()> {
        let (name, table) = self.target(name).await?;
        if let Analysis::Rows(columns) = analysis {
            let fields = table.fields()?;
            columns.iter().try_for_each(|column| self.column_among(&fields, column).map(drop))?;
        }
        if partition.is_empty() {
            return self.note_statistics(&name, table, analysis).await;
        }
        let named = self.named_partitions(&name, &table, partition)?;
        match named.is_single() && self.partitions_named(&name, &table, &named).await?.is_empty() {
            true => Err(no_partition(&name, &named)),
            false => Ok(()),
        }
    }

    pub(super) async fn analyze_all(&self, database: &Name, analysis: &Analysis) -> Result<()> {
        let (database, catalog) = (self.database_name(database)?, self.catalog()?);
        catalog.database(&database).await?;
        for name in catalog.tables(&database).await? {
            if let Some(Entry::Table(table)) = catalog.entry(&name).await? {
                self.note_statistics(&name, *table, analysis).await?;
            }
        }
        Ok(())
    }

    async fn note_statistics(
        &self,
        name: &TableName,
        table: Table,
        analysis: &Analysis,
    ) -> Result<()> {
        let (catalog, mut folders) = (self.catalog()?, vec![table.location.clone()]);
        if table.tracks_partitions {
            let partitions = catalog.partitions(name, &table, &[]).await?;
            folders = partitions.into_iter().map(|partition| partition.location).collect();
        }
        let listings = list_each(&folders, &table.hadoop(&self.settings())).await?;
        let roots = listings.iter().flat_map(|listing| &listing.roots);
        let bytes = roots.flat_map(|root| &root.files).map(InputFile::size).sum();
        let rows = match analysis {
            Analysis::Size => {
                table.statistics.filter(|old| old.bytes == bytes).and_then(|old| old.rows)
            }
            Analysis::Rows(_) => {
                Some(self.table(&name.parts()).await?.count(self.job).await? as u64)
            }
        };
        // The entry may have changed while the rows were counted.
        let (_, table) = self.stored(&name.parts()).await?;
        let statistics = Some(TableStatistics { bytes, rows });
        catalog.alter_table(name, Table { statistics, ..table }).await
    }
}
