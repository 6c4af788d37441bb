//! A write to files as plain data, from which the driver and each executor make the same writer.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::partitions::Layout;
use super::writer::FileWriter;
use super::{Format, for_writing, with_own_zone};
use crate::codecs::records::zone_of;
use crate::error::Result;
use crate::functions::Rules;
use crate::io::{Ingredients, PartitionWriter, Recipe, Task};
use crate::plan::Field;
use crate::settings::{MAX_RECORDS_PER_FILE, Options, Settings};
use crate::storage::{PortableStager, Stager};

#[derive(Clone, Serialize, Deserialize)]
pub struct FileWrite {
    pub format: String,
    pub fields: Vec<Field>,
    pub partition_by: Vec<String>,
    /// Whether the last field is the number of each row's bucket, which goes into its file's name.
    pub is_bucketed: bool,
    /// Whether the files are for a table's log, which then decides when they count.
    pub is_logged: bool,
    pub options: Options,
    pub settings: Arc<Settings>,
}

impl FileWrite {
    /// Gives the format, if it can write these fields with these options.
    pub fn check(&self) -> Result<Arc<dyn Format>> {
        let (format, _) = self.format_and_layout()?;
        self.max_rows_per_file()?;
        Ok(format)
    }

    pub(super) fn writer(self, stager: Stager) -> Result<FileWriter> {
        let ((format, layout), max_rows_per_file) =
            (self.format_and_layout()?, self.max_rows_per_file()?);
        Ok(FileWriter { format, layout: Arc::new(layout), stager, max_rows_per_file, write: self })
    }

    pub(super) fn recipe(&self, stager: &Stager) -> Result<Recipe<dyn PartitionWriter>> {
        let write = Self { settings: with_own_zone(&self.settings)?.into(), ..self.clone() };
        Recipe::new(&(write, PortableStager::new(stager)))
    }

    fn format_and_layout(&self) -> Result<(Arc<dyn Format>, Layout)> {
        let rules = Rules::new(&self.settings)?;
        let zone = zone_of(&self.options, &rules.zone)?;
        let layout = Layout::new(&self.fields, &self.partition_by, self.is_bucketed, &rules, zone)?;
        let stored: Vec<_> = layout.stored.iter().map(|at| self.fields[*at].clone()).collect();
        Ok((for_writing(&self.format, &stored, &self.options, &self.settings)?, layout))
    }

    fn max_rows_per_file(&self) -> Result<usize> {
        let rows = self
            .options
            .number::<i64>("maxRecordsPerFile")?
            .or(self.settings.parsed(MAX_RECORDS_PER_FILE)?);
        Ok(rows.filter(|rows| *rows > 0).map_or(usize::MAX, |rows| rows as usize))
    }
}

impl Ingredients<dyn PartitionWriter> for (FileWrite, PortableStager) {
    async fn build(self, _: Task) -> Result<Arc<dyn PartitionWriter>> {
        Ok(Arc::new(self.0.writer(self.1.open().await?)?))
    }
}
