//! A write to files as plain data, from which the driver and each executor make the same sink.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::partitions::Layout;
use super::sink::FileSink;
use super::{Format, for_writing, with_own_zone};
use crate::error::Result;
use crate::functions::Rules;
use crate::functions::records::zone_of;
use crate::operators::{Ingredients, Operator, Recipe, Task};
use crate::plan::Field;
use crate::settings::{MAX_RECORDS_PER_FILE, Options, Settings};
use crate::storage::{PortableStager, Stager};

#[derive(Clone, Serialize, Deserialize)]
pub struct FileWrite {
    pub format: String,
    pub fields: Vec<Field>,
    pub partition_by: Vec<String>,
    pub options: Options,
    pub settings: Arc<Settings>,
}

impl FileWrite {
    pub fn check(&self) -> Result<()> {
        self.format_and_layout()?;
        self.max_rows_per_file().map(drop)
    }

    pub fn sink(self, stager: Stager) -> Result<FileSink> {
        let ((format, layout), max_rows_per_file) =
            (self.format_and_layout()?, self.max_rows_per_file()?);
        Ok(FileSink { format, layout: Arc::new(layout), stager, max_rows_per_file, write: self })
    }

    pub(super) fn recipe(&self, stager: &Stager) -> Result<Recipe<dyn Operator>> {
        let write = Self { settings: with_own_zone(&self.settings)?.into(), ..self.clone() };
        Recipe::new(&(write, PortableStager::new(stager)))
    }

    fn format_and_layout(&self) -> Result<(Arc<dyn Format>, Layout)> {
        let rules = Rules::new(&self.settings)?;
        let zone = zone_of(&self.options, &rules.zone)?;
        let layout = Layout::new(&self.fields, &self.partition_by, &rules, zone)?;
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

impl Ingredients<dyn Operator> for (FileWrite, PortableStager) {
    async fn build(self, _: Task) -> Result<Arc<dyn Operator>> {
        Ok(Arc::new(self.0.sink(self.1.open().await?)?))
    }
}
