//! The runs in a folder of event logs, which may also hold anything else.

use std::sync::Arc;

use futures::StreamExt;
use rustix::process::{Pid, test_kill_process};

use super::{EXTENSION, FOLDER_PREFIX, FORMAT, Header, VERSION};
use crate::error::{Error, Result};
use crate::events::{Millis, Status, now};
use crate::monitor::application::retained_jobs;
use crate::monitor::record::{AppRecord, JobRecord, Jobs, Run};
use crate::monitor::secrets::hide_secrets;
use crate::settings::{Options, Settings};
use crate::storage::{FileStatus, FileSystem, file_name};

/// A run that has missed several heartbeats has crashed.
const SILENCE: Millis = 60_000.0;
const LARGEST_FILE: u64 = 256 << 20;
const READS_AT_ONCE: usize = 8;

pub struct History {
    files: FileSystem,
    folder: String,
    retained_jobs: usize,
}

impl History {
    pub async fn open(folder: &str, settings: &Settings) -> Result<Self> {
        let files = FileSystem::new(settings.hadoop(&Options::default()));
        let folder = files.qualify(folder)?;
        let history = Self { files, folder, retained_jobs: retained_jobs(settings)? };
        history.names().await.map(|_| history)
    }

    /// The names of the runs, newest first, and how many other entries the folder has.
    pub async fn names(&self) -> Result<(Vec<String>, usize)> {
        let entries = self.files.list(&self.folder).await?;
        let folders = entries.iter().rev().filter(|entry| entry.is_folder);
        let names = folders.map(|entry| file_name(&entry.url).to_owned());
        let names: Vec<_> = names.filter(|name| Self::is_name(name)).collect();
        let others = entries.len() - names.len();
        Ok((names, others))
    }

    /// Nothing else is ever made part of a path.
    pub fn is_name(name: &str) -> bool {
        let is_plain = |rest: &str| rest.bytes().all(|c| c.is_ascii_alphanumeric() || c == b'-');
        name.strip_prefix(FOLDER_PREFIX).is_some_and(is_plain)
    }

    pub async fn applications(&self, names: &[String]) -> Vec<Result<AppRecord>> {
        let reads: Vec<_> = names.iter().map(|name| self.read(name, 0)).collect();
        let runs = futures::stream::iter(reads).buffered(READS_AT_ONCE).collect::<Vec<_>>().await;
        runs.into_iter().map(|run| run.map(|run| run.app)).collect()
    }

    pub async fn run(&self, name: &str) -> Result<Run> {
        self.read(name, self.retained_jobs).await
    }

    /// Reads the files from the last backwards, so the first record of a job is its latest.
    async fn read(&self, name: &str, room: usize) -> Result<Run> {
        let (mut app, mut jobs, mut damage) = (None, Jobs::new(room), Vec::new());
        let files = self.files.list(&format!("{}/{name}", self.folder)).await?;
        for file in files.into_iter().rev().filter(|file| file.url.ends_with(EXTENSION)) {
            match self.read_file(&file, &mut jobs).await {
                Ok((record, bad_lines)) => {
                    app.get_or_insert(record);
                    if bad_lines > 0 {
                        let file = file_name(&file.url);
                        damage.push(format!("{file}: {bad_lines} of its lines cannot be read."));
                    }
                }
                Err(newer @ Error::Unsupported(_)) => return Err(newer),
                Err(error) => damage.push(format!("{}: {error}", file_name(&file.url))),
            }
            if app.is_some() && jobs.is_full() {
                break;
            }
        }
        let Some(mut app) = app else {
            let cause = damage.first().map_or("It has no files.", String::as_str);
            return Err(Error::External(format!("This log cannot be read. {cause}")));
        };
        // The release that wrote the log may have hidden less.
        app.settings = hide_secrets(app.settings);
        if app.status == Status::Running && !is_alive(&app) {
            app.status = Status::Crashed;
        }
        let is_cut_off = |job: &&mut Arc<JobRecord>| job.status == Status::Running;
        if app.status != Status::Running {
            for job in jobs.by_id.values_mut().filter(is_cut_off).map(Arc::make_mut) {
                job.status = Status::Crashed;
                job.profile.close(Status::Crashed, job.ended);
            }
        }
        Ok(Run { app, jobs: jobs.by_id, damage })
    }

    /// Adds the file's jobs. Gives its application, and how many of its lines are damaged.
    async fn read_file(&self, file: &FileStatus, jobs: &mut Jobs) -> Result<(AppRecord, usize)> {
        let foreign = || Error::External("it is damaged, or is not an event log.".to_owned());
        if file.size > LARGEST_FILE {
            return Err(foreign());
        }
        // The writer may replace the file while it is being read.
        let bytes = match self.files.read(&file.url).await {
            Ok(bytes) => bytes,
            Err(_) => self.files.read(&file.url).await?,
        };
        let mut lines = bytes.split(|byte| *byte == b'\n').filter(|line| !line.is_empty());
        let header = lines.next().and_then(|line| serde_json::from_slice::<Header>(line).ok());
        let version = header.filter(|header| header.format == FORMAT).ok_or_else(foreign)?.version;
        if version > VERSION {
            return Err(Error::unsupported(format!(
                "version {version} of the event log. This release reads version {VERSION}, so \
                 open the log with a newer one"
            )));
        }
        let app = lines.next().and_then(|line| serde_json::from_slice(line).ok());
        let (app, mut bad_lines) = (app.ok_or_else(foreign)?, 0);
        for line in lines.rev() {
            if jobs.is_full() {
                break;
            }
            match serde_json::from_slice::<JobRecord>(line) {
                Ok(job) if jobs.by_id.contains_key(&job.id) => {}
                Ok(job) => jobs.add(Arc::new(job)),
                Err(_) => bad_lines += 1,
            }
        }
        Ok((app, bad_lines))
    }
}

fn is_alive(app: &AppRecord) -> bool {
    let is_here = sysinfo::System::host_name().is_some_and(|host| host == app.host);
    let pid = i32::try_from(app.pid).ok().and_then(Pid::from_raw).filter(|_| is_here);
    let is_gone = pid.is_some_and(|pid| test_kill_process(pid) == Err(rustix::io::Errno::SRCH));
    !is_gone && now() - app.seen < SILENCE
}
