//! One connection to a server: its requests, and how long their answers are waited for.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use futures::future::{join_all, try_join_all};
use tokio::time::timeout;

use super::activity;
use super::cells::{Cells, CellsBuilder};
use super::dialect::Dialect;
use super::failure::{Failure, Outcome, Refusable, cannot_connect, is_away, lost, was_cut};
use super::link::{Format, Heading, Link, LinkError, Linked, Parameter, Request, Summary};
use super::server::Server;
use crate::connectors::network::Outage;
use crate::error::{Error, Result};

/// At a first contact, a connection that keeps being dropped means a wrong address.
const FIRST_CUTS: usize = 2;
/// A pooler that has a session to give does so sooner.
const POOL_PATIENCE: Duration = Duration::from_secs(3);
/// One for reading, and one for writing what is read.
const LEAST_ROOM: usize = 2;

/// Dropping it closes it, which also undoes its transaction.
pub struct Connection {
    pub link: Box<dyn Link>,
    pub server: Arc<Server>,
    /// Tells its server from others behind the same address.
    pub identity: String,
}

/// The whole result of one statement.
pub struct Answer {
    pub headings: Vec<Heading>,
    pub batches: Vec<Cells>,
    pub summary: Summary,
}

impl Answer {
    /// Of a result whose cells are text.
    pub fn records(&self) -> impl Iterator<Item = Record> {
        self.batches.iter().flat_map(move |cells| {
            let columns = cells.columns.iter().map(|column| column.iter());
            let mut columns: Vec<_> = self.headings.iter().zip(columns).collect();
            (0..cells.rows).map(move |_| {
                let cells = columns.iter_mut().map(|(heading, cells)| {
                    let text = cells.next().flatten().map(String::from_utf8_lossy);
                    (heading.name.clone(), text.map(String::from))
                });
                Record(cells.collect())
            })
        })
    }
}

/// A row of a short answer: each column's name and text.
#[derive(Default)]
pub struct Record(Vec<(String, Option<String>)>);

impl Record {
    /// Empty for a null.
    pub fn at(&self, index: usize) -> &str {
        self.0.get(index).and_then(|(_, text)| text.as_deref()).unwrap_or_default()
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(other, _)| other.eq_ignore_ascii_case(name))?.1.as_deref()
    }
}

/// Waits for an answer while the server works on it, but no longer than the options allow.
pub async fn answer<T>(
    server: &Server,
    is_first: bool,
    request: impl Future<Output = Linked<T>>,
) -> Outcome<T> {
    let query = server.query_timeout.filter(|_| is_first).map(|limit| (limit, "queryTimeout"));
    let socket = server.socket_timeout.map(|limit| (limit, "socketTimeout"));
    let request = server.watch.wait(request, |running_for| activity::look(server, running_for));
    let answered = match query.into_iter().chain(socket).min() {
        None => request.await,
        Some((limit, option)) => timeout(limit, request).await.map_err(|_| {
            Error::External(format!("{server} did not answer within the {option} of {limit:?}."))
        })?,
    };
    answered
        .ok_or_else(|| lost(server, "it stalled (stallTimeout)"))?
        .map_err(|cause| Failure::new(server, cause))
}

/// To the first host that can be reached and is of the wanted kind.
pub async fn open_link(server: &Server) -> Result<Linked<Box<dyn Link>>> {
    let limit = server.connect_timeout;
    let too_long = |_| {
        let cause = format!("no answer in {limit:?} (connectTimeout)");
        Ok(Err(io::Error::new(io::ErrorKind::TimedOut, cause).into()))
    };
    let mut failure = LinkError::Unusable("The URL names no host.".to_owned());
    let mut second_choice = None;
    for (host, port) in &server.hosts {
        let connect = server.dialect().connect(server, host, *port);
        match timeout(limit, connect).await.unwrap_or_else(too_long)? {
            Ok(link) if link.is_second_choice() && second_choice.is_none() => {
                second_choice = Some(link)
            }
            Ok(link) if link.is_second_choice() => link.close().await,
            Ok(link) => {
                if let Some(unused) = second_choice {
                    unused.close().await;
                }
                return Ok(Ok(link));
            }
            Err(cause) if is_away(server, &cause) => failure = cause,
            Err(cause) => return Ok(second_choice.ok_or(cause)),
        }
    }
    Ok(second_choice.ok_or(failure))
}

/// Sends a request, and reads all that comes of it.
pub async fn exchange(link: &mut dyn Link, request: Request<'_>) -> Linked<Vec<Answer>> {
    link.send(request).await?;
    remaining_answers(link).await
}

async fn remaining_answers(link: &mut dyn Link) -> Linked<Vec<Answer>> {
    let mut answers = Vec::new();
    while let Some(answer) = next_answer(link).await? {
        answers.push(answer);
    }
    Ok(answers)
}

pub async fn next_answer(link: &mut dyn Link) -> Linked<Option<Answer>> {
    let Some(headings) = link.next_result().await? else { return Ok(None) };
    let mut batches = Vec::new();
    let summary = loop {
        let mut cells = CellsBuilder::new(headings.len());
        let end = link.read_rows(&mut cells).await?;
        batches.push(cells.finish());
        if let Some(summary) = end {
            break summary;
        }
    };
    Ok(Some(Answer { headings, batches, summary }))
}

