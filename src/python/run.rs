//! The one way that Python waits for the engine: without the GIL, with progress, and with Ctrl-C.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::Thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use tokio::runtime::{Builder, Runtime};

use super::console;
use super::endings::Deferral;
use super::monitor::Call;
use crate::error::{Error, Result};
use crate::events::Job;
use crate::monitor::Progress;
use crate::session::Session;
use crate::stack::{STACK_BYTES, with_room};

const TICK: Duration = Duration::from_millis(50);

/// A forked child has none of its parent's threads, so each process gets its own runtime.
pub fn runtime() -> Result<&'static Runtime> {
    static CURRENT: Mutex<Option<(u32, &'static Runtime)>> = Mutex::new(None);
    let mut current = CURRENT.lock();
    if let Some((pid, runtime)) = *current
        && pid == std::process::id()
    {
        return Ok(runtime);
    }
    let runtime = Builder::new_multi_thread()
        .enable_all()
        .thread_name("firesteel")
        .thread_stack_size(STACK_BYTES)
        .build();
    let runtime = runtime
        .map_err(|error| Error::External(format!("Cannot start the engine's threads: {error}")))?;
    Ok(current.insert((std::process::id(), Box::leak(Box::new(runtime)))).1)
}

/// Drives a future on this thread for a while. The runtime's own timers will not do: they stand
/// still while every one of its threads is computing.
fn poll_for<T>(duration: Duration, mut work: Pin<&mut impl Future<Output = T>>) -> Poll<T> {
    struct Unpark(Thread);

    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }

    let (deadline, waker) =
        (Instant::now() + duration, Waker::from(Arc::new(Unpark(std::thread::current()))));
    loop {
        match (
            work.as_mut().poll(&mut Context::from_waker(&waker)),
            deadline.checked_duration_since(Instant::now()),
        ) {
            (Poll::Pending, Some(left)) => std::thread::park_timeout(left),
            (poll, _) => return poll,
        }
    }
}

/// Runs `work` as a new job.
pub fn run<T: Send>(
    py: Python,
    session: &Session,
    work: impl AsyncFnOnce(&Job) -> Result<T> + Send,
) -> PyResult<T> {
    run_in(py, session, &Job::default(), work)
}

/// Waits for work that belongs to no session.
pub fn wait<T: Send>(py: Python, work: impl Future<Output = Result<T>> + Send) -> PyResult<T> {
    drive(py, None, &Job::default(), async |job| job.unless_cancelled(work).await)
}

pub fn run_in<T: Send>(
    py: Python,
    session: &Session,
    job: &Job,
    work: impl AsyncFnOnce(&Job) -> Result<T> + Send,
) -> PyResult<T> {
    drive(py, Some(session), job, work)
}

fn check_signals(py: Python) -> PyResult<()> {
    py.check_signals()?;
    console::take_raised().map_or(Ok(()), Err)
}

/// A signal that raises in Python cancels the job, which then tidies up and ends. A second one
/// does not wait for that.
fn drive<T: Send>(
    py: Python,
    session: Option<&Session>,
    job: &Job,
    work: impl AsyncFnOnce(&Job) -> Result<T> + Send,
) -> PyResult<T> {
    let runtime = runtime()?;
    let shows_progress = session.is_some_and(|session| session.configuration().shows_progress);
    let mut progress = shows_progress.then(|| Progress::new(job));
    let call = Call::new(job);
    let (outcome, deferral) = py.detach(|| {
        let _in_runtime = runtime.enter();
        // A new stack costs much of a small query's time, so one serves for both steps.
        let (mut polled, mut work) = with_room(|| {
            let mut work = Box::pin(work(job));
            (poll_for(TICK, work.as_mut()), work)
        });
        let (mut interrupt, mut deferral) = (None, None);
        let outcome = loop {
            if let Poll::Ready(outcome) = polled {
                break outcome;
            }
            if !job.phases().is_empty() && deferral.get_or_insert_with(Deferral::begin).is_ending()
            {
                job.cancel();
            }
            Python::try_attach(|py| call.goes_on(py));
            if let Some(Err(signal)) = Python::try_attach(check_signals) {
                job.cancel();
                if interrupt.replace(signal).is_some() {
                    break Err(Error::Cancelled);
                }
            }
            progress.iter_mut().for_each(Progress::tick);
            session.into_iter().for_each(Session::pace_allocator);
            polled = with_room(|| poll_for(TICK, work.as_mut()));
        };
        progress.take().into_iter().for_each(|progress| progress.finish(outcome.is_ok()));
        // Many scripts catch every exception and carry on.
        if let Err(error @ (Error::DataLoss(_) | Error::SchemaMiss(_))) = &outcome {
            Progress::notice(&format!("stopped so as not to lose data. {error}"));
        }
        (interrupt.or(console::take_raised()).map_or(Ok(outcome), Err), deferral)
    });
    call.end(
        py,
        outcome.as_ref().map_or(Some(&Error::Cancelled), |outcome| outcome.as_ref().err()),
    );
    if deferral.is_some() {
        py.detach(|| drop(deferral));
    }
    // As in Spark, the partitions that completed count even if the job failed.
    for updates in job.take_accumulated() {
        py.import("firesteel.accumulators")?
            .call_method1("_merge", (PyBytes::new(py, &updates),))?;
    }
    Ok(outcome??)
}
