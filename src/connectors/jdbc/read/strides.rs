//! The partitions that a user asks for, as conditions of which a row meets at most one.

use super::options::{Partitioning, ReadOptions};
use crate::connectors::jdbc::clock::{ClockChange, Zones, literal};
use crate::connectors::jdbc::column::{Column, Order};
use crate::connectors::jdbc::connection::Connection;
use crate::connectors::jdbc::relation::ranges;
use crate::error::{Class, Error, Result, near_names};
use crate::plan::DataType;
use crate::values::time::{MICROS_PER_DAY, MICROS_PER_SECOND, parse_date, parse_timestamp};

const MAX_PARTITIONS: i64 = 100_000;

pub struct Requested {
    pub conditions: Vec<String>,
    /// What one query for the same rows needs, if they are not all the rows.
    pub whole: Option<String>,
}

/// Spark's cuts. It keeps each quotient to 18 places, and centres what the stride leaves over.
fn cuts(lower: i64, upper: i64, count: i64) -> Vec<i64> {
    const ONE: i128 = 10i128.pow(18);
    let (lower, upper) = (i128::from(lower), i128::from(upper));
    let count = i128::from(count).min(upper - lower);
    if count <= 1 {
        return Vec::new();
    }
    let quotient = |bound: i128| {
        let (whole, rest) = ((bound * ONE).div_euclid(count), (bound * ONE).rem_euclid(count));
        whole + i128::from(2 * rest > count || 2 * rest == count && whole % 2 != 0)
    };
    let exact = quotient(upper) - quotient(lower);
    let start = lower + (exact % ONE * count + ONE) / (2 * ONE);
    (1..count).map(|number| (start + number * (exact / ONE)) as i64).collect()
}

pub async fn requested(
    connection: &mut Connection,
    options: &ReadOptions,
    columns: &[Column],
    zones: &Zones,
) -> Result<Option<Requested>> {
    let (name, lower, upper, count) = match &options.partitioning {
        Partitioning::Automatic => return Ok(None),
        Partitioning::Predicates(predicates) => return Ok(Some(disjoint(predicates))),
        Partitioning::Strides { column, lower, upper, count } => (column, lower, upper, *count),
    };
    let (dialect, rules) = (options.server.dialect(), &options.rules);
    let is_named = |column: &&Column| {
        rules.same_name(&column.name, name) || rules.same_name(&dialect.quote(&column.name), name)
    };
    let column = columns.iter().find(is_named).ok_or_else(|| {
        let near = near_names(name, columns.iter().map(|column| column.name.as_str()));
        let message = format!("The partitionColumn `{name}` does not exist. Did you mean {near}?");
        Class::Analysis.error("UNRESOLVED_COLUMN.WITH_SUGGESTION", message)
    })?;
    let data_type = &column.data_type;
    if !data_type.is_numeric() && !data_type.is_datetime() {
        let message = format!(
            "The partitionColumn must be a number, a date or a timestamp, not {data_type}."
        );
        return Err(Error::User { class: Class::Analysis, condition: None, message });
    }
    let unfit = |text: &str| {
        Error::argument(format!(
            "'{text}' cannot be a bound of `{name}`, whose type is {data_type}."
        ))
    };
    let parse = |text: &str| {
        let bound = match data_type {
            DataType::Date => parse_date(text).map(i64::from),
            DataType::Timestamp => parse_timestamp(text, Some(&rules.zone)),
            DataType::TimestampNtz => parse_timestamp(text, None),
            _ => text.parse().ok(),
        };
        bound.ok_or_else(|| unfit(text))
    };
    let (low, high) = (parse(lower)?, parse(upper)?);
    if low > high && count > 1 {
        return Err(Error::argument(format!("lowerBound {lower} is above upperBound {upper}.")));
    }
    let changes = match column.order {
        Order::SessionInstant => dialect.clock_changes(connection).await?,
        _ => Vec::new(),
    };
    let as_sql = |cut: i64| match data_type {
        DataType::Date => literal(cut.checked_mul(MICROS_PER_DAY)?, false),
        DataType::Timestamp if column.order == Order::Local => {
            literal(zones.connection.to_local(cut), true)
        }
        DataType::Timestamp if column.order == Order::Instant => Some(literal(cut, true)? + "+00"),
        DataType::Timestamp => literal(unambiguous(rules.zone.to_local(cut), &changes), true),
        _ => literal(unambiguous(cut, &changes), true),
    };
    let cuts = cuts(low, high, count.min(MAX_PARTITIONS)).into_iter();
    let cuts = match data_type.is_numeric() {
        true => cuts.map(|cut| cut.to_string()).collect(),
        false => {
            let times = cuts.map(as_sql).collect::<Option<Vec<_>>>();
            let mut times = times.ok_or_else(|| unfit(&format!("{lower} to {upper}")))?;
            // When the clocks go back, a later instant has an earlier local time.
            times.sort();
            times.into_iter().map(|time| format!("'{time}'")).collect::<Vec<_>>()
        }
    };
    let conditions = ranges(&dialect.quote(&column.name), &cuts, true);
    Ok(Some(Requested { conditions, whole: None }))
}

/// At a local time that came twice, an index and a comparison disagree about what lies before it,
/// and rows fall between two ranges. So a cut moves to the end of such an hour.
fn unambiguous(local: i64, changes: &[ClockChange]) -> i64 {
    let mut repeated = changes.iter().map(ClockChange::repeated_local_times);
    let hour = repeated.find(|hour| hour.contains(&local.div_euclid(MICROS_PER_SECOND)));
    hour.map_or(local, |hour| hour.end * MICROS_PER_SECOND)
}

/// A row goes to the first predicate that it meets.
fn disjoint(predicates: &[String]) -> Requested {
    let (mut conditions, mut earlier) = (Vec::new(), "1 = 0".to_owned());
    for predicate in predicates {
        conditions.push(format!("({predicate}\n) AND ({earlier}) IS NOT TRUE"));
        earlier += &format!(" OR ({predicate}\n)");
    }
    Requested { conditions, whole: Some(earlier) }
}
