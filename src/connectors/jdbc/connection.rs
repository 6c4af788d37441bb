//! One connection to either kind of server, and the short statements that plan a read or a write.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use sqlx::mysql::MySqlRow;
use sqlx::postgres::PgRow;
use sqlx::{
    Arguments, AssertSqlSafe, Column as _, Database, Decode, Encode, Executor, MySql,
    MySqlConnection, PgConnection, Row, Type, TypeInfo,
};

use super::clock::Clock;
use super::column::Column;
use super::failure::{Failure, Outcome, Refusable, cannot_connect, is_away, lost, was_cut};
use super::options::Relation;
use super::server::{Dialect, Server};
use super::{activity, mysql, postgres};
use crate::connectors::network::Outage;
use crate::error::{Error, Result};
use crate::plan::DataType;

/// At a first contact, a connection that keeps being dropped means a wrong address.
const FIRST_CUTS: usize = 2;

pub enum Link {
    MySql(MySqlConnection),
    Postgres(PgConnection),
}

/// Dropping it closes it, which also undoes its transaction.
pub struct Connection {
    pub link: Link,
    pub server: Arc<Server>,
    /// Tells its server from others behind the same address.
    pub identity: String,
}

/// A value that is sent apart from its statement.
#[derive(Clone, Serialize, Deserialize)]
pub enum Parameter {
    Integer(i64),
    /// The bits, which JSON keeps exactly.
    Double(u64),
    Text(String),
}

impl From<&str> for Parameter {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

/// A row whose cells are in the binary protocol's form, or are text if nothing was bound.
pub trait RawRow: Row {
    fn cell(&self, index: usize) -> Option<&[u8]>;
}

impl RawRow for MySqlRow {
    /// Not by `is_null`, to which a zero date is null.
    #[inline]
    fn cell(&self, index: usize) -> Option<&[u8]> {
        <&[u8] as Decode<MySql>>::decode(self.try_get_raw(index).ok()?).ok()
    }
}

impl RawRow for PgRow {
    #[inline]
    fn cell(&self, index: usize) -> Option<&[u8]> {
        self.try_get_raw(index).ok()?.as_bytes().ok()
    }
}

/// A row of a short answer: each column's name and text.
#[derive(Default)]
pub struct Record(Vec<(String, Option<String>)>);

impl Record {
    pub fn of(row: &impl RawRow, is_binary: bool) -> Self {
        let cells = row.columns().iter().map(|column| {
            let is_number = is_binary && column.type_info().name().starts_with("BIGINT");
            let text = row.cell(column.ordinal()).map(|bytes| match bytes.try_into() {
                Ok(number) if is_number => u64::from_le_bytes(number).to_string(),
                _ => String::from_utf8_lossy(bytes).into_owned(),
            });
            (column.name().to_owned(), text)
        });
        Self(cells.collect())
    }

    /// Empty for a null.
    pub fn at(&self, index: usize) -> &str {
        self.0.get(index).and_then(|(_, text)| text.as_deref()).unwrap_or_default()
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(other, _)| other.eq_ignore_ascii_case(name))?.1.as_deref()
    }
}

pub fn arguments<DB: Database>(parameters: &[Parameter]) -> Result<DB::Arguments>
where
    i64: for<'a> Encode<'a, DB> + Type<DB>,
    f64: for<'a> Encode<'a, DB> + Type<DB>,
    String: for<'a> Encode<'a, DB> + Type<DB>,
{
    let mut arguments = DB::Arguments::default();
    for parameter in parameters {
        let added = match parameter {
            Parameter::Integer(number) => arguments.add(*number),
            Parameter::Double(bits) => arguments.add(f64::from_bits(*bits)),
            Parameter::Text(text) => arguments.add(text.clone()),
        };
        added.map_err(Error::internal)?;
    }
    Ok(arguments)
}

/// Waits for an answer while the server works on it, but no longer than the options allow.
pub async fn answer<T>(
    server: &Server,
    is_first: bool,
    request: impl Future<Output = sqlx::Result<T>>,
) -> Outcome<T> {
    let query = server.query_timeout.filter(|_| is_first).map(|limit| (limit, "queryTimeout"));
    let socket = server.socket_timeout.map(|limit| (limit, "socketTimeout"));
    let request = server.watch.wait(request, |running_for| activity::look(server, running_for));
    let answered = match query.into_iter().chain(socket).min() {
        None => request.await,
        Some((limit, option)) => tokio::time::timeout(limit, request).await.map_err(|_| {
            Error::External(format!("{server} did not answer within the {option} of {limit:?}."))
        })?,
    };
    answered
        .ok_or_else(|| lost(server, "it stalled (stallTimeout)"))?
        .map_err(|cause| Failure::new(server, &cause))
}

