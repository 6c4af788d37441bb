//! Stores an application's jobs as they run. A log that cannot be written never fails a job.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::Serialize;
use tokio_util::sync::CancellationToken;

use super::{EXTENSION, FOLDER_PREFIX, FORMAT, Header, VERSION};
use crate::error::{Error, Result};
use crate::events::now;
use crate::monitor::application::Application;
use crate::monitor::record::JobRecord;
use crate::monitor::warn;
use crate::session::Session;
use crate::settings::{Options, Settings};
use crate::storage::FileSystem;

const DIRECTORY: &str = "spark.eventLog.dir";
const WRITE_EVERY: Duration = Duration::from_secs(1);
/// An idle application writes this often, to show that it is alive.
const HEARTBEAT: Duration = Duration::from_secs(10);
const FILE_BYTES: usize = 256 << 10;
/// Past this, the oldest jobs that could not be stored are given up.
const BACKLOG_BYTES: usize = 32 << 20;

pub struct LogWriter {
    application: Arc<Application>,
    /// Its settings may gain the store's keys after it has begun.
    session: Arc<Session>,
    folder: String,
    file: u64,
    /// The ended jobs that are in no full file yet.
    lines: VecDeque<Vec<u8>>,
}

fn line(record: &impl Serialize) -> Result<Vec<u8>> {
    let mut line = serde_json::to_vec(record).map_err(Error::internal)?;
    line.push(b'\n');
    Ok(line)
}

fn lines(jobs: &[Arc<JobRecord>]) -> Result<Vec<Vec<u8>>> {
    jobs.iter().map(line).collect()
}

impl LogWriter {
    pub fn is_wanted(settings: &Settings) -> Result<bool> {
        settings.flag("spark.eventLog.enabled")
    }

    pub fn new(application: Arc<Application>, session: Arc<Session>) -> Self {
        let settings = session.configuration().settings;
        let directory = settings.get(DIRECTORY).unwrap_or("file:///tmp/spark-events");
        let name = format!("{FOLDER_PREFIX}{:013}-{:08x}", now() as u64, rand::random::<u32>());
        let folder = format!("{}/{name}", directory.trim_end_matches('/'));
        Self { application, session, folder, file: 0, lines: VecDeque::new() }
    }

    /// Writes until the application has stopped, and once more then.
    pub async fn run(mut self, stopped: CancellationToken) {
        let (mut written, mut has_warned) = (None::<Instant>, false);
        loop {
            let is_last = stopped.is_cancelled();
            let is_due = written.is_none_or(|written| written.elapsed() >= HEARTBEAT);
            if is_last || is_due || self.application.has_news() {
                let is_first = written.replace(Instant::now()).is_none();
                // A script often gives the keys of its store just after it has made the session.
                if let Err(error) = self.write().await
                    && !is_first
                    && !std::mem::replace(&mut has_warned, true)
                {
                    warn(format_args!("cannot write the event log to {DIRECTORY}. {error}"));
                }
            }
            if is_last {
                return;
            }
            stopped.run_until_cancelled(tokio::time::sleep(WRITE_EVERY)).await;
        }
    }

    async fn write(&mut self) -> Result<()> {
        let (app, ended, running) = self.application.take_unlogged();
        self.lines.extend(lines(&ended)?);
        let mut backlog: usize = self.lines.iter().map(Vec::len).sum();
        while backlog > BACKLOG_BYTES
            && let Some(oldest) = self.lines.pop_front()
        {
            backlog -= oldest.len();
        }
        let header = Header { format: FORMAT.to_owned(), version: VERSION };
        let mut content = vec![line(&header)?, line(&app)?];
        content.extend(self.lines.iter().cloned().chain(lines(&running)?));
        let hadoop = self.session.configuration().settings.hadoop(&Options::default());
        let path = format!("{}/{:08}{EXTENSION}", self.folder, self.file);
        FileSystem::new(hadoop).write(&path, content.concat(), true).await?;
        if backlog >= FILE_BYTES {
            self.lines.clear();
            self.file += 1;
        }
        Ok(())
    }
}
