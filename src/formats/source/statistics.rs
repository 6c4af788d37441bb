//! An estimate of all the files' rows, from a few of them.

use std::sync::Arc;

use futures::future::try_join_all;

use super::{Decoder, blocking};
use crate::error::Result;
use crate::io::Statistics;
use crate::storage::InputFile;

const BYTES_PER_VALUE: f64 = 10.0;

/// The first and the last file are among those asked, since sorted values have their ends there.
pub async fn estimate(
    decoder: &Arc<dyn Decoder>,
    files: &[InputFile],
    columns: usize,
) -> Result<Statistics> {
    let bytes: u64 = files.iter().map(InputFile::size).sum();
    let by_size = Statistics::of_rows(bytes as f64 / BYTES_PER_VALUE / columns.max(1) as f64);
    if bytes == 0 {
        return Ok(by_size);
    }
    let mut asked = vec![0, files.len() / 2, files.len() - 1];
    asked.dedup();
    let ask = |at: &usize| {
        let (decoder, file) = (decoder.clone(), files[*at].clone());
        blocking(move || decoder.statistics(&file))
    };
    let mut all = Statistics::of_rows(0.0);
    for answer in try_join_all(asked.iter().map(ask)).await? {
        let Some(Statistics { rows, ranges, samples }) = answer else { return Ok(by_size) };
        all.rows += rows;
        samples.iter().for_each(|(name, sample)| all.add_sample(name, *sample));
        for (name, (min, max)) in ranges {
            [min, max].into_iter().for_each(|value| all.include(&name, value));
        }
    }
    all.rows *= bytes as f64 / asked.iter().map(|at| files[*at].size()).sum::<u64>().max(1) as f64;
    Ok(all)
}
