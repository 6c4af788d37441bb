//! The true instants of a view's or a subquery's `TIMESTAMP`s in an hour that the clocks repeat.
//!
//! Only a table's own column gives its instant. Any other gives the first one that has its local
//! time. Running the whole query in UTC would change what its SQL means. So when such a row comes,
//! the rows of the repeated hours are read again, each under the offset that it really had. There
//! the query means the same, and the instants are exact.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::sync::Arc;

use arrow::array::{Array, BinaryArray};
use async_trait::async_trait;
use indexmap::IndexMap;
use sha2::{Digest, Sha256};

use super::{Form, MySql, catalog, zone};
use crate::connectors::jdbc::cells::Cells;
use crate::connectors::jdbc::clock::{ClockChange, literal};
use crate::connectors::jdbc::column::{Column, Wire};
use crate::connectors::jdbc::connection::Connection;
use crate::connectors::jdbc::dialect::{Correction, Dialect, Reading, SplitQuery};
use crate::connectors::jdbc::relation::Query;
use crate::connectors::jdbc::server::Server;
use crate::error::{Error, Result};
use crate::values::time::MICROS_PER_SECOND;

/// The same for a row as it comes and as it truly is.
type Fingerprint = [u8; 32];

type Row = Vec<Option<Vec<u8>>>;

/// The true rows with one fingerprint that have not yet taken the place of any.
#[derive(Default)]
struct Twins {
    rows: VecDeque<Row>,
    /// Whether the query has given one of them.
    was_met: bool,
}

type TrueRows = IndexMap<Fingerprint, Twins>;

pub struct RepeatedHours {
    server: Arc<Server>,
    /// The split's query, without its limit.
    query: Query,
    /// The positions and names of the columns that hold instants.
    columns: Vec<(usize, String)>,
    setbacks: Vec<ClockChange>,
    true_rows: Option<TrueRows>,
}

fn cell(column: &BinaryArray, row: usize) -> Option<&[u8]> {
    column.is_valid(row).then(|| column.value(row))
}

fn instant_at(column: &BinaryArray, row: usize) -> Option<i64> {
    cell(column, row)?.try_into().ok().map(i64::from_le_bytes)
}

impl RepeatedHours {
    /// `None` if the query cannot give a wrong instant.
    pub async fn new(
        connection: &mut Connection,
        split: SplitQuery<'_>,
        columns: &[Column],
    ) -> Result<Option<Self>> {
        let instants =
            columns.iter().enumerate().filter(|(_, it)| it.wire == Wire::MySql(Form::Instant));
        let columns: Vec<_> = instants.map(|(at, column)| (at, column.name.clone())).collect();
        if columns.is_empty() || catalog::engine_of(connection, split.relation()).await?.is_some() {
            return Ok(None);
        }
        let mut setbacks = zone::clock_changes(connection).await?;
        setbacks.retain(|change| change.setback() > 0);
        let mut query = Query { limit: None, ..split.query.clone() };
        query.conditions.extend(split.condition.map(str::to_owned));
        let server = connection.server.clone();
        Ok((!setbacks.is_empty()).then_some(Self {
            server,
            query,
            columns,
            setbacks,
            true_rows: None,
        }))
    }

    /// The change round which an instant's local time comes twice, and whether it lies after it.
    fn setback_of(&self, instant: i64) -> Option<(&ClockChange, bool)> {
        let second = instant.div_euclid(MICROS_PER_SECOND);
        let next = self.setbacks.partition_point(|it| it.ambiguous_instants().end <= second);
        let change =
            self.setbacks.get(next).filter(|it| it.ambiguous_instants().contains(&second))?;
        Some((change, second >= change.at))
    }

    /// A row's first column that is ambiguous, and the offset at its instant.
    fn ambiguity(&self, cells: &Cells, row: usize) -> Option<(&str, i64)> {
        self.columns.iter().find_map(|(at, name)| {
            let (change, is_after) = self.setback_of(instant_at(&cells.columns[*at], row)?)?;
            Some((name.as_str(), if is_after { change.offset_after } else { change.offset_before }))
        })
    }

