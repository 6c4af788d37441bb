//! Where a write's values go, and the requests that carry them.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::connectors::jdbc::clock::{Clock, ClockChange, push_local};
use crate::connectors::jdbc::column::{Column, Order, type_json};
use crate::connectors::jdbc::connection::Connection;
use crate::connectors::jdbc::link::{Format, Parameter, Request};
use crate::connectors::jdbc::server::Server;
use crate::error::{Error, Result};
use crate::plan::DataType;
use crate::values::time::{Civil, Zone};

/// Well under any server's limit for a request.
const STATEMENT_BYTES: usize = 1 << 20;
const MAX_PARAMETERS: usize = 65_535;

pub enum Chunk {
    Script(String),
    Insert(String, Vec<Parameter>),
    Copy(String, Vec<u8>),
}

impl Chunk {
    pub fn request(&self) -> Request<'_> {
        match self {
            Self::Script(sql) => Request::Script(sql),
            Self::Insert(sql, parameters) => {
                Request::Statement { sql, parameters, format: Format::Text }
            }
            Self::Copy(sql, data) => Request::Copy { sql, data },
        }
    }
}

/// One field of the rows.
#[derive(Clone, Serialize, Deserialize)]
pub struct Slot {
    /// The column's name in the table.
    pub name: String,
    /// The type of the values.
    #[serde(with = "type_json")]
    pub data_type: DataType,
    /// The table's column, unless it is made for these values.
    pub column: Option<Column>,
}

impl Slot {
    pub fn has_order(&self, order: &Order) -> bool {
        self.column.as_ref().is_some_and(|column| column.order == *order)
    }

    pub fn cannot_hold(&self, instant: i64, reason: &str) -> Error {
        let mut text = Vec::new();
        push_local(&mut text, &Civil::from_micros(instant), true);
        let (name, time) = (&self.name, String::from_utf8_lossy(&text));
        Error::DataLoss(format!("The column `{name}` cannot hold {time} UTC: {reason}."))
    }

    /// An instant as a column without a zone holds it.
    pub fn local_time(&self, instant: i64, zone: &Zone) -> Result<Civil> {
        let local = zone.to_local(instant);
        if zone.to_instant(local) == instant {
            return Ok(Civil::from_micros(local));
        }
        let reason = format!(
            "it has no zone, and the clocks of {} showed that time twice. Cast the values to \
             timestamp_ntz, or for MySQL set connectionTimeZone=UTC",
            zone.id()
        );
        Err(self.cannot_hold(instant, &reason))
    }
}

/// All that a task needs. It holds the password.
#[derive(Clone, Serialize, Deserialize)]
pub struct Layout {
    pub server: Arc<Server>,
    pub table: String,
    pub is_staging: bool,
    /// Whether a bulk load does to the table what `INSERT` does.
    pub takes_bulk_loads: bool,
    pub slots: Vec<Slot>,
    pub clock: Clock,
    pub clock_changes: Vec<ClockChange>,
    pub batch_rows: usize,
    pub isolation: Option<String>,
}

impl Layout {
    pub fn names(&self) -> String {
        let dialect = self.server.dialect();
        self.slots.iter().map(|slot| dialect.quote(&slot.name)).collect::<Vec<_>>().join(", ")
    }

    /// A new connection, in a transaction for writing.
    pub async fn begin(&self) -> Result<Connection> {
        let mut connection = Connection::open(&self.server).await?;
        self.server.dialect().begin_write(&mut connection, self.isolation.as_deref()).await?;
        Ok(connection)
    }

    /// The rows as statements that insert many at once. `value` gives the parameter for a slot's
    /// position and a row, and `push_marker` the SQL for a slot and the parameter's number.
    pub fn inserts(
        &self,
        mut rows: Range<usize>,
        value: impl Fn(usize, usize) -> Result<Parameter>,
        push_marker: impl Fn(&mut String, &Slot, usize),
    ) -> Result<Vec<Chunk>> {
        let most_rows = self.batch_rows.min(MAX_PARAMETERS / self.slots.len()).max(1);
        let mut chunks = Vec::new();
        while !rows.is_empty() {
            let mut sql = format!("INSERT INTO {} ({}) VALUES ", self.table, self.names());
            let mut parameters = Vec::with_capacity(most_rows.min(rows.len()) * self.slots.len());
            let mut bytes = 0;
            for row in rows.by_ref().take(most_rows) {
                for (position, slot) in self.slots.iter().enumerate() {
                    let parameter = value(position, row)?;
                    bytes += parameter.size();
                    parameters.push(parameter);
                    sql.push(if position == 0 { '(' } else { ',' });
                    push_marker(&mut sql, slot, parameters.len());
                }
                sql.push_str("),");
                if bytes >= STATEMENT_BYTES {
                    break;
                }
            }
            sql.pop();
            chunks.push(Chunk::Insert(sql, parameters));
        }
        Ok(chunks)
    }
}
