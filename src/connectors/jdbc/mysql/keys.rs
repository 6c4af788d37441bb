//! Cutting a MySQL table into even ranges of its primary key.

use std::ops::RangeInclusive;

use super::MySql;
use super::describe::in_collation;
use crate::connectors::jdbc::connection::{Connection, Record};
use crate::connectors::jdbc::dialect::Dialect;
use crate::connectors::jdbc::failure::Outcome;
use crate::connectors::jdbc::link::Parameter;
use crate::error::Result;

/// A split is put together from about this many measured ranges, which bounds its error.
const RANGES_PER_SPLIT: u64 = 8;
const MOST_RANGES_PER_SPLIT: u64 = 512;
const MOST_PARTS: u64 = 64;
const ESTIMATES_PER_REQUEST: usize = 256;

fn rows_of(plan: &Record) -> u64 {
    plan.get("rows").and_then(|rows| rows.parse().ok()).unwrap_or(0)
}

/// How many rows the server expects to look at.
pub async fn estimate_rows(
    connection: &mut Connection,
    query: &str,
    parameters: &[Parameter],
) -> Outcome<u64> {
    let explain = format!("EXPLAIN FORMAT=TRADITIONAL {query}");
    Ok(connection.run_with(&explain, parameters).await?.first().map_or(0, rows_of))
}

/// The first column of the key, and the rising values, as SQL, that cut it into about `pieces`.
pub async fn key_cuts(
    connection: &mut Connection,
    table: &str,
    rows: u64,
    pieces: u64,
) -> Result<Option<(String, Vec<String>)>> {
    let keys = connection.run(&format!("SHOW KEYS FROM {table}")).await?;
    // Without a primary key, InnoDB orders the rows by the first unique one that has no nulls.
    let is_clustered = |first: &&Record| {
        let mut parts = keys.iter().filter(|part| part.get("Key_name") == first.get("Key_name"));
        first.get("Non_unique") == Some("0")
            && parts.all(|part| part.get("Null") != Some("YES") && part.get("Sub_part").is_none())
    };
    let Some(first) = keys.first().filter(is_clustered) else { return Ok(None) };
    let columns = connection.run(&format!("SHOW FULL COLUMNS FROM {table}")).await?;
    let Some(column) = columns.iter().find(|each| each.get("Field") == first.get("Column_name"))
    else {
        return Ok(None);
    };
    let index = MySql.quote(first.get("Key_name").unwrap_or_default());
    let mut key = Key {
        connection,
        // With FORCE INDEX, MySQL would not look into the index for an estimate.
        from: format!("{table} USE INDEX ({index})"),
        name: MySql.quote(column.at(0)),
    };
    let (hex, step) = (format!("HEX({})", key.name), rows.div_ceil(pieces));
    let cuts = match column.at(1).split(['(', ' ']).next().unwrap_or_default() {
        "tinyint" | "smallint" | "mediumint" | "int" | "bigint" => key.bisect(step, pieces).await?,
        "decimal" => key.walk(&key.name.clone(), step, "{}").await?,
        "date" | "datetime" | "uuid" => key.walk(&key.name.clone(), step, "'{}'").await?,
        "binary" | "varbinary" => key.walk(&hex, step, "X'{}'").await?,
        "char" | "varchar" => match in_collation(column.at(2), "X'{}'") {
            Some(literal) => key.walk(&hex, step, &literal).await?,
            None => Vec::new(),
        },
        _ => Vec::new(),
    };
    Ok(Some((key.name, cuts)))
}

struct Key<'a> {
    connection: &'a mut Connection,
    from: String,
    name: String,
}

impl Key<'_> {
    /// Steps through the index. `literal` is SQL in which `{}` stands for the selected text.
    async fn walk(&mut self, selected: &str, step: u64, literal: &str) -> Result<Vec<String>> {
        let (Self { connection, from, name }, mut cuts) = (self, Vec::new());
        loop {
            let after = cuts.last().map_or("TRUE".to_owned(), |cut| format!("{name} > {cut}"));
            let next = format!(
                "SELECT {selected} FROM {from} WHERE {after} ORDER BY {name} LIMIT 1 OFFSET {step}"
            );
            match connection.run(&next).await?.first() {
                Some(row) => cuts.push(literal.replace("{}", row.at(0))),
                None => return Ok(cuts),
            }
        }
    }

    /// Divides the crowded ranges of an integer key until none is left. The server estimates a
    /// range from the two paths down to its ends, so no rows are read.
    async fn bisect(&mut self, step: u64, pieces: u64) -> Result<Vec<String>> {
        let Self { from, name, .. } = &self;
        let ends = format!("SELECT MIN({name}), MAX({name}) FROM {from}");
        let ends = self.connection.first(&ends).await?;
        let (Ok(least), Ok(greatest)) = (ends.at(0).parse::<i128>(), ends.at(1).parse()) else {
            return Ok(Vec::new());
        };
        let fine = step.div_ceil(RANGES_PER_SPLIT);
        let (mut measured, mut pending) =
            (Vec::new(), divide(least..=greatest, pieces * RANGES_PER_SPLIT));
        while !pending.is_empty() {
            let ranges = pending.split_off(pending.len().saturating_sub(ESTIMATES_PER_REQUEST));
            for (rows, range) in self.estimates(&ranges).await?.into_iter().zip(ranges) {
                let has_room =
                    (measured.len() + pending.len()) as u64 <= pieces * MOST_RANGES_PER_SPLIT;
                match rows > 3 * fine && range.start() < range.end() && has_room {
                    true => pending.extend(divide(range, (rows / fine).min(MOST_PARTS))),
                    false => measured.push((*range.start(), rows)),
                }
            }
        }
        measured.sort_unstable();
        let total: u64 = measured.iter().map(|(_, rows)| rows).sum();
        let (mut cuts, mut before) = (Vec::new(), 0);
        for (start, rows) in measured {
            let number = cuts.len() as u64 + 1;
            if before > 0 && number < pieces && before + rows / 2 >= total / pieces * number {
                cuts.push(start.to_string());
            }
            before += rows;
        }
        Ok(cuts)
    }

    async fn estimates(&mut self, ranges: &[RangeInclusive<i128>]) -> Result<Vec<u64>> {
        let Self { connection, from, name } = self;
        let explain = |range: &RangeInclusive<i128>| {
            let (low, high) = (range.start(), range.end());
            format!(
                "EXPLAIN FORMAT=TRADITIONAL SELECT 1 FROM {from} WHERE {name} BETWEEN {low} AND {high}"
            )
        };
        let plans =
            connection.run(&ranges.iter().map(explain).collect::<Vec<_>>().join(";")).await?;
        Ok(plans.iter().map(rows_of).collect())
    }
}

fn divide(range: RangeInclusive<i128>, parts: u64) -> Vec<RangeInclusive<i128>> {
    let (start, width) = (*range.start(), range.end() - range.start() + 1);
    let parts = width.min(parts.into());
    let edge = |part: i128| start + width * part / parts;
    (0..parts).map(|part| edge(part)..=edge(part + 1) - 1).collect()
}
