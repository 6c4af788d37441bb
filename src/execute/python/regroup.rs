//! The batches that a function sees. Scripts count on a small partition being one, as in Spark.

use std::num::NonZero;

use arrow::array::RecordBatch;
use arrow::compute::concat_batches;
use futures::{StreamExt, TryStreamExt};

use crate::execute::bytes_of;
use crate::io::Batches;

/// Past this, a batch goes as it is instead of waiting for more rows.
const ENOUGH_BYTES: usize = 8 << 20;

/// The same rows, in batches of `rows` where they are not too large.
pub fn regrouped(mut input: Batches, rows: Option<NonZero<usize>>) -> Batches {
    let most = rows.map_or(usize::MAX, NonZero::get);
    let join = |parts: Vec<RecordBatch>| concat_batches(parts[0].schema_ref(), &parts);
    let stream = async_stream::try_stream! {
        let (mut parts, mut rows, mut bytes) = (Vec::new(), 0, 0);
        while let Some(mut rest) = input.try_next().await? {
            while rest.num_rows() > 0 {
                let part = rest.slice(0, rest.num_rows().min(most - rows));
                rest = rest.slice(part.num_rows(), rest.num_rows() - part.num_rows());
                (rows, bytes) = (rows + part.num_rows(), bytes + bytes_of(&part));
                parts.push(part);
                if rows == most || bytes >= ENOUGH_BYTES {
                    (rows, bytes) = (0, 0);
                    yield join(std::mem::take(&mut parts))?;
                }
            }
        }
        if !parts.is_empty() {
            yield join(parts)?;
        }
    };
    stream.boxed()
}
