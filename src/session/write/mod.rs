//! Writing a DataFrame. This opens the sink, for files or a database, and `drive` does the rest.

mod drive;
mod keys;

use std::collections::BTreeSet;

use super::Frame;
use crate::connectors::{Connector, delta};
use crate::error::{Error, Result};
use crate::events::Job;
use crate::formats::{FileSink, FileWrite, check_rare_types};
use crate::plan::{SaveMode, WriteRequest};
use crate::settings::{DEFAULT_FORMAT, Options, Settings};
use crate::storage::Scope;

const OVERWRITE_MODE: &str = "spark.sql.sources.partitionOverwriteMode";

/// Whether `partitionOverwriteMode` limits an overwrite to the partitions that get rows.
pub(super) fn overwrites_dynamically(options: &Options, settings: &Settings) -> Result<bool> {
    let name = options.text("partitionOverwriteMode").or(settings.get(OVERWRITE_MODE));
    match name.unwrap_or("static").to_lowercase().as_str() {
        "static" => Ok(false),
        "dynamic" => Ok(true),
        other => Err(Error::argument(format!(
            "partitionOverwriteMode must be static or dynamic, not '{other}'."
        ))),
    }
}

fn format_of<'a>(request: &'a WriteRequest, settings: &'a Settings) -> &'a str {
    request.format.as_deref().or(settings.get(DEFAULT_FORMAT)).unwrap_or_default()
}

/// What a write to a folder replaces, by its mode and its options.
fn replaced_by(request: &WriteRequest, settings: &Settings) -> Result<Scope> {
    let is_dynamic = overwrites_dynamically(&request.options, settings)?;
    Ok(match request.mode {
        SaveMode::Overwrite if is_dynamic && !request.partition_by.is_empty() => {
            Scope::WrittenPartitions
        }
        SaveMode::Overwrite => Scope::Everything,
        _ => Scope::Nothing,
    })
}

impl Frame {
    /// Writes in any format.
    pub async fn save(&self, request: &WriteRequest, job: &Job) -> Result<()> {
        let (settings, task) = (self.session.configuration().settings, self.session.task(job));
        if delta::is_format(format_of(request, &settings)) {
            return Box::pin(self.save_delta(request, job)).await;
        }
        let Some(connector) = Connector::of_format(format_of(request, &settings)) else {
            let scope = replaced_by(request, &settings)?;
            return self.save_files(request, scope, false, job).await.map(drop);
        };
        if !matches!(connector, Connector::Noop) {
            check_rare_types(format_of(request, &settings), &self.known_fields()?)?;
        }
        match job.unless_cancelled(connector.sink(request, &settings, &task)).await? {
            Some(mut sink) => self.write_to(&mut *sink, job).await,
            None => Ok(()),
        }
    }

    /// Writes to a folder, such as a table's. An overwrite replaces what lies in the scope. Gives
    /// the folders in it that got files.
    pub(super) async fn save_files(
        &self,
        request: &WriteRequest,
        scope: Scope,
        is_bucketed: bool,
        job: &Job,
    ) -> Result<BTreeSet<String>> {
        let settings = self.session.configuration().settings;
        let write = FileWrite {
            format: format_of(request, &settings).to_owned(),
            fields: self.known_fields()?,
            partition_by: request.partition_by.clone(),
            is_bucketed,
            is_logged: false,
            options: request.options.clone(),
            settings,
        };
        let Some(mut sink) = FileSink::open(write, request.mode, scope, job).await? else {
            return Ok(BTreeSet::new());
        };
        self.write_to(&mut sink, job).await?;
        // Only now, since the rows may have come from a cache of this very folder.
        request.options.get("path").map_or(Ok(()), |path| self.session.refresh_path(path))?;
        Ok(sink.folders)
    }
}
