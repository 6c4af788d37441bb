//! Batches, in as few round trips as give the results of running each entry in turn.

use std::ops::Range;
use std::sync::Arc;

use super::exception::{Exception, Fault, Thrown};
use super::results::ResultRows;
use super::session::Session;
use super::sql::Sql;
use super::statement::update_count;
use crate::connectors::jdbc::connection::{Answer, answer, next_answer};
use crate::connectors::jdbc::dialect::BatchFailure;
use crate::connectors::jdbc::failure::{Failure, Outcome};
use crate::connectors::jdbc::link::{LinkError, Parameter, Request};

const SUCCESS_NO_INFO: i64 = -2;
const EXECUTE_FAILED: i64 = -3;
const CHUNK_ENTRIES: usize = 500;
const CHUNK_BYTES: usize = 1 << 20;

pub(super) struct Entry {
    pub sql: Arc<Sql>,
    pub parameters: Vec<Parameter>,
}

impl Entry {
    fn bytes(&self) -> usize {
        let bytes = |parameter: &Parameter| match parameter {
            Parameter::Text(text) | Parameter::Typed { text: Some(text), .. } => text.len(),
            Parameter::Bytes(bytes) => bytes.len(),
            _ => size_of::<u64>(),
        };
        match self.parameters.is_empty() {
            true => self.sql.parts.iter().map(|part| part.text.len()).sum(),
            false => self.parameters.iter().map(bytes).sum(),
        }
    }
}

/// How entries go to the server.
enum Method {
    OneByOne,
    /// Many runs of one statement are sent before their answers are read.
    Pipelined,
    /// Statements without parameters are joined into a script.
    Joined,
    /// The row in this range of an insert's text is repeated.
    Rewritten(Range<usize>),
}

impl Method {
    fn choose(session: &Session, entries: &[Entry], has_timeout: bool) -> Self {
        let ([first, _, ..], context) = (entries, &session.context) else { return Self::OneByOne };
        let (sql, habits) = (&first.sql, &context.habits);
        let is_atomic = habits.batch_failure == BatchFailure::UndoesAll;
        if entries.iter().all(|entry| entry.parameters.is_empty()) {
            let can_join = is_atomic && entries.iter().all(|entry| entry.sql.is_one_write());
            return if can_join { Self::Joined } else { Self::OneByOne };
        }
        if sql.parts.len() > 1 || entries.iter().any(|entry| !Arc::ptr_eq(&entry.sql, sql)) {
            return Self::OneByOne;
        }
        if habits.rewrites_batches
            && !sql.gives_keys
            && let Some(row) = sql.values_row(context.dialect)
        {
            return Self::Rewritten(row);
        }
        // What was sent ahead runs whatever becomes of the entry before it. That must not be
        // after a timeout, nor commit itself after a deadlock has ended a script's own `BEGIN`.
        let may_run_ahead = habits.batch_failure == BatchFailure::GoesOn
            && sql.is_one_write()
            && !has_timeout
            && !(session.mode.auto_commit && session.is_in_transaction());
        if is_atomic || may_run_ahead { Self::Pipelined } else { Self::OneByOne }
    }

    /// How many of these entries the next request takes.
    fn chunk_length(&self, entries: &[Entry]) -> usize {
        let markers = entries.first().map_or(1, |entry| entry.parameters.len().max(1));
        let most = match self {
            Self::OneByOne => 1,
            Self::Pipelined | Self::Joined => CHUNK_ENTRIES,
            Self::Rewritten(_) => CHUNK_ENTRIES.min(usize::from(u16::MAX) / markers),
        };
        let mut bytes = 0;
        let fits = |entry: &&Entry| {
            bytes += entry.bytes();
            bytes <= CHUNK_BYTES
        };
        entries.iter().take(most).take_while(fits).count().max(1)
    }
}

/// What became of each entry, up to one whose failure made the server skip the others.
async fn pipelined(
    session: &mut Session,
    sql: &str,
    rows: &[Vec<Parameter>],
) -> Vec<Outcome<Answer>> {
    let (server, link) = (&session.connection.server, &mut *session.connection.link);
    let mut outcomes = Vec::with_capacity(rows.len());
    let exchange = async {
        link.send(Request::Batch { sql, rows }).await?;
        loop {
            match next_answer(&mut *link).await {
                Ok(Some(answer)) => outcomes.push(Ok(answer)),
                Ok(None) => return Ok(()),
                Err(refused @ LinkError::Refused(_)) => {
                    outcomes.push(Err(Failure::new(server, refused)));
                }
                Err(other) => return Err(other),
            }
        }
    };
    if let Err(failure) = answer(server, true, exchange).await {
        outcomes.push(Err(failure));
    }
    outcomes
}

/// The entries as one script, unless a quote or a comment of one would run into the next.
fn joined(session: &Session, chunk: &[Entry]) -> Option<String> {
    let texts = chunk.iter().flat_map(|entry| &entry.sql.parts).map(|part| part.text.as_str());
    let script = texts.collect::<Vec<_>>().join("\n;");
    let sql = Sql::new(&session.context, &script, false, None).ok()?;
    (sql.statement_count() == chunk.len()).then_some(script)
}

#[derive(Default)]
struct Tally {
    counts: Vec<i64>,
    /// Those that hold generated keys.
    answers: Vec<Answer>,
    /// The last, as with Connector/J.
    failure: Option<Exception>,
    transaction_was_undone: bool,
}