async fn link(server: &Server, host: &str, port: u16) -> Result<sqlx::Result<Link>> {
    let connect = async {
        Ok(match server.dialect {
            Dialect::MySql => mysql::connect(server, host, port).await?.map(Link::MySql),
            Dialect::Postgres => postgres::connect(server, host, port).await?.map(Link::Postgres),
        })
    };
    let too_long = |limit: Duration| {
        io::Error::new(io::ErrorKind::TimedOut, format!("no answer in {limit:?} (connectTimeout)"))
    };
    let limit = server.connect_timeout;
    tokio::time::timeout(limit, connect).await.unwrap_or_else(|_| Ok(Err(too_long(limit).into())))
}

impl Link {
    /// To the first host that can be reached.
    pub async fn open(server: &Server) -> Result<sqlx::Result<Self>> {
        let mut linked = Err(sqlx::Error::InvalidArgument("there is no host".to_owned()));
        for (host, port) in &server.hosts {
            linked = link(server, host, *port).await?;
            if !matches!(linked, Err(sqlx::Error::Io(_))) {
                break;
            }
        }
        Ok(linked)
    }

    /// Says goodbye, so that the server logs no aborted connection.
    pub async fn close(self) {
        let _already_closed = match self {
            Self::MySql(link) => sqlx::Connection::close(link).await,
            Self::Postgres(link) => sqlx::Connection::close(link).await,
        };
    }
}

impl Connection {
    /// Waits through an outage of a server that has answered before.
    pub async fn open(server: &Arc<Server>) -> Result<Self> {
        let (mut outage, mut cuts) = (Outage::default(), 0..FIRST_CUTS);
        let link = loop {
            let cause = match Link::open(server).await? {
                Ok(link) => break link,
                Err(cause) => cause,
            };
            let may_pass = match server.has_answered() {
                true => is_away(server, &cause),
                false => was_cut(&cause) && cuts.next().is_some(),
            };
            if !(may_pass && outage.wait().await) {
                return Err(cannot_connect(server, &cause));
            }
        };
        let mut connection =
            Self { link, server: server.on_connection(None), identity: String::new() };
        let introduction = connection.first(&activity::introduction(server.dialect)).await;
        let introduction = introduction.unless_refused()?.unwrap_or_default();
        connection.identity = introduction.at(0).to_owned();
        connection.server = server.on_connection(introduction.at(1).parse().ok());
        server.meet(&connection.identity);
        match server.dialect {
            Dialect::MySql => mysql::start_session(&mut connection).await?,
            Dialect::Postgres => postgres::start_session(&mut connection).await?,
        }
        Ok(connection)
    }

    pub fn dialect(&self) -> Dialect {
        self.server.dialect
    }

    pub async fn clock(&mut self) -> Result<Clock> {
        match self.dialect() {
            Dialect::MySql => mysql::clock(self).await,
            Dialect::Postgres => Ok(Clock::local()),
        }
    }

    /// `local_time` is the type for a time without a zone.
    pub async fn describe(
        &mut self,
        relation: &Relation,
        local_time: DataType,
    ) -> Result<Vec<Column>> {
        match self.dialect() {
            Dialect::MySql => mysql::describe(self, relation, local_time).await,
            Dialect::Postgres => postgres::describe(self, relation, local_time).await,
        }
    }

    /// Runs one or more statements.
    pub async fn run(&mut self, sql: &str) -> Outcome<Vec<Record>> {
        self.fetch(sql, None).await
    }

    pub async fn run_with(&mut self, sql: &str, parameters: &[Parameter]) -> Outcome<Vec<Record>> {
        self.fetch(sql, Some(parameters)).await
    }

    /// The first row, or one of nulls.
    pub async fn first(&mut self, sql: &str) -> Outcome<Record> {
        Ok(self.run(sql).await?.into_iter().next().unwrap_or_default())
    }

    async fn fetch(&mut self, sql: &str, bound: Option<&[Parameter]>) -> Outcome<Vec<Record>> {
        let sql = AssertSqlSafe(sql.to_owned());
        Ok(match &mut self.link {
            Link::MySql(link) => {
                let request = link.fetch_all((sql, bound.map(arguments::<MySql>).transpose()?));
                let rows = answer(&self.server, true, request).await?;
                rows.iter().map(|row| Record::of(row, bound.is_some())).collect()
            }
            Link::Postgres(link) => {
                let arguments = bound.map(arguments::<sqlx::Postgres>).transpose()?;
                let rows = answer(&self.server, true, link.fetch_all((sql, arguments))).await?;
                rows.iter().map(|row| Record::of(row, false)).collect()
            }
        })
    }

    pub async fn close(self) {
        self.link.close().await;
    }
}
