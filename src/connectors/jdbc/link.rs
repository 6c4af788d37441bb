//! What a client of either wire protocol offers: requests, and their results one after another.

use std::io;
use std::sync::Arc;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use super::cells::CellsBuilder;

/// A value that is sent apart from its statement.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Parameter {
    /// Of whatever type the statement needs.
    Null,
    Integer(i64),
    /// The bits, which JSON keeps exactly.
    Double(u64),
    Text(String),
    Bytes(Vec<u8>),
    /// The text of a value, or a null, of the type that the server knows by this number.
    /// PostgreSQL infers the type for the number 0.
    Typed {
        type_id: u32,
        text: Option<String>,
    },
}

impl Parameter {
    /// About how many bytes it takes in a request.
    pub fn size(&self) -> usize {
        let length = match self {
            Self::Text(text) | Self::Typed { text: Some(text), .. } => text.len(),
            Self::Bytes(bytes) => bytes.len(),
            _ => 0,
        };
        size_of::<i64>() + length
    }
}

impl From<&str> for Parameter {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

/// The form of the cells in a result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// As the server prints them.
    Text,
    /// The protocol's own form, without the length that precedes it.
    Binary,
}

#[derive(Clone, Copy)]
pub enum Request<'a> {
    /// Any number of statements, with a result for each, as text.
    Script(&'a str),
    /// One statement. It leaves nothing on the server that a pooler's next client could meet.
    Statement { sql: &'a str, parameters: &'a [Parameter], format: Format },
    /// One statement, run for each row of parameters without waiting between, with results as text.
    /// After a refusal PostgreSQL skips the remaining rows, and MySQL's results go on.
    Batch { sql: &'a str, rows: &'a [Vec<Parameter>] },
    /// The headings that a query would give, as a result without rows. The query does not run.
    Describe(&'a str),
    /// `COPY ... FROM STDIN` with all its data.
    Copy { sql: &'a str, data: &'a [u8] },
}

/// What the protocol says of a result's column. A field that it lacks is zero or empty.
#[derive(Clone, Debug, Default)]
pub struct Heading {
    pub name: String,
    /// The server's number for the type.
    pub type_id: u32,
    /// MySQL's length of the longest value's text, or PostgreSQL's type modifier.
    pub size: i64,
    /// MySQL's digits after the point.
    pub scale: u8,
    pub flags: u16,
    pub collation: u16,
    /// Where MySQL took it from: the database, the table and the column.
    pub origin_names: [String; 3],
    /// Where PostgreSQL took it from: the table's id and the column's number.
    pub origin_ids: (u32, i16),
}

/// The end of one result.
#[derive(Clone, Copy, Debug, Default)]
pub struct Summary {
    /// The rows that a statement matched, wrote or gave.
    pub rows: u64,
    /// The first key that MySQL generated, or 0.
    pub insert_id: u64,
}

/// What the server said as it refused something.
#[derive(Clone, Debug, Default)]
pub struct Refusal {
    /// The SQLSTATE.
    pub state: String,
    /// MySQL's own number for the error.
    pub number: Option<u16>,
    /// With its detail and context, as sentences without the last full stop.
    pub message: String,
    /// As the Java driver would word it.
    pub verbatim: String,
}

impl Refusal {
    /// Of a request that the client itself turns down.
    pub fn by_client(state: &str, message: String) -> Self {
        Self { state: state.to_owned(), number: None, verbatim: message.clone(), message }
    }
}

#[derive(Debug)]
pub enum LinkError {
    /// The rest of the request was skipped, and the link takes another one, unless the server
    /// has ended the session.
    Refused(Refusal),
    /// The network failed.
    Io(io::Error),
    /// Trying again would not help: a protection that cannot be met, or bytes that make no
    /// sense. The text is whole sentences, which say what to do.
    Unusable(String),
}

impl From<io::Error> for LinkError {
    fn from(cause: io::Error) -> Self {
        Self::Io(cause)
    }
}

pub type Linked<T> = Result<T, LinkError>;

/// Stops the statement that a link is running, by way of another connection.
#[async_trait]
pub trait Cancel: Send + Sync {
    async fn cancel(&self) -> Linked<()>;
}

pub type CancelKey = Arc<dyn Cancel>;

/// A connection that has logged in. Dropping it closes it. One whose call was dropped halfway is
/// of no more use.
#[async_trait]
pub trait Link: Send + Sync {
    /// The results of the last request must have been read.
    async fn send(&mut self, request: Request<'_>) -> Linked<()>;

    /// Starts on the request's next result. A statement that gives no rows has no headings.
    /// `None` once the server is ready for another request.
    async fn next_result(&mut self) -> Linked<Option<Vec<Heading>>>;

    /// Adds the result's rows until `cells` is full, or to the end, which gives the summary.
    /// It follows every `next_result` that gave `Some`, even without headings.
    async fn read_rows(&mut self, cells: &mut CellsBuilder) -> Linked<Option<Summary>>;

    /// As of the last request's end. A transaction that has failed counts too.
    fn is_in_transaction(&self) -> bool;

    fn cancel_key(&self) -> CancelKey;

    /// Whether the properties would rather have another host, if one can be reached.
    fn is_second_choice(&self) -> bool {
        false
    }

    /// Says goodbye, so that the server logs no aborted connection.
    async fn close(self: Box<Self>);
}
