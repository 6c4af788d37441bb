//! Reading documents for their types alone.

use std::sync::Arc;

use futures::TryStreamExt;
use mongodb::bson::doc;

use super::connection::{CollectionInfo, Connection};
use super::cursor::Query;
use super::split::Read;
use super::types::Shape;
use crate::error::Result;
use crate::events::Event;
use crate::io::{RowLimit, Task, in_background};

/// A collection up to this size is read whole, and a sample is cut to it.
const CHEAP_BYTES: u64 = 16 << 20;
const LEAST_SAMPLE: u64 = 10;

/// The shape to start from, and whether it is only that of a sample.
pub async fn first_shape(
    connection: &Arc<Connection>,
    collection: &CollectionInfo,
    task: &Task,
) -> Result<(Shape, bool)> {
    let options = &connection.options;
    if options.exact_schema
        || collection.size.is_some_and(|size| {
            size.bytes() <= CHEAP_BYTES || size.documents <= options.sample_size
        })
    {
        return Ok((
            observe(
                &Read::plan(connection.clone(), collection, Query::default(), task).await?,
                task,
            )
            .await?,
            false,
        ));
    }
    let affordable = collection
        .size
        .map_or(u64::MAX, |size| (CHEAP_BYTES / size.average_bytes).max(LEAST_SAMPLE));
    let size = options.sample_size.min(affordable);
    let limit = Some(RowLimit::Exactly(size as usize));
    let sample = async |first| {
        let read = Read::as_given(
            connection.clone(),
            collection,
            Query { first, limit, ..Query::default() },
        );
        observe_split(Arc::new(read), 0, task.clone()).await
    };
    let (mut shape, seen) = sample(Vec::new()).await?;
    if seen < size {
        return Ok((shape, false));
    }
    if collection.size.is_some() && options.is_divisible() {
        // New fields tend to be in the newest documents.
        let newest = vec![doc! {"$sort": {"_id": -1}}, doc! {"$limit": size.div_ceil(10) as i64}];
        for first in [vec![doc! {"$sample": {"size": size as i64}}], newest] {
            shape.merge(&sample(first).await?.0, options.map_rule.collapse_at);
        }
    }
    Ok((shape, true))
}

/// The shape of all documents of a read.
pub async fn observe(read: &Read, task: &Task) -> Result<Shape> {
    let (read, mut shape) = (Arc::new(read.clone()), Shape::default());
    for (part, _) in task
        .for_each(0..read.splits.len(), |index| observe_split(read.clone(), index, task.clone()))
        .await?
    {
        shape.merge(&part, read.connection.options.map_rule.collapse_at);
    }
    Ok(shape)
}

/// The shape and the number of one split's documents.
async fn observe_split(read: Arc<Read>, index: usize, task: Task) -> Result<(Shape, u64)> {
    let (split, collapse_at) =
        (read.splits[index].clone(), read.connection.options.map_rule.collapse_at);
    let (mut shape, mut rows, expected) = (Shape::default(), 0, split.expected_rows);
    let mut replies = in_background(read.documents(split));
    while let Some(documents) = replies.try_next().await? {
        documents.iter()?.try_for_each(|document| shape.observe_document(document, collapse_at))?;
        rows += documents.count as u64;
        task.job.report(Event::Advanced {
            units: documents.count as u64,
            bytes: documents.bytes() as u64,
        });
    }
    task.job.report(Event::Settled { expected, actual: rows });
    Ok((shape, rows))
}
