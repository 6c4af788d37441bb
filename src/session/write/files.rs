//! Writing a DataFrame to files.

use std::sync::Arc;

use crate::error::{Error, Result};
use crate::events::Job;
use crate::formats::{self, FileSink, Layout, receipts};
use crate::functions::Rules;
use crate::operators::{OperatorExec, Plan};
use crate::plan::{Field, SaveMode, WriteRequest};
use crate::session::Frame;
use crate::session::frame::collect_partitions;
use crate::settings::{DEFAULT_FORMAT, MAX_RECORDS_PER_FILE, Settings};
use crate::storage::Output;

const OVERWRITE_MODE: &str = "spark.sql.sources.partitionOverwriteMode";

fn save_mode(request: &WriteRequest, settings: &Settings) -> Result<SaveMode> {
    let name = request.options.text("partitionOverwriteMode").or(settings.get(OVERWRITE_MODE));
    let is_dynamic = match name.unwrap_or("static").to_lowercase().as_str() {
        "static" => false,
        "dynamic" => true,
        other => {
            return Err(Error::argument(format!(
                "partitionOverwriteMode must be static or dynamic, not '{other}'."
            )));
        }
    };
    Ok(match request.mode {
        SaveMode::Overwrite if is_dynamic && !request.partition_by.is_empty() => {
            SaveMode::OverwritePartitions
        }
        mode => mode,
    })
}

impl Frame {
    pub async fn write(&self, request: &WriteRequest, job: &Job) -> Result<()> {
        let (WriteRequest { format, partition_by, options, .. }, settings) =
            (request, self.session.configuration().settings);
        let name = format.as_deref().or(settings.get(DEFAULT_FORMAT)).unwrap_or_default();
        let format_for = |fields: &[Field]| {
            let layout = Layout::new(fields, partition_by, &Rules::new(&settings)?)?;
            let stored: Vec<_> = layout.stored.iter().map(|at| fields[*at].clone()).collect();
            formats::for_writing(name, &stored, options, &settings).map(|format| (format, layout))
        };
        let mode = save_mode(request, &settings)?;
        // Bad options fail before the folder is touched.
        format_for(&self.known_fields()?)?;
        let path = options.get("path").ok_or_else(|| Error::argument("A write needs a path."))?;
        let max_rows =
            options.number::<i64>("maxRecordsPerFile")?.or(settings.parsed(MAX_RECORDS_PER_FILE)?);
        let max_rows_per_file =
            max_rows.filter(|rows| *rows > 0).map_or(usize::MAX, |rows| rows as usize);

        let Some(mut output) = Output::begin(path, mode, &settings.hadoop(options), job).await?
        else {
            return Ok(());
        };
        let written = self.run(job, async |fields, Plan { node, context }, task| {
            let (format, layout) = format_for(&fields)?;
            let sink = FileSink {
                format,
                layout: Arc::new(layout),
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
