//! A client of the protocol of MySQL and MariaDB.

mod login;
mod packets;
mod rows;
mod statements;
mod text;

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Buf;
use mysql_common::constants::{Command, StatusFlags};
use mysql_common::io::ParseBuf;
use mysql_common::packets::{CommonOkPacket, OkPacket, OldEofPacket};

use self::login::Canceller;
pub use self::login::{Login, Plugins, ServerKey};
use self::packets::{END, ERROR, LOCAL_FILE, OK, Packets};
use self::rows::Layout;
use self::statements::Prepared;
use crate::connectors::jdbc::cells::CellsBuilder;
use crate::connectors::jdbc::link::{
    CancelKey, Format, Heading, Link, LinkError, Linked, Request, Summary,
};
use crate::connectors::jdbc::socket::malformed;

/// What the server sends next.
enum Next {
    Nothing,
    Result,
    /// The answer to `Describe`, which has all arrived.
    Described(Vec<Heading>),
    Rows(Layout),
    /// The end of a result without rows, which has arrived too.
    End(Summary),
}

pub struct Client {
    packets: Packets,
    next: Next,
    /// What a prepared statement's rows are wanted as. `None` for a script.
    format: Option<Format>,
    /// The rows of the present result so far.
    rows: u64,
    /// The executions of a batch whose results have not begun.
    queued: usize,
    status: StatusFlags,
    /// Whether the present result holds a call's `OUT` parameters. The call's own result follows
    /// them, though MySQL does not say so.
    is_in_outputs: bool,
    canceller: CancelKey,
    /// The last used comes last.
    prepared: Vec<Prepared>,
}

impl Client {
    fn new(packets: Packets, canceller: Canceller) -> Self {
        Self {
            packets,
            next: Next::Nothing,
            format: None,
            rows: 0,
            queued: 0,
            status: StatusFlags::empty(),
            is_in_outputs: false,
            canceller: Arc::new(canceller),
            prepared: Vec::new(),
        }
    }

    /// The definitions of some columns or parameters, and the packet that ends them.
    async fn headings(&mut self, count: u64) -> Linked<Vec<Heading>> {
        let mut headings = Vec::new();
        for _ in 0..count {
            headings.push(packets::heading(&self.packets.reply().await?)?);
        }
        if count > 0 {
            let end = self.packets.reply().await?;
            let status = packets::ok::<OldEofPacket>(&end)?.status_flags();
            self.is_in_outputs = status.contains(StatusFlags::SERVER_PS_OUT_PARAMS);
        }
        Ok(headings)
    }

    fn note(&mut self, end: &OkPacket<'_>) {
        self.status = end.status_flags();
    }

    fn end_result(&mut self, summary: Summary) -> Option<Summary> {
        let has_more = std::mem::take(&mut self.is_in_outputs)
            || self.status.contains(StatusFlags::SERVER_MORE_RESULTS_EXISTS);
        self.next = if has_more { Next::Result } else { Next::Nothing };
        Some(summary)
    }

    async fn start_result(&mut self) -> Linked<Vec<Heading>> {
        let packet = self.packets.reply().await?;
        match packet.first().copied() {
            Some(OK) => {
                let ok = packets::ok::<CommonOkPacket>(&packet)?;
                self.note(&ok);
                let insert_id = ok.last_insert_id().unwrap_or(0);
                self.next = Next::End(Summary { rows: ok.affected_rows(), insert_id });
                Ok(Vec::new())
            }
            Some(LOCAL_FILE) => Err(LinkError::Unusable(
                "firesteel does not support LOAD DATA LOCAL, and sends a server no file."
                    .to_owned(),
            )),
            _ => {
                let count = ParseBuf(&packet).checked_eat_lenenc_int().filter(|count| *count > 0);
                let headings = self.headings(count.ok_or_else(|| malformed("no columns"))?).await?;
                (self.next, self.rows) = (Next::Rows(Layout::new(&headings, self.format)), 0);
                Ok(headings)
            }
        }
    }
}

#[async_trait]
impl Link for Client {
    async fn send(&mut self, request: Request<'_>) -> Linked<()> {
        self.next = match request {
            Request::Script(sql) => {
                // It may change the database or the mode in which they were parsed.
                self.close_statements_beyond(0).await?;
                self.packets.command(Command::COM_QUERY, sql.as_bytes()).await?;
                self.format = None;
                Next::Result
            }
            Request::Statement { sql, parameters, format } => {
                self.execute(sql, &[parameters]).await?;
                self.format = Some(format);
                Next::Result
            }
            Request::Batch { sql, rows } => {
                self.execute(sql, &rows.iter().map(Vec::as_slice).collect::<Vec<_>>()).await?;
                (self.format, self.queued) = (Some(Format::Text), rows.len());
                Next::Nothing
            }
            Request::Describe(sql) => Next::Described(self.describe(sql).await?),
            Request::Copy { .. } => {
                return Err(LinkError::Unusable("MySQL has no COPY.".to_owned()));
            }
        };
        Ok(())
    }

    async fn next_result(&mut self) -> Linked<Option<Vec<Heading>>> {
        match std::mem::replace(&mut self.next, Next::Nothing) {
            Next::Nothing if self.queued > 0 => {
                self.queued -= 1;
                self.start_result().await.map(Some)
            }
            Next::Nothing => Ok(None),
            Next::Result => self.start_result().await.map(Some),
            Next::Described(headings) => {
                self.status.remove(StatusFlags::SERVER_MORE_RESULTS_EXISTS);
                self.next = Next::End(Summary::default());
                Ok(Some(headings))
            }
            Next::Rows(_) | Next::End(_) => Err(malformed("a result that was not read")),
        }
    }

    async fn read_rows(&mut self, cells: &mut CellsBuilder) -> Linked<Option<Summary>> {
        let layout = match std::mem::replace(&mut self.next, Next::Nothing) {
            Next::Rows(layout) => layout,
            Next::End(summary) => return Ok(self.end_result(summary)),
            _ => return Err(malformed("rows outside a result")),
        };
        loop {
            let input = &mut self.packets.socket.input;
            let mut rest = &input[..];
            while !cells.is_full()
                && let Some((row, after)) = packets::split_whole(rest)
                && !matches!(row.first().copied(), None | Some(END | ERROR))
            {
                layout.push(row, cells)?;
                self.rows += 1;
                rest = after;
            }
            let used = input.len() - rest.len();
            input.advance(used);
            if cells.is_full() {
                self.next = Next::Rows(layout);
                return Ok(None);
            }
            let packet = self.packets.reply().await?;
            if packets::is_end(&packet) {
                self.note(&packets::ok::<OldEofPacket>(&packet)?);
                return Ok(self.end_result(Summary { rows: self.rows, insert_id: 0 }));
            }
            layout.push(&packet, cells)?;
            self.rows += 1;
        }
    }

    fn is_in_transaction(&self) -> bool {
        self.status.contains(StatusFlags::SERVER_STATUS_IN_TRANS)
    }

    fn cancel_key(&self) -> CancelKey {
        self.canceller.clone()
    }

    async fn close(self: Box<Self>) {
        self.packets.socket.close(&[1, 0, 0, 0, Command::COM_QUIT as u8]).await;
    }
}
