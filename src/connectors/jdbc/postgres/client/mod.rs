//! A client of PostgreSQL's protocol.

mod login;
mod replies;
mod requests;
mod route;

use std::sync::Arc;

use async_trait::async_trait;
use bytes::{Buf, BytesMut};
use postgres_protocol::message::backend::Message;
use postgres_protocol::message::frontend;

pub use self::login::{Binding, Login, Method};
use self::route::Canceller;
pub use self::route::{Encryption, Negotiation};
use crate::connectors::jdbc::cells::CellsBuilder;
use crate::connectors::jdbc::link::{
    CancelKey, Heading, Link, LinkError, Linked, Refusal, Request, Summary,
};
use crate::connectors::jdbc::socket::{Socket, malformed};

const FEATURE_NOT_SUPPORTED: &str = "0A000";
const NO_COPY: &str = "firesteel does not support COPY with STDIN or STDOUT in a statement";

/// The kind of request that the server is answering.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Answering {
    Nothing,
    Script,
    Statement,
    Describe,
    Copy,
}

pub struct Client {
    socket: Socket,
    login: Arc<Login>,
    /// The session's process and its secret.
    key: (i32, i32),
    answering: Answering,
    /// The end of a result that had no rows, until `read_rows` takes it.
    ended: Option<Summary>,
    is_in_transaction: bool,
    pub major_version: Option<u32>,
    pub is_second_choice: bool,
}

impl Client {
    fn new(socket: Socket, login: Arc<Login>) -> Self {
        Self {
            socket,
            login,
            key: (0, 0),
            is_second_choice: false,
            answering: Answering::Nothing,
            ended: None,
            is_in_transaction: false,
            major_version: None,
        }
    }

    /// The next message, but for those that the server may send at any time.
    async fn message(&mut self) -> Linked<Message> {
        loop {
            self.socket.fill(replies::HEADER_BYTES).await?;
            self.socket.fill(replies::length(&self.socket.input)?).await?;
            let message = Message::parse(&mut self.socket.input).map_err(malformed)?;
            match message.ok_or_else(|| malformed("a short message"))? {
                Message::NoticeResponse(_) | Message::NotificationResponse(_) => {}
                Message::ParameterStatus(status) => {
                    self.note(status.name().map_err(malformed)?, status.value().unwrap_or(""))?
                }
                Message::ReadyForQuery(ready) => {
                    self.is_in_transaction = ready.status() != b'I';
                    self.answering = Answering::Nothing;
                    return Ok(Message::ReadyForQuery(ready));
                }
                message => return Ok(message),
            }
        }
    }

    fn note(&mut self, setting: &str, value: &str) -> Linked<()> {
        match setting {
            "client_encoding"
                if !["UTF8", "UTF-8", "UNICODE"].contains(&&*value.to_uppercase()) =>
            {
                return Err(LinkError::Unusable(format!(
                    "client_encoding was changed to {value}. Leave it at UTF8."
                )));
            }
            "server_version" => {
                let digits = value.split(|c: char| !c.is_ascii_digit()).next();
                self.major_version = digits.and_then(|digits| digits.parse().ok());
            }
            _ => {}
        }
        Ok(())
    }

    /// Skips what is left of the answer. After a fatal error that is nothing but the end.
    async fn refused(&mut self, refusal: Refusal) -> LinkError {
        while self.answering != Answering::Nothing {
            match self.message().await {
                Ok(Message::CopyInResponse(_)) if self.decline_copy().await.is_err() => break,
                Ok(_) => {}
                Err(LinkError::Io(_)) => break,
                Err(other) => return other,
            }
        }
        LinkError::Refused(refusal)
    }

    async fn decline_copy(&mut self) -> Linked<()> {
        let mut output = BytesMut::new();
        frontend::copy_fail(NO_COPY, &mut output)?;
        // The server ignored the statement's own Sync, as it does during any COPY.
        if self.answering == Answering::Statement {
            frontend::sync(&mut output);
        }
        Ok(self.socket.send(&output).await?)
    }

    fn without_rows(&mut self, summary: Summary, headings: Vec<Heading>) -> Option<Vec<Heading>> {
        self.ended = Some(summary);
        Some(headings)
    }
}

#[async_trait]
impl Link for Client {
    async fn send(&mut self, request: Request<'_>) -> Linked<()> {
        let output = requests::encode(request)?;
        self.answering = match request {
            Request::Script(_) => Answering::Script,
            Request::Statement { .. } | Request::Batch { .. } => Answering::Statement,
            Request::Describe(_) => Answering::Describe,
            Request::Copy { .. } => Answering::Copy,
        };
        Ok(self.socket.send(&output).await?)
    }

    async fn next_result(&mut self) -> Linked<Option<Vec<Heading>>> {
        while self.answering != Answering::Nothing {
            let describes = self.answering == Answering::Describe;
            match self.message().await? {
                Message::RowDescription(body) if describes => {
                    return Ok(self.without_rows(Summary::default(), replies::headings(&body)?));
                }
                Message::RowDescription(body) => return Ok(Some(replies::headings(&body)?)),
                Message::NoData if !describes => {}
                Message::NoData | Message::EmptyQueryResponse => {
                    return Ok(self.without_rows(Summary::default(), Vec::new()));
                }
                Message::CommandComplete(body) => {
                    return Ok(self.without_rows(replies::summary(&body)?, Vec::new()));
                }
                Message::ErrorResponse(body) => {
                    let refusal = replies::refusal(&body, self.login.shows_detail)?;
                    return Err(self.refused(refusal).await);
                }
                Message::CopyInResponse(_) if self.answering == Answering::Copy => {
                    self.answering = Answering::Script;
                }
                Message::CopyInResponse(_) => self.decline_copy().await?,
                Message::CopyOutResponse(_) => {
                    let refusal = Refusal::by_client(FEATURE_NOT_SUPPORTED, NO_COPY.to_owned());
                    return Err(self.refused(refusal).await);
                }
                Message::ParseComplete
                | Message::BindComplete
                | Message::ParameterDescription(_)
                | Message::ReadyForQuery(_) => {}
                _ => return Err(malformed("a message out of turn")),
            }
        }
        Ok(None)
    }

    async fn read_rows(&mut self, cells: &mut CellsBuilder) -> Linked<Option<Summary>> {
        if let Some(summary) = self.ended.take() {
            return Ok(Some(summary));
        }
        loop {
            let used = replies::push_whole_rows(&self.socket.input, cells)?;
            self.socket.input.advance(used);
            if cells.is_full() {
                return Ok(None);
            }
            match self.message().await? {
                Message::DataRow(row) => replies::push_row(row.buffer(), cells)?,
                Message::CommandComplete(body) => return Ok(Some(replies::summary(&body)?)),
                Message::ErrorResponse(body) => {
                    let refusal = replies::refusal(&body, self.login.shows_detail)?;
                    return Err(self.refused(refusal).await);
                }
                _ => return Err(malformed("a message out of turn")),
            }
        }
    }

    fn is_in_transaction(&self) -> bool {
        self.is_in_transaction
    }

    fn cancel_key(&self) -> CancelKey {
        let (login, is_encrypted) = (self.login.clone(), self.socket.is_encrypted());
        Arc::new(Canceller { login, is_encrypted, key: self.key })
    }

    fn is_second_choice(&self) -> bool {
        self.is_second_choice
    }

    async fn close(self: Box<Self>) {
        let mut goodbye = BytesMut::new();
        frontend::terminate(&mut goodbye);
        self.socket.close(&goodbye).await;
    }
}
