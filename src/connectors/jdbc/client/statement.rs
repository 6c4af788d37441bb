//! A statement with its parameters and its batch, and what running it produces.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde::Deserialize;
use tokio::sync::Notify;

use super::batch::{self, Entry};
use super::exception::{Misuse, Thrown};
use super::handle::{Client, Stop, after};
use super::results::ResultRows;
use super::session::{Context, Session};
use super::sql::Sql;
use super::values::Argument;
use crate::connectors::jdbc::connection::Answer;
use crate::connectors::jdbc::link::Parameter;
use crate::events::Job;

/// What the method that runs a statement promises to give.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
pub enum Expected {
    Anything,
    Rows,
    Count,
}

#[derive(Clone, Copy)]
pub struct Limits {
    pub timeout: Option<Duration>,
    pub rows: Option<usize>,
}

pub enum Produced {
    Count(i64),
    Rows(ResultRows),
}

#[derive(Default)]
pub struct Execution {
    /// For a batch, the count of each entry.
    pub results: Vec<Produced>,
    /// `None` if the driver would refuse to give any.
    pub keys: Option<ResultRows>,
    /// One row, with a column for each registered `OUT` parameter.
    pub outputs: Option<ResultRows>,
}

#[derive(Default)]
struct Bindings {
    /// By position, from 0.
    parameters: Vec<Option<Parameter>>,
    outputs: BTreeSet<usize>,
    batch: Vec<Entry>,
}

pub struct Statement {
    client: Arc<Client>,
    prepared: Option<Arc<Sql>>,
    wants_keys: bool,
    bindings: Mutex<Bindings>,
    cancelled: Notify,
}

pub(super) fn update_count(context: &Context, sql: &Sql, answer: &Answer) -> i64 {
    match sql.verb() == "CALL" && sql.statement_count() == 1 && !context.habits.counts_calls {
        true => -1,
        false => answer.summary.rows as i64,
    }
}

fn check_kind(context: &Context, expected: Expected, gives_rows: bool) -> Thrown<()> {
    match expected {
        Expected::Rows if !gives_rows => {
            let message = "executeQuery needs a statement that gives rows. Use executeUpdate.";
            Err(context.misuse(Misuse::NoRows, message))
        }
        Expected::Count if gives_rows => {
            let message = "executeUpdate needs a statement that gives no rows. Use executeQuery.";
            Err(context.misuse(Misuse::UnexpectedRows, message))
        }
        _ => Ok(()),
    }
}

/// The values of `OUT` parameters come as the last result that has rows.
fn take_outputs(context: &Context, answers: &mut Vec<Answer>, registered: usize) -> Thrown<Answer> {
    let last = answers.iter().rposition(|answer| !answer.headings.is_empty());
    let outputs = last.map(|position| answers.remove(position));
    outputs.filter(|outputs| outputs.headings.len() == registered).ok_or_else(|| {
        let message = format!(
            "The routine ran, but did not give the {registered} OUT values that were registered. \
             Register each of its OUT and INOUT parameters."
        );
        context.misuse(Misuse::BadArgument, message)
    })
}

impl Statement {
    /// A prepared statement has its `text`. See [`Sql::new`] for `keys`.
    pub fn new(client: Arc<Client>, text: Option<&str>, keys: Option<&[String]>) -> Thrown<Self> {
        client.check_open()?;
        let prepared = text.map(|text| Sql::new(&client.context, text, true, keys)).transpose()?;
        let parameters = vec![None; prepared.as_ref().map_or(0, Sql::markers)];
        Ok(Self {
            client,
            prepared: prepared.map(Arc::new),
            wants_keys: keys.is_some(),
            bindings: Mutex::new(Bindings { parameters, ..Bindings::default() }),
            cancelled: Notify::new(),
        })
    }

    fn position(&self, bindings: &Bindings, index: i64) -> Thrown<usize> {
        let count = bindings.parameters.len();
        let position = usize::try_from(index).ok().filter(|index| (1..=count).contains(index));
        position.map(|index| index - 1).ok_or_else(|| {
            let message =
                format!("There is no parameter {index}. The statement has {count}, from 1.");
            self.client.misuse(Misuse::BadArgument, &message)
        })
    }

    pub fn set(&self, index: i64, sql_type: i32, argument: Argument) -> Thrown<()> {
        let (context, mut bindings) = (&self.client.context, self.bindings.lock());
        let position = self.position(&bindings, index)?;
        bindings.parameters[position] =
            Some(context.dialect.parameter(sql_type, argument, context)?);
        Ok(())
    }

    pub fn register_output(&self, index: i64) -> Thrown<()> {
        let mut bindings = self.bindings.lock();
        let position = self.position(&bindings, index)?;
        bindings.outputs.insert(position);
        Ok(())
    }

