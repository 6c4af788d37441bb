//! A split's rows as batches. The network, the decoding and the consumer each have a task.

use std::sync::Arc;

use futures::StreamExt;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;

use super::cells::Cells;
use super::clock::Clock;
use super::column::Column;
use super::connection::{Connection, Parameter};
use super::decode::Decoder;
use super::server::Server;
use super::snapshot::{Loan, Snapshot};
use super::split::Split;
use crate::error::{Error, Result};
use crate::events::Event;
use crate::operators::{Batches, Recipe, SplitReader, Task, decode_split, in_background};

/// The batches on their way: being gathered, waiting, being decoded and waiting again.
const BATCHES_IN_FLIGHT: usize = 4;

#[derive(Clone, Serialize, Deserialize)]
pub struct Query {
    /// Everything before `WHERE`.
    pub select: String,
    pub conditions: Vec<String>,
    pub parameters: Vec<Parameter>,
    pub limit: Option<usize>,
}

impl Query {
    pub fn sql(&self, split: Option<&str>) -> String {
        let conditions = self.conditions.iter().map(String::as_str).chain(split);
        let mut sql = self.select.clone();
        for (number, condition) in conditions.enumerate() {
            sql += &format!("\n{} ({condition})", if number == 0 { "WHERE" } else { "AND" });
        }
        sql.extend(self.limit.map(|rows| format!("\nLIMIT {rows}")));
        sql
    }
}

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

/// One split's query, on its way to a task of its own.
struct Fetch {
    connection: Connection,
    sql: String,
    parameters: Vec<Parameter>,
    width: usize,
}

impl Fetch {
    /// If the consumer leaves early, a connection of its own is dropped, which stops the query. A
    /// borrowed one has to reach the end of its rows before the next split can use it.
    async fn run(self, loan: Option<Loan>, sender: mpsc::Sender<Cells>) -> Result<()> {
        let Self { mut connection, sql, parameters, width } = self;
        let unwanted = async {
            match &loan {
                Some(loan) => loan.ended.cancelled().await,
                None => sender.closed().await,
            }
        };
        let outcome = tokio::select! {
            sent = connection.send_rows(sql, &parameters, width, &sender) => sent.map_err(Error::from),
            () = unwanted => Err(Error::Cancelled),
        };
        match loan {
            Some(loan) => loan.settle(outcome.is_ok().then_some(connection)),
            None if outcome.is_ok() => connection.close().await,
            None => {}
        }
        outcome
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
            let (connection, loan) = self.snapshot.connect(&self.server).await?;
            let sql = self.query.sql(split.condition.as_deref());
            let parameters = self.query.parameters.clone();
            let fetch = Fetch { connection, sql, parameters, width: self.columns.len() };
            let (sender, mut receiver) = mpsc::channel(1);
            let (fetching, memory) = (tokio::spawn(fetch.run(loan, sender)), task.reserve("JDBC scan"));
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
