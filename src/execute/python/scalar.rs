//! Adds a column for each of some UDF calls, which share one worker. Only their arguments go to it.

use std::collections::VecDeque;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, RecordBatch};
use arrow::compute::concat;
use arrow::datatypes::{DataType as Arrow, Schema, SchemaRef};
use futures::{StreamExt, TryStreamExt};
use parking_lot::Mutex;
use tokio::sync::Semaphore;

use super::UdfCall;
use super::conversation::{Attempt, Attempted, Input};
use super::regroup::regrouped;
use super::rerun::with_reruns;
use crate::error::{Error, Result};
use crate::events::Role;
use crate::execute::batches::positions_of;
use crate::execute::batches::{columns_of, schema_of};
use crate::execute::{Operator, Plan, batch_of};
use crate::io::{Batches, Task};
use crate::plan::PythonFunction;
use crate::portable::{batch_from_bytes, batch_to_bytes};
use crate::workers::{Message, Tag};

/// A batch's arguments may be tiny beside its other columns, so the socket's size is no limit.
const BATCHES_AHEAD: usize = 2;

struct CallsSpec {
    pub operator: u64,
    pub calls: Vec<CallSpec>,
}

struct CallSpec {
    pub function: Arc<PythonFunction>,
    /// Positions in the input.
    pub args: Vec<usize>,
    /// The result's column.
    pub id: String,
    pub output: Arrow,
}

pub struct Calls {
    spec: CallsSpec,
    schema: SchemaRef,
}

/// The batches whose arguments have gone to the worker.
struct Waiting {
    batches: Mutex<VecDeque<RecordBatch>>,
    room: Semaphore,
}

impl Calls {
    pub fn new(input: &Schema, operator: u64, calls: &[UdfCall]) -> Result<Self> {
        let spec = |UdfCall { id, udf, args }: &UdfCall| {
            let (args, output) = (positions_of(input, args)?, udf.output.to_arrow());
            Ok(CallSpec { function: udf.function.clone(), args, id: id.to_string(), output })
        };
        let spec = CallsSpec { operator, calls: calls.iter().map(spec).collect::<Result<_>>()? };
        let added = spec.calls.iter().map(|call| (call.id.as_str(), call.output.clone()));
        Ok(Self { schema: schema_of(columns_of(input).chain(added)), spec })
    }

    fn arguments(self: Arc<Self>, input: Batches, waiting: Arc<Waiting>) -> Input {
        let rows = self.spec.calls.iter().filter_map(|call| call.function.batching.rows).min();
        let mut input = regrouped(input, rows);
        let stream = async_stream::try_stream! {
            while let Some(batch) = input.try_next().await? {
                waiting.room.acquire().await.map_err(Error::internal)?.forget();
                waiting.batches.lock().push_back(batch.clone());
                for (position, call) in self.spec.calls.iter().enumerate() {
                    let bytes = batch_to_bytes(&batch.project(&call.args)?)?.into();
                    let numbers = [position as u64, batch.num_rows() as u64];
                    yield Message { tag: Tag::Data, numbers, bytes };
                }
            }
        };
        stream.boxed()
    }

    fn run(self: Arc<Self>, attempt: Attempt, input: Batches) -> Attempted<RecordBatch> {
        let stream = async_stream::try_stream! {
            let waiting = Arc::new(Waiting { batches: Mutex::default(), room: Semaphore::new(BATCHES_AHEAD) });
            let mut arguments = self.clone().arguments(input, waiting.clone());
            let Some(first) = arguments.try_next().await? else { return };
            let arguments = futures::stream::iter([Ok(first)]).chain(arguments).boxed();
            let functions = self.spec.calls.iter().map(|call| call.function.clone()).collect();
            let mut answers = attempt.converse(functions, arguments);
            let mut results: Vec<_> = self.spec.calls.iter().map(|_| Results::default()).collect();
            while let Some(message) = answers.try_next().await? {
                match results.get_mut(message.numbers[0] as usize) {
                    Some(call) if message.tag == Tag::Data => call.push(batch_from_bytes(&message.bytes)?),
                    _ => waiting.room.add_permits(1),
                }
                while let Some(batch) = self.answered(&waiting, &mut results)? {
                    yield batch;
                }
            }
            let is_complete = waiting.batches.lock().is_empty();
            if !is_complete || results.iter().any(|call| call.rows > 0) {
                Err(Error::internal("a UDF's results do not match its rows"))?;
            }
        };
        stream.boxed()
    }

    /// The oldest waiting batch, if every call has answered for all its rows.
    fn answered(&self, waiting: &Waiting, results: &mut [Results]) -> Result<Option<RecordBatch>> {
        let is_answered =
            |batch: &mut RecordBatch| results.iter().all(|call| call.rows >= batch.num_rows());
        let Some(batch) = waiting.batches.lock().pop_front_if(is_answered) else { return Ok(None) };
        let (_, mut columns, rows) = batch.into_parts();
        for call in results {
            columns.push(call.take(rows)?);
        }
        batch_of(self.schema.clone(), columns, rows).map(Some)
    }
}

/// One call's results, which an iterator UDF may cut differently from its input.
#[derive(Default)]
struct Results {
    arrays: VecDeque<ArrayRef>,
    rows: usize,
}

impl Results {
    fn push(&mut self, batch: RecordBatch) {
        self.rows += batch.num_rows();
        self.arrays.extend(batch.columns().first().cloned());
    }

    fn take(&mut self, rows: usize) -> Result<ArrayRef> {
        let (mut parts, mut wanted) = (Vec::new(), rows);
        while wanted > 0
            && let Some(array) = self.arrays.pop_front()
        {
            let taken = wanted.min(array.len());
            if taken < array.len() {
                self.arrays.push_front(array.slice(taken, array.len() - taken));
            }
            parts.push(array.slice(0, taken));
            wanted -= taken;
        }
        self.rows -= rows;
        Ok(concat(&parts.iter().map(AsRef::as_ref).collect::<Vec<_>>())?)
    }
}

impl Operator for Calls {
    fn role(&self) -> Role {
        Role::Python
    }

    fn schema(&self, _: SchemaRef) -> SchemaRef {
        self.schema.clone()
    }

    fn execute(self: Arc<Self>, input: Plan, partition: usize) -> Result<Batches> {
        let task = Task::of(&input.context)?;
        Ok(with_reruns(self.spec.operator, partition, task, move |attempt| {
            self.clone().run(attempt, input.read(partition))
        }))
    }
}
