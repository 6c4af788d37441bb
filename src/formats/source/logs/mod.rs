//! Folders in which a log says which files count. The others are of failed tasks, or hold rows that
//! were since changed or deleted.

mod databricks;
mod streaming;
mod tables;

use std::io::{BufRead, BufReader};

use serde::de::DeserializeOwned;

use super::blocking;
use crate::error::{Error, Result};
use crate::formats::Setup;
use crate::storage::{InputFile, Listing, absolute_path};

const LOGS_AT_ONCE: usize = 16;
const IGNORES_SINK_LOG: &str = "spark.sql.streaming.fileStreamSink.ignoreMetadata";
const WITHOUT_LOGS: &str =
    "To read every file that is there, set the option ignoreTableLogs to true";

/// The listing without the files that do not count, or an error if that cannot be told.
pub async fn follow(
    mut listing: Listing,
    paths: &[String],
    format: &'static str,
    Setup { options, settings, .. }: &Setup<'_>,
) -> Result<Listing> {
    // An RDD reads files as Hadoop does, which knows no logs.
    if options.flag("ignoreTableLogs", false)? || options.get("firesteel.minSplits").is_some() {
        return Ok(listing);
    }
    // As in Spark, a glob or a list of paths is the way around a stream's log.
    let follows_stream = match (paths, &listing.roots[..]) {
        ([path], [root]) => {
            absolute_path(path, &settings.hadoop(options))? == root.path
                && !settings.flag(IGNORES_SINK_LOG)?
        }
        _ => false,
    };
    blocking(move || {
        for root in &mut listing.roots {
            if follows_stream {
                streaming::keep_logged(root)?;
            }
            databricks::keep_committed(root)?;
            if format == "Parquet" {
                tables::check(root)?;
            }
        }
        Ok(listing)
    })
    .await
}

fn unreadable(log: &InputFile, why: impl std::fmt::Display) -> Error {
    Error::External(format!("Cannot tell from {log} which files count: {why}. {WITHOUT_LOGS}."))
}

fn open(log: &InputFile) -> Result<impl BufRead + use<>> {
    Ok(BufReader::new(log.stream(0..log.size())?))
}

/// The JSON values that follow each other in the rest of a log.
fn entries<T: DeserializeOwned>(
    log: &InputFile,
    rest: impl BufRead,
) -> impl Iterator<Item = Result<T>> {
    let values = serde_json::Deserializer::from_reader(rest).into_iter::<T>();
    values.map(move |value| value.map_err(|error| unreadable(log, error)))
}

/// The entries of each log. A folder may have thousands, each a round trip away.
fn read_all<T: DeserializeOwned + Send>(logs: &[&InputFile]) -> Result<Vec<Vec<T>>> {
    let read = |share: &[&InputFile]| -> Result<Vec<Vec<T>>> {
        share.iter().map(|log| entries(log, open(log)?).collect()).collect()
    };
    std::thread::scope(|scope| {
        let shares = logs.chunks(logs.len().div_ceil(LOGS_AT_ONCE).max(1));
        let readers: Vec<_> = shares.map(|share| scope.spawn(move || read(share))).collect();
        let mut all = Vec::new();
        for reader in readers {
            all.extend(reader.join().map_err(|_| Error::internal("a log's reader panicked"))??);
        }
        Ok(all)
    })
}

/// Logs hold paths as URIs.
fn decoded(uri: &str) -> String {
    percent_encoding::percent_decode_str(uri).decode_utf8_lossy().into_owned()
}
