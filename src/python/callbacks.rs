//! Users' code that the engine runs on the driver while it plans.

use pyo3::prelude::*;

use crate::error::{Class, Error, Result};

/// For a thread that may block. An exception becomes an error with this condition and its traceback.
pub fn call_back<T>(
    condition: &'static str,
    what: &str,
    work: impl FnOnce(Python) -> PyResult<T>,
) -> Result<T> {
    let outcome = Python::try_attach(|py| {
        work(py).map_err(|error| {
            let describe = || -> PyResult<String> {
                let tracebacks = py.import("firesteel._worker.tracebacks")?;
                tracebacks
                    .call_method1("describe", (error.clone_ref(py).into_value(py),))?
                    .extract()
            };
            let traceback = describe().unwrap_or_else(|_| error.to_string());
            Class::Analysis.error(condition, format!("{what} failed.\n{traceback}"))
        })
    });
    outcome.unwrap_or(Err(Error::Cancelled))
}

/// The engine may have moved to a stack of its own, whose bounds Python does not know.
pub fn on_own_thread<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    const STACK_BYTES: usize = 16 << 20;
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        let thread =
            thread.map_err(|error| Error::External(format!("Cannot start a thread: {error}.")))?;
        thread.join().unwrap_or_else(|_| Err(Error::internal("a call of Python code panicked")))
    })
}
