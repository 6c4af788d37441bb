//! What each page shows of a run.

use std::collections::BTreeMap;
use std::ops::Range;

use minijinja::{Value, context};
use serde::Serialize;

use super::causes::causes;
use super::diagram::{diagram, name_and_detail};
use super::timeline::{Span, Timeline};
use crate::events::{
    Millis, OperatorProfile, Phase, Role, StageProfile, Status, TaskProfile, TaskTotals,
};
use crate::monitor::record::{JobRecord, Run};

const PAGE_ROWS: usize = 100;

#[derive(Serialize)]
pub struct Paging {
    page: usize,
    last: usize,
    rows: usize,
}

impl Paging {
    pub fn new(page: usize, rows: usize) -> Self {
        let last = rows.saturating_sub(1) / PAGE_ROWS;
        Self { page: page.min(last), last, rows }
    }

    pub fn shown(&self) -> Range<usize> {
        self.page * PAGE_ROWS..self.rows.min((self.page + 1) * PAGE_ROWS)
    }
}

fn class(status: Status) -> String {
    Value::from_serialize(status).to_string()
}

fn summary(job: &JobRecord) -> Value {
    let JobRecord { id, origin, status, began, ended, error, profile, .. } = job;
    let mut tasks = TaskTotals::default();
    profile.stages.iter().for_each(|stage| tasks.add(stage.tasks));
    let rows = |role| {
        let operators = profile.operators.iter().filter(|operator| operator.role == role);
        operators.map(|operator| operator.measures.rows).reduce(u64::saturating_add)
    };
    let spilled = profile.operators.iter().map(|operator| operator.measures.spilled);
    context! {
        id, origin, status, began, error, tasks,
        duration => ended - began,
        causes => causes(job),
        read => rows(Role::Source),
        written => rows(Role::Sink),
        spilled => spilled.fold(0, u64::saturating_add),
    }
}

pub fn jobs(run: &Run, page: usize) -> Value {
    let paging = Paging::new(page, run.jobs.len());
    let newest_first: Vec<_> = run.jobs.values().rev().collect();
    let shown = &newest_first[paging.shown()];
    let began = shown.iter().map(|job| job.began).fold(f64::INFINITY, f64::min);
    let mut timeline = Timeline::new(began, shown.iter().map(|job| job.ended).fold(0.0, f64::max));
    let spans = shown.iter().rev().map(|job| Span {
        began: job.began,
        ended: job.ended,
        ready: job.began,
        class: class(job.status),
        title: format!("Job {}: {} at {}", job.id, job.origin.action, job.origin.line),
        job: Some(job.id),
    });
    timeline.band("Jobs".to_owned(), spans);
    let jobs: Vec<_> = shown.iter().map(|job| summary(job)).collect();
    context! { jobs, timeline, paging }
}

pub fn job(job: &JobRecord) -> Value {
    let mut timeline = Timeline::new(job.began, job.ended);
    let phases = job.spans().map(|(phase, began, ended)| {
        let (class, title) = match phase {
            Phase::Inferring => ("inferring", "Inferring the schema"),
            Phase::WaitingForLock => ("sink", "Waiting for another writer's lock"),
            Phase::Running => ("other", "Planning and running"),
            Phase::Committing => ("sink", "Committing"),
        };
        Span {
            began,
            ended,
            ready: began,
            class: class.to_owned(),
            title: title.to_owned(),
            job: None,
        }
    });
    timeline.band("Phases".to_owned(), phases);
    let mut stages: Vec<_> = job.profile.stages.iter().collect();
    // A stage that reads another starts first, and then waits for it.
    stages.sort_by(|a, b| ended(job, a).total_cmp(&ended(job, b)).then(b.id.cmp(&a.id)));
    let mut unclaimed = job.profile.operators.iter().map(|each| (each.id, each)).collect();
    let stages: Vec<_> =
        stages.into_iter().map(|each| stage(job, each, &mut unclaimed, &mut timeline)).collect();
    context! { job => summary(job), plan => diagram(&job.profile.operators), stages, timeline }
}

fn ended(job: &JobRecord, stage: &StageProfile) -> Millis {
    if stage.tasks.running > 0 { job.ended } else { stage.ended }
}

type Operators<'a> = BTreeMap<u64, &'a OperatorProfile>;

/// Takes a stage's operators. Gives their names, and when the stages that it reads had ended.
fn claim(job: &JobRecord, stage: &StageProfile, unclaimed: &mut Operators) -> (String, Millis) {
    let (mut open, mut names, mut ready) = (vec![stage.operator], Vec::new(), stage.began);
    while let Some(id) = open.pop() {
        let mut others = job.profile.stages.iter().filter(|other| other.id != stage.id);
        if let Some(earlier) = others.find(|other| other.operator == id) {
            ready = ready.max(ended(job, earlier));
        } else if let Some(operator) = unclaimed.remove(&id) {
            names.push(name_and_detail(&operator.text).0);
            open.extend(&operator.inputs);
        }
    }
    // Nearly every stage has these, so they tell none apart.
    names.retain(|name| !["Compute", "Project", "Exchange"].contains(name));
    names.reverse();
    (if names.is_empty() { "Compute".to_owned() } else { names.join(", ") }, ready)
}

/// Also adds the stage's tasks to the timeline.
fn stage(
    job: &JobRecord,
    stage: &StageProfile,
    unclaimed: &mut Operators,
    timeline: &mut Timeline,
) -> Value {
    let partitions = job.profile.operator(stage.operator).map(|operator| operator.partitions);
    let (name, ready) = claim(job, stage, unclaimed);
    let tasks = job.profile.tasks.iter().filter(|task| task.operator == stage.operator);
    let span = |task: &TaskProfile| Span {
        began: task.began,
        ended: task.ended.unwrap_or(job.ended),
        ready,
        class: class(task.status),
        title: format!("Partition {} on {}", task.partition, task.process),
        job: None,
    };
    timeline.band(format!("{}: {name}", stage.id), tasks.clone().map(span));
    let row = |task: &TaskProfile| {
        context! { task, duration => task.ended.unwrap_or(job.ended) - task.began }
    };
    context! {
        name, partitions,
        id => stage.id,
        totals => stage.tasks,
        duration => ended(job, stage) - stage.began,
        tasks => tasks.map(row).collect::<Vec<_>>(),
    }
}

pub fn executors(run: &Run) -> Value {
    let mut processes = BTreeMap::<&str, TaskTotals>::new();
    for (name, totals) in run.jobs.values().flat_map(|job| &job.profile.processes) {
        processes.entry(name).or_default().add(*totals);
    }
    context! { processes }
}
