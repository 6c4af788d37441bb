//! The format `noop`, which computes every row and keeps none. Scripts time their queries with it.

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use futures::TryStreamExt;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::io::{Batches, PartitionWriter, Receipt, Recipe, Sink, Task};
use crate::plan::Field;

#[derive(Serialize, Deserialize)]
pub struct Noop;

impl fmt::Display for Noop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("noop")
    }
}

#[async_trait]
impl Sink for Noop {
    fn is_staged(&self) -> bool {
        true
    }

    async fn prepare(&mut self, _: &[Field], _: &Task) -> Result<Arc<dyn PartitionWriter>> {
        Ok(Arc::new(Self))
    }

    async fn commit(&mut self, _: Vec<Receipt>, _: &Task) -> Result<()> {
        Ok(())
    }

    async fn abort(&mut self) {}
}

#[async_trait]
impl PartitionWriter for Noop {
    async fn write(&self, _: usize, mut batches: Batches, _: &Task) -> Result<Receipt> {
        while batches.try_next().await?.is_some() {}
        Ok(Receipt::new())
    }

    fn recipe(&self) -> Result<Recipe<dyn PartitionWriter>> {
        Recipe::new(self)
    }
}
