//! The jobs of the application that runs in this process.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Instant;

use parking_lot::{Mutex, MutexGuard};

use super::record::{AppRecord, ExecutorRecord, JobRecord, Jobs, Origin, Run};
use super::secrets::Secrets;
use crate::cluster::ExecutorInfo;
use crate::error::{Error, Result};
use crate::events::{Afterlife, Job, Millis, Status, now};
use crate::settings::{MASTER, Settings};

const TEXT_CHARACTERS: usize = 600;
const ERROR_CHARACTERS: usize = 8000;
const RETAINED_EXECUTORS: usize = 1000;
/// How many ended jobs may wait for a log that is slow or out of reach.
const UNLOGGED_JOBS: usize = 10_000;

pub fn retained_jobs(settings: &Settings) -> Result<usize> {
    Ok(settings.parsed("spark.ui.retainedJobs")?.unwrap_or(1000))
}

struct Live {
    job: Job,
    origin: Origin,
    began: Millis,
}

struct State {
    record: AppRecord,
    settings: Arc<Settings>,
    /// Secrets are looked for only when something is recorded, to keep a session's start quick.
    unlearned: Vec<Arc<Settings>>,
    secrets: Secrets,
    live: BTreeMap<u64, Live>,
    ended: Jobs,
    unlogged: Option<VecDeque<Arc<JobRecord>>>,
}

pub struct Application(Mutex<State>);

impl Application {
    pub fn new(settings: Arc<Settings>, is_logged: bool) -> Result<Self> {
        let setting = |key| settings.get(key).unwrap_or_default().to_owned();
        let record = AppRecord {
            id: setting("spark.app.id"),
            name: setting("spark.app.name"),
            master: setting(MASTER),
            release: env!("CARGO_PKG_VERSION").to_owned(),
            host: sysinfo::System::host_name().unwrap_or_default(),
            pid: std::process::id(),
            status: Status::Running,
            began: now(),
            seen: now(),
            jobs: 0,
            failed_jobs: 0,
            settings: BTreeMap::new(),
            executors: Vec::new(),
        };
        Ok(Self(Mutex::new(State {
            record,
            ended: Jobs::new(retained_jobs(&settings)?),
            unlearned: vec![settings.clone()],
            settings,
            secrets: Secrets::default(),
            live: BTreeMap::new(),
            unlogged: is_logged.then(VecDeque::new),
        })))
    }

    /// The state, brought up to date.
    fn state(&self) -> MutexGuard<'_, State> {
        let mut state = self.0.lock();
        state.learn();
        let released = |(id, live): (&u64, &Live)| match live.job.afterlife() {
            Afterlife::Released(ended) => Some((*id, ended)),
            _ => None,
        };
        for (id, ended) in state.live.iter().filter_map(released).collect::<Vec<_>>() {
            state.end(id, Status::Succeeded, None, ended);
        }
        state
    }

    pub fn configure(&self, settings: Arc<Settings>) {
        const MOST_UNLEARNED: usize = 64;
        let mut state = self.0.lock();
        state.unlearned.push(settings.clone());
        state.settings = settings;
        if state.unlearned.len() > MOST_UNLEARNED {
            state.learn();
        }
    }

    pub fn see_executors(&self, present: Vec<ExecutorInfo>) {
        let known = &mut self.0.lock().record.executors;
        known.retain(|old| present.iter().all(|new| new.address != old.address));
        known.iter_mut().for_each(|old| old.is_lost = true);
        let record =
            |ExecutorInfo { address, cores, .. }| ExecutorRecord { address, cores, is_lost: false };
        known.splice(..0, present.into_iter().map(record));
        known.truncate(RETAINED_EXECUTORS);
    }

    pub fn begin(&self, job: &Job, origin: Origin, began: Instant) {
        let mut state = self.state();
        let id = *job.number().get_or_init(|| state.record.jobs);
        state.record.jobs += 1;
        state.live.insert(id, Live { job: job.clone(), origin, began: moment(began) });
    }

    /// The job's action has returned.
    pub fn end(&self, job: &Job, error: Option<&Error>) {
        let status = match error {
            None if job.afterlife() == Afterlife::Held => return,
            None => Status::Succeeded,
            Some(Error::Cancelled) => Status::Cancelled,
            Some(_) => Status::Failed,
        };
        let (ended, mut state) = (now(), self.0.lock());
        let is_own = |(_, live): &(&u64, &Live)| live.job.is(job);
        if let Some(id) = state.live.iter().find(is_own).map(|(id, _)| *id) {
            state.learn();
            state.end(id, status, error.filter(|_| status == Status::Failed), ended);
        }
    }

    /// Cancels the running jobs of a group, or all of them.
    pub fn cancel(&self, group: Option<&str>) {
        let is_meant = |live: &&Live| group.is_none() || live.origin.group.as_deref() == group;
        self.0.lock().live.values().filter(is_meant).for_each(|live| live.job.cancel());
    }

    /// The application has stopped, and no longer follows the jobs that were running.
    pub fn close(&self) {
        let mut state = self.0.lock();
        state.record.status = Status::Succeeded;
        if state.live.is_empty() {
            return;
        }
        drop(state);
        let mut state = self.state();
        while let Some(id) = state.live.keys().next().copied() {
            state.end(id, Status::Cancelled, None, now());
        }
    }

    /// The ids of the retained jobs that have this group, or none.
    pub fn jobs_in(&self, group: Option<&str>) -> Vec<u64> {
        let group = group.map(|group| self.state().secrets.text(group, TEXT_CHARACTERS));
        let jobs = self.run().jobs.into_values();
        jobs.filter(|job| job.origin.group == group).map(|job| job.id).collect()
    }

    pub fn run(&self) -> Run {
        let state = self.state();
        let mut jobs = state.ended.by_id.clone();
        jobs.extend(state.running().into_iter().map(|job| (job.id, job)));
        Run { app: state.record(), jobs, damage: Vec::new() }
    }

    /// The application, the jobs that have ended since the last call, and those that are running.
    pub fn take_unlogged(&self) -> (AppRecord, Vec<Arc<JobRecord>>, Vec<Arc<JobRecord>>) {
        let mut state = self.state();
        let ended = state.unlogged.iter_mut().flat_map(|jobs| jobs.drain(..)).collect();
        (state.record(), ended, state.running())
    }

    pub fn has_news(&self) -> bool {
        let state = self.0.lock();
        !state.live.is_empty() || state.unlogged.as_ref().is_some_and(|jobs| !jobs.is_empty())
    }
}

