//! A split's rows as batches. The network, the decoding and the consumer each have a task.

use std::sync::Arc;

use futures::StreamExt;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;

use super::snapshot::{Loan, Snapshot};
use super::split::Split;
use crate::connectors::jdbc::cells::Cells;
use crate::connectors::jdbc::clock::Clock;
use crate::connectors::jdbc::column::Column;
use crate::connectors::jdbc::connection::Connection;
use crate::connectors::jdbc::decode::Decoder;
use crate::connectors::jdbc::dialect::SplitQuery;
use crate::connectors::jdbc::link::Heading;
use crate::connectors::jdbc::relation::Query;
use crate::connectors::jdbc::server::Server;
use crate::error::{Error, Result};
use crate::events::Event;
use crate::io::{Batches, Recipe, SplitReader, Task, decode_split, in_background};

/// The batches on their way: being gathered, waiting, being decoded and waiting again.
const BATCHES_IN_FLIGHT: usize = 4;

/// All that a task needs. It holds the password.
#[derive(Serialize, Deserialize)]
pub struct Reader {
    pub server: Arc<Server>,
    /// Names what is read, in errors.
    pub source: String,
    pub query: Query,
    pub columns: Vec<Column>,
    pub clock: Clock,
    pub snapshot: Snapshot,
}

/// One split's query, on its way to a task of its own. It does not hold the snapshot, whose end
/// has to stop it.
struct Fetch {
    source: String,
    query: Query,
    columns: Vec<Column>,
    condition: Option<String>,
    snapshot: Option<String>,
    sender: mpsc::Sender<Cells>,
}

impl Fetch {
    fn split(&self) -> SplitQuery<'_> {
        let (condition, snapshot) = (self.condition.as_deref(), self.snapshot.as_deref());
        SplitQuery { query: &self.query, condition, snapshot }
    }

    /// If the consumer leaves early, the connection is dropped, which stops the query.
    async fn on_own_connection(self, server: Arc<Server>) -> Result<()> {
        let fetch = async {
            let mut connection = server.dialect().begin_read(&server, self.split()).await?;
            let last = self.send_all_but_last(&mut connection).await?;
            // First, since a consumer that has all its rows does not wait.
            server.dialect().end_read(&mut connection, self.split()).await?;
            connection.close().await;
            self.send(last).await;
            Ok(())
        };
        tokio::select! {
            fetched = fetch => fetched,
            () = self.sender.closed() => Err(Error::Cancelled),
        }
    }

    /// The connection has to reach the end of its rows before the next split can use it.
    async fn on_loan(self, mut connection: Connection, loan: Loan) -> Result<()> {
        let last = tokio::select! {
            last = self.send_all_but_last(&mut connection) => last,
            () = loan.ended.cancelled() => Err(Error::Cancelled),
        };
        loan.settle(last.is_ok().then_some(connection));
        self.send(last?).await;
        Ok(())
    }

    async fn send(&self, cells: Cells) {
        if cells.rows > 0 && self.sender.send(cells).await.is_err() {
            tokio::task::yield_now().await;
        }
    }

    async fn send_all_but_last(&self, connection: &mut Connection) -> Result<Cells> {
        let (dialect, split) = (connection.dialect(), self.split());
        let mut correction = dialect.correction(connection, split, &self.columns).await?;
        let mut rows = connection.query(&split.sql(), &self.query.parameters).await?;
        let differs =
            |(heading, column): &(&Heading, &Column)| !dialect.is_sent_as(heading, &column.wire);
        if let Some((_, column)) = rows.headings.iter().zip(&self.columns).find(differs) {
            return Err(Error::External(format!(
                "The column `{}` of {} has another type than when the read was planned. It was \
                 altered, or sessionInitStatement leads to another table.",
                column.name, self.source
            )));
        }
        loop {
            let mut cells = rows.next_batch().await?;
            if let Some(correction) = &mut correction {
                cells = correction.correct(cells, rows.has_ended()).await?;
            }
            if rows.has_ended() {
                return Ok(cells);
            }
            self.send(cells).await;
        }
    }
}

impl SplitReader for Reader {
    fn recipe(&self) -> Result<Recipe<dyn SplitReader>> {
        Recipe::new(self)
    }

    fn read(self: Arc<Self>, split: &[u8], task: Task) -> Result<Batches> {
        let split: Split = decode_split(split)?;
        let batches = async_stream::try_stream! {
            let place = match split.condition {
                Some(_) => format!("partition {} of {}", split.number, self.source),
                None => self.source.clone(),
            };
            let mut decoder = Decoder::new(&self.columns, self.clock.zones()?, place);
            let (sender, mut receiver) = mpsc::channel(1);
            let fetch = Fetch {
                source: self.source.clone(),
                query: self.query.clone(),
                columns: self.columns.clone(),
                condition: split.condition,
                snapshot: self.snapshot.exported.clone(),
                sender,
            };
            let fetching = match self.snapshot.borrow(&self.server).await? {
                Some((connection, loan)) => tokio::spawn(fetch.on_loan(connection, loan)),
                None => tokio::spawn(fetch.on_own_connection(self.server.clone())),
            };
            let memory = task.reserve("JDBC scan");
            while let Some(cells) = receiver.recv().await {
                memory.resize(BATCHES_IN_FLIGHT * cells.bytes);
                let batch = decoder.decode(&cells)?;
                task.job.report(Event::Advanced { units: cells.rows as u64, bytes: cells.bytes as u64 });
                drop(cells);
                yield batch;
            }
            fetching.await??;
            self.snapshot.finish(split.number).await;
            task.job.report(Event::Settled { expected: split.expected_rows, actual: decoder.rows as u64 });
        };
        Ok(in_background(batches).boxed())
    }
}
