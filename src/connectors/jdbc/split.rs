//! Cutting a read into splits, where that is worth while and changes no result.

use serde::{Deserialize, Serialize};

use super::connection::{Connection, Parameter};
use super::failure::Refusable;
use super::options::Relation;
use super::read::Query;
use super::server::Dialect;
use super::snapshot::{Needs, Snapshot};
use super::strides::{Requested, ranges};
use super::{mysql, postgres};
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
    pub relation: &'a Relation,
    pub query: &'a Query,
    pub requested: Option<&'a Requested>,
    /// Whether only the first rows are wanted.
    pub is_limited: bool,
    pub concurrency: usize,
    pub tasks_are_remote: bool,
}

impl Splitter<'_> {
    pub async fn split(&self, mut connection: Connection) -> Result<(Vec<Split>, Snapshot)> {
        let rows = match self.relation.name() {
            Some(_) if !self.is_limited => {
                estimate(&mut connection, &self.query.sql(None), &self.query.parameters).await?
            }
            _ => 0,
        };
        let conditions = match self.requested {
            Some(requested) if is_repeatable(self.relation) => requested.conditions.clone(),
            Some(_) => Vec::new(),
            None => self.even_ranges(&mut connection, rows).await?,
        };
        let needs = Needs {
            splits: conditions.len(),
            concurrency: self.concurrency,
            is_requested: self.requested.is_some(),
            tasks_are_remote: self.tasks_are_remote,
        };
        let shared = match needs.splits {
            0 | 1 => {
                connection.close().await;
                None
            }
            _ => Snapshot::share(connection, self.relation, needs).await?,
        };
        let conditions = match shared {
            Some(_) => conditions.into_iter().map(Some).collect(),
            None => vec![self.requested.and_then(|requested| requested.whole.clone())],
        };
        let expected_rows = rows / conditions.len() as u64;
        let split = |(number, condition)| Split { number, condition, expected_rows };
        Ok((conditions.into_iter().enumerate().map(split).collect(), shared.unwrap_or_default()))
    }

    async fn even_ranges(&self, connection: &mut Connection, rows: u64) -> Result<Vec<String>> {
        let (table, cores) = (&self.relation.from, self.concurrency as u64);
        if rows < 2 * LEAST_ROWS || cores == 1 {
            return Ok(Vec::new());
        }
        let all_rows = estimate(connection, &format!("SELECT * FROM {table}"), &[]).await?;
        if rows < all_rows / SELECTIVE {
            return Ok(Vec::new());
        }
        let pieces = all_rows.div_ceil(SPLIT_ROWS).next_multiple_of(cores);
        let pieces = pieces.min(all_rows / LEAST_ROWS).clamp(2, MAX_SPLITS);
        let cuts = match connection.dialect() {
            Dialect::MySql => mysql::key_cuts(connection, table, all_rows.max(1), pieces).await?,
            Dialect::Postgres => postgres::page_cuts(connection, table, pieces).await?,
        };
        Ok(cuts.map(|(column, cuts)| ranges(&column, &cuts)).unwrap_or_default())
    }
}

async fn estimate(connection: &mut Connection, query: &str, bound: &[Parameter]) -> Result<u64> {
    let estimate = match connection.dialect() {
        Dialect::MySql => mysql::estimate_rows(connection, query, bound).await,
        Dialect::Postgres => postgres::estimate_rows(connection, query, bound).await,
    };
    // Explaining a view takes a privilege that reading it does not.
    Ok(estimate.unless_refused()?.unwrap_or(0))
}

fn is_repeatable(relation: &Relation) -> bool {
    let text = format!("{} {}", relation.prefix, relation.from).to_lowercase().replace('@', " @ ");
    let mut words = text.split(|c: char| !c.is_alphanumeric() && !"_@".contains(c));
    relation.name().is_some()
        || !words.any(|word| UNREPEATABLE.split_whitespace().any(|other| other == word))
}