fn moment(instant: Instant) -> Millis {
    now() - instant.elapsed().as_micros() as f64 / 1e3
}

impl State {
    fn learn(&mut self) {
        self.unlearned.drain(..).for_each(|settings| self.secrets.learn(&settings));
    }

    fn record(&self) -> AppRecord {
        let text = |text: &str| self.secrets.text(text, TEXT_CHARACTERS);
        let shown = |(key, value)| (text(key), self.secrets.setting(key, value));
        AppRecord {
            name: text(&self.record.name),
            master: text(&self.record.master),
            seen: now(),
            settings: self.settings.iter().map(shown).collect(),
            ..self.record.clone()
        }
    }

    fn running(&self) -> Vec<Arc<JobRecord>> {
        self.live.iter().map(|(id, live)| Arc::new(self.job(*id, live))).collect()
    }

    fn job(&self, id: u64, Live { job, origin, began }: &Live) -> JobRecord {
        let text = |text: &str| self.secrets.text(text, TEXT_CHARACTERS);
        let mut profile = job.profile();
        profile.operators.iter_mut().for_each(|operator| operator.text = text(&operator.text));
        JobRecord {
            id,
            origin: Origin {
                action: text(&origin.action),
                line: text(&origin.line),
                description: origin.description.as_deref().map(text),
                group: origin.group.as_deref().map(text),
            },
            status: Status::Running,
            began: *began,
            ended: now(),
            error: None,
            phases: job.phases().iter().map(|tally| (tally.phase, moment(tally.began))).collect(),
            profile,
        }
    }

    fn end(&mut self, id: u64, status: Status, error: Option<&Error>, ended: Millis) {
        let Some(live) = self.live.remove(&id) else { return };
        let error = error.map(|error| {
            let condition = error.condition().map(|name| format!("[{name}] ")).unwrap_or_default();
            self.secrets.text(&format!("{condition}{error}"), ERROR_CHARACTERS)
        });
        let mut job = JobRecord { status, error, ended, ..self.job(id, &live) };
        job.profile.close(Status::Cancelled, ended);
        self.record.failed_jobs += u64::from(status == Status::Failed);
        let job = Arc::new(job);
        if let Some(unlogged) = &mut self.unlogged {
            unlogged.push_back(job.clone());
            unlogged.drain(..unlogged.len().saturating_sub(UNLOGGED_JOBS));
        }
        self.ended.add(job);
    }
}