impl Tally {
    fn note(&mut self, session: &mut Session, sql: &Sql, outcome: Outcome<Answer>) {
        match outcome {
            Ok(answer) => {
                self.counts.push(update_count(&session.context, sql, &answer));
                self.answers.extend(sql.gives_keys.then_some(answer));
            }
            Err(failure) => self.fail(session, failure),
        }
    }

    fn fail(&mut self, session: &mut Session, failure: Failure) {
        let dialect = session.context.dialect;
        let is_undone = failure.refusal.as_ref().is_some_and(|it| dialect.forgets_transaction(it));
        let has_transaction = !session.mode.auto_commit || session.is_in_transaction();
        let exception = session.exception(failure);
        if !self.transaction_was_undone {
            self.failure = Some(exception);
        }
        self.transaction_was_undone |= is_undone && has_transaction;
        self.counts.push(EXECUTE_FAILED);
    }

    async fn send(&mut self, session: &mut Session, method: &Method, chunk: &mut [Entry]) {
        let Some(sql) = chunk.first().map(|entry| entry.sql.clone()) else { return };
        let text = sql.parts.first().map_or("", |part| &part.text);
        let script = matches!(method, Method::Joined).then(|| joined(session, chunk)).flatten();
        let take = |entry: &mut Entry| std::mem::take(&mut entry.parameters);
        match (method, script) {
            (Method::Pipelined, _) => {
                let rows: Vec<_> = chunk.iter_mut().map(take).collect();
                for outcome in pipelined(session, text, &rows).await {
                    self.note(session, &sql, outcome);
                }
            }
            (Method::Rewritten(row), _) => {
                let rows = vec![&text[row.clone()]; chunk.len()].join(", ");
                let text = format!("{}{rows}{}", &text[..row.start], &text[row.end..]);
                let parameters: Vec<_> = chunk.iter_mut().flat_map(take).collect();
                match session.send(&text, &parameters).await {
                    Ok(_) => self.counts.extend(chunk.iter().map(|_| SUCCESS_NO_INFO)),
                    Err(failure) => self.fail(session, failure),
                }
            }
            (_, Some(script)) => match session.send(&script, &[]).await {
                Ok(answers) => answers.into_iter().for_each(|it| self.note(session, &sql, Ok(it))),
                Err(failure) => self.fail(session, failure),
            },
            (_, None) => {
                for Entry { sql, parameters } in chunk.iter() {
                    match session
                        .send_parts(sql, parameters)
                        .await
                        .map(|all| all.into_iter().next())
                    {
                        Ok(Some(first)) => self.note(session, sql, Ok(first)),
                        Ok(None) => self.counts.push(0),
                        Err(failure) => return self.fail(session, failure),
                    }
                }
            }
        }
    }

    async fn send_all(
        &mut self,
        session: &mut Session,
        method: &Method,
        entries: &mut [Entry],
    ) -> Thrown<()> {
        let (on_failure, total) = (session.context.habits.batch_failure, entries.len());
        let mut start = 0;
        while start < total {
            session.check_not_stopping()?;
            let end = start + method.chunk_length(&entries[start..]);
            self.send(session, method, &mut entries[start..end]).await;
            if self.transaction_was_undone {
                // The entries that were sent ahead have begun another.
                session.roll_back().await;
                self.counts = vec![EXECUTE_FAILED; end];
            }
            let must_stop = session.is_broken || self.transaction_was_undone;
            if self.failure.is_some() && (must_stop || on_failure != BatchFailure::GoesOn) {
                break;
            }
            self.counts.resize(end, EXECUTE_FAILED);
            start = end;
        }
        self.failure.take().map_or(Ok(()), |failure| Err(failure.into()))
    }
}

/// The update counts, and the generated keys if any were asked for.
pub(super) async fn run(
    session: &mut Session,
    mut entries: Vec<Entry>,
    has_timeout: bool,
) -> Thrown<(Vec<i64>, Option<ResultRows>)> {
    let Some(first) = entries.first().map(|entry| entry.sql.clone()) else {
        return Ok((Vec::new(), None));
    };
    let (method, mut tally) = (Method::choose(session, &entries, has_timeout), Tally::default());
    let is_one_request = match method {
        Method::Pipelined => method.chunk_length(&entries) == entries.len(),
        _ => entries.len() == 1 && first.parts.len() == 1,
    };
    let is_own = session.enter(!is_one_request).await?
        && !entries.iter().any(|entry| entry.sql.begins_transaction());
    let outcome = tally.send_all(session, &method, &mut entries).await;
    match session.leave(is_own, outcome).await {
        Ok(()) if first.gives_keys => {
            Ok((tally.counts, Some(session.keys(&first, tally.answers).await?)))
        }
        Ok(()) => Ok((tally.counts, None)),
        Err(Fault::Sql(mut exception)) => {
            let mut counts = tally.counts;
            match session.context.habits.batch_failure {
                BatchFailure::UndoesAll => counts = vec![EXECUTE_FAILED; entries.len()],
                BatchFailure::Stops => counts.retain(|count| *count != EXECUTE_FAILED),
                BatchFailure::GoesOn => {}
            }
            exception.counts = Some(counts);
            Err(Fault::Sql(exception))
        }
        Err(other) => Err(other),
    }
}