impl Connection {
    /// Waits through an outage of a server that has answered before.
    pub async fn open(server: &Arc<Server>) -> Result<Self> {
        let (mut outage, mut cuts) = (Outage::default(), 0..FIRST_CUTS);
        let link = loop {
            let cause = match open_link(server).await? {
                Ok(link) => break link,
                Err(cause) => cause,
            };
            let may_pass = match server.has_answered() {
                true => is_away(server, &cause),
                false => was_cut(&cause) && cuts.next().is_some(),
            };
            if !(may_pass && outage.wait().await) {
                return Err(cannot_connect(server, cause));
            }
        };
        Self::start(server, link).await
    }

    /// Sets up the session of a link that has just logged in.
    pub async fn start(server: &Arc<Server>, link: Box<dyn Link>) -> Result<Self> {
        let mut connection =
            Self { link, server: server.on_connection(None), identity: String::new() };
        let introduction = connection.first(&server.dialect().introduction()).await;
        let introduction = introduction.unless_refused()?.unwrap_or_default();
        connection.identity = introduction.at(0).to_owned();
        connection.server = server.on_connection(introduction.at(1).parse().ok());
        server.meet(&connection.identity);
        server.dialect().start_session(&mut connection).await?;
        Ok(connection)
    }

    pub fn dialect(&self) -> &'static dyn Dialect {
        self.server.dialect()
    }

    /// Whether a job's transactions can run beside this connection's. If a pool or an account
    /// has too few, keeping this one idle would make the job wait for itself.
    pub async fn leaves_room(&self) -> bool {
        let begin = |_| async {
            let mut other = Self::open(&self.server).await?;
            other.run("BEGIN").await?;
            Ok::<_, Error>(other)
        };
        let Ok(Ok(others)) = timeout(POOL_PATIENCE, try_join_all((0..LEAST_ROOM).map(begin))).await
        else {
            return false;
        };
        let end = |mut other: Self| async move {
            // A pooler would drop a session that is left in a transaction.
            let _ends_anyway = other.run("ROLLBACK").await;
            other.close().await;
        };
        join_all(others.into_iter().map(end)).await;
        true
    }

    /// For a commit: giving up on it would not stop the server.
    pub fn wait_without_limit(&mut self) {
        self.server = Arc::new(self.server.without_timeouts());
    }

    /// An answer for each statement.
    pub async fn request(&mut self, request: Request<'_>) -> Outcome<Vec<Answer>> {
        answer(&self.server, true, exchange(&mut *self.link, request)).await
    }

    /// Runs one or more statements, and gives the rows of them all.
    pub async fn run(&mut self, sql: &str) -> Outcome<Vec<Record>> {
        Ok(self.request(Request::Script(sql)).await?.iter().flat_map(Answer::records).collect())
    }

    pub async fn run_with(&mut self, sql: &str, parameters: &[Parameter]) -> Outcome<Vec<Record>> {
        let request = Request::Statement { sql, parameters, format: Format::Text };
        Ok(self.request(request).await?.iter().flat_map(Answer::records).collect())
    }

    /// The first row, or one of nulls.
    pub async fn first(&mut self, sql: &str) -> Outcome<Record> {
        Ok(self.run(sql).await?.into_iter().next().unwrap_or_default())
    }

    /// The headings of a request's last result.
    pub async fn headings(&mut self, request: Request<'_>) -> Outcome<Vec<Heading>> {
        Ok(self.request(request).await?.pop().map(|last| last.headings).unwrap_or_default())
    }

    /// Starts a query whose rows may be too many to hold. They come in binary form.
    pub async fn query(&mut self, sql: &str, parameters: &[Parameter]) -> Outcome<Rows<'_>> {
        let link = &mut *self.link;
        // The first row is awaited alone, since `queryTimeout` ends there.
        let start = async {
            link.send(Request::Statement { sql, parameters, format: Format::Binary }).await?;
            let headings = link.next_result().await?.unwrap_or_default();
            let mut cells = CellsBuilder::new(headings.len());
            cells.stop_after_next_row(true);
            let has_ended = link.read_rows(&mut cells).await?.is_some();
            cells.stop_after_next_row(false);
            Ok((headings, cells, has_ended))
        };
        let (headings, cells, has_ended) = answer(&self.server, true, start).await?;
        Ok(Rows { connection: self, headings, cells, has_ended })
    }

    pub async fn close(self) {
        self.link.close().await;
    }
}

/// A query's rows, as they arrive.
pub struct Rows<'a> {
    connection: &'a mut Connection,
    pub headings: Vec<Heading>,
    cells: CellsBuilder,
    has_ended: bool,
}

impl Rows<'_> {
    /// To be called until `has_ended`, and at least once. The last batch may be empty.
    pub async fn next_batch(&mut self) -> Outcome<Cells> {
        let Self { connection, cells, has_ended, .. } = self;
        let link = &mut *connection.link;
        let fill = async {
            *has_ended = *has_ended || link.read_rows(cells).await?.is_some();
            if *has_ended {
                remaining_answers(link).await?;
            }
            Ok(())
        };
        answer(&connection.server, false, fill).await?;
        let batch = std::mem::replace(cells, CellsBuilder::new(0)).finish();
        if !*has_ended {
            *cells = CellsBuilder::like(&batch);
        }
        Ok(batch)
    }

    pub fn has_ended(&self) -> bool {
        self.has_ended
    }
}
