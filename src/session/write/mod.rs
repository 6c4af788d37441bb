//! Writing a DataFrame, to files or to a connector's sink.

mod files;
mod keys;
mod sink;

pub(super) use files::overwrites_dynamically;

use super::Frame;
use crate::connectors::Connector;
use crate::error::Result;
use crate::events::Job;
use crate::plan::WriteRequest;
use crate::settings::DEFAULT_FORMAT;

impl Frame {
    /// Writes in any format. A table of the catalog is a folder, and takes [`Self::write`].
    pub async fn save(&self, request: &WriteRequest, job: &Job) -> Result<()> {
        let (settings, task) = (self.session.configuration().settings, self.session.task(job));
        let name = request.format.as_deref().or(settings.get(DEFAULT_FORMAT)).unwrap_or_default();
        let Some(connector) = Connector::of_format(name) else {
            return self.write(request, job).await;
        };
        match job.unless_cancelled(connector.sink(request, &settings, &task)).await? {
            Some(mut sink) => self.write_to(&mut *sink, job).await,
            None => Ok(()),
        }
    }
}
