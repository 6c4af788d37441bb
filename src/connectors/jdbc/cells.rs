//! Rows as they arrive, gathered into columns of raw bytes.
//!
//! This is all that happens to a row on the task that reads the network. Text is then already in
//! Arrow's layout, and the other types are decoded a column at a time on another task.

use arrow::array::{BinaryArray, BinaryBuilder};
use futures::stream::BoxStream;
use futures::{Stream, StreamExt, TryStreamExt};
use sqlx::{AssertSqlSafe, Executor, MySql, Postgres};
use tokio::sync::mpsc;

use super::connection::{Connection, Link, Parameter, RawRow, answer, arguments};
use super::failure::Outcome;
use super::server::Server;

const BATCH_BYTES: usize = 1 << 20;
const BATCH_ROWS: usize = 8192;

pub struct Cells {
    pub columns: Vec<BinaryArray>,
    pub rows: usize,
    pub bytes: usize,
}

impl Cells {
    /// Takes the next rows, into room that is sized by the batch before.
    async fn gather<R: RawRow>(
        rows: &mut (impl Stream<Item = sqlx::Result<R>> + Unpin),
        sizes: &[usize],
    ) -> sqlx::Result<Self> {
        let room = BATCH_ROWS.min(BATCH_BYTES / 4 / sizes.len().max(1));
        let builder = |bytes: &usize| BinaryBuilder::with_capacity(room, bytes + bytes / 8);
        let mut builders: Vec<_> = sizes.iter().map(builder).collect();
        let (mut count, mut bytes) = (0, 0);
        while count < BATCH_ROWS
            && bytes < BATCH_BYTES
            && let Some(row) = rows.try_next().await?
        {
            for (index, builder) in builders.iter_mut().enumerate() {
                let cell = row.cell(index);
                bytes += size_of::<i32>() + cell.map_or(0, <[u8]>::len);
                builder.append_option(cell);
            }
            count += 1;
        }
        let columns = builders.iter_mut().map(BinaryBuilder::finish).collect();
        Ok(Self { columns, rows: count, bytes })
    }
}

async fn pump<R: RawRow>(
    server: &Server,
    rows: BoxStream<'_, sqlx::Result<R>>,
    width: usize,
    sender: &mpsc::Sender<Cells>,
) -> Outcome<()> {
    let mut rows = rows.fuse();
    // The first row is awaited alone, since `queryTimeout` ends there.
    let first = answer(server, true, rows.try_next()).await?;
    let mut rows = futures::stream::iter(first.map(Ok)).chain(rows);
    let mut sizes = vec![0; width];
    loop {
        let cells = answer(server, false, Cells::gather(&mut rows, &sizes)).await?;
        if cells.rows == 0 {
            return Ok(());
        }
        sizes = cells.columns.iter().map(|column| column.value_data().len()).collect();
        // Rows that nobody wants are still read, so that the connection can be used again.
        if sender.send(cells).await.is_err() {
            tokio::task::yield_now().await;
        }
    }
}

impl Connection {
    /// Sends the first `width` columns of a query's rows.
    pub async fn send_rows(
        &mut self,
        sql: String,
        parameters: &[Parameter],
        width: usize,
        sender: &mpsc::Sender<Cells>,
    ) -> Outcome<()> {
        let sql = AssertSqlSafe(sql);
        match &mut self.link {
            Link::MySql(link) => {
                let rows = link.fetch((sql, Some(arguments::<MySql>(parameters)?)));
                pump(&self.server, rows, width, sender).await
            }
            Link::Postgres(link) => {
                let rows = link.fetch((sql, Some(arguments::<Postgres>(parameters)?)));
                pump(&self.server, rows, width, sender).await
            }
        }
    }
}