    pub fn clear_parameters(&self) {
        self.bindings.lock().parameters.fill(None);
    }

    /// The given text, or else the prepared statement with its present parameters.
    fn entry(&self, text: Option<&str>, keys: Option<&[String]>) -> Thrown<Entry> {
        let context = &self.client.context;
        let sql = match (text, &self.prepared) {
            (None, Some(prepared)) => prepared.clone(),
            (None, None) => return Err(context.misuse(Misuse::BadArgument, "The SQL is missing.")),
            (Some(text), _) => {
                let sql = Arc::new(Sql::new(context, text, false, keys)?);
                return Ok(Entry { sql, parameters: Vec::new() });
            }
        };
        let bindings = self.bindings.lock();
        let parameter = |(position, given): (usize, &Option<Parameter>)| match given {
            Some(given) => Ok(given.clone()),
            None if bindings.outputs.contains(&position) => {
                Ok(context.habits.output_placeholder.clone())
            }
            None => {
                let message = format!("No value specified for parameter {}.", position + 1);
                Err(context.misuse(Misuse::ParameterUnset, message))
            }
        };
        let given = bindings.parameters.iter().enumerate().skip(sql.returns_value.into());
        Ok(Entry { parameters: given.map(parameter).collect::<Thrown<_>>()?, sql })
    }

    pub fn add_batch(&self, text: Option<&str>) -> Thrown<()> {
        let entry = self.entry(text, None)?;
        self.bindings.lock().batch.push(entry);
        Ok(())
    }

    pub fn clear_batch(&self) {
        self.bindings.lock().batch.clear();
    }

    /// Stops the run that another thread is waiting for.
    pub fn cancel(&self) {
        self.cancelled.notify_waiters();
    }

    async fn stop(&self, limits: Limits) -> Stop {
        tokio::select! {
            () = after(limits.timeout) => Stop::Timeout,
            () = self.cancelled.notified() => Stop::Request,
        }
    }

    /// What a statement that generated no keys has for them.
    fn no_keys(&self, were_wanted: bool) -> Option<ResultRows> {
        let context = &self.client.context;
        (were_wanted || context.habits.returns_keys).then(|| ResultRows::empty(context.clone()))
    }

    pub async fn execute(
        &self,
        job: &Job,
        text: Option<&str>,
        keys: Option<&[String]>,
        expected: Expected,
        limits: Limits,
    ) -> Thrown<Execution> {
        let (context, Entry { sql, parameters }) = (&self.client.context, self.entry(text, keys)?);
        if let Some(gives_rows) = sql.gives_rows().filter(|_| context.habits.checks_kind_first) {
            check_kind(context, expected, gives_rows)?;
        }
        let registered = if text.is_none() { self.bindings.lock().outputs.len() } else { 0 };
        let keys = self.no_keys(keys.is_some() || self.wants_keys);
        let run = async |session: &mut Session| {
            let mut answers = session.execute(&sql, &parameters).await?;
            let mut execution = Execution { keys, ..Execution::default() };
            if registered > 0 {
                let outputs = take_outputs(context, &mut answers, registered)?;
                execution.outputs = Some(session.rows(outputs).await?);
            }
            if sql.gives_keys && expected != Expected::Rows {
                let count = |answer| Produced::Count(update_count(context, &sql, answer));
                execution.results = answers.iter().map(count).collect();
                execution.keys = Some(session.keys(&sql, answers).await?);
                return Ok(execution);
            }
            for answer in answers {
                execution.results.push(match answer.headings.is_empty() {
                    true => Produced::Count(update_count(context, &sql, &answer)),
                    false => Produced::Rows(session.rows(answer).await?.limited(limits.rows)),
                });
            }
            Ok(execution)
        };
        let execution = self.client.until(job, self.stop(limits), run).await?;
        if expected == Expected::Rows || !context.habits.checks_kind_first {
            check_kind(
                context,
                expected,
                matches!(execution.results.first(), Some(Produced::Rows(_))),
            )?;
        }
        Ok(execution)
    }

    /// The batch is empty afterwards, whatever became of it.
    pub async fn execute_batch(&self, job: &Job, limits: Limits) -> Thrown<Execution> {
        let entries = std::mem::take(&mut self.bindings.lock().batch);
        let run = async |session: &mut Session| {
            let (counts, keys) = batch::run(session, entries, limits.timeout.is_some()).await?;
            let results = counts.into_iter().map(Produced::Count).collect();
            let keys = keys.or_else(|| self.no_keys(self.wants_keys));
            Ok(Execution { results, keys, outputs: None })
        };
        self.client.until(job, self.stop(limits), run).await
    }
}
