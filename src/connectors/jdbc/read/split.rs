//! Cutting a read into splits, where that is worth while and changes no result.

use serde::{Deserialize, Serialize};

use super::snapshot::Snapshot;
use super::strides::Requested;
use crate::connectors::jdbc::connection::Connection;
use crate::connectors::jdbc::dialect::Sharing;
use crate::connectors::jdbc::failure::Refusable;
use crate::connectors::jdbc::relation::{Query, Relation};
use crate::error::Result;

/// Fewer rows than this do not pay for a second connection.
const LEAST_ROWS: u64 = 25_000;
const SPLIT_ROWS: u64 = 500_000;
const MAX_SPLITS: u64 = 4096;
/// A filter that keeps under one row in this many is left to the server's indexes.
const SELECTIVE: u64 = 10;

/// Words of a query that may give other rows each time that it runs, even in one snapshot.
const UNREPEATABLE: &str = "limit fetch offset over tablesample distinct @ rand random uuid uuid_short \
    gen_random_uuid nextval now sysdate curdate curtime current_date current_time current_timestamp \
    localtime localtimestamp utc_date utc_time utc_timestamp unix_timestamp clock_timestamp \
    statement_timestamp transaction_timestamp any_value";

#[derive(Serialize, Deserialize)]
pub struct Split {
    pub number: usize,
    pub condition: Option<String>,
    pub expected_rows: u64,
}

pub struct Splitter<'a> {
    pub query: &'a Query,
    pub requested: Option<&'a Requested>,
    /// Whether only the first rows are wanted.
    pub is_limited: bool,
    pub concurrency: usize,
    pub tasks_are_remote: bool,
}

impl Splitter<'_> {
    pub async fn split(&self, mut connection: Connection) -> Result<(Vec<Split>, Snapshot)> {
        let relation = &self.query.relation;
        let rows = match relation.name() {
            Some(_) if !self.is_limited => estimate(&mut connection, self.query).await?,
            _ => 0,
        };
        let conditions = match self.requested {
            Some(requested) if is_repeatable(relation) => requested.conditions.clone(),
            // The statement runs for each split, and so only for those that the user asked for.
            None if relation.init.is_none() => self.even_ranges(&mut connection, rows).await?,
            _ => Vec::new(),
        };
        if conditions.len() < 2 {
            connection.close().await;
            return Ok(self.whole(rows));
        }
        let sharing = Sharing {
            query: self.query,
            readers: self.concurrency.min(conditions.len()),
            is_requested: self.requested.is_some(),
            tasks_are_remote: self.tasks_are_remote,
        };
        let Some(snapshot) = Snapshot::share(connection, sharing, conditions.len()).await? else {
            return Ok(self.whole(rows));
        };
        let expected_rows = rows / conditions.len() as u64;
        let split = |(number, sql)| Split { number, condition: Some(sql), expected_rows };
        Ok((conditions.into_iter().enumerate().map(split).collect(), snapshot))
    }

    /// One query for all the rows.
    pub fn whole(&self, expected_rows: u64) -> (Vec<Split>, Snapshot) {
        let condition = self.requested.and_then(|requested| requested.whole.clone());
        (vec![Split { number: 0, condition, expected_rows }], Snapshot::default())
    }

    async fn even_ranges(&self, connection: &mut Connection, rows: u64) -> Result<Vec<String>> {
        let (relation, cores) = (&self.query.relation, self.concurrency as u64);
        if rows < 2 * LEAST_ROWS || cores == 1 {
            return Ok(Vec::new());
        }
        let all_rows = estimate(connection, &Query::all(relation)).await?;
        if rows < all_rows / SELECTIVE {
            return Ok(Vec::new());
        }
        let pieces = all_rows.div_ceil(SPLIT_ROWS).next_multiple_of(cores);
        let pieces = pieces.min(all_rows / LEAST_ROWS).clamp(2, MAX_SPLITS);
        connection.dialect().even_ranges(connection, &relation.from, all_rows.max(1), pieces).await
    }
}

pub async fn estimate(connection: &mut Connection, query: &Query) -> Result<u64> {
    let (dialect, sql) = (connection.dialect(), query.sql(None));
    let estimate = dialect.estimate_rows(connection, &sql, &query.parameters).await;
    // Explaining a view takes a privilege that reading it does not.
    Ok(estimate.unless_refused()?.unwrap_or(0))
}

fn is_repeatable(relation: &Relation) -> bool {
    let text = format!("{} {}", relation.prefix, relation.from).to_lowercase().replace('@', " @ ");
    let mut words = text.split(|c: char| !c.is_alphanumeric() && !"_@".contains(c));
    relation.name().is_some()
        || !words.any(|word| UNREPEATABLE.split_whitespace().any(|other| other == word))
}
