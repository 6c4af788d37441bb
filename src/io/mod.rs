//! What files and databases implement to be read and written, and what the engine lends them.

mod cutoff;
mod filter;
mod key_filter;
mod recipe;
mod selection;
mod sink;
mod source;
mod statistics;
mod task;

use arrow::array::RecordBatch;
use futures::stream::BoxStream;

pub use cutoff::Cutoff;
pub use filter::{Comparison, Filter, Test};
pub use key_filter::{KeyFilter, KeyFilters};
pub use recipe::{Ingredients, Recipe};
pub use selection::{Condition, OnFailure, Predicate, Selection, UsedFields};
pub use sink::{NullKeys, PartitionWriter, Receipt, Sink, UniqueKey};
pub use source::{
    Identity, Inference, RowLimit, Scan, ScanRequest, Source, SourceSchema, SplitReader,
    decode_split, encode_splits,
};
pub use statistics::{Sample, Statistics};
pub use task::{Cluster, Resources, Task, in_background};

use crate::error::Result;

pub type Batches = BoxStream<'static, Result<RecordBatch>>;
