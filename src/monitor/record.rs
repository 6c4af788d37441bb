//! An application and its jobs as plain data, with no secret. Pages are drawn from it, and the event
//! log stores it, so a change here is a change of that format.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::events::{Millis, Phase, Profile, Status};

/// How many operators, stages and tasks are kept, over all jobs.
const RETAINED_PARTS: usize = 200_000;

#[derive(Clone, Serialize, Deserialize)]
pub struct AppRecord {
    pub id: String,
    pub name: String,
    pub master: String,
    pub release: String,
    pub host: String,
    pub pid: u32,
    pub status: Status,
    pub began: Millis,
    /// When it was last known to be alive.
    pub seen: Millis,
    pub jobs: u64,
    pub failed_jobs: u64,
    pub settings: BTreeMap<String, String>,
    pub executors: Vec<ExecutorRecord>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct ExecutorRecord {
    pub address: String,
    pub cores: usize,
    pub is_lost: bool,
}

/// Where in the user's program a job comes from.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Origin {
    pub action: String,
    pub line: String,
    pub description: Option<String>,
    pub group: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct JobRecord {
    pub id: u64,
    pub origin: Origin,
    pub status: Status,
    pub began: Millis,
    /// For a job that has not ended, when the record was made.
    pub ended: Millis,
    pub error: Option<String>,
    /// Each lasts from its moment until the next.
    pub phases: Vec<(Phase, Millis)>,
    pub profile: Profile,
}

impl JobRecord {
    pub fn spans(&self) -> impl Iterator<Item = (Phase, Millis, Millis)> {
        let ends = self.phases.iter().skip(1).map(|(_, began)| *began).chain([self.ended]);
        self.phases.iter().zip(ends).map(|((phase, began), ended)| (*phase, *began, ended))
    }

    fn parts(&self) -> usize {
        self.profile.operators.len() + self.profile.stages.len() + self.profile.tasks.len()
    }
}

/// The newest jobs, as many as may be kept.
#[derive(Clone)]
pub struct Jobs {
    pub by_id: BTreeMap<u64, Arc<JobRecord>>,
    room: usize,
    parts: usize,
}

impl Jobs {
    pub fn new(room: usize) -> Self {
        Self { by_id: BTreeMap::new(), room, parts: 0 }
    }

    pub fn is_full(&self) -> bool {
        self.by_id.len() >= self.room || self.parts >= RETAINED_PARTS
    }

    pub fn add(&mut self, job: Arc<JobRecord>) {
        self.parts += job.parts();
        self.parts -= self.by_id.insert(job.id, job).map_or(0, |earlier| earlier.parts());
        while (self.by_id.len() > self.room || self.parts > RETAINED_PARTS && self.by_id.len() > 1)
            && let Some((_, oldest)) = self.by_id.pop_first()
        {
            self.parts -= oldest.parts();
        }
    }
}

/// All that the pages of one application show.
pub struct Run {
    pub app: AppRecord,
    pub jobs: BTreeMap<u64, Arc<JobRecord>>,
    /// What could not be read of its log.
    pub damage: Vec<String>,
}
