//! Writing a DataFrame to files.

use crate::error::{Error, Result};
use crate::events::Job;
use crate::formats::{FileWrite, receipts};
use crate::plan::{SaveMode, WriteRequest};
use crate::session::Frame;
use crate::session::frame::collect_partitions;
use crate::settings::{DEFAULT_FORMAT, Settings};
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
        let write = |fields| FileWrite {
            format: name.to_owned(),
            fields,
            partition_by: partition_by.clone(),
            options: options.clone(),
            settings: settings.clone(),
        };
        let mode = save_mode(request, &settings)?;
        // Bad options fail before the folder is touched.
        write(self.known_fields()?).check()?;
        let path = options.get("path").ok_or_else(|| Error::argument("A write needs a path."))?;
        let Some(mut output) = Output::begin(path, mode, &settings.hadoop(options), job).await?
        else {
            return Ok(());
        };
        let written = self.run(job, async |fields, plan, task| {
            let sink = write(fields).sink(output.attempt().await?)?;
            receipts(&collect_partitions(&plan.then(sink)?, task).await?)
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
