//! Sources and sinks that are not files, and the one place that finds them by their format's name.

pub mod delta;
mod jdbc;
mod mongo;
mod network;
mod noop;
mod python;
mod range;
mod redis;

use std::sync::Arc;

pub use jdbc::client;
pub use python::{PythonFormat, PythonInstance, PythonSource};
pub use range::Range;

use crate::error::{Class, Error, Result};
use crate::formats;
use crate::io::{Sink, Source, Task};
use crate::plan::{ReadRequest, SaveMode, WriteRequest};
use crate::settings::{DEFAULT_FORMAT, Settings};

#[derive(Clone, Copy)]
pub enum Connector {
    Jdbc,
    Mongo(mongo::Generation),
    Noop,
    Redis,
}

impl Connector {
    /// `None` for a format of files.
    pub fn of_format(format: &str) -> Option<Self> {
        match format.to_lowercase().as_str() {
            "jdbc" | "org.apache.spark.sql.jdbc" => Some(Self::Jdbc),
            "noop" => Some(Self::Noop),
            "org.apache.spark.sql.redis" | "org.apache.spark.sql.redis.defaultsource" => {
                Some(Self::Redis)
            }
            other => mongo::Generation::of_format(other).map(Self::Mongo),
        }
    }

    /// Connects and checks the options. `None` if the mode is `ignore` and the target exists.
    pub async fn sink(
        self,
        request: &WriteRequest,
        settings: &Settings,
        task: &Task,
    ) -> Result<Option<Box<dyn Sink>>> {
        match self {
            Self::Jdbc => jdbc::sink(request, settings, task.is_remote()).await,
            Self::Mongo(generation) => mongo::sink(generation, request, settings, task).await,
            Self::Noop => {
                check_plain_write("noop", request.mode, &request.partition_by)?;
                Ok(Some(Box::new(noop::Noop)))
            }
            Self::Redis => redis::sink(request, settings).await,
        }
    }
}

/// For a format that cannot tell whether its target exists, and has no folders for partitions.
pub fn check_plain_write(format: &str, mode: SaveMode, partition_by: &[String]) -> Result<()> {
    if !matches!(mode, SaveMode::Append | SaveMode::Overwrite) {
        let message = format!("The format {format} needs the mode append or overwrite.");
        return Err(Class::Analysis.error("UNSUPPORTED_DATA_SOURCE_SAVE_MODE", message));
    }
    match partition_by {
        [] => Ok(()),
        _ => Err(Error::argument(format!("The format {format} does not take partitionBy."))),
    }
}

/// Connects, checks the options and finds the schema.
pub async fn open(
    request: &ReadRequest,
    settings: &Settings,
    task: &Task,
) -> Result<Arc<dyn Source>> {
    let format = request.format.as_deref().or(settings.get(DEFAULT_FORMAT)).unwrap_or_default();
    formats::check_rare_types(format, request.schema.as_deref().unwrap_or_default())?;
    Ok(match Connector::of_format(format) {
        Some(Connector::Jdbc) => {
            Arc::new(jdbc::JdbcSource::open(request, settings, task.is_remote()).await?)
        }
        Some(Connector::Mongo(generation)) => {
            Arc::new(mongo::MongoSource::open(generation, request, settings, task).await?)
        }
        Some(Connector::Noop) => {
            let message = "The format noop can only be written.";
            return Err(Class::Analysis.error("_LEGACY_ERROR_TEMP_1135", message));
        }
        Some(Connector::Redis) => redis::open(request, settings, task).await?,
        None => Arc::new(formats::open(format, request, settings, task).await?),
    })
}

/// Whether the bytes between each two offsets are text. Arrow's own check takes several times as long.
fn are_utf8(bytes: &[u8], offsets: &[i32]) -> bool {
    simdutf8::basic::from_utf8(bytes)
        .is_ok_and(|text| offsets.iter().all(|offset| text.is_char_boundary(*offset as usize)))
}
