//! The engine behind an `RDD`.

use std::collections::VecDeque;
use std::sync::Arc;

use futures::TryStreamExt;
use parking_lot::Mutex;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList};

use super::frame::PyFrame;
use super::run::run_in;
use super::session::PySession;
use crate::events::Job;
use crate::execute::{Chunk, chunks_in};
use crate::io::Batches;
use crate::session::Session;

/// Each partition is a list of pairs: a number of elements, and their pickled list.
#[pyfunction]
pub fn local_chunks(
    session: &PySession,
    partitions: Vec<Vec<(u64, Bound<PyBytes>)>>,
) -> PyResult<PyFrame> {
    let chunk = |(count, pickled): &(u64, Bound<PyBytes>)| Chunk {
        target: 0,
        count: *count,
        pickled: pickled.as_bytes().to_vec().into(),
    };
    let partitions = partitions.iter().map(|chunks| chunks.iter().map(chunk).collect());
    Ok(session.0.local_chunks(partitions.collect())?.into())
}

#[pyfunction]
pub fn count_elements(py: Python, frame: &PyFrame) -> PyResult<Vec<u64>> {
    frame.run(py, async |frame, job| frame.count_elements(job).await)
}

#[pyfunction]
#[pyo3(signature = (frame, partitions=None, enough=None))]
pub fn collect_elements<'py>(
    py: Python<'py>,
    frame: &PyFrame,
    partitions: Option<Vec<usize>>,
    enough: Option<u64>,
) -> PyResult<Bound<'py, PyList>> {
    let allowance = frame.allowance()?;
    let chunks = frame.run(py, async |frame, job| {
        frame.collect_chunks(partitions.as_deref(), enough, &allowance, job).await
    })?;
    let (load, elements) = (py.import("pickle")?.getattr("loads")?, PyList::empty(py));
    for chunk in chunks {
        py.check_signals()?;
        allowance.check()?;
        elements.call_method1("extend", (load.call1((PyBytes::new(py, &chunk.pickled),))?,))?;
    }
    Ok(elements)
}

#[pyfunction]
pub fn iterate_chunks(py: Python, frame: &PyFrame) -> PyResult<PyChunks> {
    frame.run(py, async |frame, job| {
        Ok(PyChunks {
            batches: Mutex::new(Some(frame.iterate_ahead(job).await?)),
            ready: VecDeque::new(),
            job: job.clone(),
            session: frame.session.clone(),
        })
    })
}

/// An iterator over pickled lists.
#[pyclass(name = "Chunks", module = "firesteel._native")]
pub struct PyChunks {
    /// The lock only makes the class shareable between threads.
    batches: Mutex<Option<Batches>>,
    ready: VecDeque<Chunk>,
    job: Job,
    session: Arc<Session>,
}

#[pymethods]
impl PyChunks {
    fn __iter__(this: PyRef<Self>) -> PyRef<Self> {
        this
    }

    fn __next__<'py>(&mut self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyBytes>>> {
        while self.ready.is_empty()
            && let Some(mut batches) = self.batches.get_mut().take()
        {
            let next = async |job: &Job| job.unless_cancelled(batches.try_next()).await;
            if let Some(batch) = run_in(py, &self.session, &self.job, next)? {
                self.ready.extend(chunks_in(&batch)?);
                *self.batches.get_mut() = Some(batches);
            }
        }
        Ok(self.ready.pop_front().map(|chunk| PyBytes::new(py, &chunk.pickled)))
    }
}
