//! How a source's reader, a sink's writer or an operator gets to an executor.

use std::sync::Arc;

use futures::FutureExt;
use futures::future::BoxFuture;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::Task;
use crate::error::Result;
use crate::portable::{Code, from_bytes, to_bytes};

/// Plain data from which an executor builds a `T`, once for each job.
pub trait Ingredients<T: ?Sized>: Serialize + DeserializeOwned + Send + 'static {
    fn build(self, task: Task) -> impl Future<Output = Result<Arc<T>>> + Send;
}

type Build<T> = fn(Arc<ByteBuf>, Task) -> BoxFuture<'static, Result<Arc<T>>>;

/// It may hold secrets, so it goes only from a driver to its executors, and has no `Debug`.
#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Recipe<T: ?Sized> {
    ingredients: Arc<ByteBuf>,
    build: Code<Build<T>>,
}

impl<T: ?Sized> Clone for Recipe<T> {
    fn clone(&self) -> Self {
        Self { ingredients: self.ingredients.clone(), build: self.build }
    }
}

impl<T: ?Sized + 'static> Recipe<T> {
    pub fn new<I: Ingredients<T>>(ingredients: &I) -> Result<Self> {
        Ok(Self {
            ingredients: Arc::new(to_bytes(ingredients)?.into()),
            build: Code(|bytes, task| {
                async move { from_bytes::<I>(&bytes)?.build(task).await }.boxed()
            }),
        })
    }

    pub async fn build(&self, task: &Task) -> Result<Arc<T>> {
        (self.build.0)(self.ingredients.clone(), task.clone()).await
    }
}
