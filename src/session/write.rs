//! Writing a DataFrame to files.

use std::sync::Arc;

use super::Frame;
use super::frame::collect_partitions;
use crate::error::{Error, Result};
use crate::events::Job;
use crate::formats::{self, FileSink, receipts};
use crate::operators::{OperatorExec, Plan};
use crate::plan::WriteRequest;
use crate::settings::{DEFAULT_FORMAT, MAX_RECORDS_PER_FILE};
use crate::storage::Output;

impl Frame {
    pub async fn write(&self, request: &WriteRequest, job: &Job) -> Result<()> {
        let (WriteRequest { format, mode, options }, settings) =
            (request, self.session.configuration().settings);
        let name = format.as_deref().or(settings.get(DEFAULT_FORMAT)).unwrap_or_default();
        let format_for = |fields: &[_]| formats::for_writing(name, fields, options, &settings);
        // Bad options fail before the folder is touched.
        format_for(&self.known_fields()?)?;
        let path = options.get("path").ok_or_else(|| Error::argument("A write needs a path."))?;
        let max_rows =
            options.number::<i64>("maxRecordsPerFile")?.or(settings.parsed(MAX_RECORDS_PER_FILE)?);
        let max_rows_per_file =
            max_rows.filter(|rows| *rows > 0).map_or(usize::MAX, |rows| rows as usize);

        let Some(mut output) = Output::begin(path, *mode, &settings.hadoop(options), job).await?
        else {
            return Ok(());
        };
        let written = self.run(job, async |fields, Plan { node, context }, task| {
            let sink = FileSink {
                format: format_for(&fields)?,
                stager: output.attempt().await?,
                max_rows_per_file,
            };
            receipts(
                &collect_partitions(
                    &Plan { node: OperatorExec::over(node, Arc::new(sink)), context },
                    task,
                )
                .await?,
            )
        });
        match written.await {
            Ok(files) => output.commit(files).await,
            Err(error) => {
                output.abort().await;
                Err(error)
            }
        }
    }
}
