//! The `_id` values at which a collection can be cut into pieces of similar size.
//!
//! `$sample` walks down the storage engine's tree at random, and after a bulk load that tree is so
//! lopsided that the newest two thirds of a collection may never come up. Keys that grow with
//! time are therefore joined by as many again, evenly spaced from the least to the greatest.

use mongodb::bson::oid::ObjectId;
use mongodb::bson::{Bson, DateTime, doc};

use super::connection::Connection;
use crate::error::Result;

/// Distinct keys in the order of the index, each standing for a like share of the documents.
pub async fn sample_keys(connection: &Connection, count: u64) -> Result<Vec<Bson>> {
    let keys = async |stages| {
        let documents = connection.aggregate(stages).await?;
        Result::<Vec<_>>::Ok(
            documents.into_iter().filter_map(|mut document| document.remove("_id")).collect(),
        )
    };
    let end = |direction: i32| {
        keys(vec![
            doc! {"$sort": {"_id": direction}},
            doc! {"$limit": 1},
            doc! {"$project": {"_id": 1}},
        ])
    };
    let sample = keys(vec![
        doc! {"$sample": {"size": count as i64}},
        doc! {"$group": {"_id": "$_id"}},
        doc! {"$sort": {"_id": 1}},
    ]);
    let (sample, least, greatest) = futures::try_join!(sample, end(1), end(-1))?;
    let ends = least.first().and_then(on_a_line).zip(greatest.first().and_then(on_a_line));
    let Some(((line, least), (_, greatest))) = ends.filter(|((low, _), (high, _))| low == high)
    else {
        return Ok(sample);
    };
    let (steps, sampled) = (
        sample.len() as i128,
        sample.iter().filter_map(on_a_line).filter(|(other, _)| *other == line),
    );
    let spaced = (0..steps).map(|step| least + (greatest - least) * step / steps);
    let mut points: Vec<_> = sampled.map(|(_, point)| point).chain(spaced).collect();
    points.sort_unstable();
    points.dedup();
    Ok(points.into_iter().map(|point| line.key(point)).collect())
}

/// A kind of key whose order is that of an integer.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Line {
    Number,
    Date,
    ObjectId,
}

fn on_a_line(key: &Bson) -> Option<(Line, i128)> {
    Some(match key {
        Bson::Int32(number) => (Line::Number, (*number).into()),
        Bson::Int64(number) => (Line::Number, (*number).into()),
        Bson::Double(number) => (Line::Number, (*number as i64).into()),
        Bson::DateTime(date) => (Line::Date, date.timestamp_millis().into()),
        Bson::ObjectId(id) => (
            Line::ObjectId,
            id.bytes().into_iter().fold(0, |point, byte| point << 8 | i128::from(byte)),
        ),
        _ => return None,
    })
}

impl Line {
    fn key(self, point: i128) -> Bson {
        match self {
            Self::Number => (point as i64).into(),
            Self::Date => DateTime::from_millis(point as i64).into(),
            Self::ObjectId => {
                ObjectId::from_bytes(std::array::from_fn(|index| point.to_be_bytes()[4 + index]))
                    .into()
            }
        }
    }
}