    fn fingerprint(&self, cells: &Cells, row: usize) -> Fingerprint {
        let mut digest = Sha256::new();
        for (at, column) in cells.columns.iter().enumerate() {
            let is_instant = self.columns.iter().any(|(other, _)| *other == at);
            let first_instant = instant_at(column, row).filter(|_| is_instant).map(|instant| {
                let later = self.setback_of(instant).filter(|(_, is_after)| *is_after);
                let setback = later.map_or(0, |(change, _)| change.setback());
                (instant - setback * MICROS_PER_SECOND).to_le_bytes()
            });
            let bytes = first_instant.as_ref().map_or(column.value(row), |bytes| bytes);
            digest.update([u8::from(column.is_valid(row))]);
            digest.update(bytes.len().to_le_bytes());
            digest.update(bytes);
        }
        digest.finalize().into()
    }

    /// Keeps the rows that have a local time in a repeated hour.
    fn condition(&self) -> String {
        let time = |second: i64| literal(second * MICROS_PER_SECOND, true).unwrap_or_default();
        let mut ranges = Vec::new();
        for hour in self.setbacks.iter().map(ClockChange::repeated_local_times) {
            let (start, end) = (time(hour.start), time(hour.end));
            let names = self.columns.iter().map(|(_, name)| MySql.quote(name));
            ranges.extend(names.map(|name| format!("{name} >= '{start}' AND {name} < '{end}'")));
        }
        ranges.join(" OR ")
    }

    async fn read_true_rows(&self) -> Result<TrueRows> {
        let offsets = self.setbacks.iter().flat_map(|it| [it.offset_before, it.offset_after]);
        let (sql, mut true_rows) = (self.query.sql(Some(&self.condition())), TrueRows::new());
        let mut connection = MySql.begin_read(&self.server, SplitQuery::whole(&self.query)).await?;
        for offset in offsets.collect::<BTreeSet<_>>().into_iter().rev() {
            connection.run(&zone::fix_offset(offset)).await?;
            let mut rows = connection.query(&sql, &self.query.parameters).await?;
            loop {
                let cells = rows.next_batch().await?;
                let has_offset =
                    |row: &usize| self.ambiguity(&cells, *row).is_some_and(|it| it.1 == offset);
                for row in (0..cells.rows).filter(has_offset) {
                    let copy = |column: &BinaryArray| cell(column, row).map(<[u8]>::to_vec);
                    let twins = true_rows.entry(self.fingerprint(&cells, row)).or_default();
                    twins.rows.push_back(cells.columns.iter().map(copy).collect());
                }
                if rows.has_ended() {
                    break;
                }
            }
        }
        connection.close().await;
        Ok(true_rows)
    }

    fn unknown(&self, cells: &Cells, row: usize) -> Error {
        let name = self.ambiguity(cells, row).map_or("", |(name, _)| name);
        Error::DataLoss(format!(
            "The column `{name}` of {} holds a time that the clocks of the server's zone showed \
             twice, and the query does not tell which instant it was. To run the query in UTC, set \
             sessionVariables=time_zone='+00:00'.",
            self.query.relation
        ))
    }
}

#[async_trait]
impl Correction for RepeatedHours {
    async fn correct(&mut self, cells: Cells, is_last: bool) -> Result<Cells> {
        let ambiguous: Vec<_> =
            (0..cells.rows).filter(|row| self.ambiguity(&cells, *row).is_some()).collect();
        let mut true_rows = match self.true_rows.take() {
            Some(true_rows) => true_rows,
            None if ambiguous.is_empty() => return Ok(cells),
            None => self.read_true_rows().await?,
        };
        let (mut replaced, mut rows) = (HashMap::new(), cells.rows);
        for row in ambiguous {
            let twin = true_rows.get_mut(&self.fingerprint(&cells, row)).and_then(|twins| {
                twins.was_met = true;
                twins.rows.pop_front()
            });
            replaced.insert(row, twin.ok_or_else(|| self.unknown(&cells, row))?);
        }
        // DISTINCT and its like have merged the twins that are left with one that came.
        let met = true_rows.values_mut().filter(|twins| is_last && twins.was_met);
        for twin in met.flat_map(|twins| twins.rows.drain(..)) {
            replaced.insert(rows, twin);
            rows += 1;
        }
        self.true_rows = Some(true_rows);
        if replaced.is_empty() {
            return Ok(cells);
        }
        let corrected = |(at, column): (usize, &BinaryArray)| {
            let true_cell = |row| replaced.get(&row).map(|twin| twin[at].as_deref());
            (0..rows).map(|row| true_cell(row).unwrap_or_else(|| cell(column, row))).collect()
        };
        let columns = cells.columns.iter().enumerate().map(corrected).collect();
        Ok(Cells { columns, rows, bytes: cells.bytes })
    }
}
