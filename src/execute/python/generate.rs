//! A Python function that makes a partition's rows from a description of it: a data source's reader.

use std::sync::Arc;

use bytes::Bytes;
use futures::StreamExt;

use super::conversation::Attempt;
use super::rerun::with_reruns;
use crate::io::{Batches, Task};
use crate::plan::PythonFunction;
use crate::portable::batch_from_bytes;
use crate::workers::{Message, Tag};

pub fn generated_in_worker(
    function: Arc<PythonFunction>,
    partition: usize,
    description: Bytes,
    task: Task,
) -> Batches {
    with_reruns(function.id, partition, task, move |attempt: Attempt| {
        let input = futures::stream::iter([Ok(Message::new(Tag::Data, description.clone()))]);
        let answers = attempt.converse(vec![function.clone()], input.boxed());
        answers.map(|message| Ok(batch_from_bytes(&message?.bytes)?)).boxed()
    })
}
