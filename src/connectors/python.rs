//! Reading a data source that a script has written in Python. The driver asks it for its partitions,
//! and workers read them.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use futures::StreamExt;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::error::Result;
use crate::execute::generated_in_worker;
use crate::io::{
    Batches, Filter, Recipe, Scan, ScanRequest, Source, SourceSchema, SplitReader, Task,
};
use crate::plan::{Field, PythonFunction, ReadRequest};
use crate::portable::{from_bytes, to_bytes};

/// A class that a session knows by its name as a format. Its methods run the user's code, and block.
pub trait PythonFormat: Any + Send + Sync {
    /// Makes an instance for a reader's options, and gives its fields.
    fn open(&self, request: &ReadRequest) -> Result<(Vec<Field>, Arc<dyn PythonInstance>)>;
}

pub trait PythonInstance: Send + Sync {
    /// The function that reads a partition, and each partition, pickled.
    fn plan(&self, filters: &[Filter]) -> Result<(Arc<PythonFunction>, Vec<Vec<u8>>)>;
}

pub struct PythonSource {
    name: String,
    fields: Arc<[Field]>,
    instance: Arc<dyn PythonInstance>,
}

impl PythonSource {
    pub async fn open(
        name: &str,
        format: Arc<dyn PythonFormat>,
        request: ReadRequest,
    ) -> Result<Self> {
        let (fields, instance) =
            tokio::task::spawn_blocking(move || format.open(&request)).await??;
        Ok(Self { name: name.to_owned(), fields: fields.into(), instance })
    }
}

impl fmt::Display for PythonSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Python data source {}", self.name)
    }
}

#[async_trait]
impl Source for PythonSource {
    fn schema(&self) -> SourceSchema {
        SourceSchema { fields: self.fields.clone(), sampled: false }
    }

    fn has_fixed_schema(&self) -> bool {
        true
    }

    async fn scan(&self, request: ScanRequest, _: &Task) -> Result<Scan> {
        let ScanRequest { columns, filters, .. } = request;
        let instance = self.instance.clone();
        let (function, partitions) =
            tokio::task::spawn_blocking(move || instance.plan(&filters)).await??;
        let split =
            |(number, pickled): (usize, Vec<u8>)| to_bytes(&(number, ByteBuf::from(pickled)));
        let splits = partitions.into_iter().enumerate().map(split).collect::<Result<_>>()?;
        Ok(Scan { splits, reader: Arc::new(PythonReader { function, columns }) })
    }
}

#[derive(Serialize, Deserialize)]
struct PythonReader {
    function: Arc<PythonFunction>,
    /// The function gives every column, and the plan uses these.
    columns: Vec<usize>,
}

impl SplitReader for PythonReader {
    fn read(self: Arc<Self>, split: &[u8], task: Task) -> Result<Batches> {
        let (number, pickled): (usize, ByteBuf) = from_bytes(split)?;
        let batches =
            generated_in_worker(self.function.clone(), number, pickled.into_vec().into(), task);
        Ok(batches.map(move |batch| Ok(batch?.project(&self.columns)?)).boxed())
    }

    fn recipe(&self) -> Result<Recipe<dyn SplitReader>> {
        Recipe::new(self)
    }

    fn python_function(&self) -> Option<Arc<PythonFunction>> {
        Some(self.function.clone())
    }
}
