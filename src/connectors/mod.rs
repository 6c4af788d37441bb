//! Sources that are not files, and the one place that finds a source by its format's name.

mod mongo;
mod range;

use std::sync::Arc;

pub use range::Range;

use crate::error::Result;
use crate::formats;
use crate::operators::{Source, Task};
use crate::plan::ReadRequest;
use crate::settings::{DEFAULT_FORMAT, Settings};

/// Connects, checks the options and finds the schema.
pub async fn open(
    request: &ReadRequest,
    settings: &Settings,
    task: &Task,
) -> Result<Arc<dyn Source>> {
    let format = request.format.as_deref().or(settings.get(DEFAULT_FORMAT)).unwrap_or_default();
    match mongo::Generation::of_format(format) {
        Some(generation) => {
            Ok(Arc::new(mongo::MongoSource::open(generation, request, settings, task).await?))
        }
        None => Ok(Arc::new(formats::open(format, request, settings, task).await?)),
    }
}
