//! Why a job takes as long as it does.

use serde::Serialize;

use crate::events::{Millis, Phase, Role};
use crate::monitor::record::JobRecord;

#[derive(Serialize)]
pub struct Cause {
    kind: &'static str,
    label: &'static str,
    verdict: &'static str,
    advice: &'static str,
    time: Millis,
    /// In percent of the job's duration, as is `offset`, the sum of the shares before it.
    share: f64,
    offset: f64,
    /// The operator that has most of this time.
    operator: Option<String>,
}

/// Kind, label, verdict and advice.
type Words = [&'static str; 4];

const SOURCE: Words = [
    "source",
    "Source",
    "Most time goes to waiting for the source",
    "Read fewer rows or columns, read more partitions at once, or look at the server and the network.",
];
const CPU: Words = [
    "cpu",
    "CPU",
    "Most time goes to computing",
    "More cores help, as long as each stage has as many tasks. Spilling to disk counts here too.",
];
const PYTHON: Words = [
    "python",
    "Python",
    "Most time goes to Python functions",
    "Built-in functions are far quicker, and a pandas UDF is quicker than one that takes a row at a time.",
];
const SINK: Words = [
    "sink",
    "Sink",
    "Most time goes to waiting for the sink",
    "Write fewer bytes, write more partitions at once, or look at the server and the network.",
];
const INFERRING: Words = [
    "inferring",
    "Schema inference",
    "Most time goes to inferring the schema",
    "Give the reader a schema, and the source is read only once.",
];
const OTHER: Words = [
    "other",
    "Outside operators",
    "Most time is spent outside the operators",
    "That is planning, listing files, connecting, scheduling tasks, or waiting for the program to take the rows.",
];

/// The job's duration, divided among its causes. The largest comes first.
pub fn causes(job: &JobRecord) -> Vec<Cause> {
    let in_phase = |wanted: &[Phase]| -> Millis {
        let spans = job.spans().filter(|(phase, ..)| wanted.contains(phase));
        spans.map(|(_, began, ended)| (ended - began).max(0.0)).sum()
    };
    let duration = job.ended - job.began;
    let inferring = in_phase(&[Phase::Inferring]);
    let committing = in_phase(&[Phase::WaitingForLock, Phase::Committing]);
    let operators = &job.profile.operators;
    // Tasks run side by side, so their times give only the proportions of the time that they span.
    let measured: Millis =
        operators.iter().map(|each| each.measures.computing + each.measures.waiting).sum();
    let spanned = with_tasks(job).min(duration - inferring - committing).min(measured).max(0.0);
    let scale = if measured > 0.0 { spanned / measured } else { 0.0 };
    let of_operators = |role: Role| {
        let times = operators.iter().map(|each| match role {
            Role::Compute => (each.measures.computing, each),
            _ => (if each.role == role { each.measures.waiting } else { 0.0 }, each),
        });
        let most = times.clone().filter(|(time, _)| *time > 0.0).max_by(|a, b| a.0.total_cmp(&b.0));
        (times.map(|(time, _)| time * scale).sum::<Millis>(), most.map(|(_, it)| it.text.clone()))
    };
    let (writing, sink) = of_operators(Role::Sink);
    let mut times = [
        (SOURCE, of_operators(Role::Source)),
        (CPU, of_operators(Role::Compute)),
        (PYTHON, of_operators(Role::Python)),
        (SINK, (writing + committing, sink)),
        (INFERRING, (inferring, None)),
        (OTHER, (duration - spanned - inferring - committing, None)),
    ];
    times.sort_by(|(_, a), (_, b)| b.0.total_cmp(&a.0));
    let mut before = 0.0;
    let cause = |([kind, label, verdict, advice], (time, operator)): (Words, (Millis, _))| {
        let (share, offset) = (100.0 * time / duration, before);
        before += share;
        Cause { kind, label, verdict, advice, time, share, offset, operator }
    };
    times.into_iter().filter(|(_, (time, _))| *time > 0.0 && duration > 0.0).map(cause).collect()
}

/// For how long some stage was under way.
fn with_tasks(job: &JobRecord) -> Millis {
    let stages = job.profile.stages.iter();
    let mut spans: Vec<_> = stages
        .map(|stage| (stage.began, if stage.tasks.running > 0 { job.ended } else { stage.ended }))
        .collect();
    spans.sort_by(|a, b| a.0.total_cmp(&b.0));
    let extend = |(sum, reached): (Millis, Millis), (began, ended): (Millis, Millis)| {
        (sum + (ended - began.max(reached)).max(0.0), reached.max(ended))
    };
    spans.into_iter().fold((0.0, 0.0), extend).0
}
