//! Hands what an action has counted to the observers in its plan.

use std::sync::Arc;

use super::Frame;
use crate::error::{Error, Result};
use crate::events::{Job, MetricsPart};
use crate::plan::Observer;
use crate::portable::batch_from_bytes;

pub(super) struct Observations {
    observers: Vec<Arc<Observer>>,
    job: Job,
}

impl Observations {
    /// For the end of an action, which may have failed.
    pub fn settle(&self, failure: Option<&Error>) {
        if self.observers.is_empty() {
            return;
        }
        let mut parts = self.job.metrics().finish();
        for observer in &self.observers {
            let decode = |part: MetricsPart| batch_from_bytes(&part.partial?);
            observer.settle(match failure {
                Some(error) => Err(error.clone()),
                None => parts.remove(&observer.id).into_iter().flatten().map(decode).collect(),
            });
        }
    }
}

impl Frame {
    pub(super) fn observations(&self, job: &Job) -> Result<Observations> {
        Ok(Observations { observers: self.relation()?.observers(), job: job.clone() })
    }

    /// For the DataFrame that `observe` gave: the one row of its metrics, once an action has ended.
    pub fn metrics(&self) -> Result<Option<Self>> {
        Ok(self.relation()?.metrics()?.map(|metrics| Self::new(self.session.clone(), metrics)))
    }
}
